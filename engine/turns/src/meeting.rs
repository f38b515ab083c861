//! What anyone may know of a room's state.

use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use substrate_kernel::{Usage, Usd};
use substrate_rooms::Name;

use crate::{
    Attempting, CouncilResult, CouncilStep, Entry, OpenRequest, SeatEntry, Time, is_default,
};

#[serde_with::apply(
    Option => #[serde(default, skip_serializing_if = "is_default")],
    Vec => #[serde(default, skip_serializing_if = "is_default")],
    bool => #[serde(default, skip_serializing_if = "is_default")],
)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meeting {
    pub topic: String,
    pub moderator: Name,
    pub seats: Vec<Name>,
    pub floor: Name,
    pub status: Phase,
    pub turn: u64,
    pub round: u64,
    /// The last entry.
    pub head: u64,
    /// Why the room paused by itself, or why the floor returned early.
    pub reason: Option<String>,
    /// The seats that have yet to finish their turn in this round, in order. Empty when it is the
    /// moderator's turn.
    pub due: Vec<Name>,
    /// The floor is lent by a redirect, and goes back to the first of `due`.
    pub extra: bool,
    /// The entry whose body is the question for this turn.
    pub question: Option<u64>,
    pub request: Option<OpenRequest>,
    /// The moderator's latest note to a seat at work.
    pub last_note: Option<u64>,
    /// Who gets an extra turn after this one, in order.
    pub asked: Vec<Name>,
    /// This extra turn is another try at that entry.
    pub retrying: Option<u64>,
    /// The holder has its seat only for this turn.
    pub stand_in: Option<Name>,
    /// This extra turn is for a summary.
    pub summarizing: bool,
    pub order: Order,
    /// How many rounds follow each turn of the moderator's, unless that turn says otherwise.
    pub rounds: u32,
    /// How many more follow the one under way.
    pub rounds_left: u32,
    /// Moved on by each pause, so that the time since it is time on the clock.
    pub turn_started: Time,
    pub deadline_ms: Option<u64>,
    pub paused_at: Option<Time>,
    /// What is special about the round under way.
    pub stage: Option<Stage>,
    pub plan: Vec<Stage>,
    /// The round after the moderator's next turn will be blind.
    pub blind_next: bool,
    /// The answers after this entry are withheld.
    pub blind_since: Option<u64>,
    /// The rounds under way end once this check passes.
    pub until: Option<Name>,
    /// The latest verdict of each check.
    pub verdicts: Vec<SeatEntry>,
    /// The blind round under way is an attempt.
    pub attempt: Option<Attempting>,
    /// The result of the last poll.
    pub tally: Option<Tally>,
    /// The result of the last council.
    pub council_result: Option<CouncilResult>,
    /// That result has yet to be recorded as a decision.
    pub owes_decision: bool,
    pub decisions: Vec<u64>,
    /// The entry that stands in for the history before it.
    pub summary: Option<u64>,
    /// The latest entries to be replaced, each with the one that replaces it.
    pub replaced: Vec<(u64, u64)>,
    /// The seat whose briefing last had no room for the history up to this entry.
    pub left_out: Option<(Name, u64)>,
    pub budget: Option<Budget>,
    pub usage: Option<Usage>,
    pub usage_by_seat: Vec<SeatUsage>,
    /// The opening entry has a body.
    pub has_brief: bool,
    pub origin: Option<Origin>,
}

/// A room's state as one participant, or an onlooker, sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub room: Name,
    #[serde(flatten)]
    pub meeting: Meeting,
    /// Who gets the floor after this turn, if nothing intervenes.
    pub next: Name,
    /// Who asked, spelt as the room spells it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub you: Option<Name>,
    /// They hold the floor, and the room is active.
    pub your_turn: bool,
    /// They missed what came after this entry.
    pub missed_after: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Active,
    Paused,
    Ended,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    #[default]
    Fixed,
    /// Each round opens one seat further on.
    Rotate,
    /// The holder may pick who is next.
    Nominated,
}

/// A round with a purpose. With `options` it is a poll, which is always blind.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    /// What the seats are asked; for a poll, its question. It may be empty.
    pub prompt: String,
    pub blind: bool,
    pub options: Vec<String>,
    /// A planned poll whose options will be the seats that have answered by then.
    pub vote_for_seat: bool,
    /// Who is asked. If it is empty, all seats are.
    pub seats: Vec<Name>,
    pub council: Option<CouncilStep>,
    /// In a council, the entry that asks, and the answers that this step reads.
    pub question: Option<u64>,
    pub answers: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub question: String,
    /// Most votes first.
    pub counts: Vec<Count>,
    pub abstained: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub option: String,
    #[serde(deserialize_with = "small")]
    pub votes: usize,
    pub voters: Vec<Name>,
}

/// So that the votes of a tally can be added up, whoever wrote the file.
fn small<'de, D: serde::Deserializer<'de>>(number: D) -> Result<usize, D::Error> {
    u16::deserialize(number).map(usize::from)
}

/// What is left before the room pauses.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub turns: Option<u64>,
    pub tokens: Option<u64>,
    pub usd: Option<Usd>,
    pub until: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeatUsage {
    pub seat: Name,
    pub usage: Usage,
}

/// Where a fork came from: entry `seq`, with this hash, of `room`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub room: Name,
    pub seq: u64,
    pub hash: String,
    pub forked: Time,
    /// One for this fork, if a time budget was running, and those of the forks that it came from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub restarts: Vec<Restart>,
    /// In how many places the fork blanked a text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub redacted: u64,
}

/// The time budget stood still from entry `seq` until a fork was made there, `at` this time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restart {
    pub seq: u64,
    pub at: Time,
}

impl Meeting {
    /// The moderator, then the seats.
    pub fn participants(&self) -> impl Iterator<Item = &Name> {
        std::iter::once(&self.moderator).chain(&self.seats)
    }

    /// The room's own spelling of a participant's name.
    pub fn participant(&self, name: &Name) -> Option<&Name> {
        self.participants().find(|participant| *participant == name)
    }

    pub fn usage_of(&self, seat: &Name) -> Usage {
        self.usage_by_seat
            .iter()
            .find(|used| used.seat == *seat)
            .map_or(Usage::ZERO, |used| used.usage)
    }

    /// The poll that is open.
    pub fn poll(&self) -> Option<&Stage> {
        self.stage.as_ref().filter(|stage| !stage.options.is_empty())
    }

    /// The step of the council that is under way.
    pub fn council_step(&self) -> Option<CouncilStep> {
        self.stage.as_ref()?.council
    }

    pub fn next(&self) -> &Name {
        match (self.extra, self.due.as_slice()) {
            (true, due) => self.asked.first().or(due.first()).unwrap_or(&self.moderator),
            (false, []) => &self.seats[self.opener(self.round)],
            (false, [_]) if self.rounds_left > 0 => &self.seats[self.opener(self.round + 1)],
            (false, [_]) => &self.moderator,
            (false, [_, next, ..]) => next,
        }
    }

    /// The place among the seats of the one that opens a round.
    pub(crate) fn opener(&self, round: u64) -> usize {
        if self.order == Order::Rotate {
            ((round - 1) % self.seats.len() as u64) as usize
        } else {
            0
        }
    }

    /// When the holder will be skipped, if the clock is running.
    pub fn deadline(&self) -> Option<Time> {
        let running =
            self.status == Phase::Active && self.floor != self.moderator && self.request.is_none();
        // A fork's holder has not been silent all the time since the origin's entry.
        let started = self
            .turn_started
            .max(self.origin.as_ref().map(|origin| origin.forked).unwrap_or_default());
        self.deadline_ms.filter(|_| running).map(|limit| started.plus(Duration::from_millis(limit)))
    }

    /// When the time budget ends, if the clock is running.
    pub fn budget_ends(&self) -> Option<Time> {
        self.budget.as_ref()?.until.filter(|_| self.status == Phase::Active)
    }

    /// When time alone will next change the room.
    pub fn next_alarm(&self) -> Option<Time> {
        self.deadline().into_iter().chain(self.budget_ends()).chain(self.request_expires()).min()
    }

    /// Whether `reader` may not see this entry yet.
    pub fn withholds(&self, entry: &Entry, reader: Option<&Name>) -> bool {
        entry.derived.blind
            && self.blind_since.is_some_and(|since| entry.seq > since)
            && reader.is_none_or(|reader| *reader != entry.author && *reader != self.moderator)
    }
}

impl Deref for Status {
    type Target = Meeting;

    fn deref(&self) -> &Meeting {
        &self.meeting
    }
}

impl Tally {
    /// `None` for a tie, or when nobody voted.
    pub fn winner(&self) -> Option<&Count> {
        let runner_up = self.counts.get(1).map_or(0, |count| count.votes);
        self.counts.first().filter(|first| first.votes > runner_up)
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Order {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
