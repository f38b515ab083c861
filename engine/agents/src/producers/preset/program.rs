//! The terms in which each program's module describes it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::Value;
use substrate_kernel::{ToolCall, ToolResult, Usage};

use super::servers::Servers;
use crate::media::Media;
use crate::models::CacheLifetime;
use crate::producers::moderator::mcp::Server;
use crate::session::Store;
use crate::{Preset, Rights};

pub(super) struct Task<'a> {
    pub prompt: &'a str,
    pub media: &'a [&'a Media],
    pub rights: Rights,
    pub workspace: &'a Path,
    /// The user's own MCP servers, and the names of those that it may use.
    pub servers: &'a Servers,
    pub kept_servers: &'a [String],
    /// Ours, by which it asks the moderator.
    pub moderator: Option<&'a Server>,
    pub cache: CacheLifetime,
    pub is_saved: bool,
    /// The session to go on with.
    pub resumes: Option<&'a str>,
}

#[derive(Default)]
pub(super) struct Launch {
    pub arguments: Vec<String>,
    pub env: Vec<(&'static str, OsString)>,
    pub stdin: String,
    /// Where it runs, if not in the workspace.
    pub folder: Option<PathBuf>,
    /// A folder that the arguments name, removed when the agent has ended.
    pub scratch: Option<substrate_durable::Scratch>,
}

/// What a line of an agent's output means.
pub(super) enum News {
    Session(String),
    Text(String),
    /// The text so far was not the answer.
    StartOver,
    Call(ToolCall),
    Result(ToolResult),
    /// It will ask its model again. With the data of the `retry` event.
    Retry(Value),
    Usage(Usage),
    /// For all turns of the session so far.
    UsageSoFar(Usage),
    /// With the whole answer, where the agent repeats it.
    Done(Option<String>),
    Failed(String),
}

/// What an agent's tools may not read outside the project, the agents' own logins included.
pub(super) fn credentials(workspace: &Path) -> Vec<String> {
    let logins = [".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json"];
    let logins = logins.iter().filter_map(|name| Some(std::env::home_dir()?.join(name)));
    let paths = substrate_workspace::protection::credentials(workspace)
        .into_iter()
        .chain(logins.filter(|it| it.exists()));
    paths.map(|path| path.to_string_lossy().into_owned()).collect()
}

/// The folders in which other seats' sessions lie while they run.
pub(super) fn session_stores(wanted: impl Fn(Preset) -> bool) -> Vec<String> {
    let stores = Store::all().into_iter().filter(|store| wanted(store.program));
    stores.map(|store| store.path.to_string_lossy().into_owned()).collect()
}

pub(super) fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub(super) fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}
