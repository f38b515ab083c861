//! All that an event holds, however large. It stays JSON text, cut into short parts, and only a part
//! that comes into view is parsed.

use std::ops::Range;
use std::rc::Rc;

use ratatui::text::Line;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};
use substrate_bus::Data;
use substrate_kernel::Problem;
use substrate_themes::Theme;

use super::panes::Outline;
use crate::dialogs::Pager;

const WIDEST: u16 = 120;
const PART_BYTES: usize = 16 << 10;
/// No run writes deeper data, but a record can come from anywhere.
const MAX_DEPTH: usize = 128;

pub struct Payload {
    json: Json,
    /// The value to show. Of `{"text": "…"}`, that is the text.
    root: Range<usize>,
    /// Never empty.
    parts: Vec<Part>,
}

enum Json {
    Recorded(Data),
    Made(String),
}

/// `range` is in the JSON text.
struct Part {
    depth: usize,
    range: Range<usize>,
    holds: Holds,
}

enum Holds {
    /// Some of an object's members, with their names.
    Members,
    /// Some of an array's items, from this index on.
    Items(usize),
    /// The name of a long value, whose parts follow.
    Name(String),
    /// Some of a string, without its quotes.
    Text,
    /// A number, a word, or an empty object or array.
    Lone,
}

impl Payload {
    pub fn of(data: Data) -> Result<Self, Problem> {
        data.json()?;
        Ok(Self::new(Json::Recorded(data)))
    }

    pub fn text(text: &str) -> Self {
        Self::new(Json::Made(Value::from(text).to_string()))
    }

    fn new(json: Json) -> Self {
        let text = json.as_str();
        let mut root = 0..text.len();
        if let Some(rest) = text.strip_prefix(r#"{"text":""#) {
            let value = values(text, text.len() - rest.len() - 1..text.len()).next();
            root = value.filter(|value| value.end + 1 == text.len()).unwrap_or(root);
        }
        let mut parts = Vec::new();
        cut(text, root.clone(), 0, &mut parts);
        if parts.is_empty() {
            parts.push(Part { depth: 0, range: root.clone(), holds: Holds::Lone });
        }
        Self { json, root, parts }
    }

    pub fn pager(self, title: String) -> Pager {
        let payload = Rc::new(self);
        let shown = payload.clone();
        let rows = move |part, width, theme: &Theme| shown.rows(part, width, theme);
        Pager::in_parts(title, payload.parts(), rows)
            .widened_to(WIDEST)
            .copying(move || payload.copied())
    }

    pub fn parts(&self) -> usize {
        self.parts.len()
    }

    pub fn rows(&self, part: usize, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let Part { depth, range, holds } = &self.parts[part];
        let json = self.json.as_str();
        let mut each = values(json, range.clone()).map(|range| parse(&json[range]));
        let mut outline = Outline::unbounded(width, theme);
        match holds {
            Holds::Members => {
                while let (Some(Value::String(name)), Some(value)) = (each.next(), each.next()) {
                    outline.field(*depth, &name, &value);
                }
            }
            Holds::Items(first) => (*first..)
                .zip(each)
                .for_each(|(at, it)| outline.field(*depth, &at.to_string(), &it)),
            Holds::Name(name) => outline.heading(*depth, name),
            Holds::Text => outline.passage(*depth, &unescaped(&json[range.clone()])),
            Holds::Lone => outline.field(0, "=", &parse(&json[range.clone()])),
        }
        outline.into_lines()
    }

    /// A text as it is, and anything else as JSON, which is indented unless it is long.
    pub fn copied(&self) -> String {
        match &self.json.as_str()[self.root.clone()] {
            text if text.starts_with('"') => unquoted(text),
            long if long.len() > 64 * PART_BYTES => long.to_owned(),
            short => format!("{:#}", parse(short)),
        }
    }
}

impl Json {
    fn as_str(&self) -> &str {
        match self {
            Self::Recorded(data) => data.json().expect("it was loaded"),
            Self::Made(json) => json,
        }
    }
}

/// What cannot be parsed is shown as it is written.
fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|_| json.into())
}

fn unquoted(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_else(|_| json.into())
}

fn unescaped(text: &str) -> String {
    unquoted(&format!("\"{text}\""))
}

/// The values that follow one another within `range`. The name of a member counts as one.
fn values(json: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut at = range.start;
    std::iter::from_fn(move || {
        let rest = json[at..range.end].trim_start_matches([',', ':', ' ', '\n', '\r', '\t']);
        let mut stream = Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        stream.next()?.ok()?;
        let start = range.end - rest.len();
        at = start + stream.byte_offset();
        Some(start..at)
    })
}

/// Adds the parts of one value. It has none unless it has members or text.
fn cut(json: &str, value: Range<usize>, depth: usize, parts: &mut Vec<Part>) {
    let is_object = match json.as_bytes()[value.clone()] {
        [b'"', .., b'"'] => return cut_text(json, value.start + 1..value.end - 1, depth, parts),
        [b'{', .., b'}'] => true,
        [b'[', .., b']'] => false,
        _ => return,
    };
    let mut inner = values(json, value.start + 1..value.end - 1);
    let mut open: Option<Part> = None;
    for index in 0.. {
        let Some(first) = inner.next() else { break };
        let Some(member) = (if is_object { inner.next() } else { Some(first.clone()) }) else {
            break;
        };
        if member.len() > PART_BYTES && depth < MAX_DEPTH {
            let name = if is_object { unquoted(&json[first]) } else { index.to_string() };
            parts.extend(open.take());
            parts.push(Part { depth, range: 0..0, holds: Holds::Name(name) });
            cut(json, member, depth + 1, parts);
            continue;
        }
        let holds = if is_object { Holds::Members } else { Holds::Items(index) };
        open.get_or_insert(Part { depth, range: first, holds }).range.end = member.end;
        parts.extend(open.take_if(|part| part.range.len() >= PART_BYTES));
    }
    parts.extend(open);
}

/// A part ends after a line where it can, else after a word, and never within an escape.
fn cut_text(json: &str, text: Range<usize>, depth: usize, parts: &mut Vec<Part>) {
    let (mut start, mut at, mut line_end, mut word_end) = (text.start, text.start, None, None);
    while at < text.end {
        let rest = &json.as_bytes()[at..];
        let length = match rest {
            [b'\\', b'u', ..] => 6,
            [b'\\', ..] => 2,
            _ => 1,
        };
        at = json.ceil_char_boundary(at + length).min(text.end);
        match rest {
            [b'\\', b'n', ..] => line_end = Some(at),
            [b' ', ..] => word_end = Some(at),
            _ => {}
        }
        if at < text.end && at - start >= PART_BYTES {
            let end = line_end.take().or(word_end.take().filter(|end| *end > start)).unwrap_or(at);
            parts.push(Part { depth, range: start..end, holds: Holds::Text });
            start = end;
        }
    }
    parts.push(Part { depth, range: start..text.end, holds: Holds::Text });
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn shown(payload: &Payload) -> Vec<String> {
        thread_local!(static THEME: Theme = Theme::default());
        let rows = |part| THEME.with(|theme| payload.rows(part, 60, theme));
        (0..payload.parts()).flat_map(rows).map(|row| row.to_string().trim_end().into()).collect()
    }

    #[test]
    fn its_parts_look_as_the_whole_does() {
        let items = Vec::from_iter((0..3_000).map(|n| json!({"n": n, "tags": ["é\"", null]})));
        let value = json!({"a": 1.5, "b": {"items": items, "z": []}, "c": "line\n\n".repeat(9_000) + "end"});
        let payload = Payload::of(Data::new(&value).unwrap()).unwrap();
        let theme = Theme::default();
        let mut whole = Outline::unbounded(60, &theme);
        value.as_object().unwrap().iter().take(2).for_each(|(name, it)| whole.field(0, name, it));
        whole.heading(0, "c");
        whole.passage(1, value["c"].as_str().unwrap());
        let whole: Vec<_> =
            whole.rows.iter().map(|row| row.0.to_string().trim_end().to_owned()).collect();
        assert!(payload.parts.len() > 9 && shown(&payload) == whole);
        assert_eq!(serde_json::from_str::<Value>(&payload.copied()).unwrap(), value);
    }

    #[test]
    fn a_lone_text_or_number_is_shown_bare() {
        let of = |value: Value| shown(&Payload::of(Data::new(&value).unwrap()).unwrap());
        assert_eq!(of(json!({"text": "a\nb"})), ["a", "b"]);
        assert_eq!(of(json!({"text": "a", "z": 1})), ["text a", "z 1"]);
        assert_eq!([of(json!(7)), of(json!({}))], [["= 7"], ["= {}"]]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 24, ..Default::default() })]

        #[test]
        fn a_long_text_is_cut_into_short_parts_that_hold_it_all(piece in r#"([\\"nu\x01\n ]|日|a){1,6}"#) {
            let text = piece.repeat(3 * PART_BYTES / piece.len());
            let payload = Payload::text(&text);
            let parts = payload.parts.iter().map(|part| &payload.json.as_str()[part.range.clone()]);
            prop_assert!(parts.clone().all(|part| part.len() < PART_BYTES + 12));
            prop_assert!(parts.map(unescaped).collect::<String>() == text);
        }

        #[test]
        fn what_is_not_json_never_panics(piece in r#"([\[\]{}",:\\u1 ]|\{"text":"|日){0,8}"#, times in 1..6_000usize) {
            let payload = Payload::new(Json::Made(piece.repeat(times)));
            payload.copied();
            shown(&payload);
        }
    }
}
