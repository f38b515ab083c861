//! Retries and corrections. The old entry stays as it is, and a later one says that it replaces it.

use substrate_rooms::Name;

use super::State;
use crate::{Details, Entry, Kind, Meeting};

/// How many replacements the state remembers, so that it stays small in a room of any length.
const MAX_REPLACED: usize = 200;

impl Entry {
    /// The seat whose turn this was, if that can be asked for again. A vote has been counted, and a
    /// summary stands in for all before it.
    pub fn seat_to_retry<'a>(&'a self, meeting: &Meeting) -> Option<&'a Name> {
        let seat = match &self.details {
            Details::Skip { seat, .. } => seat.as_ref()?,
            Details::Message(_) | Details::Pass(_) | Details::Amend => &self.author,
            _ => return None,
        };
        Some(seat).filter(|seat| **seat != meeting.moderator && !self.derived.summary)
    }

    /// A message, a question to some seats, or a correction of either.
    pub fn can_be_amended_by(&self, name: &Name) -> bool {
        matches!(self.kind(), Kind::Message | Kind::Redirect | Kind::Amend)
            && self.author == *name
            && !self.body.is_empty()
            && !self.derived.summary
    }
}

impl Meeting {
    pub fn replacement_of(&self, seq: u64) -> Option<u64> {
        self.replaced.iter().find(|(old, _)| *old == seq).map(|(_, new)| *new)
    }

    /// The entry that stands for `seq` now, which may be itself.
    pub fn latest_version(&self, seq: u64) -> u64 {
        self.replaced.iter().fold(seq, |seq, &(old, new)| if old == seq { new } else { seq })
    }

    pub fn first_version(&self, seq: u64) -> u64 {
        self.replaced.iter().rfold(seq, |seq, &(old, new)| if new == seq { old } else { seq })
    }

    pub(super) fn note_replacement(&mut self, entry: &Entry) {
        let Some(old) = entry.derived.replaces else { return };
        if self.replaced.len() >= MAX_REPLACED {
            self.replaced.remove(0);
        }
        self.replaced.push((old, entry.seq));
        if self.question == Some(old) {
            self.question = Some(entry.seq);
        }
    }
}

impl State {
    /// For the holder, who has just been given the floor and may have no seat.
    pub(super) fn begin_retry(&mut self, seq: u64) {
        self.dismiss_stand_in();
        let meeting = &mut self.meeting;
        meeting.retrying = Some(seq);
        if meeting.participant(&meeting.floor).is_none() {
            meeting.seats.push(meeting.floor.clone());
            meeting.stand_in = Some(meeting.floor.clone());
        }
    }

    /// Takes back a stand-in's seat once the floor has moved on.
    pub(super) fn dismiss_stand_in(&mut self) {
        let meeting = &mut self.meeting;
        if let Some(gone) = meeting.stand_in.take_if(|name| *name != meeting.floor) {
            self.forget_seat(&gone);
        }
    }
}
