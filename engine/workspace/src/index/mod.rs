//! The change detector: learns which files changed, without walking the workspace again.
//!
//! One scan builds the index, and the system's change notices then say which paths to look at.
//! Where notices are missing or were lost, the whole tree is compared with the index instead.

pub(crate) mod bulk;
pub(crate) mod scan;
pub(crate) mod sources;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use self::bulk::Bulk;
use self::scan::{Scan, Scanner};
use self::sources::Sources;
use self::watch::Watch;
use crate::paths::Workspace;
use crate::protection::Protection;
use crate::stamp::{Hash, MAX_HASHED_BYTES, Stamp};

/// What a sandbox has to cover: protected paths, sockets, and folders that could not be read.
pub type Guards = BTreeMap<PathBuf, Guard>;

#[derive(Clone, Copy, PartialEq)]
pub struct Guard {
    pub protection: Protection,
    pub kind: FileType,
    inode: u64,
    /// A link can be made anew with the same inode number, so its target counts too.
    target: Option<Hash>,
}

pub type Files = BTreeMap<OsString, Known>;
type Stamped = Vec<(OsString, Stamp)>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Known {
    pub stamp: Stamp,
    pub hash: Option<Hash>,
    /// Where a snapshot keeps its contents.
    #[serde(default)]
    pub(crate) offset: Option<u64>,
}

pub struct Change {
    pub path: PathBuf,
    /// `None` where the file did not exist.
    pub before: Option<Known>,
    pub after: Option<Known>,
}

/// By default, of every file in the workspace.
#[derive(Default)]
pub struct Index {
    pub(crate) files: Files,
    guards: Guards,
    watch: Option<Watch>,
    pub(crate) sources: Option<Sources>,
    /// Files in folders that `sources` passes over. No notice tells of them.
    pub(crate) pinned: BTreeSet<PathBuf>,
    /// Files that had just changed when they were read, so that their stamps prove nothing.
    pub(crate) unsettled: BTreeSet<OsString>,
    /// A folder that was passed over for its size or mode has itself been changed.
    pub(crate) is_outdated: bool,
    /// One that was passed over, and is no mere cache, is gone.
    pub(crate) has_lost_bulk: bool,
}

impl Index {
    /// Its first `refresh` gives what differs from these.
    pub fn with_baseline(files: Files) -> Self {
        Self { files, ..Self::default() }
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn guards(&self) -> &Guards {
        &self.guards
    }

    /// Gives up the watches. The next `refresh` scans everything.
    pub fn rest(&mut self) {
        self.watch = None;
    }

    /// Readable when a `refresh` may find something. `None` without notices.
    pub(crate) fn signal(&self) -> Option<OwnedFd> {
        self.watch.as_ref()?.signal()
    }

    /// Brings the index up to date, and returns what differs, sorted by path.
    pub fn refresh(&mut self, workspace: &Workspace) -> Vec<Change> {
        let Ok(changes) = self.refresh_with(workspace, &[], |_, mut suspects| {
            suspects.sort_by_key(|(_, stamp)| stamp.bytes);
            let mut spent = 0;
            let read = |(path, stamp): (OsString, Stamp)| {
                spent = stamp.bytes.saturating_add(spent);
                let hash =
                    (spent <= MAX_HASHED_BYTES).then(|| hash(workspace, path.as_ref(), stamp));
                (path, Known { stamp, hash: hash.flatten(), offset: None })
            };
            Ok::<_, Infallible>(suspects.into_iter().map(read).collect())
        });
        changes
    }

    /// `read` learns the files that may have changed. The paths in `also` are looked at whether or
    /// not a notice names them.
    pub(crate) fn refresh_with<E>(
        &mut self,
        workspace: &Workspace,
        also: &[PathBuf],
        read: impl FnOnce(&Self, Stamped) -> Result<Vec<(OsString, Known)>, E>,
    ) -> Result<Vec<Change>, E> {
        let (missing, suspects) = self.look(workspace, also);
        let unsettled = suspects.iter().filter(|(_, stamp)| !stamp.is_settled());
        let unsettled: Vec<_> = unsettled.map(|(path, _)| path.clone()).collect();
        // The notices are spent, so only a whole scan would find these again.
        let known = read(self, suspects).inspect_err(|_| self.rest())?;
        let mut changes = Vec::new();
        for path in missing {
            self.unsettled.remove(&path);
            let before = self.files.remove(&path);
            changes.push(Change { path: path.into(), before, after: None });
        }
        for (path, now) in known {
            self.unsettled.remove(&path);
            let is_as_known = |old: &Known| now.hash.is_none() && old.stamp == now.stamp;
            // It was not read this time, which is no reason to forget its contents.
            if self.files.get(&path).is_some_and(is_as_known) {
                continue;
            }
            let before = self.files.insert(path.clone(), now);
            if !before.is_some_and(|old| old.is_same(&now)) {
                changes.push(Change { path: path.into(), before, after: Some(now) });
            }
        }
        self.unsettled.extend(unsettled);
        changes.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(changes)
    }

    /// The files that are gone, and those that may have changed.
    fn look(&mut self, workspace: &Workspace, also: &[PathBuf]) -> (Vec<OsString>, Stamped) {
        let mut tops = self.watch.as_mut().and_then(Watch::changed).unwrap_or_else(|| {
            self.watch = Watch::new(workspace);
            BTreeSet::from([PathBuf::new()])
        });
        tops.extend(also.iter().cloned());
        // Comparing bytes is many times quicker than comparing paths.
        let noticed = tops.iter().map(OsString::from).collect();
        let (mut missing, mut suspects) = (Vec::new(), Vec::new());
        let mut covered: Option<&Path> = None;
        for top in tops.iter().filter(|it| !self.pinned.contains(*it)).collect::<Vec<_>>() {
            if covered.is_none_or(|covered| !top.starts_with(covered)) {
                covered = Some(top);
                self.compare(workspace, top, &noticed, &mut missing, &mut suspects);
            }
        }
        missing.retain(|path| !self.pinned.contains(Path::new(path)));
        suspects
            .retain(|(path, _)| self.pinned.is_empty() || !self.pinned.contains(Path::new(path)));
        for path in &self.pinned {
            let known = self.files.get(path.as_os_str());
            match Stamp::of(workspace, path)
                .filter(|it| it.kind().is_file() || it.kind().is_symlink())
            {
                None => missing.extend(known.map(|_| path.into())),
                Some(stamp) if self.is_suspect(path, known, stamp, &noticed) => {
                    suspects.push((path.into(), stamp))
                }
                Some(_) => {}
            }
        }
        (missing, suspects)
    }

    fn is_suspect(
        &self,
        path: &Path,
        known: Option<&Known>,
        stamp: Stamp,
        noticed: &BTreeSet<OsString>,
    ) -> bool {
        known.is_none_or(|known| known.stamp != stamp)
            || self.unsettled.contains(path.as_os_str())
            || noticed.contains(path.as_os_str())
    }

    fn compare(
        &mut self,
        workspace: &Workspace,
        top: &Path,
        noticed: &BTreeSet<OsString>,
        missing: &mut Vec<OsString>,
        suspects: &mut Stamped,
    ) {
        let sources = self.sources.as_ref();
        self.is_outdated |= sources.is_some_and(|it| it.bulk_of(top) == Some(Bulk::Large));
        let is_bulk = sources.is_some_and(|it| it.bulk_of(top).is_some()) && !bulk::is_cache(top);
        self.has_lost_bulk |= is_bulk && Stamp::of(workspace, top).is_none();
        let enters = |folder: &Path| sources.is_none_or(|it| it.enters(workspace, folder));
        let scan = Scanner { workspace, watch: self.watch.as_ref(), enters: &enters }.scan(top);
        for (folder, _) in &scan.unreadable {
            // Were it opened later, all that it holds would look new.
            if let Some(sources) = sources.filter(|_| self.at_and_under(folder).next().is_none()) {
                sources.pass_over(folder);
            }
        }
        self.note_guards(workspace, top, &scan);

        // The files of a folder that can't be read are out of sight, not deleted.
        let is_in_sight =
            |path: &&OsString| !scan.unreadable.iter().any(|it| Path::new(path).starts_with(&it.0));
        let mut known = self.at_and_under(top).peekable();
        for (path, stamp) in scan.files {
            let gone = std::iter::from_fn(|| known.next_if(|it| *it.0 < path));
            missing.extend(gone.map(|it| it.0).filter(is_in_sight).cloned());
            let old = known.next_if(|it| *it.0 == path).map(|it| it.1);
            if self.is_suspect(path.as_ref(), old, stamp, noticed) {
                suspects.push((path, stamp));
            }
        }
        missing.extend(known.map(|it| it.0).filter(is_in_sight).cloned());
    }

    fn note_guards(&mut self, workspace: &Workspace, top: &Path, scan: &Scan) {
        let under =
            self.guards.range(top.to_owned()..).take_while(|(path, _)| path.starts_with(top));
        for path in under.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
            self.guards.remove(&path);
        }
        // A folder that can't be read may hold secrets, and a command could open it with `chmod`.
        let unreadable = scan.unreadable.iter().map(|it| (it.0.clone(), Protection::Hidden, it.1));
        for (path, protection, stamp) in scan.protected.iter().cloned().chain(unreadable) {
            let kind = stamp.kind();
            let target = kind.is_symlink().then(|| hash(workspace, &path, stamp)).flatten();
            self.guards.insert(path, Guard { protection, kind, inode: stamp.inode, target });
        }
    }

    /// In byte order.
    fn at_and_under(&self, top: &Path) -> impl Iterator<Item = (&OsString, &Known)> + use<'_> {
        let prefix = top.join("").into_os_string();
        let from_there = self.files.range(prefix.clone()..);
        let under =
            from_there.take_while(move |(path, _)| path.as_bytes().starts_with(prefix.as_bytes()));
        self.files.get_key_value(top.as_os_str()).into_iter().chain(under)
    }
}

impl Known {
    fn is_same(&self, other: &Self) -> bool {
        match (self.hash, other.hash) {
            (Some(own), Some(others)) => own == others && self.stamp.mode == other.stamp.mode,
            _ => self.stamp == other.stamp,
        }
    }
}

pub(crate) fn hash(workspace: &Workspace, path: &Path, stamp: Stamp) -> Option<Hash> {
    if stamp.kind().is_symlink() {
        return Some(Hash::of(&stamp.contents(workspace, path).ok()?));
    }
    Hash::of_file(workspace, path)
}
