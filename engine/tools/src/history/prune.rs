//! Keeps a history from growing for ever, by copying what is still wanted to a new segment and
//! removing the old ones. Each record points at whole contents throughout, so a crash loses nothing.

use std::collections::{HashMap, HashSet};

use super::snapshot::Snapshot;
use super::store::{Store, Version};
use super::{Turn, Versions};
use crate::error::Result;

/// How much is kept for the latest turns, besides the workspace as it is now.
pub const KEPT_BYTES: u64 = 512 << 20;

/// Does nothing until twice `kept_bytes` has piled up, so that it is seldom needed.
pub fn prune(
    store: &mut Store,
    mut snapshot: Snapshot,
    latest: &str,
    kept_bytes: u64,
) -> Result<()> {
    let current = || snapshot.files.values().filter_map(|(version, _)| version.place);
    if store.bytes() <= current().map(|(_, length)| length).sum::<u64>() + 2 * kept_bytes {
        return Ok(());
    }
    let (mut counted, mut bytes): (HashSet<_>, _) = (current().collect(), 0);
    let mut turns = store.turns();
    let latest = store.turn_path(latest);
    turns.sort_by_key(|(path, turn)| std::cmp::Reverse((turn.stored_until, *path == latest)));
    let fitting = turns.iter_mut().position(|(_, turn)| {
        let places = versions(turn).filter_map(|version| version.place);
        bytes += places.filter(|place| counted.insert(*place)).map(|place| place.1).sum::<u64>();
        bytes > kept_bytes
    });
    // The turn that has just ended stays, however large it is.
    for (path, _) in turns.split_off(fitting.map_or(turns.len(), |count| count.max(1))) {
        store.remove(&path)?;
    }

    store.begin_segment()?;
    let mut moved = HashMap::new();
    let current = snapshot.files.values_mut().map(|(version, _)| version);
    for version in current.chain(turns.iter_mut().flat_map(|(_, turn)| versions(turn))) {
        let Some(old) = version.place else { continue };
        version.place = match moved.get(&old) {
            Some(new) => *new,
            None => {
                // Contents that fail their check are as good as never kept.
                let contents = store.read(version).ok().flatten();
                contents.map(|contents| store.keep(&contents)).transpose()?
            }
        };
        moved.insert(old, version.place);
    }
    store.sync()?;
    turns.iter().try_for_each(|(path, turn)| super::store::save_json(path, turn))?;
    store.save_snapshot(&snapshot)?;
    store.remove_old_segments()
}

fn versions(turn: &mut Turn) -> impl Iterator<Item = &mut Version> {
    turn.files.values_mut().flat_map(|(old, new): &mut Versions| old.iter_mut().chain(new))
}
