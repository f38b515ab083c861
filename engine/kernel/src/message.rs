//! What one actor says to another, or to a topic.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Actor, ChatMessage, Target, ToolCall, ToolResult};

/// In JSON, an object with one key, which names the variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Chat(ChatMessage),
    Data(Value),
    ToolCall(ToolCall),
    ToolResult(ToolResult),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub target: Target,
    pub sender: Actor,
    pub payload: Payload,
    /// Shared by a request and its replies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metadata: BTreeMap<String, Value>,
}

impl Message {
    pub fn new(sender: Actor, target: impl Into<Target>, payload: Payload) -> Self {
        let target = target.into();
        Self { target, sender, payload, correlation: None, metadata: BTreeMap::new() }
    }

    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// An answer from `sender` to whoever sent this, under the same correlation id.
    pub fn reply(&self, sender: Actor, payload: Payload) -> Self {
        let correlation = self.correlation.clone();
        Self { correlation, ..Self::new(sender, self.sender.clone(), payload) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Topic;

    fn question() -> Message {
        let plain =
            Message::new(Actor::user(), Topic::stream("r").unwrap(), Payload::Data(json!(1)));
        Message { correlation: Some("q1".into()), ..plain }.with_metadata("urgent", true)
    }

    #[test]
    fn a_message_round_trips_but_not_without_its_sender() {
        let mut written = serde_json::to_value(question()).unwrap();
        assert_eq!(serde_json::from_value::<Message>(written.clone()).unwrap(), question());
        written.as_object_mut().unwrap().remove("sender");
        assert!(serde_json::from_value::<Message>(written).is_err());
    }

    #[test]
    fn a_reply_goes_to_the_sender_under_the_same_id() {
        let reply = question().reply(Actor::system(), Payload::Data(json!(2)));
        assert_eq!(reply.target, Target::Actor(Actor::user()));
        assert_eq!(reply.correlation.as_deref(), Some("q1"));
    }
}
