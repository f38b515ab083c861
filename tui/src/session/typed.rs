//! Reads what was typed: a message or a `/command`, and the act that a command's words stand for.

use substrate_kernel::Problem;
use substrate_text::{did_you_mean, quantity};
use substrate_turns::{Act, Name, Status, parse_duration, parse_name};

use super::Action;
use crate::commands::{Action as _, CommandId, Global};

pub enum Typed<'a> {
    Message(&'a str),
    Command(CommandId, &'a str),
}

/// What to ask when a command was given without its argument.
pub enum Question {
    Choose { title: &'static str, choices: Vec<String> },
    Write { title: &'static str, example: &'static str },
}

impl<'a> Typed<'a> {
    pub fn commands() -> impl Iterator<Item = CommandId> {
        Action::TABLE.ids().chain(Global::TABLE.ids()).filter(|id| !id.command().key_only)
    }

    pub fn read(text: &'a str) -> Result<Self, Problem> {
        let Some(rest) = text.strip_prefix('/') else { return Ok(Self::Message(text)) };
        if rest.starts_with('/') {
            return Ok(Self::Message(rest));
        }
        let (name, argument) = first_word(rest);
        let found = Self::commands().find(|id| id.command().name.eq_ignore_ascii_case(name));
        found.map(|id| Self::Command(id, argument)).ok_or_else(|| {
            let guess = did_you_mean(name, Self::commands().map(|id| id.command().name));
            let hint = guess + "To send a message that starts with a slash, double it.";
            Problem::usage(
                "unknown_command",
                format!("There is no command /{}.", crate::fit::prefix(name, 40)),
                hint,
            )
        })
    }
}

pub(super) fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (word, rest.trim_start())
}

/// `12` or `#12`.
pub fn entry_number(typed: &str) -> Result<u64, Problem> {
    typed.trim().trim_start_matches('#').parse().map_err(|_| {
        let message = if typed.is_empty() {
            "Which entry?".into()
        } else {
            format!("`{typed}` is not an entry's number.")
        };
        Problem::usage("bad_entry", message, "Each entry shows its number, such as #12.")
    })
}

impl Action {
    /// The words that can follow this command.
    pub fn choices(self, status: &Status) -> Vec<String> {
        let spelt = |names: &[Name]| names.iter().map(Name::to_string).collect();
        match self {
            Self::Vote => status.poll().map(|poll| poll.options.clone()).unwrap_or_default(),
            Self::Next => spelt(status.nominees()),
            Self::Redirect | Self::Ask | Self::Summarize => spelt(&status.seats),
            Self::As | Self::Invite => status
                .participants()
                .filter(|name| Some(*name) != status.you.as_ref())
                .map(Name::to_string)
                .collect(),
            Self::Seat => {
                let removals = status.seats.iter().map(|seat| format!("remove {seat}"));
                std::iter::once("add".to_owned()).chain(removals).collect()
            }
            _ => Vec::new(),
        }
    }

    /// `None` when `argument` is enough to go on with. The answer is added to it.
    pub fn question(self, argument: &str, status: &Status) -> Option<Question> {
        let choose = |title| Question::Choose { title, choices: self.choices(status) };
        let write = |title, example| Question::Write { title, example };
        Some(match (self, argument) {
            (Self::Vote, "") => choose("Vote for"),
            (Self::Next, "") => choose("Who is next?"),
            (Self::Ask, "") => choose("Give an extra turn to"),
            (Self::Summarize, "") => choose("Who should sum up?"),
            (Self::As, "") => choose("Take part as"),
            (Self::Invite, "") => choose("Invite someone as"),
            (Self::Seat, "") => choose("Seats"),
            (Self::Seat, "add") => write("New seat", "Its name"),
            (Self::Rounds, "") => write("Rounds before the floor returns", "A number"),
            (Self::Topic, "") => write("New topic", "What should the room turn to?"),
            (Self::Decide, "") => {
                write("Decision", "such as: Drop XML in v3, as #11 and #14 argue")
            }
            (Self::Budget, "") => write("Budget", "such as: 20 turns, 50k tokens, $5, 30m; or off"),
            (Self::Goto, "") => write("Go to entry", "Its number"),
            (Self::Fork, "") => write("Fork", "The new room's name"),
            _ => return None,
        })
    }

    /// The act that this command asks for, if it is one. `draft` is the text for a command that
    /// ends the turn and was given none.
    pub fn act(self, argument: &str, draft: &str, status: &Status) -> Result<Option<Act>, Problem> {
        let (word, rest) = first_word(argument);
        let text_or_draft = |text| {
            [text, draft].into_iter().find(|text| !text.trim().is_empty()).map(str::to_owned)
        };
        let answer = |rounds, next| match text_or_draft(rest) {
            Some(text) => Act::Say { text, rounds, next },
            None => Act::Pass { rounds, next },
        };
        Ok(Some(match self {
            // Words after these would be lost without a trace.
            Self::Pass | Self::Pause | Self::Resume | Self::Skip | Self::Blind | Self::End
                if !argument.is_empty() =>
            {
                return Err(self.misused());
            }
            Self::Pass => Act::PASS,
            Self::Pause => Act::Pause,
            Self::Resume => Act::Resume,
            Self::Skip => Act::Skip,
            Self::Blind => Act::Blind,
            Self::End => Act::End,
            Self::Next => answer(None, Some(parse_name(word)?)),
            Self::Rounds => answer(Some(word.parse().map_err(|_| self.misused())?), None),
            Self::Vote => {
                let options = self.choices(status);
                let (option, reason) = leading_choice(argument, options.iter().map(String::as_str))
                    .map_or((word, rest), |(index, reason)| (&options[index], reason));
                Act::Vote { option: option.into(), text: text_or_draft(reason) }
            }
            Self::Redirect if argument.is_empty() => Act::TAKE_FLOOR,
            Self::Redirect | Self::Ask => {
                let to = parse_name(word.trim_start_matches('@').trim_end_matches([':', ',']))?;
                Act::Redirect { to: Some(to), topic: None, text: Some(rest.into()) }
            }
            Self::Topic => Act::Redirect { to: None, topic: Some(argument.into()), text: None },
            Self::Seat if word.eq_ignore_ascii_case("add") => {
                Act::SeatAdd { name: parse_name(rest)? }
            }
            Self::Seat if word.eq_ignore_ascii_case("remove") => {
                Act::SeatRemove { name: parse_name(rest)? }
            }
            Self::Seat => return Err(self.misused()),
            Self::Summarize => Act::Summarize { by: parse_name(argument)? },
            Self::Poll => {
                let (question, options) =
                    argument.rsplit_once('|').ok_or_else(|| self.misused())?;
                Act::Poll {
                    question: question.into(),
                    options: options.split(',').map(Into::into).collect(),
                }
            }
            Self::Decide => Act::Decide { text: argument.into(), cites: cited(argument) },
            Self::Budget => budget(argument)?,
            _ => return Ok(None),
        }))
    }

    pub fn misused(self) -> Problem {
        let command = self.id().command();
        let hint = format!("Type `{}`.", command.usage());
        Problem::usage("usage", format!("That is not how /{} is used.", command.name), hint)
    }
}

/// Which of `choices` the text starts with, in any letter case, and what follows it. A choice may
/// have spaces, so the longest is taken.
pub fn leading_choice<'a, 'b>(
    text: &'a str,
    choices: impl Iterator<Item = &'b str>,
) -> Option<(usize, &'a str)> {
    let splits = choices.enumerate().filter_map(|(index, choice)| {
        let (start, rest) = text.split_at_checked(choice.len())?;
        let is_whole = rest.chars().next().is_none_or(char::is_whitespace);
        (is_whole && start.to_lowercase() == choice.to_lowercase())
            .then_some((index, rest.trim_start()))
    });
    splits.min_by_key(|(_, rest)| rest.len())
}

/// The words of the form `#11`. `issue#11` and `#11th` cite nothing.
fn cited(text: &str) -> Vec<u64> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '#');
    let mut cites: Vec<u64> =
        words.filter_map(|word| word.strip_prefix('#')?.parse().ok()).collect();
    cites.sort_unstable();
    cites.dedup();
    cites
}

fn budget(argument: &str) -> Result<Act, Problem> {
    let wrong = || {
        let hint = "Write it like `20 turns, 50k tokens, $5, 30m`, or `off`.";
        Problem::usage("bad_budget", format!("`{argument}` is not a budget."), hint)
    };
    let (mut turns, mut tokens, mut usd, mut time_ms) = (None, None, None, None);
    // A comma parts limits only before a space, so that 50,000 stays one number.
    for limit in argument.to_lowercase().split(", ").map(str::trim).filter(|limit| *limit != "off")
    {
        let dollars =
            ["usd", "dollars", "dollar", "$"].iter().find_map(|unit| limit.strip_suffix(unit));
        if let Some(amount) = dollars.or(limit.strip_prefix('$')) {
            if usd.replace(amount.parse().map_err(|_| wrong())?).is_some() {
                return Err(wrong());
            }
            continue;
        }
        let (slot, value) = match limit.trim_end_matches('s') {
            limit if let Some(count) = limit.strip_suffix("turn") => {
                (&mut turns, quantity::count(count))
            }
            limit if let Some(count) = limit.strip_suffix("token") => {
                (&mut tokens, quantity::count(count))
            }
            // A bare number could mean any of them.
            _ if limit.parse::<f64>().is_ok() => return Err(wrong()),
            _ => (&mut time_ms, parse_duration(limit).ok().map(|time| time.as_millis() as u64)),
        };
        if slot.replace(value.ok_or_else(wrong)?).is_some() {
            return Err(wrong());
        }
    }
    Ok(Act::Budget { turns, tokens, usd, time_ms })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use substrate_turns::{Setup, State};

    use super::*;

    fn act(typed: &str) -> Result<Option<Act>, Problem> {
        let name = |name| parse_name(name).unwrap();
        let setup = Setup::new(name("api"), name("chair"), "XML", vec![name("critic")]);
        let mut meeting = State::open(&setup.opening().unwrap()).unwrap().meeting().clone();
        meeting.stage.get_or_insert_default().options = vec!["keep".into(), "keep for now".into()];
        let status = Status {
            room: name("api"),
            meeting,
            next: name("critic"),
            you: None,
            your_turn: false,
            missed_after: 0,
        };
        match Typed::read(typed)? {
            Typed::Message(text) => Ok(Some(Act::say(text))),
            Typed::Command(id, argument) => {
                id.action().map_or(Ok(None), |action: Action| action.act(argument, "", &status))
            }
        }
    }

    #[test]
    fn commands_become_acts() {
        let vote = Act::Vote { option: "keep for now".into(), text: Some("it works".into()) };
        let budget = Act::Budget {
            turns: Some(1),
            tokens: Some(50_000),
            usd: "2.5".parse().ok(),
            time_ms: Some(90_000),
        };
        let decide = Act::Decide { text: "See #3, (#2) and bug#9".into(), cites: vec![2, 3] };
        for (typed, wanted) in [
            ("//usr/bin", Act::say("/usr/bin")),
            ("/PASS ", Act::PASS),
            ("/redirect", Act::TAKE_FLOOR),
            ("/rounds 3", Act::Pass { rounds: Some(3), next: None }),
            ("/vote Keep for now it works", vote),
            ("/budget 1 turn, 50k tokens, $2.50, 90s", budget.clone()),
            ("/budget 1m30s, 2.5 USD, 50,000 Tokens, 1 turns", budget),
            ("/decide See #3, (#2) and bug#9", decide),
        ] {
            assert_eq!(act(typed), Ok(Some(wanted)), "{typed}");
        }
    }

    #[test]
    fn what_could_mean_two_things_is_refused() {
        let refused =
            ["/budget 20", "/budget 1,5k tokens", "/budget 50.000 tokens", "/budget 1m, 2m"];
        for typed in refused.into_iter().chain(["/end of story", "/poll Keep it?", "/usr/bin"]) {
            assert!(act(typed).is_err(), "{typed}");
        }
        assert!(act("/puase").unwrap_err().hint.to_string().contains("`pause`"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_command_panics(
            action in prop::sample::select(Action::ALL),
            argument in "(keep|add|turns|tokens|[0-9km#,|. ]|é|\\PC){0,8}",
        ) {
            let _ = act(&format!("/{} {argument}", action.id().command().name));
        }
    }
}
