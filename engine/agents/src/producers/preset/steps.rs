//! Which of a coding agent's tool calls can change files, and which files they name.

use std::time::Duration;

use serde_json::Value;
use substrate_bus::Failure;
use substrate_kernel::ToolCall;
use substrate_workspace::StepKind;

use crate::Preset;
use crate::models::items;
use crate::producers::moderator::own_name;
use crate::producers::tracker::Calls;

/// Codex's events tell of a command only after it has run for a while, and not at all of a quick one
/// that its sandbox refused something. This log, which holds no text of the user's, tells of each.
pub(super) const CODEX_LOG: &str = "codex_otel.trace_safe";

/// How long a call may have run when we read of its start.
const LAG: Duration = Duration::from_millis(15);
/// The same by Codex's events, for a version that writes no such log.
const CODEX_LAG: Duration = Duration::from_millis(400);

impl Preset {
    pub(super) fn lag(self) -> Duration {
        if self == Self::Codex { CODEX_LAG } else { LAG }
    }

    pub(super) fn log_mark(self) -> Option<&'static str> {
        (self == Self::Codex).then_some(CODEX_LOG)
    }

    pub(super) async fn follow_log(self, line: &str, calls: &mut Calls) -> Result<(), Failure> {
        let field = |name: &str| {
            line.split_once(&format!(" {name}="))?
                .1
                .trim_start_matches('"')
                .split(['"', ' '])
                .next()
        };
        let is_of_command = || !line.starts_with('{') && field("tool_name") == Some("exec_command");
        let Some(id) = (self == Self::Codex && is_of_command()).then(|| field("call_id")).flatten()
        else {
            return Ok(());
        };
        match field("event.name") {
            Some("codex.tool_call_received") => {
                calls.lag = LAG;
                calls.begin(id, Some(StepKind::Command)).await?;
            }
            Some("codex.tool_result" | "codex.tool_result_ready") => calls.end(id, true),
            _ => {}
        }
        Ok(())
    }

    /// Claude Code gives a command's result early when it moves the command to the background.
    pub(super) async fn follow_tasks(
        self,
        event: &Value,
        calls: &mut Calls,
    ) -> Result<(), Failure> {
        let Some(id) = event["task_id"].as_str().filter(|_| event["type"] == "system") else {
            return Ok(());
        };
        match event["subtype"].as_str() {
            Some("task_started") => calls.begin(id, Some(StepKind::Command)).await?,
            Some("task_notification") => calls.end(id, true),
            _ => {}
        }
        Ok(())
    }

    /// A tool that is not known may do anything, as a command may.
    pub(super) fn step(self, call: &ToolCall) -> Option<StepKind> {
        let edit = |paths: Vec<&Value>| {
            StepKind::Edit(paths.into_iter().filter_map(|it| Some(it.as_str()?.into())).collect())
        };
        let name = call.name.trim_start_matches("mcp_substrate-workspace_");
        match (self, name) {
            // We run these, and only once they are allowed.
            _ if own_name(name).is_some() => None,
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
