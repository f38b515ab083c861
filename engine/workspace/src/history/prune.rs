//! Keeps a history from growing for ever, by copying what is still wanted to a new segment and
//! removing the old ones. Each record points at whole contents throughout, so a crash loses nothing.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use substrate_durable::{children, remove_tree};

use super::apply::{REPLACED, tag_of_copies};
use super::patch::PATCHES;
use super::snapshot::{INDEX, Snapshot};
use super::store::Store;
use super::turn::{Edit, Turn, Version};
use super::{History, MOVED_FROM_FORMAT_1};
use crate::error::{Doing, Result};
use crate::index::Known;

/// How much is kept for the latest turns, besides the workspace as it is now.
pub const KEPT_BYTES: u64 = 512 << 20;
/// For a turn that is just ending.
const PATIENCE: Duration = Duration::from_secs(2);

/// Does nothing until twice `kept_bytes` has piled up, so that it is seldom needed.
pub fn prune(snapshot: &mut Snapshot, latest: &Path, kept_bytes: u64) -> Result<()> {
    let Snapshot { store, index, .. } = snapshot;
    let current = || index.files.values().filter_map(|it| Some((it.offset?, it.stamp.bytes)));
    let spare = store.bytes().saturating_sub(2 * kept_bytes);
    if spare == 0 || spare <= current().map(|(_, length)| length).sum() {
        return Ok(());
    }
    let (mut counted, mut bytes): (HashSet<_>, _) = (current().collect(), 0);
    let mut turns = turns(store);
    turns.sort_by_key(|(path, turn)| std::cmp::Reverse((turn.stored_until, path == latest)));
    let fitting = turns.iter_mut().position(|(_, turn)| {
        let places = versions(turn).filter_map(|version| version.place);
        bytes += places.filter(|place| counted.insert(*place)).map(|place| place.1).sum::<u64>();
        bytes > kept_bytes
    });
    // The turn that has just ended stays, however large it is.
    for (path, _) in turns.split_off(fitting.map_or(turns.len(), |count| count.max(1))) {
        std::fs::remove_file(&path).doing("remove", &path)?;
    }

    copy_to_new_segment(store, &mut turns, index.files.values_mut())?;
    snapshot.save()?;
    snapshot.store.remove_old_segments()
}

impl History {
    /// Removes these turns, with their patches, the copies that their reverts kept, and the versions
    /// of files that no other turn has.
    pub fn forget<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let names: Vec<_> = names.into_iter().collect();
        let files: HashSet<_> = names.iter().map(|it| Turn::path("".as_ref(), it)).collect();
        let is_named =
            |turn: &Path| turn.file_name().is_some_and(|it| files.contains(Path::new(it)));
        for folder in self.own_folders() {
            if children(&folder).any(|turn| is_named(&turn)) {
                let _lock = self.lock("the deletion of a room", PATIENCE)?;
                remove_turns(&folder, is_named)?;
            }
        }
        let tags: HashSet<_> = names.iter().map(|it| tag_of_copies(it)).collect();
        let is_tagged = |copies: &PathBuf| {
            let tag = copies.to_string_lossy().rsplit('-').next().map(String::from);
            tag.is_some_and(|tag| tags.contains(&tag))
        };
        let copies = children(&self.folder.join(REPLACED)).filter(is_tagged);
        let patches = names.iter().map(|name| self.patch_folder(name));
        Ok(copies.chain(patches).try_for_each(|folder| remove_tree(&folder))?)
    }

    /// Removes the turns, and the copies that reverts kept, that are from before this time.
    pub fn forget_older(&self, before: SystemTime) -> Result<()> {
        let _lock = self.lock("`substrate prune`", PATIENCE)?;
        let is_old = |path: &Path| {
            let began = Turn::load(path).ok().flatten().and_then(|turn| turn.began);
            began.or_else(|| changed(path)).is_some_and(|time| time < before)
        };
        self.own_folders().try_for_each(|folder| remove_turns(&folder, is_old))?;
        let mut old = children(&self.folder.join(REPLACED)).filter(|copies| is_old(copies));
        Ok(old.try_for_each(|copies| remove_tree(&copies))?)
    }

    pub fn forget_older_patches(&self, before: SystemTime) -> Result<()> {
        let is_old = |folder: &PathBuf| changed(folder).is_some_and(|time| time < before);
        let mut old = children(&self.folder.join(PATCHES)).filter(is_old);
        Ok(old.try_for_each(|folder| remove_tree(&folder))?)
    }

    fn own_folders(&self) -> impl Iterator<Item = PathBuf> {
        let moved = children(&self.folder.join(MOVED_FROM_FORMAT_1));
        let all = [self.folder.clone()].into_iter().chain(self.old_folder.clone()).chain(moved);
        all.filter(|folder| folder.is_dir())
    }
}

fn changed(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|it| it.modified()).ok()
}

/// The copy of the workspace goes too, and the next turn makes it again.
fn remove_turns(folder: &Path, is_unwanted: impl Fn(&Path) -> bool) -> Result<()> {
    let mut store = Store::open(folder)?;
    let (unwanted, mut kept): (Vec<_>, Vec<_>) =
        turns(&store).into_iter().partition(|(path, _)| is_unwanted(path));
    remove_tree(&folder.join(INDEX))?;
    copy_to_new_segment(&mut store, &mut kept, [].into_iter())?;
    store.remove_old_segments()?;
    // Last, so that they are found again if this is cut short.
    Ok(unwanted.iter().try_for_each(|(path, _)| remove_tree(path))?)
}

fn copy_to_new_segment<'a>(
    store: &mut Store,
    turns: &mut [(PathBuf, Turn)],
    current: impl Iterator<Item = &'a mut Known>,
) -> Result<()> {
    store.begin_segment()?;
    let mut moved = HashMap::new();
    let mut new_offset = |version: &Version| -> Result<Option<u64>> {
        if let Some(offset) = moved.get(&version.place) {
            return Ok(*offset);
        }
        // Contents that fail their check are as good as never kept.
        let contents = store.read(version).ok().flatten();
        let offset = contents.map(|contents| store.keep(&contents)).transpose()?;
        moved.insert(version.place, offset);
        Ok(offset)
    };
    for known in current {
        known.offset = new_offset(&Version::from(*known))?;
    }
    for version in turns.iter_mut().flat_map(|(_, turn)| versions(turn)) {
        version.place = new_offset(version)?.zip(version.place.map(|(_, length)| length));
    }
    store.sync()?;
    turns.iter().try_for_each(|(path, turn)| turn.save(path))
}

/// Every turn that can be read, with its file.
fn turns(store: &Store) -> Vec<(PathBuf, Turn)> {
    let paths =
        store.names().filter(|name| name.starts_with("turn-")).map(|it| store.folder.join(it));
    paths.filter_map(|path| Some((path.clone(), Turn::load(&path).ok()??))).collect()
}

fn versions(turn: &mut Turn) -> impl Iterator<Item = &mut Version> {
    turn.edits.values_mut().flatten().flat_map(Edit::versions_mut)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use crate::{Direction, Error, History, Step, StepKind};

    fn turn(history: &History, name: &str, files: &[&str], contents: &[u8]) {
        let recording = history.begin(name, "a test", |_| ()).unwrap();
        let step = recording.open(Step { kind: StepKind::Command, lag: Duration::ZERO });
        files.iter().for_each(|file| fs::write(history.root.join(file), contents).unwrap());
        recording.close(step, false);
        assert!(recording.finish().1.is_none());
    }

    fn bytes_in(path: &std::path::Path) -> u64 {
        match path.read_dir() {
            Ok(entries) => entries.map(|entry| bytes_in(&entry.unwrap().path())).sum(),
            Err(_) => path.metadata().unwrap().len(),
        }
    }

    #[test]
    fn the_oldest_turns_make_room_and_the_latest_still_revert() {
        let scratch = tempfile::tempdir().unwrap();
        let (root, state) = (scratch.path().join("project"), scratch.path().join("state/own"));
        fs::create_dir(&root).unwrap();
        fs::write(root.join("steady"), "never changed").unwrap();
        // Two processes, of which each must notice when the other has pruned.
        let both = [(); 2].map(|()| History { kept_bytes: 5000, ..History::new(&root, &state) });
        for name in 0..40 {
            turn(&both[usize::from(name % 3 == 0)], &name.to_string(), &["a"], &[name; 1000]);
            let files = state.read_dir().unwrap().flatten();
            let contents =
                files.filter(|it| it.file_name().to_string_lossy().starts_with("contents"));
            let stored: u64 = contents.map(|it| bytes_in(&it.path())).sum();
            assert!((1000..12_000).contains(&stored), "{stored} bytes after turn {name}");
        }
        let history = &both[1];
        let revert = |name: &str| history.apply(name, Direction::Revert, 0, |_| Ok::<_, Error>(()));
        assert!(matches!(history.diff("20"), Err(Error::NotStored(_))));
        for name in (38..40).rev() {
            revert(&name.to_string()).unwrap();
            assert_eq!(fs::read(root.join("a")).unwrap(), [name - 1; 1000]);
        }
        turn(history, "large", &["b", "steady"], &[7; 20_000]);
        turn(history, "larger", &["b", "steady"], &[8; 20_000]);
        revert("larger").unwrap();
        assert_eq!(fs::read(root.join("steady")).unwrap(), [7; 20_000]);
    }
}
