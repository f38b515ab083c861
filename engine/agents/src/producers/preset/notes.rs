//! Gives Claude Code the moderator's notes on its standard input, which it reads between steps.

use std::collections::HashSet;

use serde_json::{Value, json};
use substrate_bus::{Failure, Job, Process};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;

use super::program::text;
use crate::producers::moderator::NOTE;

/// Dropping it closes the input, after which the program exits.
pub(super) struct OpenInput {
    lines: mpsc::UnboundedSender<String>,
    /// The notes that it has been sent, and those of them that it holds for a later step.
    sent: HashSet<String>,
    queued: HashSet<String>,
}

impl OpenInput {
    pub fn new(process: &mut Process, prompt: String) -> Self {
        let mut stdin = process.stdin.take().expect("a new process has its pipes");
        let (lines, mut later) = mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            stdin.write_all(prompt.as_bytes()).await?;
            while let Some(line) = later.recv().await {
                stdin.write_all(line.as_bytes()).await?;
            }
            std::io::Result::Ok(())
        });
        Self { lines, sent: HashSet::new(), queued: HashSet::new() }
    }

    pub async fn send(&mut self, job: &Job, note: &str) -> Result<(), Failure> {
        let (id, mut line) =
            (uuid::Uuid::new_v4().to_string(), super::claude::message(note.into()));
        line["uuid"] = id.clone().into();
        self.sent.insert(id);
        // If it has died, its output tells.
        let _ = self.lines.send(format!("{line}\n"));
        job.emit(NOTE, json!({"text": note})).await
    }

    /// Follows its events. True for an answer that was written before a note, and that it follows
    /// with another.
    pub fn is_outdated(&mut self, event: &Value) -> bool {
        if event["type"] == "command_lifecycle" {
            let id = text(&event["command_uuid"]);
            match event["state"] == "queued" && self.sent.contains(&id) {
                true => self.queued.insert(id),
                false => self.queued.remove(&id),
            };
        }
        event["type"] == "result" && event["is_error"] != true && !self.queued.is_empty()
    }
}
