//! Who may do what, and when.

use std::collections::HashSet;

use substrate_rooms::Name;

use crate::{Entry, Kind, Meeting, Order, Phase, Refusal, Stage};

pub(crate) const MAX_SEATS: usize = 500;
pub(crate) const MAX_DECISIONS: usize = 10_000;

pub(super) fn opening(entry: &Entry) -> Result<(), Refusal> {
    let seats = &entry.details.seats;
    require(entry.kind == Kind::Open && entry.seq == 1, || Refusal::Misplaced)?;
    require(!seats.is_empty(), || Refusal::NoSeats)?;
    require(seats.len() <= MAX_SEATS, || Refusal::TooManySeats)?;
    require(entry.details.rounds != Some(0), || Refusal::NoRounds)?;
    let mut taken = HashSet::new();
    std::iter::once(&entry.author).chain(seats).try_for_each(|name| {
        require(!name.is_system(), || Refusal::Reserved)?;
        require(taken.insert(name), || Refusal::AlreadySeated(name.clone()))
    })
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
        self.has_authority(&entry.author, entry.kind)?;
        require(entry.turn == self.turn, || Refusal::StaleTurn(entry.turn))?;
        self.is_timely(&entry.author, entry.kind)?;
        self.check_arguments(entry)
    }

    fn has_authority(&self, author: &Name, kind: Kind) -> Result<(), Refusal> {
        require(self.status != Phase::Ended, || Refusal::Ended)?;
        require(kind != Kind::Open, || Refusal::Misplaced)?;
        if author.is_system() {
            return require(matches!(kind, Kind::Skip | Kind::Pause), || Refusal::Reserved);
        }
        require(self.participant(author).is_some(), || Refusal::NotSeated(author.clone()))?;
        require(kind.is_answer() || *author == self.moderator, || Refusal::NotModerator)
    }

    fn is_timely(&self, author: &Name, kind: Kind) -> Result<(), Refusal> {
        if kind.is_answer() || kind == Kind::Pause || author.is_system() {
            require(self.status == Phase::Active, || Refusal::Paused)?;
        }
        if matches!(kind, Kind::Poll | Kind::Summarize) {
            require(self.blind_since.is_none(), || Refusal::BlindRound)?;
        }
        if kind.is_answer() || kind == Kind::Poll {
            require(*author == self.floor, || Refusal::NotYourTurn(author.clone()))?;
        }
        let voting = self.is_voting();
        match kind {
            Kind::Message => require(!voting, || Refusal::PollOpen),
            Kind::Vote => require(voting, || Refusal::NoPoll),
            Kind::Resume => require(self.status == Phase::Paused, || Refusal::NotPaused),
            Kind::Skip => require(self.floor != self.moderator, || Refusal::NobodyToSkip),
            Kind::Decision => {
                require(self.decisions.len() < MAX_DECISIONS, || Refusal::TooManyDecisions)
            }
            _ => Ok(()),
        }
    }

    fn check_arguments(&self, entry: &mut Entry) -> Result<(), Refusal> {
        let details = &mut entry.details;
        let named = [&mut details.to, &mut details.next, &mut details.remove];
        for name in named.into_iter().flatten() {
            *name = self.participant(name).ok_or_else(|| Refusal::NotSeated(name.clone()))?.clone();
        }
        if let Some(rounds) = details.rounds {
            require(entry.author == self.moderator, || Refusal::NotModerator)?;
            require(rounds > 0, || Refusal::NoRounds)?;
        }
        if let Some(next) = &details.next {
            require(self.order == Order::Nominated, || Refusal::NoNominating)?;
            require(self.nominees().contains(next), || Refusal::NotANominee(next.clone()))?;
        }
        if let Some(added) = &details.add {
            require(!added.is_system(), || Refusal::Reserved)?;
            require(self.participant(added).is_none(), || Refusal::AlreadySeated(added.clone()))?;
            require(self.seats.len() < MAX_SEATS, || Refusal::TooManySeats)?;
        }
        if let Some(removed) = &details.remove {
            require(*removed != self.moderator, || Refusal::NotASeat)?;
            require(self.seats.len() > 1, || Refusal::LastSeat)?;
        }
        if let Some(option) = &mut details.option {
            let options = self.poll().map_or(&[][..], |poll| &poll.options);
            let known = options.iter().find(|known| crate::acts::input::same_option(known, option));
            *option = known.ok_or_else(|| Refusal::UnknownOption(option.clone()))?.clone();
        }
        let missing =
            details.cites.iter().chain(&details.reverts).find(|seq| !(1..=self.head).contains(seq));
        missing.map_or(Ok(()), |seq| Err(Refusal::NoSuchEntry(*seq)))?;

        if let Some(spelt) = self.participant(&entry.author) {
            entry.author = spelt.clone();
        }
        Ok(())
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

fn require(holds: bool, otherwise: impl FnOnce() -> Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(otherwise()) }
}
