//! One try at an answer: briefing the agent, starting its run, and seeing that run to its end.

use std::sync::mpsc::{self, TryRecvError};
use std::time::Instant;

use substrate_bus::{Outcome, Run, Status, Topology, time_limit_step};
use substrate_kernel::{Problem, Usage};
use substrate_text::OrLog;
use substrate_turns::{Activity, Phase, Spending};

use super::claim::Owed;
use super::exchange::Exchange;
use super::files::{self, Locking};
use super::placement::Placement;
use super::reply;
use super::setup::topology::{self, TurnSettings};
use super::setup::{brief, council};
use super::threads::waiter::Interruption;
use super::turn::Turn;
use crate::briefing::{Ask, CouncilPrompt, Outline};
use crate::steps::FOLLOWS;

enum Briefing {
    Transcript(Outline),
    Council(CouncilPrompt),
}

/// An agent that is interrupted for a note is briefed again, in a further run.
pub(super) fn start(turn: &mut Turn) -> Result<Outcome, Interruption> {
    loop {
        let outcome = start_once(turn)?;
        if !turn.was_steered || outcome.status == Status::Completed {
            return Ok(outcome);
        }
        files::await_resume(turn)?;
    }
}

fn start_once(turn: &mut Turn) -> Result<Outcome, Interruption> {
    let briefing = match turn.council().cloned() {
        Some(stage) => Briefing::Council(council::prompt(turn, &stage)?),
        None => Briefing::Transcript(brief::outline(turn)?),
    };
    let interrupted = turn.was_steered.then(|| turn.progress.run());
    turn.progress.tries = turn.progress.tries.saturating_add(1);
    turn.progress.owed.is_behind = true;
    turn.claim.save(&turn.progress).map_err(Interruption::failed)?;
    let topology = topology_of(turn)?;
    let run = match briefing {
        Briefing::Council(prompt) => council::briefed(turn, topology, &prompt),
        Briefing::Transcript(outline) => brief::briefed(turn, topology, outline),
    };
    let run = run.label("room", &turn.status.room).label("seat", &turn.room.name);
    // A room can be renamed.
    let run = run.label("opening", &turn.claim.opening);
    let run = interrupted.into_iter().fold(run, |run, earlier| run.label(FOLLOWS, earlier));
    let exchange = Exchange::begin(turn, turn.status.head);
    follow_with(turn, run, Some(exchange))
}

/// The outcome of the run under way, if it has an answer or can still reach one.
pub(super) fn recover(turn: &mut Turn) -> Result<Option<Outcome>, Interruption> {
    let record = turn.store.record(&turn.progress.run());
    let Some(state) = (turn.progress.tries > 0).then(|| record.state().ok()).flatten() else {
        return Ok(None);
    };
    let outcome = if state.ended.is_some() {
        count(turn, state.usage);
        state.outcome(&record)
    } else {
        // The topology is built anew: a record on disk is nothing that the user approved.
        let run = Run::resume_with(record, topology_of(turn)?);
        // It is not known which notes it had got, and twice is better than never.
        let exchange = Exchange::begin(turn, turn.assignment.since);
        match follow_with(turn, run, Some(exchange)) {
            Err(Interruption::Failed(_)) => return Ok(None),
            resumed => resumed?,
        }
    };
    Ok(Some(outcome).filter(|it| it.status == Status::Completed && !it.result.is_null()))
}

/// In place of `recover`, for a run whose files are gone: only its tokens count.
pub(super) fn write_off(turn: &mut Turn) -> Option<Outcome> {
    let state = (turn.progress.tries > 0).then(|| turn.store.record(&turn.progress.run()).state());
    count(turn, state?.ok()?.usage);
    None
}

/// Adds a try that has ended to what the seat owes the room's budget.
fn count(turn: &mut Turn, recorded: Usage) {
    let spent = std::cmp::max_by_key(turn.cache.meter.take(), recorded, Usage::total);
    if std::mem::take(&mut turn.progress.owed.is_behind) && spent != Usage::ZERO {
        turn.progress.owed.usage += spent;
        // If this fails, a later driver counts the try from its record.
        turn.claim.save(&turn.progress).or_log("save a turn's progress");
    }
    turn.claim.progress = Some(turn.progress.clone());
}

fn topology_of(turn: &mut Turn) -> Result<Topology, Interruption> {
    let schema = match turn.ask() {
        Ask::VoteAgain(options) => Some(reply::vote_schema(&options)),
        _ => None,
    };
    let (room, context) = (Some(turn.status.room.clone()), turn.progress.context);
    let Placement { rights, confinement, .. } = turn.placement;
    let settings = TurnSettings { room, rights, confinement, context, schema };
    if let Some((_, topology)) = turn.cache.topology.as_ref().filter(|built| built.0 == settings) {
        return Ok(topology.clone());
    }
    let topology = topology::build(turn.agent, &settings, &turn.cache.meter, &turn.cache.workplace)
        .map_err(Interruption::Failed)?;
    // A Python worker lives as long as its topology, in the sandbox of one turn.
    turn.cache.topology = turn.agent.python.is_none().then(|| (settings, topology.clone()));
    Ok(topology)
}

/// Holds the run while the room is paused, and cancels it when the assignment or the time has
/// passed. It returns only once the run has ended.
pub(super) fn follow(turn: &mut Turn, run: Run) -> Result<Outcome, Interruption> {
    follow_with(turn, run, None)
}

/// `exchange` is for an agent's run. A check takes no note and asks nothing.
fn follow_with(
    turn: &mut Turn,
    run: Run,
    mut exchange: Option<Exchange>,
) -> Result<Outcome, Interruption> {
    turn.was_steered = false;
    let (seat, Owed { usage, beyond, .. }) = (turn.room.seat.clone(), turn.progress.owed);
    let report = move |spent| seat.note_spending(Spending { usage: usage + spent, beyond });
    turn.cache.meter.report_to(report);
    let (sender, outcomes) = mpsc::channel();
    let control = {
        let _inside = turn.room.shared.runtime.enter();
        let run = run.folder(files::folder(turn)).stay();
        let handle = run.start().map_err(Interruption::failed)?;
        let (control, waker) = (handle.control(), turn.room.waiter.wakeups.waker());
        tokio::spawn(async move {
            let _ = sender.send(handle.wait().await.map_err(Problem::from));
            waker.wake();
        });
        control
    };
    turn.room.shared.turns.note_run(&turn.room.name, turn.progress.run());
    let run = turn.status.blind_since.is_none().then(|| turn.progress.run());
    let writing = Activity::Writing { run };
    turn.room.seat.announce(writing.clone());

    let died = || Err(Problem::failed("run_died", "Its run stopped unexpectedly.", ""));
    let (mut status, mut since) = (turn.status.clone(), Instant::now());
    let mut locking = Locking::Settled;
    let interruption = loop {
        let is_paused = status.status == Phase::Paused;
        if let Some(Err(interruption)) = exchange.as_mut().map(|it| it.keep_up(turn, &status)) {
            break Some(interruption);
        }
        turn.was_steered = exchange.as_ref().is_some_and(Exchange::must_interrupt);
        if turn.was_steered {
            break None;
        }
        let was_waiting = locking == Locking::Waiting;
        match files::update_lock(turn, &status) {
            Ok(now) => locking = now,
            Err(interruption) => break Some(interruption),
        }
        if was_waiting && locking != Locking::Waiting {
            turn.room.seat.announce(writing.clone());
        }
        let is_asking = exchange.as_ref().is_some_and(Exchange::is_waiting);
        let is_timed = !is_paused && !is_asking && locking != Locking::Waiting;
        let step = time_limit_step(turn.time_left);
        turn.room.waiter.sleep(&status, is_timed.then_some(step).or(locking.next_look()));
        let spent = std::mem::replace(&mut since, Instant::now()).elapsed();
        if is_timed {
            turn.time_left = turn.time_left.saturating_sub(spent.min(step));
        }
        match outcomes.try_recv() {
            Err(TryRecvError::Empty) if turn.time_left.is_zero() => break None,
            Err(TryRecvError::Empty) => {}
            outcome => return ended(turn, outcome.unwrap_or_else(|_| died())),
        }
        match turn.room.look_during(turn.assignment) {
            Ok(now) => status = now,
            Err(interruption) => break Some(interruption),
        }
        if is_paused != (status.status == Phase::Paused) {
            control.hold(!is_paused);
        }
    };
    control.cancel(match interruption {
        None if turn.was_steered => "the moderator sent a note",
        None => "its time was up",
        Some(Interruption::Passed) => "the floor moved on",
        Some(_) => "its driver left the room",
    });
    let outcome = ended(turn, outcomes.recv().unwrap_or_else(|_| died()));
    interruption.map_or(outcome, Err)
}

fn ended(turn: &mut Turn, outcome: Result<Outcome, Problem>) -> Result<Outcome, Interruption> {
    count(turn, outcome.as_ref().map_or(Usage::ZERO, |outcome| outcome.usage));
    outcome.map_err(Interruption::Failed)
}
