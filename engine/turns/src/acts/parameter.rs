//! A named argument of an act or a call, and how it is read from what was typed.
//!
//! A shell and a URL have only strings, and models often quote numbers, so a string is read as
//! whatever its parameter needs.

use serde_json::Value;
use substrate_kernel::{Problem, Usd};
use substrate_text::quantity;

use crate::names::parse_name;
use crate::time::parse_duration;

#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    pub shape: Shape,
    pub required: bool,
    /// What the command line calls it, if it is given by position there and not as `--name`.
    pub position: Option<&'static str>,
    pub about: &'static str,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Name,
    Number,
    /// A number that may be written `50k`.
    Count,
    Dollars,
    /// A length of time, read as seconds.
    Seconds,
    /// A length of time, which an act holds as `NAME_ms`.
    Duration,
    Flag,
    Texts,
    Numbers,
    Choice(fn() -> Vec<&'static str>),
}

pub const fn required(name: &'static str, shape: Shape, about: &'static str) -> Parameter {
    Parameter { name, shape, required: true, position: None, about }
}

pub const fn optional(name: &'static str, shape: Shape, about: &'static str) -> Parameter {
    Parameter { required: false, ..required(name, shape, about) }
}

impl Parameter {
    pub const fn positional(self, shown_as: &'static str) -> Self {
        Self { position: Some(shown_as), ..self }
    }

    /// The value in the one form that its shape has in JSON.
    pub fn read(&self, value: Value) -> Result<Value, Problem> {
        let word = match &value {
            Value::String(_) if matches!(self.shape, Shape::Text) => return Ok(value),
            Value::String(text) => text.trim().to_owned(),
            other => other.to_string(),
        };
        let is_scalar = !value.is_array() && !value.is_object();
        let (read, wanted) = match self.shape {
            Shape::Text => (is_scalar.then(|| word.into()), "text".into()),
            Shape::Name => (Some(parse_name(&word)?.as_str().into()), "a name".into()),
            Shape::Number => (number(&word), "a whole number, from 0".into()),
            Shape::Count => (
                number(&word).or_else(|| quantity::count(&word).map(Value::from)),
                "a count like 50000, 50k or 1.5m".into(),
            ),
            Shape::Dollars => {
                let wrong = |how| self.wrong(&format!("is wrong: {how}"));
                return Ok(word.parse::<Usd>().map_err(wrong)?.dollars().into());
            }
            Shape::Seconds => return Ok(parse_duration(&word)?.as_secs_f64().into()),
            Shape::Duration => return Ok((parse_duration(&word)?.as_millis() as u64).into()),
            Shape::Flag => (flag(&word).map(Value::from), "true or false".into()),
            Shape::Texts => return Ok(items(value).into()),
            Shape::Numbers => {
                (items(value).iter().map(|item| number(item)).collect(), "a list of numbers".into())
            }
            Shape::Choice(choices) => {
                let (word, choices) = (word.to_lowercase().replace([' ', '-'], "_"), choices());
                (
                    choices.contains(&&*word).then(|| word.into()),
                    format!("one of {}", choices.join(", ")),
                )
            }
        };
        read.ok_or_else(|| self.wrong(&format!("must be {wanted}")))
    }

    pub fn missing(&self) -> Problem {
        let (message, hint) =
            (format!("`{}` is missing.", self.name), format!("Add it. {}", self.about));
        Problem::usage("bad_argument", message, hint)
    }

    fn wrong(&self, how: &str) -> Problem {
        Problem::usage("bad_argument", format!("`{}` {how}.", self.name), self.about)
    }
}

fn number(word: &str) -> Option<Value> {
    let digits = word.trim().trim_start_matches('#');
    digits.strip_suffix(".0").unwrap_or(digits).parse::<u64>().ok().map(Value::from)
}

pub fn flag(word: &str) -> Option<bool> {
    match word.trim().to_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// A list, a list written as JSON in a string, or words with commas between.
fn items(value: Value) -> Vec<String> {
    let word = |item: Value| item.as_str().map_or_else(|| item.to_string(), Into::into);
    match value {
        Value::Array(items) => items.into_iter().map(word).collect(),
        Value::String(text) => match serde_json::from_str(&text) {
            Ok(list @ Value::Array(_)) => items(list),
            _ => text.split(',').map(Into::into).collect(),
        },
        single => vec![word(single)],
    }
}
