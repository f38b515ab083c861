//! One try at an answer: briefing the agent, starting its run, and seeing that run to its end.

use std::sync::mpsc::{self, TryRecvError};
use std::time::Instant;

use substrate_bus::{Outcome, Run, Status, Topology, time_limit_step};
use substrate_kernel::{Problem, Usage};
use substrate_turns::{Activity, Phase, Spending};

use super::claim::Owed;
use super::placement::Placement;
use super::plan::{self, TurnSettings};
use super::tracking::Locking;
use super::turn::Turn;
use super::waiter::Interruption;
use super::{Driver, reply};
use crate::briefing::Ask;

impl Driver {
    pub(super) fn try_once(&mut self, turn: &mut Turn) -> Result<Outcome, Interruption> {
        let outline = self.outline(turn)?;
        turn.note.attempt = turn.note.attempt.saturating_add(1);
        turn.note.owed.is_behind = true;
        self.claim.note(&turn.note).map_err(Interruption::failed)?;
        self.note = Some(turn.note.clone());
        let topology = self.topology(turn)?;
        let run = self.briefed(turn, topology, outline);
        let run = run.label("room", &turn.status.room).label("seat", &self.name);
        self.follow(turn, run)
    }

    /// The outcome of the noted run, if it has an answer or can still reach one.
    pub(super) fn recover(&mut self, turn: &mut Turn) -> Result<Option<Outcome>, Interruption> {
        let record = turn.store.record(&turn.note.run());
        let Some(state) = (turn.note.attempt > 0).then(|| record.state().ok()).flatten() else {
            return Ok(None);
        };
        let outcome = if state.ended.is_some() {
            self.count(turn, state.usage);
            state.outcome(&record)
        } else {
            // The topology is built anew: a record on disk is nothing that the user approved.
            let run = Run::resume_with(record, self.topology(turn)?);
            match self.follow(turn, run) {
                Err(Interruption::Failed(_)) => return Ok(None),
                resumed => resumed?,
            }
        };
        Ok(Some(outcome).filter(|it| it.status == Status::Completed && !it.result.is_null()))
    }

    /// Adds a try that has ended to what the seat owes the room's budget.
    fn count(&mut self, turn: &mut Turn, recorded: Usage) {
        let spent = std::cmp::max_by_key(self.cache.meter.take(), recorded, Usage::total);
        if std::mem::take(&mut turn.note.owed.is_behind) && spent != Usage::ZERO {
            turn.note.owed.usage += spent;
            // If this fails, a later driver counts the try from its record.
            let _ = self.claim.note(&turn.note);
        }
        self.note = Some(turn.note.clone());
    }

    fn topology(&mut self, turn: &Turn) -> Result<Topology, Interruption> {
        let schema = match turn.ask() {
            Ask::VoteAgain(options) => Some(reply::vote_schema(&options)),
            _ => None,
        };
        let (room, context) = (Some(turn.status.room.clone()), turn.note.context);
        let Placement { rights, confinement, .. } = turn.placement;
        let terms = TurnSettings { room, rights, confinement, context, schema };
        if let Some((_, topology)) = self.cache.plan.as_ref().filter(|plan| plan.0 == terms) {
            return Ok(topology.clone());
        }
        let topology = plan::topology(turn.agent, &terms, &self.cache.meter, &self.cache.workplace)
            .map_err(Interruption::Failed)?;
        self.cache.plan = Some((terms, topology.clone()));
        Ok(topology)
    }

    /// Holds the run while the room is paused, and cancels it when the assignment or the time has
    /// passed. It returns only once the run has ended.
    fn follow(&mut self, turn: &mut Turn, run: Run) -> Result<Outcome, Interruption> {
        let (seat, Owed { usage, beyond, .. }) = (self.seat.clone(), turn.note.owed);
        let report = move |spent| seat.note_spending(Spending { usage: usage + spent, beyond });
        self.cache.meter.report_to(report);
        let (sender, outcomes) = mpsc::channel();
        let control = {
            let _inside = self.shared.runtime.enter();
            let run = run.folder(self.folder(turn)).stay();
            let handle = run.start().map_err(Interruption::failed)?;
            let (control, waker) = (handle.control(), self.waiter.wakeups.waker());
            tokio::spawn(async move {
                let _ = sender.send(handle.wait().await.map_err(Problem::from));
                waker.wake();
            });
            control
        };
        let run = turn.status.blind_since.is_none().then(|| turn.note.run());
        let writing = Activity::Writing { run };
        self.seat.announce(writing.clone());

        let died = || Err(Problem::failed("run_died", "Its run stopped unexpectedly.", ""));
        let (mut status, mut since) = (turn.status.clone(), Instant::now());
        let mut locking = Locking::Settled;
        let interruption = loop {
            let is_paused = status.status == Phase::Paused;
            let was_waiting = locking == Locking::Waiting;
            match self.tend_lock(turn, &status) {
                Ok(now) => locking = now,
                Err(interruption) => break Some(interruption),
            }
            if was_waiting && locking != Locking::Waiting {
                self.seat.announce(writing.clone());
            }
            let is_timed = !is_paused && locking != Locking::Waiting;
            let step = time_limit_step(turn.time_left);
            self.waiter.sleep(&status, is_timed.then_some(step).or(locking.next_look()));
            let spent = std::mem::replace(&mut since, Instant::now()).elapsed();
            if is_timed {
                turn.time_left = turn.time_left.saturating_sub(spent.min(step));
            }
            match outcomes.try_recv() {
                Err(TryRecvError::Empty) if turn.time_left.is_zero() => break None,
                Err(TryRecvError::Empty) => {}
                ended => return self.ended(turn, ended.unwrap_or_else(|_| died())),
            }
            match self.look_during(turn.assignment) {
                Ok(now) => status = now,
                Err(interruption) => break Some(interruption),
            }
            if is_paused != (status.status == Phase::Paused) {
                control.hold(!is_paused);
            }
        };
        control.cancel(match interruption {
            None => "its time was up",
            Some(Interruption::Passed) => "the floor moved on",
            Some(_) => "its driver left the room",
        });
        let outcome = self.ended(turn, outcomes.recv().unwrap_or_else(|_| died()));
        interruption.map_or(outcome, Err)
    }

    fn ended(
        &mut self,
        turn: &mut Turn,
        outcome: Result<Outcome, Problem>,
    ) -> Result<Outcome, Interruption> {
        self.count(turn, outcome.as_ref().map_or(Usage::ZERO, |outcome| outcome.usage));
        outcome.map_err(Interruption::Failed)
    }
}
