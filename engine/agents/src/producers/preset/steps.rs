//! Which of a coding agent's tool calls can change files, and which files they name.

use std::time::Duration;

use serde_json::Value;
use substrate_kernel::ToolCall;
use substrate_workspace::StepKind;

use super::Preset;
use crate::models::items;

impl Preset {
    /// How long a call may have run when we read of its start.
    pub(super) fn lag(self) -> Duration {
        // Codex first waits to see whether a command ends at once.
        Duration::from_millis(if self == Self::Codex { 400 } else { 15 })
    }

    /// A tool that is not known may do anything, as a command may.
    pub(super) fn step(self, call: &ToolCall) -> Option<StepKind> {
        let edit = |paths: Vec<&Value>| {
            StepKind::Edit(paths.into_iter().filter_map(|it| Some(it.as_str()?.into())).collect())
        };
        let name = call.name.trim_start_matches("mcp_substrate-workspace_");
        match (self, name) {
            (_, "Read" | "List" | "Glob" | "Grep") => None,
            (Self::Claude, "Edit" | "Write") => Some(edit(vec![&call.input["file_path"]])),
            (Self::Gemini, "Edit" | "Write") => Some(edit(vec![&call.input["path"]])),
            (Self::Codex, "file_change") => {
                Some(edit(items(&call.input["changes"]).iter().map(|it| &it["path"]).collect()))
            }
            _ => Some(StepKind::Command),
        }
    }
}

/// Its result comes at once, and its command goes on for as long as the agent does.
pub(super) fn is_in_background(call: &ToolCall) -> bool {
    call.input["run_in_background"] == true
}
