//! Learns which files a command changed, without walking the workspace again.
//!
//! One walk builds an index, and the system's change notices then say which paths to look at.
//! Where notices are missing or were lost, the whole tree is compared with the index instead.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use crate::outcome::EffectKind;
use crate::protection::Protection;
use crate::stamp::{Hash, MAX_HASHED_BYTES, Stamp};
use crate::walk::list;
use crate::watch::Watch;
use crate::workspace::Workspace;

/// What the sandbox has to cover: protected paths, and sockets, which lead to outside programs.
pub type Guards = BTreeMap<PathBuf, Guard>;

#[derive(Clone, Copy, PartialEq)]
pub struct Guard {
    pub protection: Protection,
    pub kind: FileType,
    inode: u64,
    /// A link can be made anew with the same inode number, so its target counts too.
    target: Option<Hash>,
}

pub struct Change {
    pub path: PathBuf,
    pub kind: EffectKind,
    pub before: Option<Hash>,
    pub after: Option<Hash>,
}

pub type Files = BTreeMap<OsString, Known>;

#[derive(Serialize, Deserialize)]
pub struct Known {
    stamp: Stamp,
    hash: Option<Hash>,
}

#[derive(Default)]
pub struct Tracker {
    files: Files,
    guards: Guards,
    watch: Option<Watch>,
}

impl Tracker {
    /// Its first `refresh` gives what differs from these.
    pub fn knowing(files: Files) -> Self {
        Self { files, ..Self::default() }
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn guards(&self) -> &Guards {
        &self.guards
    }

    pub fn rest(&mut self) {
        self.watch = None;
    }

    /// Brings the index up to date, and returns what differs, sorted by path.
    pub fn refresh(&mut self, workspace: &Workspace) -> Vec<Change> {
        let noticed = self.watch.as_mut().and_then(Watch::changed).unwrap_or_else(|| {
            self.watch = Watch::new();
            BTreeSet::from([PathBuf::new()])
        });
        let (mut changes, mut suspects) = (Vec::new(), Vec::new());
        let mut covered: Option<&Path> = None;
        for top in &noticed {
            if covered.is_some_and(|covered| top.starts_with(covered)) {
                continue;
            }
            covered = Some(top);
            let found = self.scan(workspace, top);
            changes.extend(self.forget_missing(top, &found));
            suspects.extend(found.into_iter().filter(|(path, stamp)| {
                let differs = self.files.get(path).is_none_or(|known| known.stamp != *stamp);
                differs || noticed.contains(Path::new(path))
            }));
        }
        suspects.sort_by_key(|(_, stamp)| stamp.bytes);
        let mut spent = 0;
        for (path, stamp) in suspects {
            spent = stamp.bytes.saturating_add(spent);
            let hash = (spent <= MAX_HASHED_BYTES)
                .then(|| hash(workspace, path.as_ref(), stamp))
                .flatten();
            changes.extend(self.learn(path, Known { stamp, hash }));
        }
        changes.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        changes
    }

    /// The files at and under `top`. Notes the guards and watches the folders on its way.
    fn scan(&mut self, workspace: &Workspace, top: &Path) -> BTreeMap<OsString, Stamp> {
        let under =
            self.guards.range(top.to_owned()..).take_while(|(path, _)| path.starts_with(top));
        for path in under.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
            self.guards.remove(&path);
        }
        let (mut found, mut ahead) = (Vec::new(), vec![top.to_owned()]);
        while let Some(path) = ahead.pop() {
            let Some(stamp) = Stamp::of(workspace, &path) else { continue };
            let kind = stamp.kind();
            let target = || kind.is_symlink().then(|| hash(workspace, &path, stamp)).flatten();
            let guard =
                |protection| Guard { protection, kind, inode: stamp.inode, target: target() };
            let as_socket = (kind == FileType::Socket).then_some(Protection::Hidden);
            if let Some(protection) = workspace.protected.of(&path).or(as_socket) {
                self.guards.insert(path.clone(), guard(protection));
            } else if kind.is_dir() {
                // Watching before listing leaves no gap in which a change is missed.
                if let Some(watch) = &mut self.watch {
                    watch.add(&workspace.root, &path);
                }
                match list(workspace, &path) {
                    Ok(entries) if stamp.mode & 0o100 != 0 => {
                        ahead.extend(entries.into_iter().map(|entry| entry.path));
                    }
                    _ => {
                        // It may hold secrets, and a command could open it with `chmod`.
                        self.guards.insert(path.clone(), guard(Protection::Hidden));
                        // Its files are out of sight, not deleted.
                        found.extend(self.under(&path).map(|(path, it)| (path.clone(), it.stamp)));
                    }
                }
            } else if kind.is_file() || kind.is_symlink() {
                found.push((path.into_os_string(), stamp));
            }
        }
        found.into_iter().collect()
    }

    fn under(&self, folder: &Path) -> impl Iterator<Item = (&OsString, &Known)> {
        let prefix = folder.join("").into_os_string();
        let from_there = self.files.range(prefix.clone()..);
        from_there.take_while(move |(path, _)| path.as_bytes().starts_with(prefix.as_bytes()))
    }

    fn forget_missing(&mut self, top: &Path, found: &BTreeMap<OsString, Stamp>) -> Vec<Change> {
        let under = self.under(top).map(|(path, _)| path);
        let itself = self.files.get_key_value(top.as_os_str()).map(|(path, _)| path);
        let missing: Vec<_> =
            under.chain(itself).filter(|path| !found.contains_key(*path)).cloned().collect();
        let deleted = |path: OsString| {
            let before = self.files.remove(&path)?.hash;
            Some(Change { path: path.into(), kind: EffectKind::Deleted, before, after: None })
        };
        missing.into_iter().filter_map(deleted).collect()
    }

    fn learn(&mut self, path: OsString, now: Known) -> Option<Change> {
        let (stamp, after) = (now.stamp, now.hash);
        let Some(old) = self.files.insert(path.clone(), now) else {
            return Some(Change {
                path: path.into(),
                kind: EffectKind::Created,
                before: None,
                after,
            });
        };
        let same = match (old.hash, after) {
            (Some(before), Some(after)) => before == after && old.stamp.mode == stamp.mode,
            _ => old.stamp == stamp,
        };
        let (kind, before) = (EffectKind::Modified, old.hash);
        (!same).then(|| Change { path: path.into(), kind, before, after })
    }
}

fn hash(workspace: &Workspace, path: &Path, stamp: Stamp) -> Option<Hash> {
    if stamp.kind().is_symlink() {
        return Some(Hash::of(workspace.dir.read_link_contents(path).ok()?.as_os_str().as_bytes()));
    }
    Hash::of_file(workspace, path)
}
