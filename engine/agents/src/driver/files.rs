//! Sets up a turn's place: its private checkout, or the project's lock and the record of what the
//! turn changes there.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use substrate_kernel::Problem;
use substrate_text::OrLog;
use substrate_turns::{Act, Activity, Coverage, Phase, Status, Time, Work};
use substrate_workspace::{Checkout, Error, Sharing, Summary};

use super::placement::Place;
use super::threads::waiter::Interruption;
use super::turn::Turn;
use crate::changes;
use crate::producers::Tracker;

/// Between two tries for the project's lock, or to give it up.
const LOOK_AGAIN: Duration = Duration::from_millis(100);

/// How a turn stands with the project's lock.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Locking {
    Settled,
    /// The room is paused, and a step that is under way still needs the lock.
    Releasing,
    /// Someone else has it. The turn's clock stands still.
    Waiting,
}

impl Locking {
    pub fn next_look(self) -> Option<Duration> {
        (self != Self::Settled).then_some(LOOK_AGAIN)
    }
}

/// Waits for any writing turn in the project, in whichever room.
pub(super) fn enter(turn: &mut Turn) -> Result<(), Interruption> {
    let place = turn.placement.place;
    if place == Place::Reading {
        return Ok(());
    }
    turn.room.noted_turn = Some(turn.status.turn);
    if place == Place::Untracked {
        turn.room.seat.note_work(turn.status.turn, &untracked());
        return Ok(());
    }
    turn.room.seat.announce(Activity::Writing { run: None });
    match place {
        Place::Tracked => track(turn)?,
        _ => enter_checkout(turn, checkout(turn).map_err(Interruption::failed)?),
    }
    loop {
        await_resume(turn)?;
        if update_lock(turn, &turn.status)? == Locking::Settled {
            // A first snapshot can take a while.
            return await_resume(turn);
        }
        turn.room.waiter.sleep(&turn.status, Some(LOOK_AGAIN));
    }
}

/// Once the moderator has allowed a call, a turn that only read is tracked as a writing one is.
pub(super) fn begin_writing(turn: &mut Turn) -> Result<(), Interruption> {
    if turn.placement.place == Place::Reading {
        (turn.placement.place, turn.room.noted_turn) = (Place::Tracked, Some(turn.status.turn));
        track(turn)?;
    }
    Ok(())
}

fn track(turn: &mut Turn) -> Result<(), Interruption> {
    turn.tracker = Some(tracker(turn).map_err(Interruption::Failed)?);
    turn.cache.workplace.set(turn.tracker.clone(), None);
    Ok(())
}

pub(super) fn enter_checkout(turn: &mut Turn, checkout: Checkout) {
    turn.checkout = Some(checkout.into());
    turn.cache.workplace.set(None, turn.checkout.clone());
}

pub(super) fn leave_checkout(turn: &mut Turn) -> Option<Arc<Checkout>> {
    turn.cache.workplace.set(None, None);
    // The topology holds a sandbox on the checkout's folders.
    turn.checkout.take().inspect(|_| turn.cache.topology = None)
}

fn checkout(turn: &Turn) -> Result<Checkout, Problem> {
    let place = turn.placement.place;
    let sharing = if place == Place::MountedCheckout { Sharing::Mounts } else { Sharing::Links };
    let (space, owner) = (&turn.room.shared.space, turn.room.name.key());
    Ok(Checkout::prepare(
        space.project(),
        &changes::state_folder(space, changes::CHECKOUTS)?,
        &owner,
        sharing,
    )?)
}

fn tracker(turn: &Turn) -> Result<Arc<Tracker>, Problem> {
    let history = turn.room.shared.history()?;
    let holder = format!("{} in the room {}", turn.room.name, turn.status.room);
    let (seat, number, run) =
        (turn.room.seat.clone(), turn.status.turn, turn.progress.first_run.clone());
    let name = run.clone();
    // For the act that may stop this turn, which is written by another process.
    let tell = move |summary: &Summary| {
        seat.note_work(number, &Work { run: Some(run.clone()), ..changes::listed(summary) });
    };
    let shared = turn.room.shared.clone();
    // The project may be moved during a pause.
    let current = move || shared.history().unwrap_or_else(|_| history.clone());
    Ok(Tracker::new(move || current().begin(&name, &holder, tell.clone())))
}

/// Takes the lock while the room is active, and gives it up during a pause, so that other rooms
/// and a revert can have it.
pub(super) fn update_lock(turn: &Turn, status: &Status) -> Result<Locking, Interruption> {
    let Some(tracker) = &turn.tracker else { return Ok(Locking::Settled) };
    if status.status == Phase::Paused {
        return Ok(if tracker.release() { Locking::Settled } else { Locking::Releasing });
    }
    let holder = match tracker.acquire() {
        Err(Error::Locked(holder)) => holder,
        acquired => return acquired.map(|()| Locking::Settled).map_err(Interruption::failed),
    };
    let reason = format!("The project's files are being changed by {holder}.");
    let left = status.deadline().map(|deadline| deadline.since(Time::now()).as_millis() as u64);
    if left.zip(status.deadline_ms).is_some_and(|(left, whole)| left < whole / 2) {
        // Nothing else stops the room's clock, and the deadline would take the turn.
        let reason = format!(
            "{} is waiting for its turn to write. {reason} Resume when that is done.",
            turn.room.name
        );
        turn.room.seat.act(Act::Halt { reason }.in_turn(status.turn)).or_log("pause the room");
    }
    turn.room.seat.announce(Activity::Queued { reason });
    Ok(Locking::Waiting)
}

/// Nothing new starts in a paused room.
pub(super) fn await_resume(turn: &mut Turn) -> Result<(), Interruption> {
    loop {
        turn.status = turn.room.look_during(turn.assignment)?;
        if turn.status.status == Phase::Active {
            return Ok(());
        }
        turn.room.waiter.sleep(&turn.status, update_lock(turn, &turn.status)?.next_look());
    }
}

/// Returns what the turn's entry says of files.
pub(super) fn leave(turn: &mut Turn) -> Work {
    leave_checkout(turn);
    match turn.tracker.take().map(|tracker| tracker.finish()) {
        Some((summary, failure)) => {
            failure
                .into_iter()
                .for_each(|error| turn.room.shared.warn(&*turn.room.seat, error.into()));
            changes::listed(&summary)
        }
        None if turn.placement.place == Place::Untracked => untracked(),
        None => Work::default(),
    }
}

/// Where the turn's run starts its programs and opens its tools.
pub(super) fn folder(turn: &Turn) -> PathBuf {
    let checkout = turn.checkout.as_ref().filter(|_| turn.placement.place == Place::Checkout);
    checkout.map_or_else(|| turn.room.shared.space.project().into(), |it| it.folder.clone())
}

fn untracked() -> Work {
    Work { changes: Coverage::Untracked, ..Work::default() }
}
