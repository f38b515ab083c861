//! Gemini CLI's flags and events.
//!
//! Its own tools have no sandbox, and no flag leaves out a project's hooks and `.env`. So it runs
//! in an empty folder with those tools off, and reaches the project through `substrate mcp --tools`.

use std::io;
use std::path::Path;

use serde_json::{Value, json};
use substrate_durable::{self as durable, Access};
use substrate_kernel::{ToolCall, ToolResult};

use super::billing::gemini_usage;
use super::program::{Launch, News, Task, text, words};
use crate::producers::moderator::mcp;
use crate::rights;

const SERVER: &str = "substrate-workspace";
/// A command of ours that puts in the files of the folder of the same name. `@path` would skip an
/// image or a PDF: it matches their absolute paths against relative ones.
const ATTACHMENTS: &str = "attachments";

pub(super) fn launch(task: &Task) -> io::Result<Launch> {
    // It keeps a history for every folder that it has run in, so all turns share this one.
    let state = substrate_text::folders::state();
    let folder = state.ok_or(io::Error::other("there is no home folder"))?.join("gemini-seat");
    std::fs::create_dir_all(folder.join(".gemini/commands"))?;
    let server = json!({
        "command": "${SUBSTRATE_PROGRAM}",
        "args": ["mcp", "--tools=${SUBSTRATE_WORKSPACE}", "--rights=${SUBSTRATE_RIGHTS}"],
        "env": {"TMPDIR": "${SUBSTRATE_SCRATCH}"},
        "trust": true,
    });
    let moderator = json!({
        "command": "${SUBSTRATE_PROGRAM}",
        "args": ["mcp", "${SUBSTRATE_MODERATOR}"],
        "timeout": mcp::PATIENCE_SECONDS * 1000,
        "trust": true,
    });
    let servers = json!({SERVER: server, mcp::SERVER: moderator});
    let settings = json!({"tools": {"core": []}, "mcpServers": servers}).to_string();
    durable::replace(&folder.join(".gemini/settings.json"), settings.as_bytes(), Access::Private)?;

    let scratch = durable::Scratch::new()?;
    let policy = scratch.path().join("policy.toml");
    let ours = || [SERVER].into_iter().chain(task.moderator.map(|_| mcp::SERVER));
    let servers = || ours().chain(task.kept_servers.iter().map(String::as_str));
    let allow = |name| {
        format!(
            "[[rule]]\ntoolName = '*'\nmcpName = '{name}'\ndecision = 'allow'\npriority = 950\n"
        )
    };
    let deny = "[[rule]]\ntoolName = '*'\ndecision = 'deny'\npriority = 900\n";
    std::fs::write(&policy, deny.to_owned() + &servers().map(allow).collect::<String>())?;
    let mut arguments = words(
        "--output-format=stream-json --prompt= --approval-mode=default \
         --extensions=none",
    );
    arguments.extend(servers().map(|name| format!("--allowed-mcp-server-names={name}")));
    arguments.extend(task.resumes.map(|id| format!("--resume={id}")));
    arguments.push(format!("--admin-policy={}", policy.display()));
    let env = vec![
        // `--skip-trust` comes too late for the folder's settings to be read.
        ("GEMINI_CLI_TRUST_WORKSPACE", "true".into()),
        ("SUBSTRATE_PROGRAM", std::env::current_exe()?.into()),
        ("SUBSTRATE_WORKSPACE", task.workspace.into()),
        ("SUBSTRATE_RIGHTS", rights::name(Some(task.rights)).into()),
        ("SUBSTRATE_MODERATOR", task.moderator.map_or("", |it| &it.arguments[1]).into()),
        ("SUBSTRATE_SCRATCH", scratch.path().into()),
    ];
    let prompt = format!("Only the tools of {SERVER} reach the project.\n\n{}", task.prompt);
    let stdin = if task.media.is_empty() {
        // `@path` would pull a file into the prompt, and a leading `/` would be a command.
        prompt.replace('@', "\\@")
    } else {
        // It takes files only from its workspace.
        let included = scratch.path().join("included");
        arguments.push(format!("--include-directories={}", included.display()));
        with_attachments(task, &prompt, &folder, &included.join(ATTACHMENTS))?
    };
    Ok(Launch { arguments, env, stdin, folder: Some(folder), scratch: Some(scratch) })
}

/// What follows a command's name is sent as it stands, so it needs no escaping.
fn with_attachments(task: &Task, prompt: &str, home: &Path, files: &Path) -> io::Result<String> {
    let command = home.join(format!(".gemini/commands/{ATTACHMENTS}.toml"));
    let definition = format!("prompt = '@{{{ATTACHMENTS}}}'\n");
    durable::replace(&command, definition.as_bytes(), Access::Private)?;
    std::fs::create_dir_all(files)?;
    let mut typed = format!("/{ATTACHMENTS}\n");
    for media in task.media {
        let path = media.save_in(files)?;
        typed += &media.saved_note(Path::new(path.file_name().unwrap_or_default()));
    }
    Ok(typed + "\n" + prompt)
}

pub(super) fn read(event: &Value) -> Vec<News> {
    let id = text(&event["tool_id"]);
    match event["type"].as_str().unwrap_or_default() {
        "init" => vec![News::Session(text(&event["session_id"]))],
        "message" if event["role"] == "assistant" => vec![News::Text(text(&event["content"]))],
        "tool_use" => {
            let (name, input) = (text(&event["tool_name"]), event["parameters"].clone());
            vec![News::Call(ToolCall { id, name, input })]
        }
        "tool_result" => {
            let (output, is_error) = (text(&event["output"]), event["status"] != "success");
            vec![News::Result(ToolResult { id, output, is_error })]
        }
        "result" if event["status"] == "success" => {
            vec![News::Usage(gemini_usage(&event["stats"])), News::Done(None)]
        }
        "result" => vec![News::Failed(text(&event["error"]["message"]))],
        _ => vec![],
    }
}
