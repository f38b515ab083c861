//! Tells a message from a `/command`.

use substrate_kernel::Problem;
use substrate_text::did_you_mean;

use super::actions::Action;
use super::parse::first_word;
use crate::commands::{Action as _, CommandId, Global};

pub enum Typed<'a> {
    Message(&'a str),
    Command(CommandId, &'a str),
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use substrate_turns::{Act, Setup, State, Status, parse_name};

    use super::*;
    use crate::session::handler::Run;
    use crate::session::parse::{self, Words};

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
                let words = Words { command: id.command(), argument, draft: "", status: &status };
                match id.action().map(|action: Action| (action, action.handler().run)) {
                    Some((_, Run::Act(parse))) => parse(&words).map(Some),
                    Some((Action::Poll, _)) => parse::poll(&words).map(Some),
                    Some((Action::Seat, _)) => parse::seat(&words).map(Some),
                    _ => Ok(None),
                }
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
            ("/rounds 3", Act::Pass { rounds: Some(3), next: None, until: None }),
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
        for typed in refused.into_iter().chain(["/skip that", "/poll Keep it?", "/usr/bin"]) {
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
