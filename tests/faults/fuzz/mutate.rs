//! Changes valid input along its structure, which gets much further than random bytes do.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

#[rustfmt::skip]
const ODD: [&str; 48] = [
    "", "0", "1", "-1", "0.5", "1e999", "4294967296", "9007199254740993", "18446744073709551615",
    "99999999999999999999", "null", "true", "~", "é", "日本", "👩‍💻", "e\u{301}", "\u{200b}", "\u{feff}",
    "\u{202e}", "\u{1b}[2J", "\0", "\t", "\r", "\n", "\n\n", "  ", "{{", "}}", "{%", "[", "]", "{", "}",
    "\"", "'", "|", "*", "#", "\\", ">", "- ", ": ", "---\n", "`", "&a ", "%", "<<<<<<< ours\n",
];

/// Makes one to three changes to its words or lines.
pub fn text(random: &mut StdRng, text: &str) -> String {
    (0..random.random_range(1..=3)).fold(text.into(), |text, _| once(random, &text))
}

fn once(random: &mut StdRng, text: &str) -> String {
    let mut parts: Vec<&str> = match random.random_ratio(1, 4) {
        true => text.split_inclusive('\n').collect(),
        false => words(text),
    };
    let odd = *ODD.choose(random).unwrap();
    let Some(&other) = parts.choose(random) else { return odd.into() };
    let at = random.random_range(0..parts.len());
    match random.random_range(0..16) {
        0..4 => parts[at] = odd,
        4..8 => parts[at] = other,
        8 | 9 => parts.insert(at, odd),
        10 => parts.insert(at, other),
        11 | 12 => _ = parts.remove(at),
        13 => parts[at..].rotate_left(1),
        14 => parts.truncate(at),
        _ => {
            let run =
                parts[at..].iter().take(random.random_range(1..4)).copied().collect::<Vec<_>>();
            let times = (1 << random.random_range(1..11)).min(20_000 / run.concat().len());
            parts.splice(at..at, run.repeat(times));
        }
    }
    parts.concat()
}

/// Runs of letters and digits, and each other character by itself.
fn words(text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let pieces = text.split_inclusive(|c| !is_word(c));
    let halves = pieces.flat_map(|piece| {
        <[_; 2]>::from(piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len()))
    });
    halves.filter(|half| !half.is_empty()).collect()
}

/// Changes, drops, repeats or adds one or two of its values, at any depth.
pub fn value(random: &mut StdRng, whole: &mut Value) {
    for _ in 0..random.random_range(1..=2) {
        let mut places = Vec::new();
        pointers(whole, String::new(), &mut places);
        let [place, source] = [(); 2].map(|()| places.choose(random).unwrap());
        let other = whole.pointer(source).unwrap().clone();
        let odd = [
            json!(null),
            json!(true),
            json!(0),
            json!(-1),
            json!(0.5),
            json!(u32::MAX),
            json!(i64::MAX),
            json!(u64::MAX),
            json!(""),
            json!([]),
            json!({}),
            json!([[]]),
        ];
        let odd = odd.choose(random).unwrap().clone();
        match (random.random_range(0..6), whole.pointer_mut(place).unwrap()) {
            (0 | 1, Value::String(old)) => *old = once(random, old),
            (0 | 1, Value::Number(old)) => {
                *old = old
                    .as_u64()
                    .unwrap_or(0)
                    .wrapping_add_signed(random.random_range(-2..3))
                    .into();
            }
            (0 | 1, Value::Object(fields)) if !fields.is_empty() => {
                let key = fields.keys().nth(random.random_range(0..fields.len())).unwrap().clone();
                fields.shift_remove(&key);
            }
            (2 | 3, Value::Object(fields)) => {
                fields.insert(source.rsplit('/').next().unwrap().into(), other);
            }
            (0..3, Value::Array(items)) if !items.is_empty() => {
                let [from, to] = [(); 2].map(|()| random.random_range(0..items.len()));
                match random.random_range(0..3) {
                    0 => _ = items.remove(from),
                    1 => items.insert(to, items[from].clone()),
                    _ => items.swap(from, to),
                }
            }
            (2 | 3, old) => *old = other,
            (_, old) if !place.is_empty() => *old = odd,
            _ => {}
        }
    }
}

fn pointers(value: &Value, place: String, all: &mut Vec<String>) {
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(item, format!("{place}/{index}"), all);
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        pointers(item, format!("{place}/{}", key.replace('~', "~0").replace('/', "~1")), all);
    }
    all.push(place);
}
