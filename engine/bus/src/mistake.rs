//! A fault in a topology, found before it runs: where it is, what it is, and the likely cure.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::Value;
use substrate_text::did_you_mean;

const SEE_REFERENCE: &str = "`substrate topology new NAME` writes a file that shows each key.";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Mistake {
    pub message: String,
    pub hint: String,
    /// Such as `triggers[0].start`.
    pub place: String,
    /// The file and the line, where there are such.
    pub origin: String,
}

impl Mistake {
    pub fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            hint: hint.into(),
            place: String::new(),
            origin: String::new(),
        }
    }

    /// Puts `outer` in front of the place.
    pub fn at(mut self, outer: impl fmt::Display) -> Self {
        let dot = if self.place.is_empty() || self.place.starts_with('[') { "" } else { "." };
        self.place = format!("{outer}{dot}{}", self.place);
        self
    }

    /// `what` is a noun, such as "producer".
    pub fn unknown<'a>(what: &str, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let mut known: Vec<&str> = known.into_iter().collect();
        let nearest = did_you_mean(typed, known.iter().copied());
        known.truncate(16);
        let choices = match &known[..] {
            [] => "None is declared.".into(),
            _ => format!("Known here: {}.", known.join(", ")),
        };
        Self::new(format!("there is no {what} `{typed}`"), nearest + &choices)
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for part in [&self.origin, &self.place].into_iter().filter(|part| !part.is_empty()) {
            write!(out, "{part}: ")?;
        }
        write!(out, "{}.", self.message.trim_end_matches('.'))
    }
}

/// Deserializes, and turns serde's complaint into a mistake with its place.
pub(crate) fn shaped<T: DeserializeOwned>(value: Value) -> Result<T, Mistake> {
    shaped_among(value, &[])
}

/// `siblings` are keys that were taken out before, and that a misspelt key may have meant.
pub(crate) fn shaped_among<T: DeserializeOwned>(
    value: Value,
    siblings: &[&str],
) -> Result<T, Mistake> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let complaint = error.inner().to_string();
        let mut quoted = complaint.split('`').skip(1).step_by(2);
        let mistake = match (complaint.starts_with("unknown field"), quoted.next()) {
            (true, Some(typed)) => {
                Mistake::unknown("key", typed, quoted.chain(siblings.iter().copied()))
            }
            _ => {
                Mistake::new(complaint.replace("missing field", "it needs the key"), SEE_REFERENCE)
            }
        };
        match error.path().to_string() {
            top if top == "." => mistake,
            place => mistake.at(place),
        }
    })
}
