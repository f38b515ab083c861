//! Keeps API keys out of records, even when a producer prints one.

use std::borrow::Cow;

use crate::{Data, Registry};

/// A shorter value is a placeholder such as `none`, and blanking it would spoil honest text.
const SHORTEST_KEY: usize = 12;
/// The endings of the names of other variables that hold credentials.
const CREDENTIALS: [&str; 5] = ["ACCESS_KEY", "PASSWORD", "SECRET", "SECRET_KEY", "TOKEN"];
/// Those are often set to a plain word or two, for a service on this machine.
const SHORTEST_CREDENTIAL: usize = 20;

pub(super) struct Secrets(Vec<String>);

impl Secrets {
    /// The registry's, and the value of each variable whose name ends in `API_KEY` or the like.
    pub fn gather(registry: &Registry) -> Self {
        let named = std::env::vars_os().filter(|(name, value)| {
            let ends_in = |end: &&str| name.as_encoded_bytes().ends_with(end.as_bytes());
            ends_in(&"API_KEY")
                || value.len() >= SHORTEST_CREDENTIAL && CREDENTIALS.iter().any(ends_in)
        });
        let values = named.filter_map(|(_, value)| value.into_string().ok());
        let keys =
            values.chain(registry.secrets().iter().cloned()).map(|key| key.trim().to_owned());
        let mut keys: Vec<_> =
            keys.filter(|key| key.len() >= SHORTEST_KEY).flat_map(spellings).collect();
        // Blanking a key that is part of a longer one would leave the rest of that.
        keys.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        keys.dedup();
        Self(keys)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn blank<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.iter().fold(text.into(), |text, key| {
            if text.contains(key) { text.replace(key, "[API key]").into() } else { text }
        })
    }

    /// Blanks the next piece of a stream. An end that may be the start of a key stays in `held`.
    pub fn blank_piece(&self, held: &mut String, piece: &str) -> String {
        let mut text = self.blank(&(std::mem::take(held) + piece)).into_owned();
        let longest = self.0.iter().map(String::len).max().unwrap_or_default();
        let mut ends = (text.len().saturating_sub(longest)..text.len())
            .filter(|at| text.is_char_boundary(*at));
        if let Some(at) = ends.find(|at| self.0.iter().any(|key| key.starts_with(&text[*at..]))) {
            *held = text.split_off(at);
        }
        text
    }

    pub fn blank_data(&self, data: Data) -> Data {
        match data.json().map(|json| self.blank(json)) {
            Ok(Cow::Owned(json)) => Data::from_json(&json).unwrap_or_default(),
            _ => data,
        }
    }
}

/// As it is, and as it stands in an event's JSON, where a quote or a backslash is escaped.
fn spellings(key: String) -> [String; 2] {
    let quoted = serde_json::Value::from(key.as_str()).to_string();
    [quoted[1..quoted.len() - 1].into(), key]
}
