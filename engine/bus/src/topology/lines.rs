//! A second look at a YAML text, for what its parsed value no longer shows: the line of each key,
//! and what parsing changed without a word.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;

use crate::Mistake;

/// The line of each key and list item in a YAML text.
pub(super) struct Lines(HashMap<String, usize>);

impl FromIterator<(String, usize)> for Lines {
    fn from_iter<I: IntoIterator<Item = (String, usize)>>(lines: I) -> Self {
        Self(lines.into_iter().collect())
    }
}

enum Open {
    List { place: String, next: usize },
    Map { place: String, key: Option<String>, seen: HashMap<String, usize> },
}

impl Lines {
    /// Refuses what reading would silently change: a key that stands twice, an inexact number, or
    /// a command's word that YAML spells anew.
    pub fn of(text: &str) -> Result<Self, (Mistake, usize)> {
        let mut lines = HashMap::new();
        let mut open: Vec<Open> = Vec::new();
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let line = span.start.line();
            match event {
                Event::SequenceEnd | Event::MappingEnd => {
                    open.pop();
                    continue;
                }
                Event::Scalar(..) | Event::SequenceStart(..) | Event::MappingStart(..) => {}
                _ => continue,
            }
            let place = match open.last_mut() {
                None => String::new(),
                Some(Open::List { place, next }) => {
                    format!("{place}[{}]", std::mem::replace(next, *next + 1))
                }
                Some(Open::Map { key: key @ Some(_), .. }) => key.take().unwrap_or_default(),
                Some(Open::Map { place, key, seen }) => {
                    let Event::Scalar(name, ..) = &event else {
                        let hint = r#"Put quotes around a template: "{{ … }}"."#;
                        return Err((Mistake::new("a key must be text", hint).at(place), line));
                    };
                    let inner =
                        if place.is_empty() { name.to_string() } else { format!("{place}.{name}") };
                    if let Some(first) = seen.insert(name.to_string(), line) {
                        let message = format!("this key already stands at line {first}");
                        return Err((
                            Mistake::new(message, "Remove or rename one.").at(inner),
                            line,
                        ));
                    }
                    key.insert(inner).clone()
                }
            };
            if let Event::Scalar(text, ScalarStyle::Plain, ..) = &event {
                let checked = refuse_inexact(text).and_then(|()| refuse_respelt(&place, text));
                checked.map_err(|mistake| (mistake.at(&place), line))?;
            }
            lines.entry(place.clone()).or_insert(line);
            match event {
                Event::SequenceStart(..) => open.push(Open::List { place, next: 0 }),
                Event::MappingStart(..) => {
                    open.push(Open::Map { place, key: None, seen: HashMap::new() })
                }
                _ => {}
            }
        }
        Ok(Self(lines))
    }

    /// The line of the place, or of the nearest thing around it.
    pub fn find(&self, mut place: &str) -> Option<usize> {
        loop {
            if let Some(line) = self.0.get(place).filter(|_| !place.is_empty()) {
                return Some(*line);
            }
            place = &place[..place.rfind(['.', '['])?];
        }
    }
}

/// `[python, 3.10]` would run `python 3.1`.
fn refuse_respelt(place: &str, scalar: &str) -> Result<(), Mistake> {
    let mut keys = place.rsplit('.');
    let is_word = keys.next().is_some_and(|key| key.starts_with("command["))
        && keys.nth(1) == Some("producers");
    let read = is_word.then(|| substrate_text::yaml::parse::<Value>(scalar).ok()).flatten();
    match read.filter(|it| it.is_number() || it.is_boolean()).map(|it| it.to_string()) {
        Some(read) if read != scalar => {
            Err(Mistake::new(format!("YAML reads `{scalar}` as `{read}`"), "Put quotes around it."))
        }
        _ => Ok(()),
    }
}

fn refuse_inexact(scalar: &str) -> Result<(), Mistake> {
    let number = scalar.trim_start_matches(['+', '-']);
    let endless = [".inf", ".nan"].iter().any(|name| number.eq_ignore_ascii_case(name));
    let is_number =
        number.starts_with(|c: char| c.is_ascii_digit()) && number.parse::<f64>().is_ok();
    if endless || is_number && !crate::data::survives(number) {
        let message = crate::DataError::Inexact(scalar.into()).to_string();
        return Err(Mistake::new(message, "Put quotes around it."));
    }
    Ok(())
}
