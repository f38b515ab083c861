//! A value of a run's input, as someone types it on a command line.

use serde_json::Value;

use super::lines::Lines;
use crate::Error;

/// Reads one value of an input as YAML, as `--input K=V` does. A sentence stays whole, even with a
/// `: ` or a ` #` that YAML would take for a map or a comment.
pub fn parse_input(text: &str) -> Result<Value, Error> {
    // A shell's `$(cat FILE)` keeps the byte order mark.
    let text = &*without_surrogates(text.trim_start_matches('\u{feff}'));
    let trimmed = text.trim();
    let structured = trimmed.starts_with(['[', '{']);
    let quoted =
        ['"', '\''].iter().any(|mark| trimmed.starts_with(*mark) && trimmed.ends_with(*mark));
    let one_word =
        !trimmed.is_empty() && !trimmed.contains(|c: char| c.is_whitespace() || c == '#');
    if !(structured || quoted || one_word) {
        return Ok(text.into());
    }
    Lines::of(text).map_err(|(mistake, _)| Error::Input(mistake.message))?;
    match substrate_text::yaml::parse::<Value>(text) {
        Err(error) if structured => Err(Error::Input(format!("`{text}` is not YAML: {error}"))),
        Ok(Value::Null) if trimmed == "null" || trimmed == "~" => Ok(Value::Null),
        Ok(value @ (Value::Bool(_) | Value::Number(_))) => Ok(value),
        Ok(value) if structured || quoted => Ok(value),
        _ => Ok(text.into()),
    }
}

/// JSON may spell an emoji as two escapes, which YAML refuses.
fn without_surrogates(text: &str) -> String {
    if serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
        return text.into();
    }
    let (mut joined, mut rest) = (String::new(), text);
    while let Some(at) = rest.find('\\') {
        let pair = rest
            .get(at..at + 12)
            .and_then(|it| serde_json::from_str::<char>(&format!("\"{it}\"")).ok());
        joined += &rest[..if pair.is_some() { at } else { at + 2 }];
        joined.extend(pair);
        rest = &rest[at + if pair.is_some() { 12 } else { 2 }..];
    }
    joined + rest
}
