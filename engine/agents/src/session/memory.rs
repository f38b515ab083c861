//! What a session has been told, and the rule for whether that still stands.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use substrate_kernel::Usage;
use substrate_turns::{Entry, Seat, Status};

use super::folders::last_revert;
use crate::briefing::{LastTurn, Missed, Outline, Window};

/// What a session rests on, apart from the room. With fewer rights it would know what the seat may
/// no longer find out, and with more it would remember refusals that no longer hold.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Grant {
    agent: Value,
    last_revert: String,
    /// What it did in an attempt's checkout is not in the project.
    #[serde(default)]
    attempt: Option<u64>,
}

impl Grant {
    pub fn new(agent: Value, project: &Path) -> Self {
        Self { agent, last_revert: last_revert(project), attempt: None }
    }

    pub fn in_attempt(self, attempt: Option<u64>) -> Self {
        Self { attempt, ..self }
    }
}

/// A place in the room.
#[derive(Clone, Serialize, Deserialize)]
struct Told {
    /// Every entry up to here, and those in `also`. A blind round withholds some in between.
    through: u64,
    also: Vec<u64>,
    /// The newest of them, and its hash.
    newest: (u64, String),
    instructions: String,
}

/// How far the agent got in the last run.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Progress {
    Asked,
    Working,
    /// The same, in a program that is known to keep a turn that is stopped.
    Saving,
    Answered,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Memory {
    grant: Grant,
    /// The program's name for the session.
    pub(super) id: Option<String>,
    /// What the agent is known to have read.
    told: Option<Told>,
    /// The last run, and what that told it.
    pub(super) run: String,
    offered: Told,
    pub(super) progress: Progress,
    /// The runs that were stopped at work since its last answer.
    stopped: Vec<String>,
    /// The program's own count for the whole session.
    pub(super) spent: Usage,
}

impl Memory {
    /// Of a session that `run` begins, with the full briefing.
    pub fn new(
        grant: Grant,
        run: String,
        status: &Status,
        window: &Window,
        full: &Outline,
    ) -> Self {
        let through = status.blind_since.unwrap_or(status.head);
        let also = window.entries().map(|entry| entry.seq).filter(|seq| *seq > through).collect();
        let newest = window.entries().next_back().map(|entry| (entry.seq, entry.hash.clone()));
        let instructions = full.instructions.clone();
        let offered = Told { through, also, newest: newest.unwrap_or_default(), instructions };
        let (progress, spent) = (Progress::Asked, Usage::ZERO);
        Self { grant, id: None, told: None, run, offered, progress, stopped: vec![], spent }
    }

    /// Goes on from the session `before`, and says what that has missed. `None` if it no longer
    /// stands, or if there is none to resume. `asks_again` is for a second try at a vote.
    pub fn resume<'a>(
        &mut self,
        before: Self,
        seat: &dyn Seat,
        window: &'a Window,
        asks_again: bool,
    ) -> Option<Missed<'a>> {
        // Git may have taken the room back, or to another history.
        let (seq, hash) = &before.offered.newest;
        seat.entry(*seq).ok()?.filter(|it| it.hash == *hash && self.grant == before.grant)?;

        let told = before.told.as_ref().unwrap_or(&before.offered);
        let entries = window.after_entry(told.through)?.filter(|it| !told.also.contains(&it.seq));
        let mut entries: Vec<_> = entries.collect();
        if entries.iter().any(|entry| entry.ends_sessions()) {
            return None;
        }
        let is_its_answer = |entry: &&Entry| {
            entry.kind().is_answer()
                && entry.work.run.as_ref() == Some(&before.run)
                && !entry.work.cut
        };
        let last_turn = match (before.progress, entries.iter().position(is_its_answer)) {
            (Progress::Answered, Some(place)) => LastTurn::Posted(entries.remove(place)),
            (Progress::Answered, None) if asks_again => LastTurn::Unclear,
            (Progress::Answered, None) => return None,
            (Progress::Asked | Progress::Working | Progress::Saving, _) => {
                self.stopped = before.stopped;
                self.stopped.extend((before.progress != Progress::Asked).then_some(before.run));
                LastTurn::Stopped
            }
        };
        let (id, told) = before.id.zip(before.told)?;
        let missed = Missed { instructions: told.instructions.clone(), last_turn, entries };
        (self.id, self.told, self.spent) = (Some(id), Some(told), before.spent);
        Some(missed)
    }

    /// The runs whose tool calls it has to be told of, since a program may drop a stopped turn.
    pub fn stopped(&self) -> &[String] {
        &self.stopped
    }

    /// False if it had got this far already.
    pub(super) fn reach(&mut self, progress: Progress) -> bool {
        let is_new = progress > self.progress;
        if is_new {
            self.progress = progress;
        }
        if is_new && progress != Progress::Working {
            self.told = Some(self.offered.clone());
        }
        is_new
    }

    /// Gives the id that it had.
    pub(super) fn forget(&mut self) -> Option<String> {
        (self.told, self.progress, self.spent) = (None, Progress::Asked, Usage::ZERO);
        self.id.take()
    }
}
