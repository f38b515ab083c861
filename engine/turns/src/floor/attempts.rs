//! The rules of an attempt: a blind round in which seats post as they finish, a patch that fails
//! the check gets one more try, and a judge may come last.

use substrate_rooms::Name;

use super::{Progress, State};
use crate::{Attempt, Attempting, Details, Entry, Meeting, Stage, Try};

impl Meeting {
    /// Whether `seat` may answer now. No finished patch has to wait for a slower seat.
    pub(super) fn has_floor(&self, seat: &Name) -> bool {
        *seat == self.floor || self.attempt.is_some() && !self.extra && self.due.contains(seat)
    }

    /// Moves the seat whose turn `entry` ends to the front.
    pub(super) fn give_floor_for(&mut self, entry: &Entry) {
        let Some(seat) = entry.ends_turn_of().filter(|seat| self.has_floor(seat)) else { return };
        if let Some(place) = self.due.iter().position(|due| due == seat).filter(|_| !self.extra) {
            self.due[..=place].rotate_right(1);
            self.floor = self.due[0].clone();
        }
    }

    /// Call it once `seat` has left `due`.
    pub(super) fn note_try(&mut self, seat: Name, entry: &Entry) {
        let Some(attempt) = self.attempt.as_mut().filter(|it| !it.is_judging) else { return };
        let is_first = attempt.try_of(&seat).is_none();
        // A second try that came to nothing leaves the first.
        if is_first || entry.work.patch.is_some() {
            attempt.tries.retain(|tried| tried.seat != seat);
            attempt.tries.push(Try::of(&seat, entry.seq, &entry.work));
        }
        if is_first && entry.work.check.is_some_and(|verdict| !verdict.passed) {
            self.due.push(seat);
        }
    }

    /// When no seat is due any more: calls the judge, or else ranks the tries. True if the round
    /// goes on.
    pub(super) fn continue_attempt(&mut self, entry: &mut Entry) -> bool {
        let Some(mut attempt) = self.attempt.take() else { return false };
        let is_wanted = !attempt.is_judging && attempt.candidates().next().is_some();
        match attempt.judge.clone().filter(|judge| is_wanted && self.seats.contains(judge)) {
            Some(judge) => {
                attempt.is_judging = true;
                self.due.push(judge);
                self.attempt = Some(attempt);
            }
            None => {
                let preferred = entry.work.prefers.filter(|_| attempt.is_judging);
                entry.derived.ranking = Some(attempt.ranking(preferred, &self.seats));
            }
        }
        self.attempt.is_some()
    }
}

impl State {
    /// It takes the moderator's turn, and the place of a round that it interrupts.
    pub(super) fn open_attempt(&mut self, entry: &Entry, attempt: Attempt) {
        let Attempt { with, checked_by, judge } = attempt;
        let meeting = &mut self.meeting;
        meeting.round += u64::from(!meeting.due.is_empty());
        (meeting.rounds_left, meeting.until) = (1, None);
        meeting.forget_reason();
        self.progress = Progress::default();
        self.begin_round(entry.seq, Some(Stage { blind: true, seats: with, ..Stage::default() }));
        self.meeting.attempt = Some(Attempting { checked_by, judge, ..Attempting::default() });
        self.meeting.hand_on(entry);
    }
}

impl Entry {
    /// The author of an answer, or the seat that a skip names.
    pub fn ends_turn_of(&self) -> Option<&Name> {
        match &self.details {
            Details::Skip { seat, .. } => seat.as_ref(),
            _ => self.kind().is_answer().then_some(&self.author),
        }
    }
}
