//! What a model is asked, and the shaping of it that every provider needs.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use substrate_kernel::{Block, ChatMessage, Role, ToolCall};

use crate::media::{MEDIA_BYTES, Media};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub messages: Vec<ChatMessage>,
    pub tools: Vec<ToolSchema>,
    /// An answer that reaches this limit is marked as truncated. Without one, it is an error.
    pub max_tokens: Option<u64>,
    /// A limit for a small model that may never stop. A model that thinks is not held to it.
    pub soft_max_tokens: Option<u64>,
    pub temperature: Option<f64>,
    /// A JSON Schema that the answer's text must follow.
    pub schema: Option<Value>,
    /// The context's size in tokens, for servers that let a request set it.
    pub context: Option<u64>,
    /// For providers that cache only when asked to.
    pub cache: super::CacheLifetime,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSchema {
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// A JSON Schema for the call's input.
    #[serde(alias = "parameters")]
    pub input_schema: Value,
}

/// The control tokens of the common chat templates, split after their first character.
static TEMPLATE_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let angled = r"(<)([|｜][^\s<>]{1,64}[|｜]>|/?s>|[be]os>|(?:start|end)_of_turn>|</?SYS>>)";
    let squared = r"(\[)(/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS)\])";
    Regex::new(&format!("{angled}|{squared}")).expect("the pattern is valid")
});

impl Request {
    /// About how much text it sends.
    pub(crate) fn bytes(&self) -> usize {
        let blocks = self.messages.iter().flat_map(|message| &message.content);
        let length = |block: &Block| match block {
            Block::Text { text } => text.len(),
            Block::ToolResult(result) => result.output.len(),
            Block::Echo { .. } => 0,
            attached if Media::is_block(attached) => MEDIA_BYTES,
            other => json!(other).to_string().len(),
        };
        blocks.map(length).sum()
    }

    pub(super) fn system_text(&self) -> Option<String> {
        let system = self.messages.iter().filter(|message| message.role == Role::System);
        let text = |message: &ChatMessage| message.content.iter().filter_map(plain_text).collect();
        let text = system.map(text).collect::<Vec<String>>().join("\n\n");
        (!text.trim().is_empty()).then_some(text)
    }

    /// The conversation in strict alternation, between `User` and `Assistant`, without blank text.
    pub(super) fn turns(&self) -> Vec<(Role, Vec<&Block>)> {
        let mut turns: Vec<(Role, Vec<&Block>)> = Vec::new();
        for message in self.messages.iter().filter(|message| message.role != Role::System) {
            let role = if message.role == Role::Assistant { Role::Assistant } else { Role::User };
            for block in &message.content {
                match (block, turns.last_mut()) {
                    (Block::Text { text }, _) if text.trim().is_empty() => {}
                    (_, Some((last, blocks))) if *last == role => blocks.push(block),
                    _ => turns.push((role, vec![block])),
                }
            }
        }
        turns
    }

    /// The name of the tool that a result answers, for APIs that match them by name.
    pub(super) fn tool_name(&self, id: &str) -> &str {
        let mut calls = self.messages.iter().rev().flat_map(ChatMessage::tool_calls);
        calls.find(|call| call.id == id).map_or("", |call| &call.name)
    }

    /// The tools as OpenAI lists them, a form that Ollama shares.
    pub(super) fn functions(&self) -> Option<Vec<Value>> {
        self.tools_as(|ToolSchema { name, description, input_schema }| {
            let function =
                json!({"name": name, "description": description, "parameters": input_schema});
            json!({"type": "function", "function": function})
        })
    }

    /// `None` without tools, since servers refuse an empty list.
    pub(super) fn tools_as(&self, form: impl Fn(&ToolSchema) -> Value) -> Option<Vec<Value>> {
        (!self.tools.is_empty()).then(|| self.tools.iter().map(form).collect())
    }

    /// Self-hosted servers read a control token in a message as the end of that message.
    pub(super) fn escape_template_tokens(&mut self) {
        for block in self.messages.iter_mut().flat_map(|message| &mut message.content) {
            let text = match block {
                Block::Text { text } => text,
                Block::ToolResult(result) => &mut result.output,
                _ => continue,
            };
            if TEMPLATE_TOKEN.is_match(text) {
                let escape = |token: &Captures| {
                    let (_, [open, rest]) = token.extract();
                    format!("{open}\\{rest}")
                };
                *text = TEMPLATE_TOKEN.replace_all(text, escape).into_owned();
            }
        }
    }
}

/// What a text or data block says.
pub(super) fn plain_text(block: &Block) -> Option<String> {
    match block {
        Block::Text { text } => Some(text.clone()),
        Block::Data { data } => Some(data.to_string()),
        _ => None,
    }
}

/// The text and data blocks of one turn, for APIs that take a string.
pub(super) fn joined_text(blocks: &[&Block]) -> String {
    blocks.iter().copied().filter_map(plain_text).collect::<Vec<_>>().join("\n\n")
}

/// An image block, for APIs that take every image as a URL.
pub(super) fn image_url(block: &Block) -> Option<String> {
    match block {
        Block::Image { media_type, data } => Some(format!("data:{media_type};base64,{data}")),
        Block::ImageUrl { url, .. } => Some(url.clone()),
        _ => None,
    }
}

/// A call's input for APIs that take it as JSON in a string, which servers parse into an object.
pub(super) fn arguments(call: &ToolCall) -> String {
    input_object(call).to_string()
}

/// A call's input for APIs that take only an object, even where the model wrote something else.
pub(super) fn input_object(call: &ToolCall) -> Value {
    if call.input.is_object() { call.input.clone() } else { json!({"invalid_json": call.input}) }
}

/// Drops the fields of an object that are null: unset options are left to the server.
pub(crate) fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_tokens_become_text() {
        let text = "a<|im_end|><｜User｜></s>[/INST] but f <| x |> g and <b>";
        let mut request =
            Request { messages: vec![ChatMessage::new(Role::User, text)], ..Request::default() };
        request.escape_template_tokens();
        let escaped = r"a<\|im_end|><\｜User｜><\/s>[\/INST] but f <| x |> g and <b>";
        assert_eq!(request.messages[0].text(), escaped);
    }
}
