//! A problem's advice: text that reads the same everywhere, around remedies that each front end
//! words for itself. Printed or serialized, it is one string, worded for the shell.

use std::fmt::{self, Display};
use std::ops::AddAssign;

use serde::{Deserialize, Serialize, Serializer};

use crate::Remedy;

/// Joins texts, remedies and other hints: `hint!["See it with ", Status.of(room), "."]`.
#[macro_export]
macro_rules! hint {
    ($($part:expr),* $(,)?) => {{
        let mut hint = $crate::Hint::default();
        $(hint += $part;)*
        hint
    }};
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct Hint(Vec<HintPart>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HintPart {
    Text(String),
    Remedy(Remedy),
    /// A remedy that opens its sentence with a verb, which is "Run" at a shell.
    Run(Remedy),
}

impl Hint {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What must travel beside the string for another process to word it: nothing, for plain text.
    pub fn typed_parts(&self) -> Vec<HintPart> {
        let is_plain = self.0.iter().all(|part| matches!(part, HintPart::Text(_)));
        if is_plain { Vec::new() } else { self.0.clone() }
    }

    /// The hint that was sent as `text` and its `typed_parts`.
    pub fn received(text: impl Into<Self>, parts: Vec<HintPart>) -> Self {
        if parts.is_empty() { text.into() } else { Self(parts) }
    }

    pub fn map(self, change: impl FnMut(HintPart) -> HintPart) -> Self {
        Self(self.0.into_iter().map(change).collect())
    }
}

impl<T: Into<Hint>> AddAssign<T> for Hint {
    fn add_assign(&mut self, more: T) {
        self.0.extend(more.into().0);
    }
}

impl From<String> for Hint {
    fn from(text: String) -> Self {
        if text.is_empty() { Self::default() } else { HintPart::Text(text).into() }
    }
}

impl From<&String> for Hint {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&str> for Hint {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Remedy> for Hint {
    fn from(remedy: Remedy) -> Self {
        HintPart::Remedy(remedy).into()
    }
}

impl From<HintPart> for Hint {
    fn from(part: HintPart) -> Self {
        Self(vec![part])
    }
}

impl From<Hint> for String {
    fn from(hint: Hint) -> Self {
        hint.to_string()
    }
}

impl Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            HintPart::Text(text) => f.write_str(text),
            HintPart::Remedy(remedy) => write!(f, "{remedy}"),
            HintPart::Run(remedy) => write!(f, "Run {remedy}"),
        })
    }
}

impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
