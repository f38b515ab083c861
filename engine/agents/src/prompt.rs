//! The prompt of a turn, written again from its run's record and its room.

use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};
use substrate_bus::{Data, Record};
use substrate_kernel::Problem;

use crate::briefing;
use crate::driver::{BRIEFING, MISSED};
use crate::producers::AFRESH;

const NOT_EXACT: &str = "(This differs from what was sent: the room has changed, or another version of Substrate worded it.)";

/// As it was sent: a text, or a model's messages. `None` for a run that had no briefing.
pub fn briefing_of(project: &Path, record: &Record) -> Result<Option<Value>, Problem> {
    let header = record.header()?;
    // A session was told only what it had missed, unless it turned out to be lost.
    let has_missed = header.references.contains_key(MISSED)
        || header.input.get(MISSED).is_some_and(|missed| missed != "");
    let is_sequel = has_missed && !record.events()?.flatten().any(|event| event.kind() == AFRESH);
    let name = if is_sequel { MISSED } else { BRIEFING };
    let Some(named) = header.references.get(name).or(header.references.values().next()) else {
        return Ok(header.input.get(name).cloned());
    };
    let briefing = briefing::resolve(project, &named.reference).map_err(|cause| {
        let hint = "A record only names the entries of its prompt, so it needs the room.";
        Problem::failed("no_prompt", format!("The prompt cannot be written again: {cause}"), hint)
    })?;
    Ok(Some(briefing))
}

/// The same as text, with each message under its role.
pub fn prompt_of(project: &Path, record: &Record) -> Result<Option<String>, Problem> {
    let Some(briefing) = briefing_of(project, record)? else { return Ok(None) };
    let text = match briefing.as_array() {
        Some(messages) => messages.iter().map(message_as_text).collect::<Vec<_>>().join("\n\n"),
        None => briefing.as_str().unwrap_or_default().into(),
    };
    let hash = hex::encode(Sha256::digest(Data::new(&briefing).unwrap_or_default().json()?));
    let named = &record.header()?.references;
    let is_exact = named.is_empty() || named.values().any(|it| it.sha256 == hash);
    Ok(Some(if is_exact { text } else { format!("{NOT_EXACT}\n\n{text}") }))
}

fn message_as_text(message: &Value) -> String {
    let block = |block: &Value| match block["text"].as_str() {
        Some(text) => text.to_owned(),
        None if let Some(name) = block.get("name") => format!("[The file {name}]"),
        None => format!("({})", block["type"].as_str().unwrap_or("block")),
    };
    let content = match &message["content"] {
        Value::Array(blocks) => blocks.iter().map(block).collect::<Vec<_>>().join("\n"),
        text => text.as_str().unwrap_or_default().into(),
    };
    format!("[{}]\n{content}", message["role"].as_str().unwrap_or_default())
}
