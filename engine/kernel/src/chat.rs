//! One turn of a conversation with a model, in a form that belongs to no provider.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChatMessage {
    pub role: Role,
    pub content: Vec<Block>,
}

impl ChatMessage {
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, content: vec![Block::text(text)] }
    }

    /// The text blocks, joined.
    pub fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|block| match block {
            Block::Text { text } => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content.iter().filter_map(|block| match block {
            Block::ToolUse(call) => Some(call),
            _ => None,
        })
    }
}

/// In JSON, an object whose `type` names the variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    Image {
        media_type: String,
        /// Base64.
        data: String,
    },
    ImageUrl {
        url: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        media_type: Option<String>,
    },
    ToolUse(ToolCall),
    ToolResult(ToolResult),
    /// Providers want it back unchanged, with its signature.
    Reasoning {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        signature: Option<String>,
    },
    RedactedReasoning {
        data: String,
    },
    Data {
        data: Value,
    },
    /// What a server sent with a tool call, and wants back unchanged. It is for that API alone.
    Echo {
        api: String,
        data: Value,
    },
    /// Any other block, kept whole.
    #[serde(untagged)]
    Unknown(Value),
}

impl Block {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }
}

/// A request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub input: Value,
}

/// What running a tool gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The id of the call that this answers.
    pub id: String,
    pub output: String,
    #[serde(default)]
    pub is_error: bool,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_block_round_trips_and_a_new_one_is_kept_whole() {
        let written = json!({"role": "assistant", "content": [
            {"type": "text", "text": "a"},
            {"type": "image", "media_type": "image/png", "data": "AA=="},
            {"type": "tool_use", "id": "1", "name": "Read", "input": {"path": "x"}},
            {"type": "tool_result", "id": "1", "output": "y", "is_error": false},
            {"type": "reasoning", "text": "hm", "signature": "s"},
            {"type": "redacted_reasoning", "data": "zz"},
            {"type": "data", "data": [1]},
            {"type": "text", "text": "b"},
            {"type": "hologram", "depth": {"z": 3}},
        ]});
        let message: ChatMessage = serde_json::from_value(written.clone()).unwrap();
        let unknown = message.content.iter().filter(|block| matches!(block, Block::Unknown(_)));
        assert_eq!(unknown.count(), 1);
        assert_eq!((message.text().as_str(), message.tool_calls().count()), ("ab", 1));
        assert_eq!(serde_json::to_value(&message).unwrap(), written);
    }
}
