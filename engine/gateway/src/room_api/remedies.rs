//! A hint's remedies, worded as the tool calls or URLs that the caller has.

use substrate_kernel::{HintPart, Problem, Remedy, RoomCommand};

use super::table::Call;
use super::transport::{Argument, BLANK, Transport};

impl Transport {
    pub fn reword(&self, problem: Problem) -> Problem {
        if !self.is_for_models() {
            return problem;
        }
        let hint = problem.hint.map(|part| {
            HintPart::Text(match part {
                HintPart::Text(text) => text,
                HintPart::Remedy(remedy) => self.word(&remedy).unwrap_or(remedy.to_string()),
                HintPart::Run(remedy) => match (self.word(&remedy), self.is_urls()) {
                    (Some(call), false) => format!("Call {call}"),
                    (Some(url), true) => format!("Fetch {url}"),
                    (None, false) => format!("Ask a person to run {remedy}"),
                    (None, true) => format!("Ask the host to run {remedy}"),
                },
            })
        });
        Problem { hint, ..problem }
    }

    /// `None` for what has no call of its own.
    fn word(&self, remedy: &Remedy) -> Option<String> {
        let (room, (call, arguments)) = match remedy {
            Remedy::InRoom { room, command } => (room.as_deref(), call_for(command)?),
            Remedy::ListRooms => (None, (Call::Rooms, Vec::new())),
            Remedy::Flag { name, value: None } => return Some(format!("`{name}`")),
            Remedy::Flag { name, value: Some(value) } => return Some(format!("`{name}={value}`")),
            Remedy::PassInstead | Remedy::TrustAgent(_) => return None,
        };
        let named =
            self.address(room.and_then(|room| room.parse().ok()).as_ref(), call, &arguments);
        Some(match (self.is_urls(), self.verb(call)) {
            (false, _) => named,
            // The space keeps a full stop from being taken as part of a URL.
            (true, "fetch") => format!("{named} "),
            (true, verb) => format!("{verb} {named} "),
        })
    }
}

fn call_for(command: &RoomCommand) -> Option<(Call, Vec<Argument<'_>>)> {
    let turn: Argument = ("turn", &BLANK);
    Some(match command {
        RoomCommand::Wait => (Call::Wait, vec![]),
        RoomCommand::Status => (Call::Status, vec![]),
        RoomCommand::Read | RoomCommand::ReadAll => (Call::Read, vec![]),
        RoomCommand::Say => (Call::Say, vec![("text", &BLANK), turn]),
        RoomCommand::Pass => (Call::Pass, vec![turn]),
        RoomCommand::Vote => (Call::Vote, vec![("option", &BLANK), turn]),
        RoomCommand::Hand => (Call::Hand, vec![]),
        RoomCommand::TakeFloor => moderate(&"redirect", &[turn]),
        RoomCommand::GiveFloor(to) => moderate(&"redirect", &[turn, ("to", to)]),
        RoomCommand::ChangeTopic => moderate(&"redirect", &[turn, ("topic", &"TOPIC")]),
        RoomCommand::Skip => moderate(&"skip", &[turn]),
        RoomCommand::AddSeat(_) => moderate(&"seat_add", &[("name", &BLANK)]),
        RoomCommand::RemoveSeat(_) => moderate(&"seat_remove", &[("name", &BLANK)]),
        RoomCommand::Pause => moderate(&"pause", &[]),
        RoomCommand::Resume => moderate(&"resume", &[]),
        RoomCommand::End => moderate(&"end", &[]),
        RoomCommand::Fork { at } => (Call::Fork, vec![("new", &BLANK), ("at", at)]),
        RoomCommand::Repair => return None,
    })
}

fn moderate<'a>(action: &'a &'a str, rest: &[Argument<'a>]) -> (Call, Vec<Argument<'a>>) {
    (Call::Moderate, [&[("action", action as _)], rest].concat())
}

#[cfg(test)]
mod tests {
    use substrate_kernel::HintPart::Run;
    use substrate_kernel::RoomCommand::{Fork, Pass, Repair, TakeFloor, Vote, Wait};
    use substrate_kernel::{Hint, hint};

    use super::*;

    fn reworded(transport: &Transport, hint: Hint) -> String {
        transport.reword(Problem::usage("x", "", hint)).hint.to_string()
    }

    #[test]
    fn hints_name_tools() {
        for (hint, expected) in [
            (
                hint![Run(Wait.of("api")), ", or ", TakeFloor.of("api"), "."],
                r#"Call wait_for_turn(room="api"), or moderate(room="api", action="redirect", turn=…)."#,
            ),
            (hint![Remedy::ListRooms, " lists them."], "list_rooms() lists them."),
            (hint![Fork { at: 7 }.of("api")], r#"fork_room(room="api", new=…, at=7)"#),
            (hint!["Leave out ", Remedy::flag("next")], "Leave out `next`"),
            (hint![Run(Repair.of("api"))], "Ask a person to run `substrate repair api`"),
        ] {
            assert_eq!(reworded(&Transport::Tools, hint), expected);
        }
    }

    #[test]
    fn text_that_looks_like_a_command_stays_text() {
        let text = "The options are Run `substrate wait api`, `--x`.";
        assert_eq!(reworded(&Transport::Tools, text.into()), text);
    }

    #[test]
    fn hints_name_urls_that_post_nothing() {
        let hint = hint![Run(Vote.of("api")), ", or abstain with ", Pass.of("api"), "."];
        assert_eq!(
            reworded(&Transport::Urls("http://h/s/t".into()), hint),
            "Fetch http://h/s/t/vote?option=&turn= , or abstain with http://h/s/t/pass?turn=&confirm= ."
        );
    }
}
