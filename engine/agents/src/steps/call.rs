//! Words one tool call and its result, whichever program made it.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use substrate_kernel::{ToolCall, ToolResult};
use substrate_text::shortened;
use substrate_workspace::diff_of_excerpts;

use super::test_counts;
use crate::models::items;
use crate::producers::moderator::own_name;

const TITLE_LENGTH: usize = 200;
const OUTCOME_LENGTH: usize = 80;
/// Gemini CLI reaches the project through our own tools, under this prefix.
const OUR_SERVER: &str = "mcp_substrate-workspace_";

/// The data of a `tool_call` event.
#[derive(Deserialize)]
pub(super) struct Begun {
    #[serde(flatten)]
    call: ToolCall,
    /// An ACP agent's name for a call is a title of its own making, so it gives these too.
    kind: Option<String>,
    path: Option<String>,
}

impl From<ToolCall> for Begun {
    fn from(call: ToolCall) -> Self {
        Self { call, kind: None, path: None }
    }
}

/// The data of a `tool_result` event.
#[derive(Deserialize)]
pub(super) struct Finished {
    #[serde(flatten)]
    pub result: ToolResult,
    exit_code: Option<i64>,
    #[serde(default)]
    diff: String,
}

/// The names under which a call may give the project's folder.
#[derive(Default)]
pub(super) struct Roots(Vec<PathBuf>);

impl Roots {
    pub fn of(project: &Path) -> Self {
        let others = [project.into(), substrate_workspace::WORKSPACE.into()];
        Self(project.canonicalize().into_iter().chain(others).collect())
    }

    fn shorten(&self, path: &str) -> String {
        match self.0.iter().find_map(|root| Path::new(path).strip_prefix(root).ok()) {
            Some(inside) => substrate_workspace::dotted(inside).display().to_string(),
            None => path.into(),
        }
    }
}

pub(super) struct Call {
    call: ToolCall,
    tool: Tool,
}

enum Tool {
    Command(String),
    /// With its verb and its files.
    Edit(&'static str, String),
    /// It changes nothing. With what it looks at.
    Look(String),
    Other,
}

impl Call {
    pub fn new(Begun { mut call, kind, path }: Begun, roots: &Roots) -> Self {
        match (kind.as_deref(), path) {
            (Some("execute"), _) => {
                let command = first_text(&call.input, &["command"]).unwrap_or(&call.name);
                (call.input, call.name) = (json!({"command": command}), "Bash".into());
            }
            (Some("edit"), Some(path)) => {
                (call.input, call.name) = (json!({"path": path}), "Edit".into());
            }
            (Some("read"), Some(path)) => {
                (call.input, call.name) = (json!({"path": path}), "Read".into());
            }
            _ => {}
        }
        call.name = own_name(&call.name).unwrap_or(call.name.trim_start_matches(OUR_SERVER)).into();
        let field = |names: &[&str]| first_text(&call.input, names);
        let path = field(&["file_path", "path"]).map(|path| roots.shorten(path));
        let tool = match (call.name.as_str(), path) {
            ("Bash" | "NetworkBash", _) => field(&["command"]).map(|it| Tool::Command(it.into())),
            ("command", _) => field(&["command"]).map(|it| Tool::Command(without_shell(it))),
            ("Edit", Some(path)) => Some(Tool::Edit("Edit", path)),
            ("Write", Some(path)) => Some(Tool::Edit("Write", path)),
            ("file_change", _) => {
                let paths = items(&call.input["changes"]).iter().flat_map(|it| it["path"].as_str());
                let paths: Vec<_> = paths.map(|path| roots.shorten(path)).collect();
                Some(Tool::Edit("Edit", paths.join(", ")))
            }
            ("Read" | "List", path) => Some(Tool::Look(path.unwrap_or(".".into()))),
            ("Grep" | "Glob", path) => field(&["pattern"]).map(|pattern| {
                let place = path.filter(|it| it != ".").map(|it| format!(" in {it}"));
                Tool::Look(format!("{pattern}{}", place.unwrap_or_default()))
            }),
            _ => None,
        };
        Self { tool: tool.unwrap_or(Tool::Other), call }
    }

    pub fn id(&self) -> &str {
        &self.call.id
    }

    pub fn title(&self) -> String {
        let name = &self.call.name;
        let whole = match &self.tool {
            Tool::Command(command) => {
                // Run together, two commands would read as one.
                let lines: Vec<_> = command.lines().filter(|it| !it.trim().is_empty()).collect();
                format!("{} {}", if name == "command" { "Bash" } else { name }, lines.join(" ⏎ "))
            }
            Tool::Edit(verb, paths) => format!("{verb} {paths}"),
            Tool::Look(subject) => format!("{name} {subject}"),
            // An ACP agent's name for a call is a title already.
            Tool::Other if name.contains(' ') => name.clone(),
            Tool::Other => {
                let values = self.call.input.as_object().into_iter().flat_map(|it| it.values());
                let first = values.filter_map(Value::as_str).next();
                format!("{name} {}", first.unwrap_or_default())
            }
        };
        shortened(&whole, TITLE_LENGTH)
    }

    /// What the title leaves out, or a narrow screen would cut from it.
    pub fn input(&self) -> String {
        match (&self.tool, &self.call.input) {
            (Tool::Command(command), _) => command.clone(),
            (Tool::Other, Value::Object(all)) if !all.is_empty() => {
                format!("{:#}", self.call.input)
            }
            _ => String::new(),
        }
    }

    /// Its outcome, its output and its diff.
    pub fn conclude(&self, finished: Finished) -> (String, String, String) {
        let Finished { result: ToolResult { output, is_error, .. }, exit_code, diff } = finished;
        let (output, said_code) = without_exit_note(plain_text(output));
        let diff = if diff.is_empty() && !is_error { self.asked_diff() } else { diff };
        let lines: Vec<_> = output.lines().map(str::trim).filter(|it| !it.is_empty()).collect();
        let count = || format!("{} line{}", lines.len(), if lines.len() == 1 { "" } else { "s" });
        let tests = matches!(self.tool, Tool::Command(_) | Tool::Other)
            .then(|| test_counts::summary(&output, is_error));
        let said = match (tests.flatten(), &self.tool, &lines[..]) {
            (Some(tests), ..) => tests,
            _ if is_error && output.starts_with("Refused. ") => "refused".into(),
            _ if is_error => match (exit_code.or(said_code), &self.tool, &lines[..]) {
                (Some(code), _, [.., last]) => format!("exit {code}: {last}"),
                (Some(code), _, []) => format!("exit {code}"),
                (None, Tool::Command(_), [.., cause]) | (None, _, [cause, ..]) => {
                    format!("failed: {cause}")
                }
                (None, _, []) => "failed".into(),
            },
            _ if !diff.is_empty() => {
                let is_edit = matches!(self.tool, Tool::Edit(..));
                return (counts(&diff), if is_edit { String::new() } else { output }, diff);
            }
            (_, Tool::Edit(..), _) | (_, Tool::Command(_) | Tool::Other, []) => "done".into(),
            // An ACP agent need not say what it has read.
            (_, Tool::Look(_), []) if self.call.name == "Read" => "done".into(),
            (_, Tool::Look(_), _) if self.call.name == "Read" => count(),
            (_, _, [only]) => (*only).into(),
            _ => count(),
        };
        (format!("→ {}", shortened(&said, OUTCOME_LENGTH)), output, diff)
    }

    /// For a turn whose files nobody watched, what the call asked for is all that is known.
    fn asked_diff(&self) -> String {
        let field = |names: &[&str]| first_text(&self.call.input, names);
        match (&self.tool, field(&["new_string", "newString", "content"])) {
            (Tool::Edit(_, path), Some(new)) => {
                diff_of_excerpts(path, field(&["old_string", "oldString"]).unwrap_or(""), new)
            }
            _ => String::new(),
        }
    }
}

fn first_text<'a>(input: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| input[name].as_str())
}

/// Codex reports `pytest -q` as `/bin/bash -lc 'pytest -q'`.
fn without_shell(command: &str) -> String {
    match shell_words::split(command).as_deref() {
        Ok([shell, flags, script])
            if shell.ends_with("sh") && ["-c", "-lc"].contains(&&**flags) =>
        {
            script.clone()
        }
        _ => command.into(),
    }
}

/// ACP agents and MCP servers give a list of blocks, which the record holds as JSON.
fn plain_text(output: String) -> String {
    let value: Value = serde_json::from_str(&output).unwrap_or_default();
    let blocks = value.as_array().or(value["content"].as_array());
    let text = |block: &Value| match block["type"].as_str()? {
        "text" => block["text"].as_str().map(String::from),
        "content" => Some(block["content"]["text"].as_str().unwrap_or_default().into()),
        "diff" | "terminal" | "image" => Some(String::new()),
        _ => None,
    };
    let texts: Option<Vec<_>> = blocks.and_then(|blocks| blocks.iter().map(text).collect());
    let text = texts.map_or(output, |texts| texts.join("\n"));
    text.trim_start_matches("<tool_use_error>").trim_end_matches("</tool_use_error>").into()
}

/// Claude Code puts the exit status before a command's output, and our own tool after it.
fn without_exit_note(output: String) -> (String, Option<i64>) {
    let before = || {
        let note = output.strip_prefix("Exit code ")?;
        let (code, rest) = note.split_once('\n').unwrap_or((note, ""));
        Some((rest.into(), code.parse().ok()?))
    };
    let after = || {
        let (rest, note) = output.rsplit_once("The command exited with status ")?;
        Some((rest.into(), note.split_once('.')?.0.parse().ok()?))
    };
    before().or_else(after).map_or((output, None), |(rest, code)| (rest, Some(code)))
}

/// Such as `+2 −1`.
fn counts(diff: &str) -> String {
    let (mut added, mut removed, mut is_in_hunk) = (0, 0, false);
    for line in diff.lines() {
        match line.as_bytes().first() {
            Some(b'+') if is_in_hunk => added += 1,
            Some(b'-') if is_in_hunk => removed += 1,
            Some(b'@') => is_in_hunk = true,
            Some(b'd') => is_in_hunk = false,
            _ => {}
        }
    }
    format!("+{added} −{removed}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(name: &str, input: Value, mut result: Value) -> String {
        let call = ToolCall { id: "1".into(), name: name.into(), input };
        let call = Call::new(call.into(), &Roots::of("/my project".as_ref()));
        result["id"] = "1".into();
        format!("{} {}", call.title(), call.conclude(serde_json::from_value(result).unwrap()).0)
    }

    #[test]
    fn a_command_reads_the_same_from_each_program() {
        let failed = |output: &str| json!({"output": output, "is_error": true});
        let ours = failed("no rule\nThe command exited with status 2. See its output.");
        let codex = json!({"output": "no rule\n", "is_error": true, "exit_code": 2});
        for (name, command, result) in [
            ("Bash", "make  all\n", ours),
            ("Bash", "make all", failed("Exit code 2\nno rule")),
            ("command", "/bin/zsh -lc 'make all'", codex),
        ] {
            let shown = line(name, json!({"command": command}), result);
            assert_eq!(shown, "Bash make all → exit 2: no rule");
        }
    }

    #[test]
    fn a_commands_lines_stay_apart_and_a_refusal_is_no_failure() {
        let refused = json!({"output": "Refused. The moderator declined.", "is_error": true});
        let shown = line("NetworkBash", json!({"command": "echo a\n\nrm b"}), refused);
        assert_eq!(shown, "NetworkBash echo a ⏎ rm b → refused");
    }

    #[test]
    fn an_edit_counts_its_lines_even_those_that_look_like_headers() {
        let input = json!({"file_path": "/my project/a.sql", "old_string": "x\n-- y", "new_string": "x\n++ z\nw"});
        assert_eq!(line("Edit", input.clone(), json!({"output": "ok"})), "Edit a.sql +2 −1");
        let refused =
            json!({"output": "<tool_use_error>No match.\nx</tool_use_error>", "is_error": true});
        assert_eq!(line("Edit", input, refused), "Edit a.sql → failed: No match.");
    }

    #[test]
    fn other_tools_show_their_first_argument_and_their_text() {
        let blocks = json!([{"type": "content", "content": {"type": "text", "text": "Sunny"}}]);
        let result = json!({"output": blocks.to_string()});
        assert_eq!(line("sky.ask", json!({"city": "Oslo"}), result), "sky.ask Oslo → Sunny");
        assert_eq!(line("Bash", json!(null), json!({"output": "[1]"})), "Bash → [1]");
    }
}
