//! The `preset` kind: a coding agent's own command line, with the user's own login.
//!
//! It starts afresh for each prompt, without the project's hooks and MCP servers, and is denied
//! `.substrate` and secret files as far as its flags allow.

mod claude;
mod codex;
mod gemini;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use futures::FutureExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use substrate_bus::{BoxFuture, Effect, Failure, Job, Mistake, Process, Producer, ProducerSpec};
use substrate_kernel::{ToolCall, ToolResult, Usage};

use super::{Prompt, check_length, command, with_env, workspace};
use crate::models::{Error, NO_ACCESS, OVERFLOW};
use crate::{Rights, rights};

const EXIT_GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    Claude,
    Codex,
    Gemini,
}

impl Preset {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    fn launch(self, task: &Task) -> io::Result<Launch> {
        match self {
            Self::Claude => Ok(claude::launch(task)),
            Self::Codex => Ok(codex::launch(task)),
            Self::Gemini => gemini::launch(task),
        }
    }

    fn read(self, event: &Value) -> Vec<News> {
        match self {
            Self::Claude => claude::read(event),
            Self::Codex => codex::read(event),
            Self::Gemini => gemini::read(event),
        }
    }

    /// Sorts an agent's complaint, which is free text.
    fn failure(self, complaint: &str) -> Failure {
        const LOGIN_WORDS: [&str; 9] = [
            "not logged in",
            "/login",
            "authenticat",
            "auth method",
            "unauthorized",
            "api key",
            "api_key",
            "credit balance",
            "sandbox required",
        ];
        let (lower, program) = (complaint.to_lowercase(), self.program());
        let message = format!("{self} failed: {}", complaint.trim());
        if LOGIN_WORDS.iter().any(|word| lower.contains(word)) {
            Failure::new(NO_ACCESS, message).hint(format!("Run `{program}` to sign in or mend it."))
        } else if matches!(Error::from_server(None, complaint, None), Error::Overflow(_)) {
            Failure::new(OVERFLOW, message).hint("Give the agent a smaller `--context`.")
        } else {
            Failure::new("agent_failed", message).hint(format!("Try `{program}` by itself."))
        }
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        })
    }
}

struct Task<'a> {
    prompt: &'a str,
    rights: Rights,
    workspace: &'a Path,
}

#[derive(Default)]
struct Launch {
    arguments: Vec<String>,
    stdin: String,
    /// Where it runs, if not in the workspace.
    folder: Option<PathBuf>,
    /// A file that the arguments name, removed when the agent has ended.
    file: Option<tempfile::NamedTempFile>,
}

/// What a line of an agent's output means.
enum News {
    Text(String),
    /// The text so far was not the answer.
    StartOver,
    Call(ToolCall),
    Result(ToolResult),
    Usage(Usage),
    /// With the whole answer, where the agent repeats it.
    Done(Option<String>),
    Failed(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    preset: Preset,
    /// The agent's own name for a model. It is not called `model`, which is a kind.
    preset_model: Option<String>,
    #[serde(default = "rights::least")]
    tools: Rights,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

pub(super) fn build(spec: &ProducerSpec) -> Result<Arc<dyn Producer>, Mistake> {
    Ok(Arc::new(spec.parse::<Settings>()?))
}

impl Producer for Settings {
    fn effect(&self) -> Effect {
        Effect::SideEffect
    }

    fn touches(&self) -> Vec<String> {
        let (env, allowed) = (with_env(&self.env), rights::allowed(self.tools));
        vec![format!("{} with your login{env}, which may {allowed}", self.preset)]
    }

    fn emits(&self) -> Option<Vec<String>> {
        Some(["answer", "tool_call", "tool_result"].map(String::from).into())
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        async move { self.converse(&job).await }.boxed()
    }
}

impl Settings {
    async fn converse(&self, job: &Job) -> Result<(), Failure> {
        let Prompt { prompt } = job.input()?;
        let workspace = workspace(job).canonicalize()?;
        let task = Task { prompt: &prompt, rights: self.tools, workspace: &workspace };
        let Launch { arguments, stdin, folder, file: _kept } = self.preset.launch(&task)?;
        let mut command = command(job, &[self.preset.program().into()], &self.env)?;
        command
            .args(arguments)
            .args(self.preset_model.iter().map(|name| format!("--model={name}")));
        command.current_dir(folder.unwrap_or(workspace));
        let mut process = Process::spawn(command)?;
        process.feed(stdin.into_bytes());

        let (mut text, mut answer) = (String::new(), None);
        while answer.is_none()
            && let Some(line) = process.line().await?
        {
            // Agents print the odd notice among their events.
            let event = serde_json::from_str(&line).unwrap_or_default();
            for news in self.preset.read(&event) {
                if matches!(news, News::StartOver | News::Call(_)) && !text.is_empty() {
                    text.clear();
                    job.retract().await?;
                }
                match news {
                    News::Text(piece) => {
                        text.push_str(&piece);
                        check_length(text.len())?;
                        job.delta(&piece).await?;
                    }
                    News::StartOver => {}
                    News::Call(call) => job.emit("tool_call", call).await?,
                    News::Result(result) => job.emit("tool_result", result).await?,
                    News::Usage(usage) => {
                        let model = self.preset_model.as_deref();
                        job.usage(model.unwrap_or(self.preset.program()), usage).await?;
                    }
                    News::Done(whole) => answer = Some(whole.unwrap_or_else(|| text.clone())),
                    News::Failed(complaint) => return Err(self.preset.failure(&complaint)),
                }
            }
        }
        if let Some(answer) = answer {
            // It may still be saving a renewed login or clearing up, so it gets a moment to exit.
            let _ = tokio::time::timeout(EXIT_GRACE, process.exit()).await;
            return job.answer(&answer).await;
        }
        let complaint = process.exit().await.err().map(|failure| failure.message);
        Err(self.preset.failure(complaint.as_deref().unwrap_or("It ended without an answer.")))
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}
