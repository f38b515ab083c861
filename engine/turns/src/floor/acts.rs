//! The rules of each kind of entry: when it may be written, with which arguments, and what it does.
//!
//! Every match on a kind here is exhaustive, so that a new kind has to answer each question.

use substrate_rooms::Name;

use super::permit::{MAX_DECISIONS, MAX_SEATS, require};
use crate::acts::input::same_option;
use crate::{
    Budget, Details, Entry, Handover, Kind, Meeting, Order, Phase, Refusal, SeatChange, State,
};

impl Meeting {
    pub(super) fn is_timely(&self, author: &Name, kind: Kind) -> Result<(), Refusal> {
        let is_active = || require(self.status == Phase::Active, || Refusal::Paused);
        let is_not_blind = || require(self.blind_since.is_none(), || Refusal::BlindRound);
        let holds_floor =
            || require(self.has_floor(author), || Refusal::NotYourTurn(author.clone()));
        if kind.is_answer() || author.is_system() {
            is_active()?;
        }
        if kind.is_answer() {
            holds_floor()?;
        }
        match kind {
            Kind::Message => require(!self.is_voting(), || Refusal::PollOpen),
            Kind::Vote => require(self.is_voting(), || Refusal::NoPoll),
            Kind::Pause => is_active(),
            Kind::Resume => require(self.status == Phase::Paused, || Refusal::NotPaused),
            Kind::Skip => require(self.floor != self.moderator, || Refusal::NobodyToSkip),
            Kind::Poll | Kind::Attempt => is_not_blind().and_then(|()| holds_floor()),
            Kind::Summarize | Kind::Amend => is_not_blind(),
            Kind::Retry => is_active().and_then(|()| is_not_blind()),
            // A new question may take the place of one that is still being answered.
            Kind::Council if self.council_step().is_some() => holds_floor(),
            Kind::Council => is_not_blind().and_then(|()| holds_floor()),
            Kind::Note => require(self.floor != self.moderator, || Refusal::NobodyAtWork),
            // Everyone reads a request at once, and it could give a blind answer away.
            Kind::Request => {
                is_active().and_then(|()| holds_floor()).and_then(|()| is_not_blind())?;
                require(*author != self.moderator, || Refusal::NobodyToAsk)
            }
            Kind::Response => require(self.request.is_some(), || Refusal::NoRequest(None)),
            Kind::Decision => {
                require(!author.is_system() || self.owes_decision, || Refusal::Reserved)?;
                require(self.decisions.len() < MAX_DECISIONS, || Refusal::TooManyDecisions)
            }
            Kind::Open
            | Kind::Pass
            | Kind::Redirect
            | Kind::Seat
            | Kind::End
            | Kind::Blind
            | Kind::Budget
            | Kind::Adopt
            | Kind::Revert => Ok(()),
        }
    }

    /// Also spells names and options as the room does.
    pub(super) fn check_arguments(&self, entry: &mut Entry) -> Result<(), Refusal> {
        match &mut entry.details {
            Details::Message(handover) | Details::Pass(handover) => {
                self.check_handover(&entry.author, handover)
            }
            Details::Vote { option } => {
                let options = self.poll().map_or(&[][..], |poll| &poll.options);
                let known = options.iter().find(|known| same_option(known, option));
                *option = known.ok_or_else(|| Refusal::UnknownOption(option.clone()))?.clone();
                Ok(())
            }
            Details::Redirect { to, also, .. } => {
                require(also.len() <= MAX_SEATS, || Refusal::TooManySeats)?;
                to.iter_mut().chain(also).try_for_each(|name| self.spell(name))
            }
            Details::Summarize { to } => self.spell(to),
            Details::Retry { retries, to } => {
                self.has_entry(*retries)?;
                let to = to.as_mut().filter(|to| *retries > 1 && **to != self.moderator);
                let to = to.ok_or(Refusal::CannotRetry(*retries))?;
                require(!to.is_system(), || Refusal::Reserved)?;
                self.spell(to)
                    .or_else(|_| require(self.seats.len() < MAX_SEATS, || Refusal::TooManySeats))
            }
            Details::Amend => {
                let seq = entry.derived.replaces.unwrap_or(0);
                self.has_entry(seq).and(require(seq > 1, || Refusal::CannotAmend(seq)))
            }
            Details::Seat { change: SeatChange::Add(name) } => {
                require(!name.is_system(), || Refusal::Reserved)?;
                require(self.participant(name).is_none(), || Refusal::AlreadySeated(name.clone()))?;
                require(self.seats.len() < MAX_SEATS, || Refusal::TooManySeats)
            }
            Details::Seat { change: SeatChange::Remove(name) } => {
                self.spell(name)?;
                require(*name != self.moderator, || Refusal::NotASeat)?;
                let stays = |seat: &Name| seat != name && Some(seat) != self.stand_in.as_ref();
                require(self.seats.iter().any(stays), || Refusal::LastSeat)
            }
            Details::Council { seats, judge, .. } => {
                seats.iter_mut().chain(judge).try_for_each(|it| self.spell_seat(it))
            }
            Details::Decision { cites } => cites.iter().try_for_each(|seq| self.has_entry(*seq)),
            Details::Revert { reverts: seq } | Details::Adopt { adopts: seq } => {
                self.has_entry(*seq)
            }
            Details::Attempt(attempt) => {
                require(!attempt.with.is_empty(), || Refusal::NoSeats)?;
                attempt
                    .with
                    .iter_mut()
                    .chain(&mut attempt.judge)
                    .try_for_each(|it| self.spell_seat(it))
            }
            Details::Response { request, ruling, .. } => self.check_response(*request, *ruling),
            Details::Open(_)
            | Details::Note
            | Details::Request { .. }
            | Details::Pause { .. }
            | Details::Resume
            | Details::Skip { .. }
            | Details::End
            | Details::Blind
            | Details::Poll { .. }
            | Details::Budget { .. } => Ok(()),
        }
    }

    fn check_handover(&self, author: &Name, handover: &mut Handover) -> Result<(), Refusal> {
        handover.next.iter_mut().try_for_each(|next| self.spell(next))?;
        if let Some(rounds) = handover.rounds {
            require(*author == self.moderator, || Refusal::NotModerator)?;
            require(rounds > 0, || Refusal::NoRounds)?;
        }
        if let Some(check) = &mut handover.until {
            require(*author == self.moderator, || Refusal::NotModerator)?;
            self.spell_seat(check)?;
        }
        if handover.next.as_ref() == Some(&self.moderator) && *author != self.moderator {
            require(self.blind_since.is_none(), || Refusal::BlindRound)?;
        } else if let Some(next) = &handover.next {
            require(self.order == Order::Nominated, || Refusal::NoNominating)?;
            require(self.nominees().contains(next), || Refusal::NotANominee(next.clone()))?;
        }
        Ok(())
    }

    fn spell(&self, name: &mut Name) -> Result<(), Refusal> {
        *name = self.participant(name).ok_or_else(|| Refusal::NotSeated(name.clone()))?.clone();
        Ok(())
    }

    fn spell_seat(&self, name: &mut Name) -> Result<(), Refusal> {
        self.spell(name)?;
        require(*name != self.moderator, || Refusal::OnlyASeat)
    }

    fn has_entry(&self, seq: u64) -> Result<(), Refusal> {
        require((1..=self.head).contains(&seq), || Refusal::NoSuchEntry(seq))
    }
}

impl State {
    /// What an entry does, once it is permitted.
    pub(super) fn apply(&mut self, entry: &mut Entry) {
        match entry.details.clone() {
            Details::Message(_) | Details::Pass(_) | Details::Vote { .. } => self.end_turn(entry),
            Details::Skip { reason, .. } => {
                entry.details = Details::Skip { seat: Some(self.meeting.floor.clone()), reason };
                self.end_turn(entry);
            }
            Details::Pause { reason } => self.meeting.pause(entry.at, reason),
            Details::Resume => self.meeting.resume(entry.at),
            Details::Redirect { topic, to, also } => self.redirect(entry, topic, to, also),
            Details::Summarize { to } => self.redirect(entry, None, Some(to), vec![]),
            Details::Retry { retries, to } => {
                self.redirect(entry, None, to, vec![]);
                self.begin_retry(retries);
            }
            Details::Amend => self.meeting.note_replacement(entry),
            Details::Seat { change: SeatChange::Add(name) } => self.add_seat(name),
            Details::Seat { change: SeatChange::Remove(name) } => self.remove_seat(entry, &name),
            Details::End => self.end(),
            Details::Blind => self.meeting.blind_next = true,
            Details::Poll { options } => self.open_poll(entry, options),
            Details::Council { seats, judge, deep } => self.open_council(entry, seats, judge, deep),
            Details::Decision { .. } => self.decide(entry),
            Details::Budget { turns, tokens, usd, time_ms } => {
                let until = time_ms.map(|time| self.meeting.after_running(time, entry.at));
                let budget = Budget { turns, tokens, usd, until };
                self.meeting.budget = Some(budget).filter(|budget| *budget != Budget::default());
            }
            Details::Request { needs } => self.meeting.open_request(entry, needs),
            Details::Response { .. } => self.meeting.close_request(entry.at),
            Details::Note => self.meeting.last_note = Some(entry.seq),
            Details::Attempt(attempt) => self.open_attempt(entry, *attempt),
            Details::Open(_) | Details::Revert { .. } | Details::Adopt { .. } => {}
        }
    }

    fn redirect(
        &mut self,
        entry: &Entry,
        topic: Option<String>,
        to: Option<Name>,
        also: Vec<Name>,
    ) {
        let meeting = &mut self.meeting;
        if let Some(topic) = topic {
            meeting.topic = topic;
        }
        if let Some(to) = to {
            meeting.floor = to;
            meeting.extra = true;
            (meeting.asked, meeting.question, meeting.retrying) = (also, None, None);
            meeting.summarizing = entry.kind() == Kind::Summarize;
        }
        if !entry.body.is_empty() {
            meeting.question = Some(entry.seq);
        }
        meeting.begin_turn(entry);
    }

    fn decide(&mut self, entry: &mut Entry) {
        let meeting = &mut self.meeting;
        meeting.decisions.push(entry.seq);
        if entry.author.is_system() {
            meeting.owes_decision = false;
            entry.derived.result = meeting.council_result.clone().map(Box::new);
        }
    }

    fn add_seat(&mut self, added: Name) {
        let meeting = &mut self.meeting;
        if !meeting.due.is_empty() && meeting.stage.as_ref().is_none_or(|it| it.seats.is_empty()) {
            meeting.due.push(added.clone());
        }
        meeting.seats.push(added);
    }

    fn remove_seat(&mut self, entry: &mut Entry, removed: &Name) {
        let meeting = &mut self.meeting;
        let (held_floor, was_last_due) =
            (meeting.floor == *removed, meeting.due == [removed.clone()]);
        meeting.extra &= !held_floor;
        self.forget_seat(removed);
        if was_last_due {
            self.end_round(entry);
        }
        if held_floor {
            self.meeting.hand_on(entry);
        }
    }

    /// Nothing is left to anchor on, so what a blind round withheld can be read.
    fn end(&mut self) {
        let meeting = &mut self.meeting;
        (meeting.status, meeting.request) = (Phase::Ended, None);
        (meeting.until, meeting.attempt) = (None, None);
        (meeting.reason, meeting.paused_at, meeting.stage, meeting.blind_since) =
            (None, None, None, None);
    }
}
