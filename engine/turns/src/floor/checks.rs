//! The verdicts of check seats, and rounds that go on until one passes.

use super::State;
use crate::{Entry, Meeting, SeatEntry};

/// The most rounds that run until a check passes, unless the moderator says otherwise.
pub(super) const ROUNDS_UNTIL: u32 = 5;

impl Meeting {
    /// The check that is waited for speaks last, so that it sees all of the round's work.
    pub(super) fn put_check_last(&mut self) {
        if let Some(place) = self.due.iter().position(|seat| Some(seat) == self.until.as_ref()) {
            self.due[place..].rotate_left(1);
        }
    }
}

impl State {
    pub(super) fn note_verdict(&mut self, entry: &Entry) {
        let meeting = &mut self.meeting;
        self.progress.check_passed &= entry.work.changed.is_empty();
        let Some(verdict) = entry.work.check.filter(|_| entry.work.patch.is_none()) else { return };
        meeting.verdicts.retain(|last| last.seat != entry.author);
        meeting.verdicts.push(SeatEntry { seat: entry.author.clone(), seq: entry.seq });
        if meeting.until.as_ref() == Some(&entry.author) {
            self.progress.check_passed = verdict.passed;
        }
    }
}

/// Why the floor returns at the end of this round, if the check that is waited for says that it does.
pub(super) fn reason_to_stop(meeting: &Meeting, has_passed: bool) -> Option<String> {
    let check = meeting.until.as_ref()?;
    match (has_passed, meeting.rounds_left) {
        (true, _) => Some(format!("{check} passed, so the floor returned to the moderator.")),
        (false, 0) => Some(format!("The rounds ran out before {check} passed.")),
        _ => None,
    }
}
