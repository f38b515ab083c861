//! A seat's try in an attempt: it works in a private checkout, its patch is saved, and the check
//! runs on what it left.

use std::sync::Arc;
use std::time::Duration;

use substrate_bus::{Outcome, new_run_id};
use substrate_kernel::Problem;
use substrate_turns::{Act, Activity, Attempting, Patch, Work};
use substrate_workspace::stamp::Hash;
use substrate_workspace::{Baseline, Checkout, Error, History, Sharing, Summary};

use super::check;
use crate::changes;
use crate::checks::{Check, Checkouts};
use crate::driver::placement::Place;
use crate::driver::threads::waiter::Interruption;
use crate::driver::turn::Turn;
use crate::driver::{files, run};
use crate::roster::tests_within;

/// How soon a set-up command is stopped when its turn has passed.
const LOOK_AGAIN: Duration = Duration::from_millis(200);
const NO_WORDS: &str = "(It left no message.)";

/// Runs the agent until it has answered, from the outcome that was recovered, if any.
pub type Answer = fn(&mut Turn, &mut Work, Option<Outcome>) -> Result<Act, Interruption>;

pub fn take_turn(
    turn: &mut Turn,
    work: &mut Work,
    attempt: &Attempting,
    answer: Answer,
) -> Result<Act, Interruption> {
    turn.agent.attempt_rights().map_err(Interruption::failed)?;
    let shared = turn.room.shared.clone();
    let check = attempt.checked_by.as_ref().map(|it| Check::of_attempt(&shared.space, it));
    let check = check.transpose().map_err(Interruption::Failed)?;
    let history = shared.history().map_err(Interruption::Failed)?;
    let name = turn.progress.first_run.clone();

    let (checkout, files_hash) = prepare(turn)?;
    let baseline = Baseline::of(&checkout, files_hash).map_err(Interruption::failed)?;
    // A driver that was killed may have got as far as the check.
    let is_saved = restore(&history, &name, &checkout)?;
    if !is_saved && let Some(first) = attempt.try_of(&turn.room.name) {
        let entry = turn.room.waiter.retry(|| turn.room.seat.entry(first.seq))?;
        if let Some(run) = entry.and_then(|entry| entry.work.run) {
            restore(&history, changes::first_run(&run), &checkout)?;
        }
    }
    files::enter_checkout(turn, checkout);
    files::await_resume(turn)?;
    let recovered = if is_saved { run::recover(turn)? } else { run::write_off(turn) };
    let is_finished = recovered.is_some();
    let text = match answer(turn, work, recovered)? {
        Act::Say { text, .. } => text,
        Act::Pass { .. } => NO_WORDS.into(),
        failure => return Ok(failure),
    };
    if !is_finished {
        history.save_patch(&name, baseline).map_err(Interruption::failed)?;
    }
    describe(&history, &name, check.as_ref(), work).map_err(Interruption::failed)?;

    let (Some(check), Some(mut checkout)) = (check, files::leave_checkout(turn)) else {
        return Ok(Act::say(text));
    };
    if let Some(checkout) = Arc::get_mut(&mut checkout) {
        checkout.share_by(check.runner.sharing()).map_err(Interruption::failed)?;
    }
    let report = match check::run(turn, &check, &new_run_id(), Some(checkout)) {
        Ok(checked) => {
            checked.note_on(work);
            checked.text
        }
        // The patch is posted all the same, as one that has not passed.
        Err(Interruption::Failed(problem)) => {
            work.check = Some(substrate_turns::Verdict { passed: false, exit: 126 });
            format!("The check could not run. {} {}", problem.message, problem.hint)
        }
        Err(interruption) => return Err(interruption),
    };
    Ok(Act::say(crate::briefing::with_report(&text, &report)))
}

fn prepare(turn: &mut Turn) -> Result<(Checkout, Hash), Interruption> {
    turn.room.seat.announce(Activity::Writing { run: None });
    let (shared, owner) = (turn.room.shared.clone(), turn.room.name.key());
    let checkouts = Checkouts::of(&shared.space).map_err(Interruption::Failed)?;
    let is_mounted = turn.placement.place == Place::MountedCheckout;
    let sharing = if is_mounted { Sharing::Mounts } else { Sharing::Links };
    let mut preparing = std::pin::pin!(checkouts.prepare(&owner, sharing));
    loop {
        match shared
            .runtime
            .block_on(async { tokio::time::timeout(LOOK_AGAIN, &mut preparing).await })
        {
            Ok(prepared) => return prepared.map_err(Interruption::Failed),
            Err(_) => turn.status = turn.room.look_during(turn.assignment)?,
        }
    }
}

/// False if there is no such patch, or the project has since changed in the same lines.
fn restore(history: &History, name: &str, checkout: &Checkout) -> Result<bool, Interruption> {
    match history.patch_checkout(name, checkout) {
        Err(Error::NotStored(_) | Error::Conflict(_)) => Ok(false),
        restored => restored.map(|()| true).map_err(Interruption::failed),
    }
}

fn describe(
    history: &History,
    name: &str,
    check: Option<&Check>,
    work: &mut Work,
) -> Result<(), Problem> {
    let substrate_workspace::Patch { diff, base } = history.patch(name)?;
    let changed: Vec<_> = diff.files.iter().map(|file| file.path.clone()).collect();
    let changes_tests = |path: &String| {
        let differs = |part: fn(&str) -> String| {
            history.patch_texts(name, path).is_ok_and(|[old, new]| part(&old) != part(&new))
        };
        Check::is_part_of_tests(check, path) || tests_within(path).is_some_and(differs)
    };
    let patch = Patch {
        added: diff.files.iter().map(|file| file.added as u64).sum(),
        removed: diff.files.iter().map(|file| file.removed as u64).sum(),
        changes_tests: changed.iter().any(changes_tests),
        base,
    };
    let listed = changes::listed(&Summary { changed, ..Summary::default() });
    work.list_files_of(Work { patch: Some(patch), ..listed });
    Ok(())
}
