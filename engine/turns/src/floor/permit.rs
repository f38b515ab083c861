//! Whether an entry may be written: by this author, in this turn, and with these arguments.

use std::collections::HashSet;

use substrate_rooms::Name;

use crate::kinds::Authority;
use crate::{Entry, Kind, Meeting, Opening, Order, Phase, Refusal, Stage};

pub(crate) const MAX_SEATS: usize = 500;
pub(crate) const MAX_DECISIONS: usize = 10_000;

pub(super) fn opening(entry: &Entry) -> Result<&Opening, Refusal> {
    let opening = entry.details.opening().filter(|_| entry.seq == 1).ok_or(Refusal::Misplaced)?;
    let seats = &opening.seats;
    require(!seats.is_empty(), || Refusal::NoSeats)?;
    require(seats.len() <= MAX_SEATS, || Refusal::TooManySeats)?;
    require(opening.rounds != Some(0), || Refusal::NoRounds)?;
    let mut taken = HashSet::new();
    std::iter::once(&entry.author).chain(seats).try_for_each(|name| {
        require(!name.is_system(), || Refusal::Reserved)?;
        require(taken.insert(name), || Refusal::AlreadySeated(name.clone()))
    })?;
    Ok(opening)
}

impl Meeting {
    /// Whether `author` may do an act of this kind now, given the right arguments. Interfaces use
    /// it to offer only what will work.
    pub fn may(&self, author: &Name, kind: Kind) -> Result<(), Refusal> {
        self.has_authority(author, kind)?;
        self.is_timely(author, kind)
    }

    /// Also spells the entry's names and option as the room does.
    pub(super) fn permit(&self, entry: &mut Entry) -> Result<(), Refusal> {
        self.has_authority(&entry.author, entry.kind())?;
        require(entry.turn == self.turn, || Refusal::StaleTurn(entry.turn))?;
        self.is_timely(&entry.author, entry.kind())?;
        self.check_arguments(entry)?;
        if let Some(spelt) = self.participant(&entry.author) {
            entry.author = spelt.clone();
        }
        Ok(())
    }

    fn has_authority(&self, author: &Name, kind: Kind) -> Result<(), Refusal> {
        require(self.status != Phase::Ended, || Refusal::Ended)?;
        require(kind != Kind::Open, || Refusal::Misplaced)?;
        if author.is_system() {
            return require(kind.traits().by == Authority::ModeratorOrSystem, || Refusal::Reserved);
        }
        require(self.participant(author).is_some(), || Refusal::NotSeated(author.clone()))?;
        let is_anyones = matches!(
            kind.traits().by,
            Authority::Holder | Authority::HolderInMidTurn | Authority::Participant
        );
        require(is_anyones || *author == self.moderator, || Refusal::NotModerator)
    }

    /// What the round asks of the turn under way. An extra turn is no part of the round.
    pub fn stage_of_turn(&self) -> Option<&Stage> {
        self.stage.as_ref().filter(|_| !self.extra)
    }

    /// Whether the turn under way takes a vote in place of a message.
    pub fn is_voting(&self) -> bool {
        self.poll().is_some() && !self.extra
    }

    /// Whom the holder can name as next: the seats that have not had their turn in this round.
    pub fn nominees(&self) -> &[Name] {
        match self.due.as_slice() {
            _ if self.extra || self.order != Order::Nominated => &[],
            [] => &self.seats,
            [_holder, rest @ ..] => rest,
        }
    }
}

pub(super) fn require(holds: bool, otherwise: impl FnOnce() -> Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(otherwise()) }
}
