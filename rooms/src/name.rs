//! The name of a room or a seat: safe as a folder name and in a shell command, and compared
//! without case and after Unicode normalisation.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use caseless::Caseless;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::Error;

const MAX_CHARACTERS: usize = 64;
/// The longest folder name that common file systems take.
const MAX_BYTES: usize = 255;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    /// The author of what Substrate records by itself. No participant may have this name.
    pub fn system() -> Self {
        Self("system".into())
    }

    pub fn is_system(&self) -> bool {
        *self == Self::system()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The same for all spellings of one name.
    pub fn key(&self) -> String {
        if self.0.is_ascii() {
            return self.0.to_ascii_lowercase();
        }
        self.0.nfkd().default_case_fold().nfkc().collect()
    }
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(typed: String) -> Result<Self, Error> {
        let name = if typed.is_ascii() { typed } else { typed.nfc().collect() };
        // Many scripts cannot be written without combining marks.
        let allowed =
            |c: char| c.is_alphanumeric() || is_combining_mark(c) || matches!(c, '-' | '_' | '.');
        let cause = if name.is_empty() {
            "it is empty"
        } else if name.len() > MAX_BYTES || name.chars().count() > MAX_CHARACTERS {
            "it is longer than 64 characters"
        } else if !name.chars().all(allowed) || name.starts_with(is_combining_mark) {
            "it has characters other than letters, digits, `-`, `_` and `.`"
        } else if name.starts_with('.') || name.ends_with('.') {
            "it begins or ends with a dot"
        } else {
            return Ok(Self(name));
        };
        Err(Error::BadName { name: name.chars().take(MAX_CHARACTERS + 1).collect(), cause })
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self, Error> {
        typed.to_owned().try_into()
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        if self.0.is_ascii() && other.0.is_ascii() {
            self.0.eq_ignore_ascii_case(&other.0)
        } else {
            self.key() == other.key()
        }
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(typed: &str) -> Name {
        typed.parse().unwrap()
    }

    #[test]
    fn spellings_of_one_name_are_equal() {
        for (a, b) in
            [("Critic", "critic"), ("Zoë", "ZOE\u{308}"), ("Straße", "STRASSE"), ("ΟΔΟΣ", "οδος")]
        {
            assert_eq!(name(a), name(b));
            assert_eq!(name(b), name(a));
        }
        assert_ne!(name("zoë"), name("zoe"));
        assert!(name("ＳＹＳＴＥＭ").is_system());
    }

    #[test]
    fn any_script_is_allowed() {
        for typed in ["日本語", "हिन्दी", "gpt-4.1_mini", "007", &"x".repeat(64)] {
            assert_eq!(name(typed).as_str(), typed);
        }
    }

    #[test]
    fn paths_and_shell_words_are_refused() {
        for typed in
            ["", ".", "..", ".a", "a.", "a/b", "a b", "a;b", "a\n", "\x1b[2J", &"x".repeat(65)]
        {
            assert!(typed.parse::<Name>().is_err(), "{typed:?}");
        }
    }
}
