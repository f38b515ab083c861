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
    parse_bounded(text)
        .map_err(|error| if error.over_limit { error } else { explained(error, text) })
}

fn parse_bounded<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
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

/// Pasting leaves things that the eye misses, and that the parser's own words do not name.
fn explained(error: Error, text: &str) -> Error {
    let slip = text.lines().zip(1..).find_map(|(line, number)| {
        let (content, is_blamed) = (line.trim_start_matches(' '), error.line == Some(number));
        let cause = match () {
            _ if is_blamed && content.starts_with('\t') => "is indented with a tab; use spaces",
            _ if is_blamed && line.starts_with("```") => "is a Markdown code fence; remove it",
            _ if content.starts_with('\u{a0}') || content.contains(":\u{a0}") => {
                "has a no-break space; use a plain one"
            }
            _ => return None,
        };
        Some(format!("{} (line {number} {cause})", error.message))
    });
    Error { message: slip.unwrap_or(error.message), ..error }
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
    fn what_pasting_leaves_is_named() {
        for (text, cause) in [
            ("a:\n\tb: 1", "line 2 is indented with a tab"),
            ("a:\n  b: x\n\tc: 1", "line 3 is indented with a tab"),
            ("```yaml\na: 1\n```", "line 1 is a Markdown code fence"),
            ("a:\u{a0}1\nb: 2", "line 1 has a no-break space"),
        ] {
            let message = parse::<Value>(text).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn an_ampersand_in_text_is_fine() {
        assert_eq!(parse::<Value>("topic: R&D *now*").unwrap(), json!({"topic": "R&D *now*"}));
    }
}
