//! Reads a Chat Completions stream, in the many forms that servers give it.

use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use substrate_kernel::{Block, Usage};

use crate::models::apis::chat::{DIALECT, overlay};
use crate::models::draft::{Draft, Stop, count, items};
use crate::models::{Error, cost, think_tags};

/// A field of the message with one of these in its name is wanted back with a tool call.
const ECHOED: [&str; 6] =
    ["reasoning", "thinking", "thought", "signature", "extra_content", "provider_specific"];

/// What can't become blocks until the stream has ended.
#[derive(Default)]
pub(crate) struct Pending {
    calls: Vec<Piece>,
    fields: Map<String, Value>,
    /// Mistral's reasoning, which is a part of the content.
    thinking: Option<Value>,
}

/// A piece of a tool call, or the pieces of one so far.
struct Piece {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    /// Its other fields.
    more: Value,
}

pub(crate) fn read(draft: &mut Draft, event: &Value) {
    let choice = &event["choices"][0];
    let delta = &choice["delta"];
    let reasoning = [&delta["reasoning_content"], &delta["reasoning"], &delta["reasoning_text"]];
    if let Some(piece) = reasoning.into_iter().find(|it| it.is_string() && *it != "") {
        draft.add_reasoning(piece);
    }
    read_content(draft, &delta["content"]);
    draft.add_text(&delta["refusal"]);
    for (name, piece) in delta.as_object().into_iter().flatten() {
        if !piece.is_null() && ECHOED.iter().any(|word| name.contains(word)) {
            append(draft.pending.fields.entry(name).or_insert(Value::Null), piece);
        }
    }
    for piece in items(&delta["tool_calls"]) {
        draft.pending.add(Piece::of(piece));
    }
    match choice["finish_reason"].as_str() {
        None | Some("") => {}
        Some("length") => draft.stop = Some(Stop::Length),
        Some("model_length") => draft.stop = Some(Stop::ContextFull),
        Some(word @ ("content_filter" | "error" | "abort" | "insufficient_system_resource")) => {
            draft.stop = Some(Stop::Other(word.into()));
        }
        Some(_) => draft.stop = Some(Stop::Finished),
    }
    let groq = &event["x_groq"];
    if let Some(reason) = groq["error"].as_str() {
        draft.fault = Some(Error::Cut(reason.into()));
    }
    if let Some(counts) = [&event["usage"], &groq["usage"]].into_iter().find(|it| it.is_object()) {
        draft.usage = Some(usage(counts));
    }
}

fn usage(counts: &Value) -> Usage {
    let input = count(&counts["prompt_tokens"]);
    // xAI, and Gemini on this route, count reasoning in the total but not in the completion.
    let output = count(&counts["total_tokens"]).saturating_sub(input);
    let counted = Usage::new(
        input,
        count(&counts["prompt_tokens_details"]["cached_tokens"])
            .max(count(&counts["prompt_cache_hit_tokens"])),
        count(&counts["completion_tokens"]).max(output),
        count(&counts["completion_tokens_details"]["reasoning_tokens"]),
    );
    let cache_write = count(&counts["prompt_tokens_details"]["cache_write_tokens"]);
    Usage { cache_write, cost_usd: cost::reported(counts), ..counted }
}

/// Text, a typed part, or a list of either.
fn read_content(draft: &mut Draft, content: &Value) {
    match (content, content["type"].as_str()) {
        (Value::Null, _) | (_, Some("reference")) => {}
        (Value::String(_), _) => draft.add_text(content),
        (Value::Array(parts), _) => parts.iter().for_each(|part| read_content(draft, part)),
        (_, Some("text" | "output_text") | None) if content["text"].is_string() => {
            draft.add_text(&content["text"]);
        }
        (_, Some("refusal")) => draft.add_text(&content["refusal"]),
        (_, Some(kind @ ("thinking" | "reasoning"))) => {
            let inner = content.get(kind).unwrap_or(&content["text"]);
            draft.add_reasoning(inner);
            items(inner).iter().for_each(|part| draft.add_reasoning(&part["text"]));
            if inner.is_array() {
                overlay(draft.pending.thinking.get_or_insert_default(), content);
            }
        }
        (_, kind) => {
            let kind = substrate_text::cut(kind.unwrap_or("unknown"), 40);
            let reason = format!("a part of it, of type `{kind}`, holds no text");
            draft.fault = Some(Error::Unusable(reason));
        }
    }
}

/// Adds the next piece of a field that is streamed.
fn append(whole: &mut Value, piece: &Value) {
    match (whole, piece) {
        (Value::String(whole), Value::String(piece)) => whole.push_str(piece),
        (Value::Array(whole), Value::Array(pieces)) => {
            pieces.iter().for_each(|piece| append_detail(whole, piece));
        }
        (whole, piece) => overlay(whole, piece),
    }
}

/// OpenRouter streams one of its `reasoning_details` in pieces, and signs the whole of it.
fn append_detail(details: &mut Vec<Value>, piece: &Value) {
    let field = match piece["type"].as_str() {
        Some("reasoning.text") => "text",
        Some("reasoning.summary") => "summary",
        _ => return details.push(piece.clone()),
    };
    let is_open = |last: &&mut Value| {
        let is_signed = last["signature"].as_str().is_some_and(|it| !it.is_empty());
        !is_signed && last["type"] == piece["type"] && last["index"] == piece["index"]
    };
    let Some(last) = details.last_mut().filter(is_open) else { return details.push(piece.clone()) };
    let mut text = last[field].take();
    append(&mut text, &piece[field]);
    overlay(last, piece);
    last[field] = text;
}

impl Piece {
    fn of(piece: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let others = |object: &Value, known: &[&str]| -> Map<_, _> {
            let fields = object.as_object().into_iter().flatten();
            let fields = fields.filter(|(name, it)| !it.is_null() && !known.contains(&&***name));
            fields.map(|(name, value)| (name.clone(), value.clone())).collect()
        };
        let function = &piece["function"];
        let mut more = others(piece, &["index", "id", "type", "function"]);
        let inner = others(function, &["name", "arguments"]);
        if !inner.is_empty() {
            more.insert("function".into(), inner.into());
        }
        Self {
            index: piece["index"].as_u64(),
            id: piece["id"].as_u64().map_or_else(|| text(&piece["id"]), |id| id.to_string()),
            name: text(&function["name"]),
            arguments: match &function["arguments"] {
                whole @ (Value::Object(_) | Value::Array(_)) => whole.to_string(),
                piece => text(piece),
            },
            more: more.into(),
        }
    }

    fn has_whole_arguments(&self) -> bool {
        self.arguments.trim_end().ends_with('}')
            && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
    }

    /// For a piece whose index, if it has one, says that it goes on with this call.
    fn is_followed_by_another(&self, piece: &Self) -> bool {
        let differ = |a: &str, b: &str| !a.is_empty() && !b.is_empty() && a != b;
        let (is_named, has_arguments) = (!piece.name.is_empty(), !piece.arguments.is_empty());
        if differ(&self.id, &piece.id) {
            // Some servers give each piece an id of its own.
            let is_rest = if is_named { self.name.is_empty() } else { has_arguments };
            return !is_rest || self.has_whole_arguments() && !self.name.is_empty();
        }
        let is_repeat = !piece.id.is_empty()
            && piece.name == self.name
            && (!has_arguments || piece.arguments == self.arguments || self.arguments == "{}");
        is_named && !self.name.is_empty() && !is_repeat && self.has_whole_arguments()
    }

    fn extend(&mut self, piece: Self) {
        if self.id.is_empty() {
            self.id = piece.id;
        }
        // A name may come late, in pieces, or again and again.
        if piece.name.starts_with(&self.name) {
            self.name = piece.name;
        } else {
            self.name += &piece.name;
        }
        // Arguments may follow an empty object, or be sent once more as a whole.
        if piece.arguments.starts_with('{') && self.has_whole_arguments() {
            if piece.arguments != "{}" {
                self.arguments = piece.arguments;
            }
        } else {
            self.arguments += &piece.arguments;
        }
        overlay(&mut self.more, &piece.more);
    }
}

impl Pending {
    /// Servers leave out `index` or `id`, or give every call the same, so neither is trusted alone.
    fn add(&mut self, piece: Piece) {
        let same_id = |call: &Piece| !piece.id.is_empty() && call.id == piece.id;
        let same_index = |call: &Piece| piece.index.is_none() || call.index == piece.index;
        let is_mere_rest = piece.name.is_empty() && !piece.arguments.is_empty();
        let goes_on = |call: &Piece| {
            is_mere_rest && (same_id(call) || piece.id.is_empty()) && !call.has_whole_arguments()
        };
        let last = |wanted: &dyn Fn(&Piece) -> bool| self.calls.iter().rposition(wanted);
        let place = last(&|call| same_id(call) && same_index(call))
            .or_else(|| last(&same_index))
            .or_else(|| last(&goes_on));
        match place.map(|place| &mut self.calls[place]) {
            Some(call) if !call.is_followed_by_another(&piece) => call.extend(piece),
            _ => self.calls.push(piece),
        }
    }

    /// Adds the calls to the answer, and an echo of all that came with them.
    pub fn close(mut self, draft: &mut Draft) {
        // A stream may end with an empty piece, or with one that only says the name again.
        self.calls.dedup_by(|call, before| {
            call.id.is_empty() && call.arguments.is_empty() && call.name == before.name
        });
        self.calls.retain(|call| !call.name.is_empty() || !call.arguments.is_empty());
        if self.calls.is_empty() {
            return;
        }
        let (mut text, mut reasoning) = (String::new(), String::new());
        for block in &draft.blocks {
            match block {
                Block::Text { text: piece } => text += piece,
                Block::Reasoning { text: piece, .. } => reasoning += piece,
                _ => {}
            }
        }
        if let Some(mut thinking) = self.thinking {
            thinking["thinking"] = json!([{"type": "text", "text": reasoning}]);
            let said = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
            self.fields.insert("content".into(), [thinking].into_iter().chain(said).collect());
        } else if think_tags::without_reasoning(&text) != text {
            self.fields.insert("content".into(), text.into());
        }
        let mut calls = Vec::new();
        for mut call in self.calls {
            let id = draft.add_call(&call.id.into(), &call.name.into(), &call.arguments.into());
            if call.more != json!({}) {
                call.more["id"] = id.into();
                calls.push(call.more);
            }
        }
        if !self.fields.is_empty() || !calls.is_empty() {
            let data = json!({"message": self.fields, "calls": calls});
            draft.blocks.push(Block::Echo { api: DIALECT.name.into(), data });
        }
    }
}
