//! Gemini CLI's flags and events.
//!
//! It has no flag that leaves out a project's hooks and `.env`, so it runs in an empty folder and
//! is given the project as a second one.

use std::io::{self, Write};

use serde_json::{Value, json};
use substrate_kernel::{ToolCall, ToolResult, Usage};
use substrate_tools::SECRET_PATTERNS;

use super::{Launch, News, Task, text, words};
use crate::Rights;
use crate::models::count;

pub(super) fn launch(task: &Task) -> io::Result<Launch> {
    let state = substrate_text::folders::state();
    let folder = state.ok_or(io::Error::other("there is no home folder"))?.join("gemini-seat");
    std::fs::create_dir_all(&folder)?;
    // Its searches skip what is listed here, in the project too.
    let mut ignored = tempfile::NamedTempFile::new_in(&folder)?;
    writeln!(ignored, "{}\n.substrate", SECRET_PATTERNS.join("\n"))?;
    ignored.persist(folder.join(".geminiignore"))?;
    let mut file = tempfile::Builder::new().suffix(".toml").tempfile()?;
    file.write_all(policy(task.rights).as_bytes())?;

    let workspace = task.workspace.display();
    let mut arguments = words(
        "--output-format=stream-json --prompt= --skip-trust --approval-mode=default \
         --extensions=none --allowed-mcp-server-names=none",
    );
    arguments.push(format!("--include-directories={workspace}"));
    arguments.push(format!("--admin-policy={}", file.path().display()));
    // `@path` would pull a file into the prompt, and a leading `/` would be a command.
    let prompt =
        format!("The project is in {workspace}; give tools full paths.\n\n{}", task.prompt);
    let stdin = prompt.replace('@', "\\@");
    Ok(Launch { arguments, stdin, folder: Some(folder), file: Some(file) })
}

fn policy(rights: Rights) -> String {
    let mut tools = vec!["read_file", "list_directory", "glob", "grep_search"];
    if rights >= Rights::Write {
        tools.extend(["write_file", "replace"]);
    }
    if rights == Rights::Exec {
        tools.push("run_shell_command");
    }
    let names = SECRET_PATTERNS.iter().chain(&[".substrate", ".git", ".gemini"]);
    let names: Vec<_> =
        names.map(|name| regex::escape(name).replace(r"\*", r#"[^"/ ]*"#)).collect();
    // It drops, with only a warning, a rule in which a group with a `*` is itself repeated.
    let hidden = format!(r#"(path|command)":("|"[^"]*[/ ])({})["/ ]"#, names.join("|"));
    format!(
        "[[rule]]\ntoolName = '*'\ndecision = 'deny'\npriority = 900\n\
         [[rule]]\ntoolName = {}\ndecision = 'allow'\nallowRedirection = true\npriority = 950\n\
         [[rule]]\ntoolName = '*'\nargsPattern = '{hidden}'\ndecision = 'deny'\npriority = 999\n",
        json!(tools)
    )
}

pub(super) fn read(event: &Value) -> Vec<News> {
    let id = text(&event["tool_id"]);
    match event["type"].as_str().unwrap_or_default() {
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
            // Its thinking shows only in the total.
            let counts = &event["stats"];
            let (input, said) = (count(&counts["input_tokens"]), count(&counts["output_tokens"]));
            let output = count(&counts["total_tokens"]).saturating_sub(input).max(said);
            let usage = Usage::new(input, count(&counts["cached"]), output, output - said);
            vec![News::Usage(usage), News::Done(None)]
        }
        "result" => vec![News::Failed(text(&event["error"]["message"]))],
        _ => vec![],
    }
}
