//! A check's run: as a check seat's turn, or on a seat's patch.

use std::sync::Arc;

use substrate_bus::Run;
use substrate_turns::{Act, Work};
use substrate_workspace::Checkout;

use crate::briefing::Ask;
use crate::checks::{Check, Checked};
use crate::driver::threads::waiter::Interruption;
use crate::driver::turn::Turn;
use crate::driver::{outcome, run};

/// A check has no opinion to vote with, and nothing to sum up.
pub fn take_turn(turn: &mut Turn, work: &mut Work) -> Result<Act, Interruption> {
    let is_judging = turn.status.attempt.is_some() && turn.assignment.is_blind;
    if is_judging || !matches!(turn.ask(), Ask::Message(_)) {
        return Ok(Act::PASS);
    }
    let check = Check::of(turn.agent, &turn.room.shared.space).map_err(Interruption::Failed)?;
    turn.progress.tries = turn.progress.tries.saturating_add(1);
    turn.claim.save(&turn.progress).map_err(Interruption::failed)?;
    let checked = run(turn, &check, &turn.progress.run(), None)?;
    // More rounds would only cost more.
    if turn.status.until.is_some() && !check.starts_project_files() {
        check.require_started(&checked).map_err(Interruption::Failed)?;
    }
    checked.note_on(work);
    Ok(Act::say(checked.text))
}

/// On `checkout`, or else on the project as it is.
pub fn run(
    turn: &mut Turn,
    check: &Check,
    id: &str,
    checkout: Option<Arc<Checkout>>,
) -> Result<Checked, Interruption> {
    let topology = check.runner.topology(checkout).map_err(Interruption::Failed)?;
    let started = Run::new(&turn.store, topology).id(id).label("room", &turn.status.room);
    turn.time_left = check.runner.time_for_run();
    let ended = run::follow(turn, started)?;
    outcome::answer(&ended, turn.agent, turn.time_left.is_zero()).map_err(Interruption::Failed)?;
    Ok(Checked::of(&ended))
}
