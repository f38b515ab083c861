//! Claude Code's flags and events.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use substrate_kernel::{ToolCall, ToolResult};
use substrate_workspace::protection::SECRET_PATTERNS;

use super::{Launch, News, Task, credentials, text, words};
use crate::Rights;
use crate::models::{anthropic_usage, count, items};

pub(super) fn launch(task: &Task) -> Launch {
    let (tools, allowed): (_, &[&str]) = match task.rights {
        Rights::Read => ("Read,Glob,Grep", &[]),
        Rights::Write => ("Read,Glob,Grep,Edit,Write", &["Edit(./**)"]),
        Rights::Exec => ("Read,Glob,Grep,Edit,Write,Bash", &["Edit(./**)", "Bash"]),
    };
    let hidden = SECRET_PATTERNS.iter().map(|name| format!("**/{name}"));
    let hidden = hidden.chain(["./.substrate".into(), "./.substrate/**".into()]);
    // In its rules, a path from the root begins with two slashes.
    let outside =
        credentials().into_iter().flat_map(|path| [format!("/{path}"), format!("/{path}/**")]);
    let hidden = hidden.chain(outside);
    let denied = hidden.flat_map(|path| [format!("Read({path})"), format!("Edit({path})")]);
    let denied: Vec<_> = denied.chain(["Edit(./.git/**)".into()]).collect();
    let mut settings = json!({"permissions": {"allow": allowed, "deny": denied}});
    if task.rights == Rights::Exec {
        settings["sandbox"] =
            json!({"enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false});
    }
    let mut arguments = words(
        "--print --input-format stream-json --output-format stream-json --verbose \
         --include-partial-messages --no-session-persistence --setting-sources user \
         --strict-mcp-config --disable-slash-commands --permission-mode dontAsk",
    );
    arguments.extend([format!("--tools={tools}"), format!("--settings={settings}")]);
    // `client_composed` keeps `@path` and `/command` in the prompt as text.
    let message = json!({"role": "user", "content": task.prompt});
    let stdin = json!({"type": "user", "client_composed": true, "message": message});
    Launch { arguments, stdin: format!("{stdin}\n"), ..Launch::default() }
}

/// Its sandbox leaves these behind in the project. Those that are new, and empty, go with this value.
pub(super) struct EmptyFolders(Vec<PathBuf>);

impl EmptyFolders {
    pub fn of(project: &Path) -> Self {
        let folders = [".claude/.cc-writes", ".claude"].map(|name| project.join(name));
        Self(folders.into_iter().filter(|folder| !folder.exists()).collect())
    }
}

impl Drop for EmptyFolders {
    fn drop(&mut self) {
        self.0.iter().for_each(|folder| drop(std::fs::remove_dir(folder)));
    }
}

pub(super) fn read(event: &Value) -> Vec<News> {
    let blocks = items(&event["message"]["content"]).iter();
    let streamed = &event["event"];
    match event["type"].as_str().unwrap_or_default() {
        "stream_event" if streamed["type"] == "message_start" => vec![News::StartOver],
        "stream_event" if streamed["delta"]["type"] == "text_delta" => {
            vec![News::Text(text(&streamed["delta"]["text"]))]
        }
        "assistant" => blocks
            .filter(|block| block["type"] == "tool_use")
            .map(|block| {
                let (id, name) = (text(&block["id"]), text(&block["name"]));
                News::Call(ToolCall { id, name, input: block["input"].clone() })
            })
            .collect(),
        "user" => blocks
            .filter(|block| block["type"] == "tool_result")
            .map(|block| {
                let (id, output) = (text(&block["tool_use_id"]), text(&block["content"]));
                News::Result(ToolResult { id, output, is_error: block["is_error"] == true })
            })
            .collect(),
        // It would go on trying a refused key for minutes. One retry may renew a login.
        "system" if event["error"] == "authentication_failed" && event["attempt"] == 2 => {
            vec![News::Failed("Authentication failed.".into())]
        }
        // It would wait for hours, until its quota is renewed.
        "system" if event["subtype"] == "api_retry" && is_out_of_quota(event) => {
            let minutes = count(&event["retry_delay_ms"]).div_ceil(60_000);
            vec![News::Failed(format!(
                "It has reached a usage limit, and would wait {minutes} min."
            ))]
        }
        "result" if event["is_error"] == true => {
            let said = [&event["result"], &event["errors"][0], &event["subtype"]];
            let said = said.into_iter().find_map(Value::as_str).unwrap_or("");
            let status = event["api_error_status"].as_u64().map(|it| format!(" (status {it})"));
            let said = format!("{said}{}", status.unwrap_or_default());
            vec![News::Usage(anthropic_usage(&event["usage"])), News::Failed(said)]
        }
        "result" => vec![
            News::Usage(anthropic_usage(&event["usage"])),
            News::Done(Some(text(&event["result"]))),
        ],
        _ => vec![],
    }
}

fn is_out_of_quota(retry: &Value) -> bool {
    let is_long = retry["error"] == "rate_limit" && count(&retry["retry_delay_ms"]) > 120_000;
    is_long || retry["usage_limit"].is_object() || retry["error"] == "billing_error"
}
