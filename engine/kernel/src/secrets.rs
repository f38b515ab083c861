//! Keeps API keys out of what is stored, even when a participant prints one.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::key_forms::{FoundKey, keys_in, unfinished_key};

const BLANK: &str = "[API key]";
/// A shorter value is a placeholder such as `none`, and blanking it would spoil honest text.
const SHORTEST_KEY: usize = 12;
/// The endings of the names of other variables that hold credentials.
const CREDENTIALS: [&str; 7] =
    ["ACCESS_KEY", "OPENAI_KEY", "PASSWORD", "SECRET", "SECRET_KEY", "TOKEN", "TOKEN_BEDROCK"];
/// Those are often set to a plain word or two, for a service on this machine.
const SHORTEST_CREDENTIAL: usize = 20;
/// Less of a key is no use to anyone, and may be a prefix that all of a provider's keys share.
const SHORTEST_PART: usize = 16;

/// The values to blank, longest first.
#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// `given`, and the value of each variable that is `named`, or ends in `API_KEY` or the like.
    pub fn gather(named: &BTreeSet<String>, given: &[String]) -> Self {
        let is_key = |(name, value): &(String, String)| {
            named.contains(name)
                || name.ends_with("API_KEY")
                || value.len() >= SHORTEST_CREDENTIAL
                    && CREDENTIALS.iter().any(|end| name.ends_with(end))
        };
        let keys = variables().filter(is_key).map(|(_, value)| value).chain(given.iter().cloned());
        let keys = keys.map(|key| key.trim().to_owned()).filter(|key| key.len() >= SHORTEST_KEY);
        let mut keys: Vec<_> = keys.flat_map(spellings).collect();
        // Blanking a key that is part of a longer one would leave the rest of that.
        keys.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        keys.dedup();
        Self(keys)
    }

    /// Whether any of `texts` holds the value of any variable. If not, it holds no key.
    pub fn may_be_in(texts: &[&str]) -> bool {
        variables().any(|(_, value)| {
            let value = value.trim();
            value.len() >= SHORTEST_KEY && texts.iter().any(|text| text.contains(value))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn blank<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.iter().fold(text.into(), |text, key| {
            if text.contains(key) { text.replace(key, BLANK).into() } else { text }
        })
    }

    /// One of these values, or else the first key of a well-known form.
    pub fn find(&self, text: &str) -> Option<FoundKey> {
        let own = self.0.iter().find_map(|key| {
            let start = text.find(key)?;
            let variable = variables().find(|(_, value)| value.trim() == key);
            let what = variable.map_or("a key".into(), |(name, _)| format!("the value of {name}"));
            Some(FoundKey { range: start..start + key.len(), what })
        });
        own.or_else(|| keys_in(text).next())
    }

    /// Also blanks the keys of well-known forms. It is for what an agent says, and not for what it
    /// reads or writes, where a test's made-up key must stay as it is.
    pub fn blank_answer<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let text = self.blank(text);
        let (mut blanked, mut done) = (String::new(), 0);
        for key in keys_in(&text) {
            blanked.extend([&text[done..key.range.start], BLANK]);
            done = key.range.end;
        }
        if done == 0 { text } else { (blanked + &text[done..]).into() }
    }

    /// For a text that may have been cut short, at either end, in the middle of a key.
    pub fn blank_excerpt(&self, text: &str) -> String {
        let mut text = self.blank_answer(text).into_owned();
        for key in &self.0 {
            let lengths = (SHORTEST_PART..key.len()).rev();
            let parts = lengths.flat_map(|n| [key.get(..n), key.get(key.len() - n..)]).flatten();
            text = parts.fold(text, |text, part| text.replace(part, BLANK));
        }
        text
    }

    /// Blanks the next piece of a stream. An end that may be the start of a key stays in `held`.
    pub fn blank_piece(&self, held: &mut String, piece: &str) -> String {
        let mut text = self.blank(&(std::mem::take(held) + piece)).into_owned();
        let longest = self.0.first().map_or(0, String::len);
        let mut ends = (text.len().saturating_sub(longest)..text.len())
            .filter(|at| text.is_char_boundary(*at));
        let own = ends.find(|at| self.0.iter().any(|key| key.starts_with(&text[*at..])));
        if let Some(at) = own.into_iter().chain(unfinished_key(&text)).min() {
            // The dashes that close a private key could also open another.
            let around = keys_in(&text).find(|key| key.range.contains(&at));
            *held = text.split_off(around.map_or(at, |key| key.range.start));
        }
        self.blank_answer(&text).into_owned()
    }
}

fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
}

/// As it is, and as it stands in an event's JSON, where a quote or a backslash is escaped.
fn spellings(key: String) -> [String; 2] {
    let quoted = serde_json::Value::from(key.as_str()).to_string();
    [quoted[1..quoted.len() - 1].into(), key]
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "sk-0123456789abcdefghijklmnopqrstuvwxyz";

    fn secrets() -> Secrets {
        Secrets::gather(&BTreeSet::new(), &[KEY.into()])
    }

    #[test]
    fn a_stream_is_blanked_wherever_it_is_split() {
        let (secrets, text) = (secrets(), format!("sk-{KEY}{KEY} ends."));
        for size in 1..text.len() {
            let pieces = text.as_bytes().chunks(size).map(|piece| str::from_utf8(piece).unwrap());
            let mut held = String::new();
            let shown: String = pieces.map(|it| secrets.blank_piece(&mut held, it)).collect();
            assert_eq!(shown + &held, "sk-[API key][API key] ends.");
        }
    }

    #[test]
    fn keys_of_known_forms_are_blanked_in_a_stream_too() {
        let random = "q7Zp2LmX9vKd4RtB8nWc3HsJ6yFg".repeat(2);
        let block = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
        let text = format!("Use sk-ant-api03-{random} or\n{}\nask.", block.join(&random));
        for size in 1..text.len() {
            let pieces = text.as_bytes().chunks(size).map(|piece| str::from_utf8(piece).unwrap());
            let (secrets, mut held) = (Secrets::default(), String::new());
            let shown: String = pieces.map(|it| secrets.blank_piece(&mut held, it)).collect();
            assert_eq!(shown + &held, "Use [API key] or\n[API key]\nask.", "{size}");
        }
    }

    #[test]
    fn an_excerpt_loses_the_keys_that_it_cuts() {
        let excerpt = format!("{} and sk-0 and {}…", &KEY[5..], &KEY[..30]);
        assert_eq!(secrets().blank_excerpt(&excerpt), "[API key] and sk-0 and [API key]…");
    }
}
