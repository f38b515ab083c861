//! Reads an agent's answer as an act: a message, a pass or a vote.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use substrate_turns::{Act, Name};

use crate::briefing::Ask;

/// What a model may put around a word without meaning anything by it.
const DECORATION: &[char] = &[' ', '\t', '*', '_', '`', '#', '"', '\'', '“', '”', '[', ']'];

/// `None` for an answer to a poll that names no option beyond doubt.
pub(super) fn act(text: &str, ask: &Ask) -> Option<Act> {
    let (text, next) = match ask {
        Ask::Message(nominees) => split_nomination(text, nominees),
        _ => (text, None),
    };
    // A poll may have an option called "pass".
    if let Ask::Vote(options) | Ask::VoteAgain(options) = ask
        && let Some((option, reason)) =
            json_vote(text, options).or_else(|| plain_vote(text, options))
    {
        return Some(Act::Vote { option: option.clone(), text: Some(reason) });
    }
    let is_pass = text.trim().is_empty() || bare(text).eq_ignore_ascii_case("pass");
    match ask {
        _ if is_pass => Some(Act::Pass { rounds: None, next }),
        Ask::Vote(_) | Ask::VoteAgain(_) => None,
        _ => Some(Act::Say { text: text.into(), rounds: None, next }),
    }
}

/// Holds a model that can't follow instructions to one of the options.
///
/// Records sort keys, and servers fill them in order, so the choice must sort before the reason.
pub(super) fn vote_schema(options: &[String]) -> Value {
    json!({
        "type": "object",
        "properties": {"choice": {"type": "string", "enum": options}, "reason": {"type": "string"}},
        "required": ["choice", "reason"],
        "additionalProperties": false,
    })
}

fn bare(text: &str) -> &str {
    text.trim().trim_matches(DECORATION).trim_end_matches('.').trim_matches(DECORATION)
}

/// What follows `label:` at the start of a line.
fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let (first, rest) = line.split_once(':')?;
    bare(first).eq_ignore_ascii_case(label).then_some(rest)
}

fn split_nomination<'a>(text: &'a str, nominees: &[Name]) -> (&'a str, Option<Name>) {
    let (before, last) = text.rsplit_once('\n').unwrap_or(("", text));
    let name =
        labelled(last, "next").and_then(|name| bare(name).trim_start_matches('@').parse().ok());
    match name.filter(|name| nominees.contains(name)) {
        Some(name) => (before.trim_end(), Some(name)),
        None => (text, None),
    }
}

/// The option must open the answer and stand apart: "No doubt, yes" is not a vote for "no".
fn plain_vote<'a>(text: &str, options: &'a [String]) -> Option<(&'a String, String)> {
    static PREAMBLE: LazyLock<Regex> = LazyLock::new(|| {
        let words = r"i (vote( for)?|choose|pick) |(my )?(vote|choice)( is( for)? |[*_ ]*:)";
        Regex::new(&format!(r"(?i)^[*_# ]*({words})")).expect("the pattern is valid")
    });
    let (first, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
    let first = PREAMBLE.find(first).map_or(first, |preamble| &first[preamble.end()..]);
    let breaks = [": ", ". ", ", ", "; ", " - ", " – ", " — ", " (", " because "];
    let mut ends: Vec<_> = breaks.iter().flat_map(|mark| first.match_indices(mark)).collect();
    ends.push((first.len(), ""));
    ends.sort();
    ends.into_iter().rev().find_map(|(end, mark)| {
        let named = bare(&first[..end]).to_lowercase();
        let exact = options
            .iter()
            .find(|option| option.to_lowercase() == first[..end].trim().to_lowercase());
        let option =
            exact.or(options.iter().find(|option| bare(option).to_lowercase() == named))?;
        let after = &first[end + mark.trim_end_matches('(').trim_end_matches("because ").len()..];
        // "a, b" repeats the list of options, and chooses none.
        let lists_more = options.iter().any(|other| {
            bare(after.split(',').next().unwrap_or_default()).eq_ignore_ascii_case(other)
        });
        (!lists_more).then(|| (option, format!("{after}\n{rest}").trim().into()))
    })
}

/// Reads the JSON by pattern, since the output limit may have cut its reason short.
fn json_vote<'a>(text: &str, options: &'a [String]) -> Option<(&'a String, String)> {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(choice|reason)"\s*:\s*("(?:[^"\\]|\\.)*)"#).expect("the pattern is valid")
    });
    let json = text.trim_start().starts_with('{').then_some(text)?;
    let field = |name| -> Option<String> {
        let found = FIELD.captures_iter(json).find(|found| &found[1] == name)?;
        serde_json::from_str(&format!("{}\"", &found[2])).ok()
    };
    let vote = field("choice")?;
    Some((options.iter().find(|option| **option == vote)?, field("reason").unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;

    use super::*;

    fn poll() -> Ask {
        Ask::Vote(["yes", "no", "no, later"].map(String::from).into())
    }

    fn vote(option: &str, reason: &str) -> Option<Act> {
        Some(Act::Vote { option: option.into(), text: Some(reason.into()) })
    }

    #[test]
    fn only_pass_alone_is_a_pass() {
        let ask = Ask::Message(vec![]);
        for text in ["", " \n", "PASS", "**Pass.**"] {
            assert_eq!(act(text, &ask), Some(Act::PASS));
        }
        for text in ["The tests pass", "...", "PASS\nBut one thing."] {
            assert_eq!(act(text, &ask), Some(Act::say(text)));
        }
    }

    #[test]
    fn a_vote_is_read_however_it_is_dressed() {
        assert_eq!(act("Yes\n\nIt is cheap.", &poll()), vote("yes", "It is cheap."));
        assert_eq!(act("**Vote:** NO", &poll()), vote("no", ""));
        assert_eq!(act("**no** — too soon", &poll()), vote("no", "too soon"));
        assert_eq!(act("No, later. Busy.", &poll()), vote("no, later", "Busy."));
        assert_eq!(
            act(r#"{"choice": "no", "reason": "a \"b\" cu"#, &poll()),
            vote("no", "a \"b\" cu")
        );
        assert_eq!(act("I vote for no", &poll()), vote("no", ""));
        assert_eq!(
            act("My vote is **yes** because it's old.", &poll()),
            vote("yes", "because it's old.")
        );
        assert_eq!(act("PASS", &poll()), Some(Act::PASS));
    }

    #[test]
    fn a_doubtful_vote_is_no_vote() {
        for text in [
            "No doubt, yes",
            "I can't say yes.",
            "yes or no",
            "I vote against yes",
            "yes, no",
            r#"{"choice": "maybe"}"#,
        ] {
            assert_eq!(act(text, &poll()), None, "{text}");
        }
    }

    #[test]
    fn a_nomination_counts_only_for_a_nominee() {
        let critic: Name = "critic".parse().unwrap();
        let ask = Ask::Message(vec![critic.clone()]);
        let nominating = Act::Say { text: "Done.".into(), rounds: None, next: Some(critic) };
        assert_eq!(act("Done.\n\n**Next:** @Critic", &ask), Some(nominating));
        assert_eq!(act("Done.\nNext: lunch", &ask), Some(Act::say("Done.\nNext: lunch")));
    }

    #[test]
    fn no_answer_panics() {
        let pieces =
            ["yes", "İ", " — ", ": ", " (", "\n", "*", "{", "\"choice\":\"", "\\", "next", ", "];
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..3000 {
            let text: String = (0..6).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            assert!(!matches!(act(&text, &poll()), Some(Act::Say { .. })));
            assert!(act(&text, &Ask::Message(vec![Name::system()])).is_some());
        }
    }
}
