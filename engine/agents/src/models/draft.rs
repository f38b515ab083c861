//! An answer while it streams in, and the check that it came whole.

use std::collections::VecDeque;

use serde_json::{Value, json};
use substrate_kernel::{Block, ChatMessage, Role, ToolCall, Usage};

use super::{Error, Step};

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub message: ChatMessage,
    /// `None` when the server gave no counts.
    pub usage: Option<Usage>,
    /// It stopped at the request's own `max_tokens`.
    pub truncated: bool,
}

/// Why the model stopped.
#[derive(Debug)]
pub(super) enum Stop {
    Finished,
    Length,
    ContextFull,
    /// A filter, a refusal or another reason, in the server's word.
    Other(String),
}

#[derive(Default)]
pub(super) struct Draft {
    pub blocks: Vec<Block>,
    /// For tool calls that come in pieces: the stream's index, the block, the JSON so far.
    pub open_calls: Vec<(u64, usize, String)>,
    pub usage: Option<Usage>,
    pub stop: Option<Stop>,
    /// The stream's end marker has come.
    pub ended: bool,
    /// What the caller has not been shown yet.
    pub news: VecDeque<Step>,
}

impl Draft {
    pub fn add_text(&mut self, piece: &Value) {
        let Some(piece) = piece.as_str().filter(|piece| !piece.is_empty()) else { return };
        match self.blocks.last_mut() {
            Some(Block::Text { text }) => text.push_str(piece),
            _ => self.blocks.push(Block::text(piece)),
        }
        self.news.push_back(Step::Text(piece.into()));
    }

    pub fn add_reasoning(&mut self, piece: &Value) {
        let Some(piece) = piece.as_str().filter(|piece| !piece.is_empty()) else { return };
        match self.blocks.last_mut() {
            Some(Block::Reasoning { text, signature: None }) => text.push_str(piece),
            _ => self.blocks.push(Block::Reasoning { text: piece.into(), signature: None }),
        }
        self.news.push_back(Step::Reasoning(piece.into()));
    }

    /// Makes up an id where the API has none, so that results can name their calls.
    pub fn add_call(&mut self, id: &Value, name: &Value, input: &Value) {
        let id = match id.as_str() {
            Some(id) if !id.is_empty() => id.into(),
            _ => format!("call_{:016x}", rand::random::<u64>()),
        };
        let input = if input.is_null() { json!({}) } else { input.clone() };
        let name = name.as_str().unwrap_or_default().into();
        self.blocks.push(Block::ToolUse(ToolCall { id, name, input }));
    }

    /// Marks the last block as a call whose input follows in pieces under `index`.
    pub fn open_call(&mut self, index: u64) {
        self.open_calls.push((index, self.blocks.len().saturating_sub(1), String::new()));
    }

    pub fn add_call_input(&mut self, index: u64, piece: &Value) {
        if let Some((_, _, json)) = self.open_calls.iter_mut().rfind(|call| call.0 == index) {
            json.push_str(piece.as_str().unwrap_or_default());
        }
    }

    pub fn finish(mut self, max_tokens: Option<u64>) -> Result<Answer, Error> {
        if !self.ended {
            return Err(Error::Cut("the stream closed before its end marker".into()));
        }
        for (_, place, json) in self.open_calls {
            let input = match self.blocks.get_mut(place) {
                _ if json.trim().is_empty() => continue,
                Some(Block::ToolUse(call)) => &mut call.input,
                Some(Block::Unknown(Value::Object(block))) => {
                    block.entry("input").or_insert(Value::Null)
                }
                _ => continue,
            };
            // Broken JSON stays as text: the tool then tells the model what is wrong with it.
            *input = serde_json::from_str(&json).unwrap_or(Value::String(json));
        }
        let message = ChatMessage { role: Role::Assistant, content: self.blocks };
        let reached = |limit| self.usage.is_none_or(|usage| usage.output >= limit);
        let truncated = match self.stop {
            None | Some(Stop::Finished) => false,
            Some(Stop::Length) if max_tokens.is_some_and(reached) => true,
            Some(Stop::Length | Stop::ContextFull) => {
                return Err(Error::Overflow("the model ran out of room in mid-answer".into()));
            }
            Some(Stop::Other(word)) => {
                return Err(Error::Rejected(format!("it stopped the answer with `{word}`")));
            }
        };
        if truncated && (message.text().trim().is_empty() || message.tool_calls().count() > 0) {
            return Err(Error::Setting {
                message: "The model used up its output limit while thinking or calling a tool"
                    .into(),
                hint: "Raise `max_tokens`.".into(),
            });
        }
        Ok(Answer { message, usage: self.usage, truncated })
    }
}

/// A token count; absent counts as none.
pub(crate) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// The items of what should be a list.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::models::Provider;

    const WORDS: &str = "type index delta choices tool_calls function id name arguments content \
        usage message content_block content_block_start content_block_delta message_start \
        message_delta message_stop text thinking signature partial_json input candidates parts \
        functionCall thoughtSignature finishReason finish_reason stop_reason done tool_use \
        input_json_delta signature_delta usageMetadata input_tokens cache_read_input_tokens";

    fn any_json(random: &mut StdRng, words: &[&str], depth: u8) -> Value {
        let word = |random: &mut StdRng| words.choose(random).unwrap().to_string();
        match random.random_range(0..if depth == 0 { 3 } else { 8 }) {
            0 => word(random).into(),
            1 => [0, 1, u64::MAX][random.random_range(0..3)].into(),
            2 => true.into(),
            3 => json!([any_json(random, words, depth - 1)]),
            _ => (0..8).map(|_| (word(random), any_json(random, words, depth - 1))).collect(),
        }
    }

    #[test]
    fn no_stream_of_events_panics() {
        let words: Vec<_> = WORDS.split_whitespace().collect();
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..100 {
            let events: Vec<_> = (0..20).map(|_| any_json(&mut random, &words, 3)).collect();
            for provider in Provider::ALL {
                let mut draft = Draft::default();
                events.iter().for_each(|event| (provider.dialect().read)(&mut draft, event));
                let ended = draft.ended;
                assert!(draft.finish(None).is_err() || ended);
            }
        }
    }
}
