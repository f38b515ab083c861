//! Reads an agent's answer as an act: a message, a pass or a vote.

mod choices;
mod phrases;
mod vote;

use serde_json::{Value, json};
use substrate_turns::{Act, Meeting, Name};

use self::choices::Choices;
use crate::briefing::Ask;

/// `None` for an answer to a poll that names no option beyond doubt.
pub(super) fn act(text: &str, ask: &Ask, was_cut: bool) -> Option<Act> {
    let (text, next) = match ask {
        Ask::Message(nominees) => split_nomination(text, nominees),
        _ => (text, None),
    };
    // A poll may have an option called "pass".
    if let Ask::Vote(options) | Ask::VoteAgain(options) = ask
        && let Some((option, reason)) = vote::read(text, options, was_cut)
    {
        return Some(Act::Vote { option: option.into(), text: Some(reason) });
    }
    match ask {
        _ if text.trim().is_empty() || is_word(text, "pass") => {
            Some(Act::Pass { rounds: None, next, until: None })
        }
        Ask::Vote(_) | Ask::VoteAgain(_) => None,
        _ => Some(Act::Say { text: text.into(), rounds: None, next, until: None }),
    }
}

/// Gives the floor to the moderator after a message that ends with a question to `@moderator`, or
/// with `NEXT: moderator`. A template's rounds run as they were planned.
pub(super) fn handing_back(mut act: Act, meeting: &Meeting) -> Act {
    let (moderator, is_planned) = (&meeting.moderator, meeting.stage.is_some());
    if let Act::Say { text, next: next @ None, .. } = &mut act
        && !is_planned
        && meeting.floor != *moderator
    {
        match split_nomination(text, std::slice::from_ref(moderator)) {
            (words, Some(name)) if !words.is_empty() => (*text, *next) = (words.into(), Some(name)),
            _ => *next = ends_with_question_to(text, moderator).then(|| moderator.clone()),
        }
    }
    act
}

/// The last paragraph asks something, and it or the answer's first word names `@name`.
fn ends_with_question_to(text: &str, name: &Name) -> bool {
    let text = text.trim().replace("\r\n", "\n").replace("\\_", "_");
    let last = text.rsplit("\n\n").next().unwrap_or_default();
    let names = |words: &str| {
        let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '@' | '_' | '-' | '.');
        let mut mentions = words.split(|c| !is_in_name(c)).filter_map(|it| it.strip_prefix('@'));
        mentions.any(|it| it.trim_end_matches('.').parse::<Name>().is_ok_and(|it| it == *name))
    };
    let is_own = !last.starts_with('>') && !last.ends_with("```");
    is_own
        && last.contains(['?', '？', '؟'])
        && (names(last) || text.split_whitespace().take(1).any(names))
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

fn is_word(text: &str, word: &str) -> bool {
    Choices::new([word]).named(text).is_some()
}

/// Takes off a last line such as `NEXT: name`.
fn split_nomination<'a>(text: &'a str, nominees: &[Name]) -> (&'a str, Option<Name>) {
    let (before, last) = text.rsplit_once('\n').unwrap_or(("", text));
    let labelled = last.split_once([':', '：']).filter(|(label, _)| is_word(label, "next"));
    let named = |(_, name)| Choices::new(nominees.iter().map(Name::as_str)).named(name);
    match labelled.and_then(named) {
        Some(nominee) => (before.trim_end(), Some(nominees[nominee].clone())),
        None => (text, None),
    }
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

    fn act(text: &str, ask: &Ask) -> Option<Act> {
        super::act(text, ask, false)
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
    fn pass_abstains_unless_it_is_an_option() {
        assert_eq!(act("PASS", &poll()), Some(Act::PASS));
        let vote = Act::Vote { option: "pass".into(), text: Some(String::new()) };
        assert_eq!(act("PASS", &Ask::Vote(vec!["pass".into(), "fail".into()])), Some(vote));
    }

    #[test]
    fn a_nominee_is_known_however_markdown_spells_it() {
        let nominees: Vec<Name> =
            ["data_lead", "data", "_ops"].map(|it| it.parse().unwrap()).into();
        for (line, nominee) in [
            (r"NEXT: data\_lead", 0),
            (r"**NEXT: Data\_Lead**.", 0),
            ("`NEXT: data_lead`", 0),
            ("Next： _data_", 1),
            (r"NEXT: @\_ops", 2),
            ("NEXT: <_ops>", 2),
        ] {
            let passing =
                Act::Pass { rounds: None, next: Some(nominees[nominee].clone()), until: None };
            assert_eq!(act(line, &Ask::Message(nominees.clone())), Some(passing), "{line}");
        }
    }

    #[test]
    fn a_nomination_counts_only_for_a_nominee() {
        let critic: Name = "critic".parse().unwrap();
        let ask = Ask::Message(vec![critic.clone()]);
        let nominating =
            Act::Say { text: "Done.".into(), rounds: None, next: Some(critic), until: None };
        assert_eq!(act("Done.\n\n**Next:** @Critic", &ask), Some(nominating));
        assert_eq!(act("Done.\nNext: lunch", &ask), Some(Act::say("Done.\nNext: lunch")));
    }

    #[test]
    fn only_a_closing_question_is_for_the_moderator() {
        let asks = |text| ends_with_question_to(text, &"the_chair".parse().unwrap());
        assert!(asks("Two ways.\r\n\r\n**@The\\_Chair**, which one?"));
        assert!(asks("@the_chair: one thing.\n\nWhich one? Tell me."));
        for text in
            ["@the_chair, done.", "Which, @the_chair?\n\nThis one.", "me@the_chair?", "Why?"]
        {
            assert!(!asks(text), "{text}");
        }
    }

    #[test]
    fn no_answer_panics() {
        let pieces = [
            "yes",
            "İ",
            " — ",
            ": ",
            " (",
            "\n",
            "*",
            "{",
            "\"choice\":\"",
            "\\",
            "next",
            ", ",
            "no",
            "vote: ",
            "。",
            "\r",
            "```",
            "}",
            " ",
        ];
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..3000 {
            let text: String = (0..6).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            assert!(!matches!(act(&text, &poll()), Some(Act::Say { .. })));
            assert!(act(&text, &Ask::Message(vec![Name::system()])).is_some());
        }
    }
}
