//! Tells a message from a `/command`.

use substrate_kernel::Problem;
use substrate_text::mistyped;

use super::actions::Action;
use super::parse::first_word;
use crate::commands::{Action as _, CommandId, Global};

/// The commands that people bring from other programs, and what does their job here.
#[rustfmt::skip]
const MEANINGS: [(&str, &str); 20] = [
    ("undo rewind back", "Entries are permanent. /amend corrects your message, /retry asks for an answer again, /revert takes back a turn's files, and /fork goes on from an earlier entry."),
    ("model models switch use provider", "Each seat has its own model. `/retry PROVIDER/MODEL` asks another for the last answer, and /agent seats an agent."),
    ("regenerate regen redo again rerun reroll", "/retry asks for an answer again."),
    ("fix correct unsend", "/amend corrects your message."),
    ("re quote answer", "/reply-to starts a reply to an entry, and so does `r` in the transcript."),
    ("clear reset cls", "Entries are permanent. /new makes a fresh room, and /summarize shortens what agents are told."),
    ("compact compress summary summarise recap context", "/summarize has a seat sum up the history for briefings."),
    ("exit q bye leave close logout", "/quit leaves the room as it is, and /end ends it for good."),
    ("stop cancel abort", "/redirect stops the turn and takes the floor, /skip moves on, and /pause holds the room."),
    ("continue go start", "/resume goes on after a pause, and /pass starts a round without a message."),
    ("cost costs usage tokens stats status who users members names", "/side shows the participants and what each has used, and /budget sets a limit."),
    ("msg dm tell mention whisper to say", "Start a message with @NAME to ask that seat alone. Everyone can read it."),
    ("add agents", "/agent seats an agent, /invite a guest, and `/seat add` a name."),
    ("kick remove ban", "`/seat remove NAME` removes a seat."),
    ("join rooms list sessions", "/open goes to another room."),
    ("save share download", "/export saves the room as a file, and /invite lets someone in."),
    ("find grep history", "/search finds a text in any room, and /replay shows this room's history."),
    ("diff", "/changes shows the files that a turn changed."),
    ("fold expand collapse more", "/unfold shows all of an entry, or folds it again."),
    ("h ? commands keys config settings", "/help lists the commands and keys, and /theme changes the look."),
];

/// For a command that does not exist.
fn advice(typed: &str) -> String {
    if let Some((_, meaning)) =
        MEANINGS.iter().find(|(all, _)| all.split(' ').any(|it| it == typed))
    {
        return meaning.to_string();
    }
    match mistyped(typed, Typed::commands().map(|id| id.command().name)) {
        Some(name) => format!("Did you mean `{name}`?"),
        None => "/help lists them. To send a message that starts with a slash, double it.".into(),
    }
}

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
            let hint = advice(&name.to_lowercase());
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

    #[test]
    fn an_unknown_command_is_answered_by_its_meaning_and_not_by_its_look() {
        assert!(advice("undo").contains("/retry") && advice("model").contains("/agent"));
        for lookalike in ["mode", "move", "house", "send", "parse", "note"] {
            assert!(advice(lookalike).starts_with("/help lists"), "{lookalike}");
        }
        let exists = |name: &str| Typed::commands().any(|id| id.command().name == name);
        for (typed, meaning) in MEANINGS {
            assert_eq!(typed.split(' ').find(|name| exists(name)), None);
            let words = meaning.split([' ', '`', ',']).filter_map(|word| word.strip_prefix('/'));
            words.for_each(|name| assert!(exists(name), "{name}"));
        }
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
