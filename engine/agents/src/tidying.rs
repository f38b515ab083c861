//! What agents leave on disk: removing that of one room, and pruning what is old.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

use substrate_bus::{Record, Status, Summary};
use substrate_durable::{Scratch, children, remove_tree};
use substrate_kernel::Problem;
use substrate_turns::{Name, Seat, Space, Ties};
use substrate_workspace::Checkout;

use crate::Lineup;
use crate::changes::{CHECKOUTS, SNAPSHOTS, first_run, history};
use crate::driver::{claim, withheld};
use crate::session::{Key, remove_codex_databases, sweep_claude_settings};

/// Removes a room's runs, the snapshots and patches of its turns, and its seats' sessions and checkouts. It
/// reads the room, so it comes before the room's own deletion.
pub fn forget_room(space: &Space, room: &Name) -> Result<(), Problem> {
    let ties = space.ties(room)?;
    let runs: Vec<_> = runs(space).filter(|run| is_of_room(run, room, &ties)).collect();
    let named = ties.runs.difference(&ties.others_runs).map(String::as_str);
    let turns: BTreeSet<_> = named.chain(runs.iter().map(id)).map(first_run).collect();
    // First, as it is refused while any turn changes the project's files.
    if space.in_state(SNAPSHOTS).is_some() {
        history(space)?.forget(turns)?;
    }
    let seats: Vec<_> = claim::driven_seats(space, room).collect();
    if !seats.is_empty() {
        remove_codex_databases().map_err(substrate_workspace::Error::from)?;
    }
    for seat in seats {
        ties.opening.iter().for_each(|opening| Key::new(space.project(), opening, &seat).end());
        if let Some(all) = space.in_state(CHECKOUTS) {
            Checkout::remove_idle(&all, Some(&seat.key()))?;
        }
    }
    remove_scratch()?;
    let folders = runs.iter().map(|run| run.folder().to_owned());
    let progress = ties.opening.iter().filter_map(|opening| claim::folder(space, opening));
    let rounds = withheld::rounds_of(space, room).map(|(round, _)| round);
    let lineup = ties.opening.iter().filter_map(|opening| Lineup::path(space, opening));
    folders.chain(progress).chain(rounds).chain(lineup).try_for_each(remove)
}

/// For a room that has been renamed.
pub fn follow_rename(space: &Space, old: &Name, new: &Name) -> Result<(), Problem> {
    Ok(withheld::rename_room(space, old, new)?)
}

/// A run that waits for an answer stays, however old.
pub fn prune_runs(space: &Space, before: SystemTime) -> Result<(), Problem> {
    let is_old = |run: &Record| {
        run.path().metadata().and_then(|it| it.modified()).is_ok_and(|changed| changed < before)
    };
    let is_idle = |run: &Record| {
        let status = Summary::of(run, id(run)).status;
        !matches!(status, Status::Running | Status::Waiting | Status::Paused)
    };
    let old = runs(space).filter(is_old).filter(is_idle);
    old.map(|run| run.folder().to_owned()).try_for_each(remove)
}

/// The temporary folders of killed runs, which can hold attachments, keys and what commands wrote.
pub fn remove_scratch() -> Result<(), Problem> {
    let swept = Scratch::sweep(&std::env::temp_dir()).and(sweep_claude_settings());
    Ok(swept.map_err(substrate_workspace::Error::from)?)
}

/// Patches stay while an attempt is under way, since its checks and its judge need them.
pub fn prune_snapshots(space: &Space, before: SystemTime) -> Result<(), Problem> {
    let history = history(space)?;
    history.forget_older(before)?;
    let is_attempting = |room: &Name| {
        let status = space.seat(room, None).and_then(|seat| seat.status());
        status.is_ok_and(|status| status.attempt.is_some())
    };
    if !space.room_names()?.iter().any(is_attempting) {
        history.forget_older_patches(before)?;
    }
    Ok(())
}

/// A checkout is only a copy, so its age does not matter.
pub fn prune_checkouts(space: &Space) -> Result<(), Problem> {
    Ok(space.in_state(CHECKOUTS).map_or(Ok(()), |all| Checkout::remove_idle(&all, None))?)
}

pub fn snapshot_folders(space: &Space) -> Vec<PathBuf> {
    space.in_state(SNAPSHOTS).into_iter().chain([space.local(SNAPSHOTS)]).collect()
}

pub fn checkout_folders(space: &Space) -> Vec<PathBuf> {
    space.in_state(CHECKOUTS).into_iter().collect()
}

fn runs(space: &Space) -> impl Iterator<Item = Record> {
    children(&space.runs()).map(|folder| Record::in_folder(&folder)).filter(Record::exists)
}

/// A run that failed is on no entry, and is known by its labels.
fn is_of_room(run: &Record, room: &Name, ties: &Ties) -> bool {
    let is_among = |runs: &BTreeSet<String>| {
        let first = first_run(id(run));
        runs.range(first.to_owned()..).next().is_some_and(|it| first_run(it) == first)
    };
    let is_labelled = || {
        let Ok(header) = run.header() else { return false };
        match header.options.get("opening").zip(ties.opening.as_ref()) {
            Some((start, opening)) => opening.starts_with(start),
            None => {
                header.options.get("room").and_then(|it| it.parse().ok()).as_ref() == Some(room)
            }
        }
    };
    !is_among(&ties.others_runs) && (is_among(&ties.runs) || is_labelled())
}

fn id(run: &Record) -> &str {
    run.folder().file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn remove(path: PathBuf) -> Result<(), Problem> {
    Ok(remove_tree(&path).map_err(substrate_workspace::Error::from)?)
}
