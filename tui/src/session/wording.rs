//! The state of a session in sentences, worded for someone who is already in the room.

use substrate_kernel::{Hint, HintPart, Problem, Remedy, RoomCommand};
use substrate_turns::{Activity, Name, Phase};

use super::Session;

impl Session {
    /// Words a problem for someone who types commands after a slash.
    pub(super) fn in_our_words(&self, mut problem: Problem) -> Problem {
        if matches!(&*problem.code, "not_your_turn" | "stale_turn")
            || problem.code == "room_paused" && !self.is_moderator()
        {
            problem.hint = "Your draft is kept.".into();
        } else if problem.code == "room_paused" {
            problem.hint = "/resume goes on.".into();
        } else if problem.code == "no_such_entry" {
            problem.hint = "Each entry shows its number, such as #12.".into();
        }
        problem.hint = with_slashes(problem.hint, Some(&self.status.room));
        problem
    }

    /// Whose turn it is, in a few words.
    pub fn whose_turn(&self) -> String {
        let status = &self.status;
        match status.status {
            Phase::Ended => "This room has ended".into(),
            Phase::Active if let Some(open) = status.request => {
                format!("{} {}", status.floor, open.needs.in_words())
            }
            _ if self.has_lost_server() => "The server has gone · trying again".into(),
            _ if self.trouble.is_some() => "The room cannot be read".into(),
            Phase::Paused if status.floor == self.me => "Paused · you have the floor".into(),
            Phase::Paused => format!("Paused · {} has the floor", status.floor),
            Phase::Active if status.your_turn && self.may(substrate_turns::Kind::Vote) => {
                "Your turn to vote".into()
            }
            Phase::Active if status.your_turn && status.summarizing => "Your turn to sum up".into(),
            Phase::Active if status.your_turn => "Your turn".into(),
            Phase::Active if status.next == self.me => {
                format!("{} has the floor · you are next", status.floor)
            }
            Phase::Active => format!("{} has the floor", status.floor),
        }
    }

    pub fn has_lost_server(&self) -> bool {
        self.trouble.as_ref().is_some_and(|problem| problem.code == "unreachable")
    }

    /// What the holder is doing, if the room is waiting for someone else.
    pub fn awaited(&self) -> Option<&Activity> {
        let is_waiting = self.status.status == Phase::Active && !self.status.your_turn;
        self.presence_of(&self.status.floor)
            .filter(|_| is_waiting)
            .map(|presence| &presence.activity)
    }

    /// The shell command that takes the holder's seat.
    pub fn how_to_join(&self) -> String {
        let folder = self.place.space.as_ref().filter(|_| self.place.scratch.is_some());
        let folder = folder
            .map(|space| format!(" -C {}", shell_words::quote(&space.project().to_string_lossy())));
        format!(
            "substrate{} tui {} --as {}",
            folder.unwrap_or_default(),
            self.status.room,
            self.status.floor
        )
    }
}

/// Why a seat failed, from the fields of its `Activity::Failed`.
pub fn why_failed(reason: &str, remedy: &[HintPart]) -> String {
    with_slashes(Hint::received(reason, remedy.to_vec()), None).to_string()
}

/// Words the remedies that can be typed here, in the room `open`. The others stay shell commands.
pub(super) fn with_slashes(hint: Hint, open: Option<&Name>) -> Hint {
    let is_open = |room: &Option<String>| {
        open.is_some_and(|open| room.as_deref().is_none_or(|room| room == open.as_str()))
    };
    let typed = |remedy: &Remedy| match remedy {
        Remedy::InRoom { room, command } if is_open(room) => slash_command(command),
        Remedy::PassInstead => Some("pass".into()),
        Remedy::TrustAgent(name) => Some(format!("trust {name}")),
        Remedy::InRoom { .. } | Remedy::ListRooms | Remedy::Flag { .. } => None,
    };
    hint.map(|part| {
        let text = match &part {
            HintPart::Remedy(remedy) => typed(remedy).map(|typed| format!("`/{typed}`")),
            HintPart::Run(remedy) => typed(remedy).map(|typed| format!("Run `/{typed}`")),
            HintPart::Text(_) => None,
        };
        text.map_or(part, HintPart::Text)
    })
}

fn slash_command(command: &RoomCommand) -> Option<String> {
    use RoomCommand::*;
    Some(match command {
        Pass => "pass".into(),
        Vote => "vote OPTION [REASON]".into(),
        Hand => "hand".into(),
        TakeFloor => "redirect".into(),
        GiveFloor(to) => format!("redirect {to}"),
        ChangeTopic => "topic TOPIC".into(),
        Skip => "skip".into(),
        AddSeat(name) => format!("seat add {name}"),
        RemoveSeat(name) => format!("seat remove {name}"),
        Pause => "pause".into(),
        Resume => "resume".into(),
        End => "end".into(),
        Fork { at } => format!("fork NEW {at}"),
        Wait | Status | Read | ReadAll | Say | Repair => return None,
    })
}
