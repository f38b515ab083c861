//! From an assignment to the request that answers it: one or more runs, under one time limit, in
//! one place.

use std::sync::Arc;
use std::time::{Duration, Instant};

use substrate_bus::{Store, new_run_id};
use substrate_kernel::Usage;
use substrate_turns::{Act, Phase, Request, Status, Work};
use substrate_workspace::Checkout;

use super::claim::{Note, Owed};
use super::placement::{self, Placement, Round};
use super::verdict::{self, Verdict};
use super::waiter::Interruption;
use super::{Assignment, Driver, withheld};
use crate::briefing::{Ask, Window};
use crate::producers::Tracker;
use crate::{Agent, Rights};

/// A briefing that overflows is halved down to this many tokens.
const SMALLEST_RETRY: u64 = 512;

pub(super) struct Turn<'a> {
    pub agent: &'a Agent,
    pub assignment: Assignment,
    /// The room when the agent was last briefed.
    pub status: Status,
    pub placement: Placement,
    pub tracker: Option<Arc<Tracker>>,
    pub checkout: Option<Arc<Checkout>>,
    pub store: Store,
    /// The try under way.
    pub note: Note,
    /// The clock stands still while the room is paused.
    pub time_left: Duration,
}

impl Turn<'_> {
    pub fn ask(&self) -> Ask {
        match Ask::of(&self.status, &self.agent.name) {
            Ask::Vote(options) if self.note.asks_again => Ask::VoteAgain(options),
            ask => ask,
        }
    }
}

impl Driver {
    pub(super) fn think(
        &mut self,
        agent: &Agent,
        assignment: Assignment,
        status: Status,
    ) -> Result<Request, Interruption> {
        let started = Instant::now();
        let round = if status.blind_since.is_some() { Round::Blind } else { Round::Open };
        let mut turn = Turn {
            agent,
            assignment,
            placement: placement::place(agent.traits(), round, || self.sandbox()),
            tracker: None,
            checkout: None,
            store: withheld::store(&self.shared, &status),
            note: self.first_note(agent, assignment, &status)?,
            time_left: agent.time_limit,
            status,
        };
        let mut work = Work::default();
        let act = self.work(&mut turn, &mut work);
        let files = self.leave_place(&mut turn);
        let act = match act {
            Ok(act) => act,
            Err(Interruption::Failed(problem)) => verdict::failed(&problem),
            Err(interruption) if files.changed.is_empty() => return Err(interruption),
            Err(interruption) => {
                let room = if self.shared.is_local { turn.status.room.as_str() } else { "URL" };
                let see = format!("substrate changes {room} {}", turn.note.first_run);
                self.tell(format!("was stopped after changing files; see `{see}`"));
                return Err(interruption);
            }
        };
        // After a pause the same turn goes on, and its entry will list them.
        if !matches!(act, Act::Halt { .. }) {
            work.list_files_of(files);
        }
        work.run = Some(turn.note.run()).filter(|run| turn.store.record(run).exists());
        work.usage = Some(turn.note.owed.usage).filter(|usage| *usage != Usage::ZERO);
        work.duration_ms = Some(started.elapsed().as_millis() as u64);
        Ok(Request { act, turn: None, work })
    }

    /// Goes on from an earlier try at this assignment, by this driver or by one that was killed.
    fn first_note(
        &mut self,
        agent: &Agent,
        assignment: Assignment,
        status: &Status,
    ) -> Result<Note, Interruption> {
        let entry = self.waiter.retry(|| self.seat.entry(assignment.since))?;
        let assignment = (entry.map(|entry| entry.hash).unwrap_or_default(), assignment.is_blind);
        let context = self.cache.context.unwrap_or(agent.context());
        let beyond = status.usage_of(&self.name).total();
        let mut owed = Owed { beyond, ..Owed::default() };
        if let Some(mut old) = self.note.clone() {
            if old.owed.beyond != beyond {
                old.owed = owed;
            }
            if old.assignment == assignment {
                return Ok(old);
            }
            // The act that stopped that turn did not carry what it spent, as in a remote room.
            owed.usage = old.owed.usage;
            if old.owed.is_behind {
                let record = withheld::record_anywhere(&self.shared.space, &old.run());
                owed.usage += record.state().map_or(Usage::ZERO, |state| state.usage);
            }
        }
        Ok(Note {
            assignment,
            first_run: new_run_id(),
            attempt: 0,
            context,
            asks_again: false,
            owed,
        })
    }

    fn work(&mut self, turn: &mut Turn, work: &mut Work) -> Result<Act, Interruption> {
        turn.agent.check_presence().map_err(Interruption::Failed)?;
        let (left, owed) = (turn.status.budget.clone().unwrap_or_default(), turn.note.owed.usage);
        let tokens = left.tokens.is_some_and(|left| left <= owed.total()).then_some("tokens");
        let dollars = left.usd.is_some_and(|left| left <= owed.known_cost()).then_some("dollars");
        if let Some(spent) = tokens.or(dollars).filter(|_| turn.note.attempt == 0) {
            let reason =
                format!("The budget of {spent} is spent, counting the turns that were stopped.");
            return Ok(Act::Halt { reason });
        }
        self.take_place(turn)?;
        self.answer(turn, work)
    }

    /// Nothing new starts in a paused room.
    pub(super) fn await_resume(&mut self, turn: &mut Turn) -> Result<(), Interruption> {
        loop {
            turn.status = self.look_during(turn.assignment)?;
            if turn.status.status == Phase::Active {
                return Ok(());
            }
            self.waiter.sleep(&turn.status, self.tend_lock(turn, &turn.status)?.next_look());
        }
    }

    fn answer(&mut self, turn: &mut Turn, work: &mut Work) -> Result<Act, Interruption> {
        let (mut recovered, mut has_shrunk) = (self.recover(turn)?, false);
        loop {
            let outcome = recovered.take().map_or_else(|| self.try_once(turn), Ok)?;
            // Tools that have run must not run again.
            let did_work =
                turn.placement.rights >= Some(Rights::Write) && outcome.usage != Usage::ZERO;
            match verdict::judge(&outcome, turn) {
                Verdict::Answer { act, was_cut } => {
                    if has_shrunk {
                        self.cache.context = Some(turn.note.context);
                    }
                    work.cut = was_cut;
                    return Ok(act);
                }
                Verdict::NoVote => turn.note.asks_again = true,
                Verdict::Overflow(_) if turn.note.context / 2 >= SMALLEST_RETRY && !did_work => {
                    (turn.note.context, has_shrunk) = (turn.note.context / 2, true);
                }
                Verdict::Overflow(act) | Verdict::Failed(act) => {
                    if has_shrunk {
                        // Shrinking did not help, so the next turn gets the history back.
                        self.cache.window = Window::default();
                    }
                    return Ok(act);
                }
            }
            self.await_resume(turn)?;
        }
    }
}
