//! Keeps the runs of a blind round out of sight until its answers are revealed.
//!
//! They wait in `runs/.withheld/ROOM+ROUND/`, where ROUND is the entry that began the round. No
//! run can have that name, so no command or screen finds them early.

use std::fs;
use std::path::{Path, PathBuf};

use substrate_bus::{Record, Store};
use substrate_durable::children;
use substrate_text::{OrLog, git_ignore};
use substrate_turns::{Name, Seat, Space, Status};

use super::threads::shared::Shared;
use crate::Error;

fn folder(space: &Space) -> PathBuf {
    space.runs().join(".withheld")
}

/// The rounds that wait.
fn rounds(space: &Space) -> impl Iterator<Item = PathBuf> + use<> {
    children(&folder(space))
}

/// The room's key, and the entry that began the round.
fn parse(round: &Path) -> Option<(&str, u64)> {
    let (room, since) = round.file_name()?.to_str()?.split_once('+')?;
    Some((room, since.parse().ok()?))
}

/// Those of one room, each with the entry that began it.
pub(crate) fn rounds_of(space: &Space, room: &Name) -> impl Iterator<Item = (PathBuf, u64)> {
    rounds(space).filter_map(|round| {
        let (_, since) = parse(&round).filter(|(key, _)| *key == room.key())?;
        Some((round, since))
    })
}

pub(crate) fn rename_room(space: &Space, old: &Name, new: &Name) -> Result<(), Error> {
    rounds_of(space, old).try_for_each(|(round, since)| {
        let renamed = folder(space).join(format!("{}+{since}", new.key()));
        fs::rename(&round, renamed).map_err(Error::file(&round))
    })
}

/// A remote room's rounds are kept apart, since only a driver with its URL can tell when they end.
fn room_key(shared: &Shared, status: &Status) -> String {
    format!("{}{}", status.room.key(), if shared.is_local { "" } else { "@remote" })
}

/// Where a run that starts now is recorded.
pub(super) fn store(shared: &Shared, status: &Status) -> Store {
    let space = &shared.space;
    Store::new(match status.blind_since {
        Some(since) => folder(space).join(format!("{}+{since}", room_key(shared, status))),
        None => space.path().into(),
    })
}

/// Releases the rounds of one room that are over.
pub(super) fn release_room(shared: &Shared, status: &Status) {
    let key = room_key(shared, status);
    release(&shared.space, |room, since| room == key && has_revealed(status, since));
}

/// Releases the runs of every blind round that is over. A driver does so by itself; this is for
/// rounds that ended while none was running.
pub fn release_runs(space: &Space) {
    release(space, |room, since| {
        let status = space.seat(room, None).and_then(|seat| seat.status());
        status.is_ok_and(|status| has_revealed(&status, since))
    });
}

/// A status from before the round began says nothing about it.
fn has_revealed(status: &Status, since: u64) -> bool {
    status.head >= since && status.blind_since != Some(since)
}

/// Whatever fails is tried again at the next release.
fn release(space: &Space, is_over: impl Fn(&str, u64) -> bool) {
    for round in rounds(space) {
        if !parse(&round).is_some_and(|(room, since)| is_over(room, since)) {
            continue;
        }
        let runs = round.join("runs");
        fs::create_dir(space.runs()).or_log("make the folder of runs");
        git_ignore::ignore_contents(&space.runs()).or_log("keep the runs out of git");
        for run in children(&runs).filter(|run| run.is_dir() && !Record::in_folder(run).is_live()) {
            fs::rename(&run, space.runs().join(run.file_name().unwrap_or_default()))
                .or_log("release a blind round's run");
        }
        if children(&runs).all(|run| !run.is_dir()) {
            let _ = fs::remove_file(runs.join(git_ignore::FILE));
        }
        let _ = fs::remove_dir(runs).and_then(|()| fs::remove_dir(&round));
    }
}

/// The runs of the blind round under way, oldest first, each with its seat. They are for the
/// moderator alone.
pub fn blind_runs(space: &Space, status: &Status) -> Vec<(Name, Record)> {
    let Some(since) = status.blind_since else { return Vec::new() };
    let runs = folder(space).join(format!("{}+{since}", status.room.key())).join("runs");
    let with_seat = |run: PathBuf| {
        let record = Record::in_folder(&run);
        let seat: Name = record.header().ok()?.options.get("seat")?.parse().ok()?;
        Some((run.metadata().and_then(|it| it.created().or(it.modified())).ok()?, seat, record))
    };
    let mut found: Vec<_> = children(&runs).filter_map(with_seat).collect();
    found.sort_by_key(|(made, ..)| *made);
    found.into_iter().map(|(_, seat, record)| (seat, record)).collect()
}

/// The record of an entry's run. Only for a moderator is it also sought among those withheld.
pub fn record_of(space: &Space, run: &str, is_moderator: bool) -> Record {
    if is_moderator { record_anywhere(space, run) } else { open_record(space, run) }
}

fn open_record(space: &Space, run: &str) -> Record {
    release_runs(space);
    Store::new(space.path()).record(run)
}

/// Whether or not it is withheld.
pub(crate) fn record_anywhere(space: &Space, run: &str) -> Record {
    let open = open_record(space, run);
    if open.exists() || run.parse::<Name>().is_err() {
        return open;
    }
    let mut withheld = rounds(space).map(|round| Store::new(round).record(run));
    withheld.find(Record::exists).unwrap_or(open)
}
