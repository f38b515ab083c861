//! `command`: a child process. It gets its input as one JSON line, and each line that it prints is
//! an event. Its arguments are never templates, so no data can become one.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use substrate_kernel::Message;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, Command as Child};

use super::{BoxFuture, Process};
use crate::{Data, Effect, Failure, Job, Mistake, Producer, ProducerSpec, kind};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    command: Value,
}

struct Command {
    words: Vec<String>,
    /// Whether its standard input stays open for the messages in its inbox.
    listens: bool,
    sandbox: Option<Arc<Sandboxer>>,
}

/// The child process to start in another's place, and a value that is dropped when it has ended.
pub type Sandboxed = (Child, Box<dyn Send>);
pub(super) type Sandboxer =
    dyn Fn(Child) -> BoxFuture<'static, Result<Sandboxed, Failure>> + Send + Sync;

pub(super) fn build(
    spec: &ProducerSpec,
    sandbox: Option<Arc<Sandboxer>>,
) -> Result<Arc<dyn Producer>, Mistake> {
    let word = |written: &Value| match written {
        Value::String(word) => Some(word.clone()),
        Value::Number(_) | Value::Bool(_) => Some(written.to_string()),
        _ => None,
    };
    let written = spec.parse::<Settings>()?.command;
    let words: Option<Vec<String>> =
        written.as_array().and_then(|words| words.iter().map(word).collect());
    let words = words.filter(|words| !words.is_empty()).ok_or_else(|| {
        let hint = r#"Write `[python3, step.py]`, or `[sh, -c, "…"]` for a shell line."#;
        Mistake::new("a command is a list of words", hint).at("command")
    })?;
    if words.iter().any(|word| looks_like_a_template(word)) {
        let hint = "It gets its input as one JSON line on standard input.";
        return Err(Mistake::new("a command takes no templates", hint).at("command"));
    }
    Ok(Arc::new(Command { words, listens: spec.follows.is_some(), sandbox }))
}

/// Other programs have their own `{{ }}`, which must pass.
fn looks_like_a_template(word: &str) -> bool {
    word.split("{{").skip(1).any(|inside| {
        let variable = inside.trim_start().split(['.', ' ', '}', '[', '|']).next();
        matches!(variable, Some("input" | "run" | "event" | "views" | "item"))
    })
}

impl Producer for Command {
    fn effect(&self) -> Effect {
        Effect::SideEffect
    }

    fn touches(&self) -> Vec<String> {
        vec![format!("command: {}", shell_words::join(&self.words))]
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        Box::pin(async move {
            let input: Box<RawValue> = job.input()?;
            let mut command = Child::new(&self.words[0]);
            command.args(&self.words[1..]).current_dir(job.folder());
            command.env("SUBSTRATE_RUN", job.run_id()).env("SUBSTRATE_ACTOR", job.actor().as_str());
            let (command, _kept) = match &self.sandbox {
                Some(sandbox) => sandbox(command).await?,
                None => (command, Box::new(()) as _),
            };
            let mut process = Process::spawn(command)?;
            let stdin = process.stdin.take().expect("it is piped");
            let feeding = async {
                // A command need not read its input.
                let _ = self.feed(stdin, input.get(), &job).await;
                std::future::pending().await
            };
            let reading = async {
                while let Some(line) = process.line().await? {
                    report(&job, &line).await?;
                }
                process.exit().await
            };
            tokio::select! { never = feeding => never, outcome = reading => outcome }
        })
    }
}

impl Command {
    async fn feed(&self, mut stdin: ChildStdin, input: &str, job: &Job) -> std::io::Result<()> {
        stdin.write_all(format!("{input}\n").as_bytes()).await?;
        if self.listens {
            loop {
                stdin.write_all(format!("{}\n", json!(job.receive().await)).as_bytes()).await?;
            }
        }
        Ok(())
    }
}

async fn report(job: &Job, line: &str) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct Printed<'a> {
        kind: String,
        #[serde(default, borrow, deserialize_with = "crate::record::frame::even_null")]
        data: Option<&'a RawValue>,
    }
    let object =
        Some(line.trim_start_matches('\u{feff}').trim_start()).filter(|it| it.starts_with('{'));
    let Some(Printed { kind, data }) = object.and_then(|object| serde_json::from_str(object).ok())
    else {
        return job.emit(kind::TEXT, json!({"text": line})).await;
    };
    let data = Data::from_json(data.map_or("{}", RawValue::get));
    match data.as_ref().ok().filter(|_| kind == kind::MESSAGE) {
        Some(data) => job.post(message(job, data)?).await,
        None => job.emit_data(&kind, data).await,
    }
}

fn message(job: &Job, data: &Data) -> Result<Message, Failure> {
    let mut fields: serde_json::Map<String, Value> = data.parse().unwrap_or_default();
    fields.insert("sender".into(), job.actor().as_str().into());
    serde_json::from_value(fields.into()).map_err(|error| {
        let hint = r#"Its data is like {"target": {"topic": "news"}, "payload": {"data": 1}}."#;
        Failure::new("bad_message", format!("it printed a message that can't be sent: {error}"))
            .hint(hint)
    })
}
