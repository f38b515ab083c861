//! What an environment's tools may do.

use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use substrate_workspace::WORKSPACE;

use crate::error::{Error, Result};

const MAX_DURATION_MS: u64 = 24 * 60 * 60 * 1000;
const MAX_OUTPUT_BYTES: u64 = 64 << 20;
/// Half of what the sandbox has the kernel allow, which counts threads too.
const MAX_PROCESSES: u64 = 16_384;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Policy {
    /// The parts of /workspace that tools may read.
    pub read_roots: Vec<String>,
    /// The parts of /workspace that tools may change.
    pub write_roots: Vec<String>,
    /// Shows files such as `.env` in an existing root. A new workspace holds only what its client
    /// put there, and always shows them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_secret_files: bool,
    pub network: Network,
    pub process: Process,
    /// The longest that one command or search may take.
    pub max_duration_ms: u64,
    /// The most output that one call returns.
    pub max_output_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Network {
    /// Lets commands use the host's network.
    pub enabled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Process {
    /// Turns the Bash tool on.
    pub allow_exec: bool,
    /// When present, every command in a line must begin with the words of one of these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_commands: Option<Vec<String>>,
    /// The most memory that a command's processes may use together. By default, half the machine's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_memory_bytes: Option<u64>,
    /// The most processes that a command may have at once. By default, 2,048.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_processes: Option<u64>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            read_roots: vec![WORKSPACE.into()],
            write_roots: vec![WORKSPACE.into()],
            allow_secret_files: false,
            network: Network::default(),
            process: Process::default(),
            max_duration_ms: 300_000,
            max_output_bytes: 1 << 20,
        }
    }
}

impl Policy {
    pub fn check(&self) -> Result<()> {
        roots(&self.read_roots)?;
        roots(&self.write_roots)?;
        for (key, value, most) in [
            ("maxDurationMs", self.max_duration_ms, MAX_DURATION_MS),
            ("maxOutputBytes", self.max_output_bytes, MAX_OUTPUT_BYTES),
            ("process.maxMemoryBytes", self.process.max_memory_bytes.unwrap_or(1), 1 << 53),
            ("process.maxProcesses", self.process.max_processes.unwrap_or(1), MAX_PROCESSES),
        ] {
            if !(1..=most).contains(&value) {
                let cure = format!("Give a number from 1 to {most}.");
                return Err(Error::invalid("bad_policy", format!("`{key}` is {value}."), cure));
            }
        }
        if self.process.allowed_commands.iter().flatten().any(|entry| entry.trim().is_empty()) {
            let cause = "`process.allowedCommands` has an empty entry.";
            return Err(Error::invalid("bad_policy", cause, "Name a command in each entry."));
        }
        Ok(())
    }
}

/// A policy's roots as paths from the top of the workspace.
pub(crate) fn roots(written: &[String]) -> Result<Vec<PathBuf>> {
    let root = |text: &String| {
        let path = Path::new(text);
        let parts = path.strip_prefix(WORKSPACE).unwrap_or(path).components();
        let parts = parts.filter(|part| *part != Component::CurDir);
        if text.is_empty() || !parts.clone().all(|part| matches!(part, Component::Normal(_))) {
            let cause = format!("The root `{text}` is not inside {WORKSPACE}.");
            let cure = "Name roots as tools see them, such as /workspace/src.";
            return Err(Error::invalid("bad_policy", cause, cure));
        }
        Ok(parts.collect())
    };
    written.iter().map(root).collect()
}
