//! `command`: a child process. It gets its input as one JSON line, and each line that it prints is
//! an event. Its arguments are never templates, so no data can become one.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, Command as Child};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::process::Sandboxer;
use super::reported::report;
use super::{BoxFuture, Process};
use crate::{Data, Effect, Failure, Job, Mistake, Producer, ProducerSpec, kind};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    command: Value,
    effect: Option<String>,
}

struct Command {
    words: Vec<String>,
    effect: Effect,
    /// Whether its standard input stays open, for messages and for the answers to its questions.
    listens: bool,
    sandbox: Option<Arc<Sandboxer>>,
}

pub(super) fn build(
    spec: &ProducerSpec,
    sandbox: Option<Arc<Sandboxer>>,
) -> Result<Arc<dyn Producer>, Mistake> {
    let word = |written: &Value| match written {
        Value::String(word) => Some(word.clone()),
        Value::Number(_) | Value::Bool(_) => Some(written.to_string()),
        _ => None,
    };
    let Settings { command: written, effect } = spec.parse()?;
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
    let asks = spec.emits.iter().flatten().any(|it| it == kind::QUESTION);
    let (effect, listens) = (Effect::declared(effect.as_deref())?, asks || spec.follows.is_some());
    Ok(Arc::new(Command { words, effect, listens, sandbox }))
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
        self.effect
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
            let mut process = Process::spawn(command)?.called(&self.words[0]);
            let stdin = process.stdin.take().expect("it is piped");
            let questions = Semaphore::new(0);
            let feeding = async {
                // A command need not read its input.
                let _ = self.feed(stdin, input.get(), &job, &questions).await;
                std::future::pending().await
            };
            let reading = async {
                while let Some(line) = process.line().await? {
                    self.take_line(&job, &line, &questions).await?;
                }
                process.exit().await
            };
            tokio::select! { never = feeding => never, outcome = reading => outcome }
        })
    }
}

impl Command {
    /// `questions` has a permit for each question that it has asked.
    async fn feed(
        &self,
        mut stdin: ChildStdin,
        input: &str,
        job: &Job,
        questions: &Semaphore,
    ) -> std::io::Result<()> {
        stdin.write_all(format!("{input}\n").as_bytes()).await?;
        // After a resume, its earlier answers are there before it asks again.
        let answer = || async {
            let asked = questions.acquire().await;
            let answer = job.next_answer().await;
            asked.into_iter().for_each(SemaphorePermit::forget);
            answer
        };
        if self.listens {
            loop {
                let message = tokio::select! { it = job.receive() => it, it = answer() => it };
                stdin.write_all(format!("{}\n", json!(message)).as_bytes()).await?;
            }
        }
        Ok(())
    }

    async fn take_line(&self, job: &Job, line: &str, questions: &Semaphore) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Printed<'a> {
            kind: String,
            #[serde(default, borrow, deserialize_with = "crate::record::frame::even_null")]
            data: Option<&'a RawValue>,
        }
        let object =
            Some(line.trim_start_matches('\u{feff}').trim_start()).filter(|it| it.starts_with('{'));
        let Some(Printed { kind, data }) =
            object.and_then(|object| serde_json::from_str(object).ok())
        else {
            return job.emit(kind::TEXT, json!({"text": line})).await;
        };
        if kind == kind::QUESTION {
            if !self.listens {
                let cause = "its standard input is closed, so no answer could reach it; give the command `emits: [question]` or `follows: []`";
                return job.refuse(&kind, cause.into()).await;
            }
            questions.add_permits(1);
        }
        report(job, &kind, Data::from_json(data.map_or("{}", RawValue::get))).await
    }
}
