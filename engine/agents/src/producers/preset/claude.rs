//! Claude Code's flags and events.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use substrate_durable::children;
use substrate_kernel::{ToolCall, ToolResult};
use substrate_workspace::protection::SECRET_PATTERNS;

use super::billing::claude_usage;
use super::program::{Launch, News, Task, credentials, session_stores, text, words};
use crate::models::{CacheLifetime, anthropic_block, anthropic_usage, count, items};
use crate::producers::moderator::mcp::SERVER;
use crate::session::claude_settings;
use crate::{Preset, Rights};

const CACHE_LIFETIME: &str = "CLAUDE_CODE_PROMPT_CACHE_TTL";

pub(super) fn launch(task: &Task) -> io::Result<Launch> {
    let (tools, allowed): (_, &[&str]) = match task.rights {
        Rights::Read => ("Read,Glob,Grep", &[]),
        Rights::Write => ("Read,Glob,Grep,Edit,Write", &["Edit(./**)"]),
        Rights::Exec => ("Read,Glob,Grep,Edit,Write,Bash", &["Edit(./**)", "Bash"]),
    };
    let hidden = SECRET_PATTERNS.iter().map(|name| format!("**/{name}"));
    let hidden = hidden.chain(["./.substrate".into(), "./.substrate/**".into()]);
    // In its rules, a path from the root begins with two slashes.
    let outside =
        credentials(task.workspace).into_iter().chain(session_stores(|it| it != Preset::Claude));
    let outside = outside.flat_map(|path| [format!("/{path}"), format!("/{path}/**")]);
    // Its Read tool needs the rest of its own store, where it puts the long results of tools.
    let own_store = session_stores(|it| it == Preset::Claude);
    let transcripts = own_store.iter().map(|path| format!("/{path}/**/*.jsonl"));
    let hidden = hidden.chain(outside).chain(transcripts);
    let denied = hidden.flat_map(|path| [format!("Read({path})"), format!("Edit({path})")]);
    let denied: Vec<_> = denied.chain(["Edit(./.git/**)".into()]).collect();
    let mut kept = task.servers.clone();
    kept.retain(|name, _| task.kept_servers.contains(name));
    if let Some(ours) = task.moderator {
        kept.insert(SERVER.into(), json!({"command": ours.program, "args": ours.arguments}));
    }
    let servers = kept.keys().map(|name| format!("mcp__{}", name.replace('.', "_")));
    let allowed: Vec<_> = allowed.iter().map(ToString::to_string).chain(servers).collect();
    let mut settings = json!({"permissions": {"allow": allowed, "deny": denied}});
    if task.rights == Rights::Exec {
        settings["sandbox"] =
            json!({"enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false});
        settings["sandbox"]["filesystem"]["denyRead"] = json!(own_store);
    }
    let mut arguments = words(
        "--print --input-format stream-json --output-format stream-json --verbose \
         --include-partial-messages --setting-sources user \
         --strict-mcp-config --disable-slash-commands --permission-mode dontAsk",
    );
    arguments.extend([format!("--tools={tools}"), format!("--settings={settings}")]);
    arguments.extend((!task.is_saved).then(|| "--no-session-persistence".into()));
    arguments.extend(task.resumes.map(|id| format!("--resume={id}")));
    // In a file, as a server's settings can hold keys.
    let scratch = (!kept.is_empty()).then(claude_settings).transpose()?;
    if let Some(file) = scratch.as_ref().map(|folder| folder.path().join("mcp.json")) {
        std::fs::write(&file, json!({"mcpServers": kept}).to_string())?;
        arguments.push(format!("--mcp-config={}", file.display()));
    }
    // All seats and the user would share its own notes, and those would outlast a session.
    let mut env = vec![("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1".into())];
    if task.cache == CacheLifetime::Hour && std::env::var_os(CACHE_LIFETIME).is_none() {
        env.push((CACHE_LIFETIME, "1h".into()));
    }
    let stdin = format!("{}\n", message(content(task)));
    Ok(Launch { arguments, env, stdin, folder: None, scratch })
}

/// `client_composed` keeps `@path` and `/command` in it as text.
pub(super) fn message(content: Value) -> Value {
    let message = json!({"role": "user", "content": content});
    json!({"type": "user", "client_composed": true, "message": message})
}

/// The prompt comes last, after each file and its title.
fn content(task: &Task) -> Value {
    if task.media.is_empty() {
        return task.prompt.into();
    }
    let text = |text: &str| json!({"type": "text", "text": text});
    let files =
        task.media.iter().flat_map(|it| [text(&format!("{}:", it.title())), anthropic_block(it)]);
    files.chain([text(task.prompt)]).collect()
}

/// Its sandbox makes empty read-only files to mount over, such as `.bashrc`. They stay if a command
/// is still running when it ends. Those that are new go with this value, as do its empty folders.
pub(super) struct Leftovers {
    /// Each before its parent.
    folders: [PathBuf; 3],
    earlier: HashSet<PathBuf>,
}

impl Leftovers {
    pub fn in_folder(top: &Path) -> Self {
        let folders = [top.join(".claude/.cc-writes"), top.join(".claude"), top.into()];
        let earlier = folders.iter().flat_map(|it| children(it)).chain([top.into()]).collect();
        Self { folders, earlier }
    }
}

impl Drop for Leftovers {
    fn drop(&mut self) {
        let is_new = |path: &PathBuf| !self.earlier.contains(path);
        let is_mount_point = |path: &PathBuf| {
            let found = path.symlink_metadata();
            found.is_ok_and(|it| it.is_file() && it.len() == 0 && it.permissions().readonly())
        };
        // A command may have made `.claude` a link to somewhere else.
        let is_linked = self.folders[1].is_symlink();
        for folder in self.folders.iter().skip(if is_linked { 2 } else { 0 }) {
            if !folder.is_symlink() {
                let left = children(folder).filter(is_new).filter(is_mount_point);
                left.for_each(|file| drop(std::fs::remove_file(file)));
            }
            if is_new(folder) {
                let _ = std::fs::remove_dir(folder);
            }
        }
    }
}

pub(super) fn read(event: &Value) -> Vec<News> {
    let blocks = items(&event["message"]["content"]).iter();
    let streamed = &event["event"];
    match event["type"].as_str().unwrap_or_default() {
        "system" if event["subtype"] == "init" => vec![News::Session(text(&event["session_id"]))],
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
        "system" if event["subtype"] == "api_retry" => {
            let status = event["error_status"].as_u64().map(|it| format!(" (HTTP {it})"));
            let reason = format!("{}{}", text(&event["error"]), status.unwrap_or_default());
            let (attempt, wait_ms) =
                (count(&event["attempt"]) + 1, count(&event["retry_delay_ms"]));
            vec![News::Retry(json!({"attempt": attempt, "reason": reason, "wait_ms": wait_ms}))]
        }
        "result" if event["is_error"] == true => {
            let said = [&event["result"], &event["errors"][0], &event["subtype"]];
            let said = said.into_iter().find_map(Value::as_str).unwrap_or("");
            let status = event["api_error_status"].as_u64().map(|it| format!(" (status {it})"));
            let said = format!("{said}{}", status.unwrap_or_default());
            usage(event).into_iter().chain([News::Failed(said)]).collect()
        }
        "result" => {
            usage(event).into_iter().chain([News::Done(Some(text(&event["result"])))]).collect()
        }
        _ => vec![],
    }
}

/// The diff that comes with an edit's result. The file itself may have changed again by now.
pub(super) fn diff(event: &Value, project: &Path) -> Option<String> {
    let result = &event["tool_use_result"];
    let path = Path::new(result["filePath"].as_str()?);
    let name = path.strip_prefix(project).unwrap_or(path).to_string_lossy();
    let name = substrate_text::escape_line(&name);
    let hunk = |hunk: &Value| {
        let [a, b, c, d] =
            ["oldStart", "oldLines", "newStart", "newLines"].map(|it| count(&hunk[it]));
        let lines = items(&hunk["lines"]).iter().map(|line| text(line) + "\n");
        format!("@@ -{a},{b} +{c},{d} @@\n{}", lines.collect::<String>())
    };
    let hunks: String = items(&result["structuredPatch"]).iter().map(hunk).collect();
    (!hunks.is_empty()).then(|| format!("diff --git a/{name} b/{name}\n{hunks}"))
}

/// This turn's own calls, and then all of the session's.
fn usage(result: &Value) -> [News; 2] {
    [News::Usage(anthropic_usage(&result["usage"])), News::UsageSoFar(claude_usage(result))]
}

fn is_out_of_quota(retry: &Value) -> bool {
    let is_long = retry["error"] == "rate_limit" && count(&retry["retry_delay_ms"]) > 120_000;
    is_long || retry["usage_limit"].is_object() || retry["error"] == "billing_error"
}
