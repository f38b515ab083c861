//! The YAML of front matter and checkpoints: one `key: value` a line, where a value is a plain word
//! or JSON. Every YAML reader, 1.1 or 1.2, reads that alike, and no text can become a key.

use std::fmt::Write;

use serde_json::Value;
use sha2::{Digest, Sha256};
use substrate_text::yaml;

pub type Fields = serde_json::Map<String, Value>;

pub fn write(fields: &Fields, out: &mut String) {
    for (key, value) in fields {
        out.push_str(key);
        out.push_str(": ");
        match value {
            Value::String(text) if is_plain(key, text) => out.push_str(text),
            _ => write_json(value, out),
        }
        out.push('\n');
    }
}

/// JSON lets these characters stand, but YAML forbids them or takes them for line breaks.
fn write_json(value: &Value, out: &mut String) {
    for c in value.to_string().chars() {
        match c {
            '\x7f'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                let _ = write!(out, "\\u{:04x}", c as u32);
            }
            _ => out.push(c),
        }
    }
}

/// Lines as `write` left them are read directly, which is what lets `verify` keep up with the
/// disk. Whatever a formatter has made of them goes to the YAML parser.
pub fn parse(text: &str) -> Result<Fields, yaml::Error> {
    parse_as_written(text).map_or_else(|| yaml::parse(text), Ok)
}

fn parse_as_written(text: &str) -> Option<Fields> {
    let mut fields = Fields::with_capacity(8);
    for line in text.lines() {
        let (key, value) = line.split_once(':')?;
        let value = value.strip_prefix(' ')?;
        let value =
            if is_plain(key, value) { value.into() } else { serde_json::from_str(value).ok()? };
        let is_key = key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        if !is_key || fields.insert(key.into(), value).is_some() {
            return None;
        }
    }
    Some(fields)
}

/// Whether YAML reads this text, unquoted, as itself.
fn is_plain(key: &str, text: &str) -> bool {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_time = || {
        key == "at"
            && text.len() == 24
            && text.ends_with('Z')
            && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'-' | b':' | b'.' | b'T' | b'Z'))
    };
    // A letter other than `b` or `e` keeps a hash from reading as a number.
    let is_hash = || {
        // A fold has no branch to mispredict at each digit.
        text.bytes().fold(true, |all, b| all & b.is_ascii_hexdigit())
            && text.contains(['a', 'c', 'd', 'f'])
    };
    let is_words = || {
        text.chars().all(|c| {
            c.is_alphanumeric() || matches!(c, ' ' | '-' | '_' | '.' | ',' | '?' | '!' | '\'')
        }) && !text.ends_with(' ')
            && !KEYWORDS.iter().any(|keyword| text.eq_ignore_ascii_case(keyword))
    };
    match text.chars().next() {
        Some('0'..='9') => is_time() || is_hash(),
        Some(first) => is_hash() || first.is_alphabetic() && is_words(),
        None => false,
    }
}

/// SHA-256, in hex, of `before`, the fields as compact JSON with sorted keys, and `after`, joined
/// by line feeds. It depends on the values alone, not on how a file spells them.
pub fn digest(before: &str, fields: &Fields, after: &str) -> String {
    let mut json = Vec::with_capacity(256);
    serde_json::to_writer(&mut json, &SortedFields(fields))
        .expect("a map with string keys is JSON");
    let mut hasher = Sha256::new();
    for part in [before.as_bytes(), b"\n", &json, b"\n", after.as_bytes()] {
        hasher.update(part);
    }
    let mut text = vec![0; 64];
    hex::encode_to_slice(hasher.finalize(), &mut text).expect("a digest is 64 hex digits");
    String::from_utf8(text).expect("hex is ASCII")
}

struct SortedFields<'a>(&'a Fields);
struct Sorted<'a>(&'a Value);

impl serde::Serialize for SortedFields<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut pairs: Vec<_> = self.0.iter().map(|(key, value)| (key, Sorted(value))).collect();
        pairs.sort_unstable_by_key(|pair| pair.0);
        serializer.collect_map(pairs)
    }
}

impl serde::Serialize for Sorted<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(fields) => SortedFields(fields).serialize(serializer),
            Value::Array(items) => serializer.collect_seq(items.iter().map(Sorted)),
            scalar => scalar.serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    fn written(value: Value) -> (Fields, String) {
        let fields = Fields::from_iter([("topic".into(), value)]);
        let mut text = String::new();
        write(&fields, &mut text);
        (fields, text)
    }

    #[test]
    fn words_that_yaml_would_take_for_something_else_are_quoted() {
        for word in ["no", "Null", "007", "1e3", "0b11", "a: b", "a #b", "~", ""] {
            assert_eq!(written(word.into()).1, format!("topic: \"{word}\"\n"));
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 3000, ..Config::default() })]

        #[test]
        fn the_direct_reader_and_the_yaml_parser_agree(text in "(?s).{0,12}|[-a-f0-9 .,'?:#&*\\[\n]{0,6}") {
            for value in [json!(text), json!([text, {"b": 1, "a": text}])] {
                let (fields, text) = written(value);
                prop_assert_eq!(parse_as_written(&text), Some(fields.clone()));
                prop_assert_eq!(yaml::parse::<Fields>(&text).unwrap(), fields);
            }
        }
    }
}
