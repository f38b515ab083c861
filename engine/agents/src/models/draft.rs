//! An answer while it streams in, and the check that it came whole.

use std::collections::VecDeque;

use serde_json::{Map, Value, json};
use substrate_kernel::{Block, ChatMessage, Role, ToolCall, Usage};

use super::apis::chat_pieces::Pending;
use super::think_tags::{self, Live};
use super::{Answer, Api, Error, Step};

/// Why the model stopped.
#[derive(Debug)]
pub(super) enum Stop {
    Finished,
    Length,
    ContextFull,
    /// The server's own limit for one request. Another request may go on from there.
    Unfinished,
    /// A filter, a refusal or another reason, in the server's word.
    Other(String),
}

#[derive(Default)]
pub(super) struct Draft {
    pub blocks: Vec<Block>,
    /// For tool calls that come in pieces: the stream's index, the block, the JSON so far.
    pub open_calls: Vec<(u64, usize, String)>,
    pub pending: Pending,
    pub usage: Option<Usage>,
    pub stop: Option<Stop>,
    /// The stream's end marker has come.
    pub ended: bool,
    /// Why the answer can't be used, although the stream goes on.
    pub fault: Option<Error>,
    /// The fields that another request needs, to go on with this answer.
    pub continuation: Option<Map<String, Value>>,
    /// What the requests before this one cost.
    earlier: Usage,
    /// What the caller has not been shown yet.
    pub news: VecDeque<Step>,
    /// All the text that has been news.
    pub shown: String,
    live: Live,
}

impl Draft {
    pub fn add_text(&mut self, piece: &Value) {
        let Some(piece) = piece.as_str().filter(|piece| !piece.is_empty()) else { return };
        match self.blocks.last_mut() {
            Some(Block::Text { text }) => text.push_str(piece),
            _ => self.blocks.push(Block::text(piece)),
        }
        for step in self.live.sort(piece) {
            if let Step::Text(text) = &step {
                self.shown.push_str(text);
            }
            self.news.push_back(step);
        }
    }

    pub fn add_reasoning(&mut self, piece: &Value) {
        let Some(piece) = piece.as_str().filter(|piece| !piece.is_empty()) else { return };
        match self.blocks.last_mut() {
            Some(Block::Reasoning { text, signature: None }) => text.push_str(piece),
            _ => self.blocks.push(Block::Reasoning { text: piece.into(), signature: None }),
        }
        self.news.push_back(Step::Reasoning(piece.into()));
    }

    /// Gives the call's id, which is made up if it has none of its own, so that a result can name it.
    pub fn add_call(&mut self, id: &Value, name: &Value, input: &Value) -> String {
        let is_taken =
            |id| self.blocks.iter().any(|it| matches!(it, Block::ToolUse(call) if call.id == id));
        let id: String = match id.as_str() {
            Some(id) if !id.is_empty() && !is_taken(id) => id.into(),
            _ => format!("call_{:016x}", rand::random::<u64>()),
        };
        let name = name.as_str().unwrap_or_default().into();
        self.blocks.push(Block::ToolUse(ToolCall { id: id.clone(), name, input: decode(input) }));
        id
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

    /// Makes ready for the stream of the next request.
    pub fn take_continuation(&mut self) -> Map<String, Value> {
        self.earlier += self.usage.take().unwrap_or_default();
        (self.stop, self.ended) = (None, false);
        self.continuation.take().unwrap_or_default()
    }

    fn is_whole(&self) -> bool {
        self.ended || self.stop.is_some()
    }

    /// What the server counted, if the stream got as far as its final counts.
    pub fn spent(&self) -> Option<Usage> {
        self.usage.filter(|_| self.is_whole()).map(|usage| usage + self.earlier)
    }

    pub fn finish(mut self, max_tokens: Option<u64>) -> Result<Answer, Error> {
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        if !self.is_whole() {
            return Err(Error::Cut("the stream closed before the model had finished".into()));
        }
        self.close_calls();
        self.separate_reasoning();
        let usage = self.spent();
        let mut message = ChatMessage { role: Role::Assistant, content: self.blocks };
        let reached = |limit| usage.is_none_or(|usage| usage.output >= limit);
        let truncated = match self.stop {
            None | Some(Stop::Finished) => false,
            Some(Stop::Unfinished) => true,
            Some(Stop::Length) if max_tokens.is_some_and(reached) => true,
            Some(Stop::Length | Stop::ContextFull) => {
                return Err(Error::Overflow("the model ran out of room in mid-answer".into()));
            }
            Some(Stop::Other(word)) => {
                return Err(Error::Rejected(format!("it stopped the answer with `{word}`")));
            }
        };
        let has_calls = message.tool_calls().next().is_some();
        if truncated && (message.text().trim().is_empty() || has_calls) {
            return Err(Error::LimitSpent);
        }
        if message.tool_calls().any(|call| call.name.is_empty()) {
            return Err(Error::Unusable("it calls a tool without naming it".into()));
        }
        if !has_calls {
            message.content.retain(|block| !matches!(block, Block::Echo { .. }));
            let is_opaque = message.content.iter().any(|it| matches!(it, Block::Unknown(_)));
            if is_opaque && message.text().trim().is_empty() {
                return Err(Error::Unusable(
                    "it holds no text, but a block of another kind".into(),
                ));
            }
        }
        Ok(Answer { message, usage, truncated })
    }

    /// Moves reasoning that was written between tags into a block of its own.
    fn separate_reasoning(&mut self) {
        let is_text = |it: &Block| matches!(it, Block::Text { text } if !text.trim().is_empty());
        let Some(place) = self.blocks.iter().position(is_text) else { return };
        let Block::Text { text } = &self.blocks[place] else { return };
        let was_sent_apart = self.blocks[..place]
            .iter()
            .any(|it| matches!(it, Block::Reasoning { text, .. } if !text.is_empty()));
        let (reasoning, answer) = match think_tags::split(text) {
            // Such a server has read the template, so a closing tag alone is part of the answer.
            Some(_) if was_sent_apart && think_tags::split_opened(text).is_none() => return,
            Some(parts) => parts,
            None if think_tags::is_thinking(text) => (text.as_str(), ""),
            None => return,
        };
        let reasoning = Block::Reasoning { text: reasoning.into(), signature: None };
        let answer = (!answer.is_empty()).then(|| Block::text(answer));
        self.blocks.splice(place..=place, [reasoning].into_iter().chain(answer));
    }

    /// Adds the calls that came in pieces, and an echo of all that came with them.
    fn close_pending(&mut self) {
        let (pieces, fields) = std::mem::take(&mut self.pending).close(&self.blocks);
        let mut calls = Vec::new();
        for mut call in pieces {
            let id = self.add_call(&call.id.into(), &call.name.into(), &call.arguments.into());
            if call.more != json!({}) {
                call.more["id"] = id.into();
                calls.push(call.more);
            }
        }
        if !fields.is_empty() || !calls.is_empty() {
            let data = json!({"message": fields, "calls": calls});
            self.blocks.push(Block::Echo { api: Api::Chat.name().into(), data });
        }
    }

    fn close_calls(&mut self) {
        self.close_pending();
        for (_, place, json) in self.open_calls.drain(..) {
            let input = match self.blocks.get_mut(place) {
                _ if json.trim().is_empty() => continue,
                Some(Block::ToolUse(call)) => &mut call.input,
                Some(Block::Unknown(Value::Object(block))) => {
                    block.entry("input").or_insert(Value::Null)
                }
                _ => continue,
            };
            *input = decode(&json.into());
        }
    }
}

/// A call's input, which may come as an object, as JSON in a string, or as that in another string.
/// Broken JSON stays as text: the tool then tells the model what is wrong with it.
fn decode(input: &Value) -> Value {
    match input {
        Value::Null => json!({}),
        Value::String(json) if json.trim().is_empty() => json!({}),
        Value::String(json) => serde_json::from_str(json).map_or(input.clone(), |it| decode(&it)),
        whole => whole.clone(),
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::models::Api;

    const WORDS: &str = "type index delta choices tool_calls function id name arguments content \
        usage message content_block content_block_start content_block_delta message_start \
        message_delta message_stop text thinking signature partial_json input candidates parts \
        functionCall thoughtSignature finishReason finish_reason stop_reason done tool_use \
        input_json_delta signature_delta usageMetadata input_tokens cache_read_input_tokens \
        reasoning_details reasoning.text item function_call response response.completed output \
        response.output_item.done <think> </think>";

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
            for api in Api::ALL {
                let mut draft = Draft::default();
                events
                    .iter()
                    .for_each(|event| (crate::models::apis::dialect(api).read)(&mut draft, event));
                let is_whole = draft.is_whole();
                assert!(draft.finish(None).is_err() || is_whole);
            }
        }
    }
}
