//! The floor rules: a state and an entry go in, and the next state or a refusal comes out.
//!
//! Nothing here reads a file or a clock. Writing an entry and replaying a room both go through
//! [`State::step`], so a change to it must leave every stored history as it was: a new rule holds
//! only for entries of a newer `format`, or with a field that older ones lack.

mod acts;
mod attempts;
mod checks;
mod clocks;
mod council;
mod permit;
mod polls;
mod replacing;
mod requests;
mod rounds;

use serde::{Deserialize, Serialize};
use substrate_rooms::Name;

use crate::{Entry, Meeting, Phase, Refusal, SeatUsage, Status, Time, is_default};

pub(crate) use permit::{MAX_DECISIONS, MAX_SEATS};
pub use requests::OpenRequest;
pub(crate) use requests::TIME_TO_RESPOND;

/// A room at one point in its history: what anyone may know, and what only the rules need.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    #[serde(flatten)]
    pub(crate) meeting: Meeting,
    pub(crate) head_at: Time,
    pub(crate) head_hash: String,
    marks: Vec<Mark>,
    #[serde(default, skip_serializing_if = "is_default")]
    progress: Progress,
    /// Who has answered, for a planned poll among the seats.
    #[serde(default, skip_serializing_if = "is_default")]
    candidates: Vec<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    council: council::Council,
}

/// Where a participant last took part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Mark {
    name: Name,
    /// It missed what came after this entry.
    seen: u64,
    /// Its last few messages in these unattended rounds, for the loop guard.
    #[serde(default, skip_serializing_if = "is_default")]
    recent: Vec<u64>,
}

/// What has happened in the round under way.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Progress {
    moderator_passed: bool,
    /// There was more than passes.
    spoken: bool,
    /// There was more than passes and repeats.
    fresh: bool,
    /// How many rounds before this one, in a row, held only repeats.
    stale_rounds: u32,
    votes: Vec<(Name, String)>,
    /// The check that is waited for has passed, and no file has changed since.
    check_passed: bool,
}

impl State {
    /// Whether some history could have led here. Anyone can give a checkpoint a sound digest.
    pub(crate) fn is_plausible(&self) -> bool {
        let meeting = &self.meeting;
        let recent = self.marks.iter().flat_map(|mark| &mark.recent);
        let named = [&meeting.question, &meeting.blind_since, &meeting.summary, &meeting.last_note]
            .into_iter()
            .flatten();
        let mut numbers = named.chain(&meeting.decisions).chain(recent).chain([&meeting.turn]);
        numbers.all(|number| (1..=meeting.head).contains(number))
            && meeting.request.is_none_or(|open| (meeting.turn..=meeting.head).contains(&open.seq))
            && self.marks.iter().all(|mark| mark.seen <= meeting.head)
            && u64::from(self.progress.stale_rounds) <= meeting.head
            && (1..=meeting.head.saturating_mul(2)).contains(&meeting.round)
            && self.council.is_plausible(meeting.head)
            && meeting.retrying.is_none_or(|seq| (2..meeting.head).contains(&seq))
            && meeting.replaced.iter().all(|(old, new)| 1 < *old && old < new)
            && meeting.seats.len() > usize::from(meeting.stand_in.is_some())
            && meeting.rounds > 0
    }

    /// The state after a room's first entry.
    pub fn open(entry: &Entry) -> Result<Self, Refusal> {
        let opening = permit::opening(entry)?;
        let meeting = Meeting {
            topic: opening.topic.clone(),
            moderator: entry.author.clone(),
            seats: opening.seats.clone(),
            floor: entry.author.clone(),
            status: Phase::Active,
            turn: 1,
            round: 1,
            head: 1,
            reason: None,
            due: Vec::new(),
            extra: false,
            question: None,
            request: None,
            last_note: None,
            asked: Vec::new(),
            retrying: None,
            stand_in: None,
            summarizing: false,
            order: opening.order,
            rounds: opening.rounds.unwrap_or(1),
            rounds_left: 0,
            turn_started: entry.at,
            deadline_ms: opening.deadline_ms,
            paused_at: None,
            stage: None,
            plan: opening.plan.clone(),
            blind_next: false,
            blind_since: None,
            until: None,
            verdicts: Vec::new(),
            attempt: None,
            tally: None,
            council_result: None,
            owes_decision: false,
            decisions: Vec::new(),
            summary: None,
            replaced: Vec::new(),
            left_out: None,
            budget: None,
            usage: None,
            usage_by_seat: Vec::new(),
            has_brief: !entry.body.is_empty() || !entry.attachments.is_empty(),
            origin: opening.origin.clone(),
        };
        let (head_at, head_hash) = (entry.at, entry.hash.clone());
        let (marks, progress, candidates, council) = Default::default();
        Ok(Self { meeting, head_at, head_hash, marks, progress, candidates, council })
    }

    /// Applies the room's next entry, and notes on it what followed from it. A refusal leaves the
    /// state as it was.
    pub fn step(&mut self, entry: &mut Entry) -> Result<(), Refusal> {
        self.meeting.permit(entry)?;
        self.meeting.head = entry.seq;
        self.head_at = entry.at;
        self.head_hash.clone_from(&entry.hash);
        self.meeting.give_floor_for(entry);
        self.count_usage(entry);
        self.apply(entry);
        self.dismiss_stand_in();
        self.meeting.spend(entry);
        self.meeting.restart_clock(entry);
        Ok(())
    }

    pub fn meeting(&self) -> &Meeting {
        &self.meeting
    }

    pub(crate) fn into_status(self, room: &Name, reader: Option<&Name>) -> Status {
        let meeting = &self.meeting;
        Status {
            room: room.clone(),
            next: meeting.next().clone(),
            you: reader.map(|name| meeting.participant(name).unwrap_or(name).clone()),
            your_turn: meeting.status == Phase::Active
                && reader.is_some_and(|it| meeting.has_floor(it)),
            missed_after: reader.and_then(|name| self.mark(name)).map_or(0, |mark| mark.seen),
            meeting: self.meeting,
        }
    }

    /// The messages that `author`'s next one must differ from. None once the round has had
    /// something new, or when it is the last.
    pub(crate) fn guarded_messages(&self, author: &Name) -> &[u64] {
        let guarded = self.meeting.rounds_left > 0 && !self.progress.fresh;
        self.mark(author).filter(|_| guarded).map_or(&[], |mark| &mark.recent)
    }

    fn mark(&self, name: &Name) -> Option<&Mark> {
        self.marks.iter().find(|mark| mark.name == *name)
    }

    fn forget_seat(&mut self, gone: &Name) {
        let meeting = &mut self.meeting;
        for names in [&mut meeting.seats, &mut meeting.due, &mut meeting.asked] {
            names.retain(|seat| seat != gone);
        }
        meeting.usage_by_seat.retain(|used| used.seat != *gone);
        meeting.verdicts.retain(|verdict| verdict.seat != *gone);
        meeting.until.take_if(|check| check == gone);
        meeting.left_out.take_if(|(seat, _)| seat == gone);
        self.marks.retain(|mark| mark.name != *gone);
    }

    fn count_usage(&mut self, entry: &Entry) {
        let Some(usage) = entry.work.usage else { return };
        let meeting = &mut self.meeting;
        *meeting.usage.get_or_insert_default() += usage;
        // A failed turn costs tokens too, though `system` records it.
        let seat = if entry.author.is_system() { &meeting.floor } else { &entry.author };
        let own = [SeatUsage { seat: seat.clone(), usage }];
        let stopped = &entry.derived.stopped;
        for share in if stopped.is_empty() { &own[..] } else { stopped } {
            match meeting.usage_by_seat.iter_mut().find(|used| used.seat == share.seat) {
                Some(used) => used.usage += share.usage,
                None => meeting.usage_by_seat.push(share.clone()),
            }
        }
    }
}

impl Meeting {
    fn begin_turn(&mut self, entry: &Entry) {
        self.turn = entry.seq;
        self.turn_started = entry.at;
        self.request = None;
    }

    /// Gives the floor to whoever was asked next, or else is due.
    fn hand_on(&mut self, entry: &Entry) {
        self.extra = !self.asked.is_empty();
        if self.extra {
            self.floor = self.asked.remove(0);
        } else {
            self.floor = self.due.first().unwrap_or(&self.moderator).clone();
            self.question = None;
        }
        (self.summarizing, self.retrying) = (false, None);
        self.begin_turn(entry);
    }

    /// The reason for an early return holds for one turn; the reason for a pause, until it ends.
    fn forget_reason(&mut self) {
        if self.status == Phase::Active {
            self.reason = None;
        }
    }
}
