//! Reads a message that a producer has written out, and lets none of its fields go missing.

use std::fmt;

use serde_json::Value;
use substrate_kernel::{Actor, Message};

use crate::{Data, Failure};

/// The message that a producer has given as the data of an event.
pub(crate) fn message_in(data: &Data, sender: &Actor) -> Result<Message, Failure> {
    let bad = |cause: String| {
        let hint = r#"Its data is like {"target": {"topic": "news"}, "payload": {"data": 1}}."#;
        Failure::new("bad_message", format!("its message can't be sent: {cause}")).hint(hint)
    };
    let mut fields: serde_json::Map<String, Value> = data.parse().unwrap_or_default();
    fields.insert("sender".into(), sender.as_str().into());
    let known = ["target", "sender", "payload", "correlation", "metadata"];
    if let Some(name) = fields.keys().find(|name| !known.contains(&name.as_str())) {
        return Err(bad(format!(
            "it has the unknown field `{name}`; it may have {}",
            known.join(", ")
        )));
    }
    let given = Value::Object(fields);
    let message: Message =
        serde_path_to_error::deserialize(&given).map_err(|it| bad(it.to_string()))?;
    match dropped_field(&given["payload"], &serde_json::json!(message.payload)) {
        Some(path) => Err(bad(format!("it has the unknown field `payload.{path}`"))),
        None => Ok(message),
    }
}

/// The path of a field that reading has left out.
fn dropped_field(given: &Value, kept: &Value) -> Option<String> {
    let within = |place: &dyn fmt::Display, given, kept| {
        Some(format!("{place}.{}", dropped_field(given, kept)?))
    };
    match given {
        Value::Object(fields) => fields.iter().find_map(|(name, given)| match kept.get(name) {
            Some(kept) => within(name, given, kept),
            None => (!given.is_null()).then(|| name.clone()),
        }),
        Value::Array(items) => (0..items.len()).find_map(|at| within(&at, &given[at], &kept[at])),
        _ => None,
    }
}
