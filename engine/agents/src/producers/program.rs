//! The `program` kind: any command that reads a prompt on stdin and answers in plain text on
//! stdout.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::FutureExt;
use serde::Deserialize;
use substrate_bus::{BoxFuture, Effect, Failure, Job, Mistake, Process, Producer, ProducerSpec};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::child::{check_length, command, with_env};
use super::confinement::explain_nesting;
use super::{Confinement, Workplace};
use crate::media::Media;

#[derive(Deserialize)]
struct Prompt {
    prompt: String,
    #[serde(default)]
    media: Vec<Media>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Program {
    program: Vec<String>,
    /// It can't change the project's files.
    #[serde(default)]
    read_only: bool,
    /// With `read`, secret files are hidden from it too.
    tools: Option<crate::Rights>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(skip)]
    confinement: Option<Confinement>,
    #[serde(skip)]
    workplace: Workplace,
}

pub(super) fn build(
    spec: &ProducerSpec,
    confinement: Option<Confinement>,
    workplace: &Workplace,
) -> Result<Arc<dyn Producer>, Mistake> {
    let asked: Program = spec.parse_except(&["prompt"])?;
    let confinement = match asked.tools {
        Some(crate::Rights::Read) => Some(Confinement::ReadOnly),
        _ => confinement.or(asked.read_only.then_some(Confinement::Frozen)),
    };
    Ok(Arc::new(Program { confinement, workplace: workplace.clone(), ..asked }))
}

impl Producer for Program {
    fn effect(&self) -> Effect {
        Effect::SideEffect
    }

    fn touches(&self) -> Vec<String> {
        vec![format!("the command {}{}", shell_words::join(&self.program), with_env(&self.env))]
    }

    fn emits(&self) -> Option<Vec<String>> {
        Some(vec!["answer".into()])
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        async move {
            let Prompt { mut prompt, media } = job.prompted_input()?;
            let files = (!media.is_empty()).then(substrate_durable::Scratch::new).transpose();
            let files = files.map_err(std::io::Error::from)?;
            for (media, folder) in media.iter().zip(files.iter().cycle()) {
                prompt += &media.saved_note(&media.save_in(folder.path())?);
            }
            let command = command(&job, &self.program, &self.env)?;
            let (command, step) = self.workplace.start(command, self.confinement).await?;
            let mut process = Process::spawn(command)?.called(&self.program[0]);
            let stdout = process.stdout.take().expect("a new process has its pipes");
            process.feed(prompt.into_bytes());
            // Waiting for the exit meanwhile ends any child that would keep the pipe open.
            let (output, ()) =
                tokio::try_join!(stream(&job, stdout), process.exit()).map_err(explain_nesting)?;
            drop(step);
            let text = substrate_text::decode(&output).map_err(|error| {
                Failure::new("encoding", format!("The command's output can't be read: {error}."))
                    .hint("Have it print UTF-8.")
            })?;
            job.answer(&text).await
        }
        .boxed()
    }
}

async fn stream(job: &Job, mut stdout: impl AsyncRead + Unpin) -> Result<Vec<u8>, Failure> {
    let (mut output, mut shown) = (Vec::with_capacity(8192), 0);
    while stdout.read_buf(&mut output).await? > 0 {
        check_length(output.len())?;
        // A character that is split between two reads waits for its other half.
        let whole = output[shown..].utf8_chunks().next().map_or("", |chunk| chunk.valid());
        if !whole.is_empty() {
            shown += whole.len();
            job.delta(whole).await?;
        }
    }
    Ok(output)
}
