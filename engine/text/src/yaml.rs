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
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    if text.len() as u64 > MAX_BYTES {
        let message = format!("it is larger than the limit of {MAX_BYTES} bytes");
        return Err(Error { message, line: None });
    }
    // An alias needs an anchor, and only brackets make nesting slow.
    if text.contains('&') || text.matches(['[', '{']).count() > MAX_DEPTH {
        refuse_costly(text)?;
    }
    serde_yaml::from_str(text).map_err(|error| Error {
        line: error.location().map(|at| at.line()),
        message: error.to_string(),
    })
}

pub fn to_string(value: &impl Serialize) -> Result<String, Error> {
    serde_yaml::to_string(value).map_err(|error| Error { message: error.to_string(), line: None })
}

fn refuse_costly(text: &str) -> Result<(), Error> {
    let refuse =
        |what: &str, line| Error { message: format!("{what} at line {line}"), line: Some(line) };
    let mut depth = 0;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| refuse(&error.info(), error.marker().line()))?;
        match event {
            Event::Alias(_) => {
                return Err(refuse(
                    "aliases are not allowed; write the value out",
                    span.start.line(),
                ));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => depth += 1,
            Event::SequenceEnd | Event::MappingEnd => depth -= 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(refuse(
                &format!("nesting is deeper than {MAX_DEPTH} levels"),
                span.start.line(),
            ));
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
        assert!(parse::<Value>(&"[".repeat(1_000_000)).is_err());
        assert!(parse::<Value>(&format!("{}{}", "[".repeat(65), "]".repeat(65))).is_err());
    }

    #[test]
    fn an_ampersand_in_text_is_fine() {
        assert_eq!(parse::<Value>("topic: R&D *now*").unwrap(), json!({"topic": "R&D *now*"}));
    }
}
