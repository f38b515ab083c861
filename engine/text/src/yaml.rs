//! The only module that uses serde_yaml. It refuses the inputs whose cost that crate does not
//! bound: aliases and deep nesting.

use saphyr_parser::{Event, Parser};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const MAX_BYTES: u64 = 1 << 20;
pub const MAX_DEPTH: usize = 64;

/// The message names the place, where there is one.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    /// Counted from 1.
    pub line: Option<usize>,
    /// The text may be valid YAML, but it is past one of this module's limits.
    pub over_limit: bool,
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    if text.len() as u64 > MAX_BYTES {
        let message = format!("it is larger than the limit of {MAX_BYTES} bytes");
        return Err(Error { message, line: None, over_limit: true });
    }
    // An alias needs an anchor, and only brackets make nesting slow.
    if text.contains('&') || text.matches(['[', '{']).count() > MAX_DEPTH {
        refuse_costly(text)?;
    }
    Ok(serde_yaml::from_str(text)?)
}

pub fn to_string(value: &impl Serialize) -> Result<String, Error> {
    Ok(serde_yaml::to_string(value)?)
}

impl From<serde_yaml::Error> for Error {
    fn from(error: serde_yaml::Error) -> Self {
        let line = error.location().map(|at| at.line());
        Self { message: error.to_string(), line, over_limit: false }
    }
}

fn refuse_costly(text: &str) -> Result<(), Error> {
    let at = |line, what: &str, over_limit| Error {
        message: format!("{what} at line {line}"),
        line: Some(line),
        over_limit,
    };
    let too_deep = |line| at(line, &format!("nesting is deeper than {MAX_DEPTH} levels"), true);
    let mut depth = 0;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| match error.info() {
            // The scanner looks ahead, so its own limit can come before ours.
            "recursion limit exceeded" => too_deep(error.marker().line()),
            what => at(error.marker().line(), what, false),
        })?;
        match event {
            Event::Alias(_) => {
                let what = "aliases are not allowed; write the value out";
                return Err(at(span.start.line(), what, true));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => depth += 1,
            Event::SequenceEnd | Event::MappingEnd => depth -= 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(too_deep(span.start.line()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn aliases_and_deep_nesting_are_refused() {
        assert!(parse::<Value>("a: &x [1]\nb: *x").unwrap_err().message.contains("aliases"));
        assert!(parse::<Value>(&"[".repeat(1_000_000)).unwrap_err().over_limit);
        assert!(parse::<Value>(&format!("{}{}", "[".repeat(65), "]".repeat(65))).is_err());
    }

    #[test]
    fn an_ampersand_in_text_is_fine() {
        assert_eq!(parse::<Value>("topic: R&D *now*").unwrap(), json!({"topic": "R&D *now*"}));
    }
}
