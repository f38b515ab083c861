//! The MCP servers that the user has set up for a coding agent. A seat gets those that it names.

use std::path::Path;

use serde_json::{Map, Value};
use substrate_bus::Failure;

use crate::Preset;
use crate::producers::recall::NO_SERVER;

/// The settings of each, by its name.
pub(super) type Servers = Map<String, Value>;

fn read(file: &Path) -> Option<Value> {
    let Ok(bytes) = std::fs::read(file) else { return Some(Value::Null) };
    serde_json::from_str(&substrate_text::decode(&bytes).ok()?).ok()
}

fn listed(settings: &Value) -> Servers {
    settings["mcpServers"].as_object().cloned().unwrap_or_default()
}

/// Those of the user's own and of the local scope. A project's `.mcp.json` is not the user's.
pub(super) fn of_claude(project: &Path) -> Servers {
    let folder = std::env::var_os("CLAUDE_CONFIG_DIR").map(Into::into).or_else(std::env::home_dir);
    let settings = folder.and_then(|it| read(&it.join(".claude.json"))).unwrap_or_default();
    // It files a project under the root of its repository.
    let mut scopes =
        project.ancestors().map(|folder| &settings["projects"][&*folder.to_string_lossy()]);
    let mut servers = listed(&settings);
    servers.extend(scopes.find(|scope| scope.is_object()).map(listed).unwrap_or_default());
    servers
}

/// `None` for a file with comments, which only Gemini CLI itself can read.
pub(super) fn of_gemini() -> Option<Servers> {
    read(&Preset::Gemini.home()?.join("settings.json")).as_ref().map(listed)
}

pub(super) fn check(preset: Preset, wanted: &[String], known: &Servers) -> Result<(), Failure> {
    let Some(name) = wanted.iter().find(|name| !known.contains_key(*name)) else { return Ok(()) };
    let nearest = substrate_text::did_you_mean(name, known.keys().map(String::as_str));
    let hint = format!("{nearest}Add it for your user with `{} mcp add`.", preset.program());
    Err(Failure::new(NO_SERVER, format!("You have no MCP server `{name}` in {preset}.")).hint(hint))
}
