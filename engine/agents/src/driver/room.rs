//! The room as one seat's driver sees it: what there is to answer, and posting the answer.

use std::sync::Arc;

use substrate_kernel::Class;
use substrate_turns::{
    Act, Entry, Kind, Name, Phase, Query, Request, Seat, Status, Work, transcript,
};

use super::threads::shared::{Notice, Shared};
use super::threads::waiter::{Interruption, Waiter};
use super::withheld;

/// A reason to answer. It lasts as long as the answer would still be wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Assignment {
    /// The entry that brought it about.
    pub since: u64,
    /// In a blind round a seat thinks at once, and posts when its turn comes.
    pub is_blind: bool,
}

pub(super) struct RoomClient {
    pub shared: Arc<Shared>,
    pub seat: Arc<dyn Seat>,
    pub name: Name,
    pub waiter: Waiter,
    /// The turn for which `Seat::note_work` holds something.
    pub noted_turn: Option<u64>,
    /// Git has put other entries in place of those that the agent was told.
    pub is_history_replaced: bool,
    was_blind: bool,
    /// How far `last_reason_to_rethink` has read, and what it found.
    rethink: (u64, u64),
    /// The last entry that was seen while there was something to answer, with its hash.
    seen: Option<(u64, String)>,
}

impl RoomClient {
    pub fn new(shared: Arc<Shared>, seat: Arc<dyn Seat>, name: Name) -> Self {
        Self {
            waiter: Waiter::new(shared.clone(), seat.clone(), shared.wakeups(Some(name.clone()))),
            noted_turn: None,
            is_history_replaced: false,
            // So that its first look releases the runs of a round that ended without a driver.
            was_blind: true,
            rethink: (0, 0),
            seen: None,
            shared,
            seat,
            name,
        }
    }

    /// The room as it is now, and what there is to answer.
    pub fn look(&mut self) -> Result<(Status, Option<Assignment>), Interruption> {
        let status = self.waiter.retry(|| self.seat.keep_time())?;
        let is_blind = status.blind_since.is_some();
        if std::mem::replace(&mut self.was_blind, is_blind) {
            withheld::release_room(&self.shared, &status);
        }
        if status.status == Phase::Ended || status.participant(&self.name).is_none() {
            return Err(Interruption::Leave);
        }
        if status.floor == self.name || is_blind && status.due.contains(&self.name) {
            self.check_history(&status)?;
        }
        let assignment = match status.blind_since {
            Some(round) if !status.extra && status.due.contains(&self.name) => {
                Some(Assignment { since: self.last_reason_to_rethink(&status, round)?, is_blind })
            }
            _ => (status.floor == self.name)
                .then_some(Assignment { since: status.turn, is_blind: false }),
        };
        Ok((status, assignment))
    }

    /// Entries go by their numbers, which mean others once git has put another history in place.
    fn check_history(&mut self, status: &Status) -> Result<(), Interruption> {
        let hash_at = |seq| self.waiter.retry(|| Ok(self.seat.entry(seq)?.map(|it| it.hash)));
        let is_replaced = match &self.seen {
            Some((seq, hash)) => hash_at(*seq)?.as_ref() != Some(hash),
            None => false,
        };
        let last_open = status.blind_since.unwrap_or(status.head);
        if is_replaced || self.seen.as_ref().is_none_or(|(seq, _)| *seq != last_open) {
            self.seen = hash_at(last_open)?.map(|hash| (last_open, hash));
        }
        if is_replaced {
            // The next turn then starts from nothing.
            (self.is_history_replaced, self.rethink) = (true, (0, 0));
            return Err(Interruption::Passed);
        }
        Ok(())
    }

    /// The last entry of a blind round after which this seat should think again.
    fn last_reason_to_rethink(&mut self, status: &Status, round: u64) -> Result<u64, Interruption> {
        let (read, found) = (self.rethink.0.max(round), self.rethink.1.max(round));
        let new = || transcript(&*self.seat, Query::range(read + 1, status.head)).collect();
        let new: Vec<Entry> = if read < status.head { self.waiter.retry(new)? } else { vec![] };
        let is_reason = |entry: &&Entry| {
            let is_heard = [&self.name, &status.moderator].contains(&&entry.author);
            entry.kind() == Kind::Redirect || entry.kind() == Kind::Message && is_heard
        };
        self.rethink = (status.head, new.iter().rfind(is_reason).map_or(found, |entry| entry.seq));
        Ok(self.rethink.1)
    }

    /// The room as it is now, while `assignment` lasts.
    pub fn look_during(&mut self, assignment: Assignment) -> Result<Status, Interruption> {
        let (status, now) = self.look()?;
        if now == Some(assignment) { Ok(status) } else { Err(Interruption::Passed) }
    }

    /// Waits out a pause, or the seats that go first in a blind round.
    pub fn post(
        &mut self,
        mut request: Request,
        assignment: Assignment,
    ) -> Result<Entry, Interruption> {
        loop {
            let status = self.look_during(assignment)?;
            if !status.your_turn {
                self.waiter.sleep(&status, None);
                continue;
            }
            request.turn = Some(status.turn);
            fit_to(&mut request.act, &status);
            match self.waiter.retry(|| self.seat.act(request.clone())) {
                // The moderator was quicker, and the next look tells how.
                Err(Interruption::Problem(problem))
                    if problem.class == Class::Refused && self.look()?.0.head != status.head => {}
                Err(Interruption::Problem(problem))
                    if problem.class == Class::Usage && request.act.kind().is_answer() =>
                {
                    let reason = format!("The room refused the answer. {}", problem.message);
                    request.act = Act::GiveUp { reason };
                }
                posted => {
                    // Sooner than the file watcher would.
                    self.shared.wake(&status.next);
                    return posted;
                }
            }
        }
    }

    /// Git can bring a turn's number back, and the act that stops it then must list nothing old.
    pub fn forget_work(&mut self, status: &Status) {
        if self.noted_turn.take_if(|turn| *turn != status.turn).is_some() {
            self.seat.note_work(0, &Work::default());
        }
    }

    pub fn tell(&self, text: String) {
        self.shared.tell(Notice { seat: self.name.clone(), text, problem: None, entry: None });
    }
}

/// The room may have changed since the agent was briefed, in ways that leave its answer good.
fn fit_to(act: &mut Act, status: &Status) {
    match act {
        Act::Say { next, .. } | Act::Pass { next, .. } => {
            let hands_back =
                |next: &Name| *next == status.moderator && status.blind_since.is_none();
            next.take_if(|next| !status.nominees().contains(next) && !hands_back(next));
        }
        Act::GiveUp { reason } if status.may(&Name::system(), Kind::Skip).is_err() => {
            *act = Act::Halt { reason: std::mem::take(reason) };
        }
        _ => {}
    }
}
