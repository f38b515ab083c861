//! The state of a session in sentences, worded for someone who is already in the room.

use substrate_kernel::Problem;
use substrate_turns::{Activity, Phase, UNKNOWN_OPTION};

use super::{Session, Typed};

impl Session {
    /// The engine's hints name shell commands. Here the same things are typed after a slash.
    pub(super) fn in_our_words(&self, mut problem: Problem) -> Problem {
        if problem.code == UNKNOWN_OPTION {
            return problem;
        } else if matches!(&*problem.code, "not_your_turn" | "stale_turn")
            || problem.code == "room_paused" && !self.is_moderator()
        {
            problem.hint = "Your draft is kept.".into();
        } else if problem.code == "room_paused" {
            problem.hint = "/resume goes on.".into();
        } else if problem.code == "no_such_entry" {
            problem.hint = "Each entry shows its number, such as #12.".into();
        }
        let room = &self.status.room;
        for name in Typed::commands().map(|id| id.command().name).chain(["seat add"]) {
            problem.hint =
                problem.hint.replace(&format!("`substrate {name} {room}"), &format!("`/{name}"));
        }
        problem.hint = problem.hint.replace(" --at ", " ").replace("`pass`", "`/pass`");
        problem
    }

    /// Whose turn it is, in a few words.
    pub fn whose_turn(&self) -> String {
        let status = &self.status;
        match status.status {
            Phase::Ended => "This room has ended".into(),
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

/// For a hint that comes from an agent's driver.
pub fn for_the_room(hint: &str) -> String {
    hint.replace("`substrate agent trust", "`/trust")
}
