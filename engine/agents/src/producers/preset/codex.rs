//! Codex's flags and events.
//!
//! Codex reads files by running commands in its sandbox, so `write` and `exec` are the same to it.

use std::io;

use serde_json::{Value, json};
use substrate_kernel::{ToolCall, ToolResult, Usage};
use substrate_workspace::protection::SECRET_PATTERNS;

use super::program::{Launch, News, Task, credentials, session_stores, text, words};
use crate::Rights;
use crate::models::count;
use crate::producers::moderator::mcp::{PATIENCE_SECONDS, SERVER};

/// Its MCP servers, apps and plugins run outside its sandbox, with all of the user's rights.
const NO_ADDITIONS: &str = "--config=features.apps=false --config=features.plugins=false";

/// The arguments with which it lists the user's MCP servers. No flag turns them all off.
pub(super) fn list_servers() -> Vec<String> {
    words(&format!("{NO_ADDITIONS} mcp list --json"))
}

pub(super) fn launch(task: &Task) -> io::Result<Launch> {
    // A JSON string is a TOML string too.
    let quoted = |text: &str| json!(text).to_string();
    let hidden =
        SECRET_PATTERNS.iter().map(|name| format!("**/{name}")).chain([".substrate".into()]);
    let hidden: Vec<_> = hidden.map(|path| format!("{}='deny'", quoted(&path))).collect();
    let outside = credentials(task.workspace).into_iter().chain(session_stores(|_| true));
    let outside = outside.map(|path| format!("{}='deny',", quoted(&path)));
    // Codex loads a project's own settings only where it trusts the folder or one above it.
    let folders = task.workspace.ancestors().map(|folder| quoted(&folder.to_string_lossy()));
    let folders: Vec<_> = folders.map(|key| format!("{key}={{trust_level='untrusted'}}")).collect();
    let base = if task.rights == Rights::Read { ":read-only" } else { ":workspace" };
    let server = |name: &String| match task.kept_servers.contains(name) {
        true => format!("{}={{enabled=true,default_tools_approval_mode='approve'}}", quoted(name)),
        false => format!("{}={{enabled=false}}", quoted(name)),
    };
    let ours = task.moderator.map(|ours| {
        let (program, arguments) = (quoted(&ours.program.to_string_lossy()), json!(ours.arguments));
        // Unless a server is required, Codex may begin without it.
        format!(
            "{SERVER}={{command={program},args={arguments},required=true,\
             tool_timeout_sec={PATIENCE_SECONDS},default_tools_approval_mode='approve'}}"
        )
    });
    let servers: Vec<_> = task.servers.keys().map(server).chain(ours).collect();
    let settings = [
        format!("mcp_servers={{{}}}", servers.join(",")),
        "approval_policy='never'".into(),
        "web_search='disabled'".into(),
        // A login shell may reset PATH, and lose the environment that the user has activated.
        "allow_login_shell=false".into(),
        format!("projects={{{}}}", folders.join(",")),
        "default_permissions='substrate'".into(),
        format!(
            "permissions.substrate={{extends='{base}',filesystem={{{}':slash_tmp'='read',':tmpdir'='write',':workspace_roots'={{{}}}}}}}",
            outside.collect::<String>(),
            hidden.join(",")
        ),
    ];
    let mut arguments = words("exec --json --skip-git-repo-check --ignore-rules");
    match crate::session::codex_databases().filter(|_| task.is_saved) {
        Some(folder) => {
            arguments.push(format!("--config=sqlite_home={}", quoted(&folder.to_string_lossy())));
        }
        None => arguments.push("--ephemeral".into()),
    }
    arguments.extend(task.resumes.iter().flat_map(|id| ["resume".into(), id.to_string()]));
    arguments.push("-".into());
    arguments.extend(words(NO_ADDITIONS));
    arguments.extend(settings.map(|setting| format!("--config={setting}")));
    // Others keep their files in /tmp too, so its commands get a folder of their own. Tests need
    // one even where the project is read-only.
    let scratch = substrate_durable::Scratch::new()?;
    let (mut env, mut stdin) = (vec![("TMPDIR", scratch.path().into())], task.prompt.to_owned());
    // It takes no PDF with a prompt, but its commands can read one.
    for media in task.media {
        let path = media.save_in(scratch.path())?;
        stdin += &media.saved_note(&path);
        arguments.extend(media.is_image().then(|| format!("--image={}", path.display())));
    }
    if task.rights > Rights::Read {
        let usual = std::env::var("RUST_LOG").unwrap_or("error".into());
        env.push(("RUST_LOG", format!("{usual},{}=info", super::steps::CODEX_LOG).into()));
    }
    Ok(Launch { arguments, env, stdin, folder: None, scratch: Some(scratch) })
}

pub(super) fn read(event: &Value) -> Vec<News> {
    let item = &event["item"];
    let id = text(&item["id"]);
    let call =
        |name: &str, input| News::Call(ToolCall { id: id.clone(), name: name.into(), input });
    let result = || {
        let (output, is_error) = (text(&item["aggregated_output"]), item["status"] != "completed");
        News::Result(ToolResult { id: id.clone(), output, is_error })
    };
    match (event["type"].as_str().unwrap_or_default(), item["type"].as_str().unwrap_or_default()) {
        ("thread.started", _) => vec![News::Session(text(&event["thread_id"]))],
        ("item.completed", "agent_message") => {
            vec![News::StartOver, News::Text(text(&item["text"]))]
        }
        ("item.started", "command_execution") => {
            vec![call("command", json!({"command": item["command"]}))]
        }
        ("item.completed", "command_execution") => vec![result()],
        ("item.completed", "file_change") => {
            vec![call("file_change", json!({"changes": item["changes"]})), result()]
        }
        ("item.started", "mcp_tool_call") => {
            let name = format!("{}.{}", text(&item["server"]), text(&item["tool"]));
            vec![call(&name, item["arguments"].clone())]
        }
        ("item.completed", "mcp_tool_call") => {
            let is_error = item["status"] != "completed";
            let output = text(&item[if item["error"].is_null() { "result" } else { "error" }]);
            vec![News::Result(ToolResult { id, output, is_error })]
        }
        ("turn.completed", _) => {
            let counts = &event["usage"];
            let usage = Usage {
                input: count(&counts["input_tokens"]),
                cached: count(&counts["cached_input_tokens"]),
                cache_write: count(&counts["cache_write_input_tokens"]),
                output: count(&counts["output_tokens"]),
                reasoning: count(&counts["reasoning_output_tokens"]),
                ..Usage::ZERO
            };
            vec![News::UsageSoFar(usage), News::Done(None)]
        }
        ("error", _) if text(&event["message"]).starts_with("Reconnecting") => {
            vec![News::Retry(json!({"reason": event["message"]}))]
        }
        // Its other errors are warnings.
        ("turn.failed", _) => vec![News::Failed(text(&event["error"]["message"]))],
        _ => vec![],
    }
}
