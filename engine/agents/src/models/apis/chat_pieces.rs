//! Puts together the tool calls that a Chat Completions stream sends in pieces.

use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use substrate_kernel::Block;

use crate::models::json::overlay;
use crate::models::think_tags;

/// What can't become blocks until the stream has ended.
#[derive(Default)]
pub(crate) struct Pending {
    calls: Vec<Piece>,
    pub fields: Map<String, Value>,
    /// Mistral's reasoning, which is a part of the content.
    pub thinking: Option<Value>,
}

/// A piece of a tool call, or the pieces of one so far.
pub(crate) struct Piece {
    index: Option<u64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// Its other fields.
    pub more: Value,
}

impl Piece {
    pub fn of(piece: &Value) -> Self {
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
    pub fn add(&mut self, piece: Piece) {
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

    /// The whole calls, each with the fields to send back with it, and those of the message.
    pub fn close(mut self, blocks: &[Block]) -> (Vec<Piece>, Map<String, Value>) {
        // A stream may end with an empty piece, or with one that only says the name again.
        self.calls.dedup_by(|call, before| {
            call.id.is_empty() && call.arguments.is_empty() && call.name == before.name
        });
        self.calls.retain(|call| !call.name.is_empty() || !call.arguments.is_empty());
        if self.calls.is_empty() {
            return Default::default();
        }
        let (mut text, mut reasoning) = (String::new(), String::new());
        for block in blocks {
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
        (self.calls, self.fields)
    }
}
