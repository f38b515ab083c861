//! An index of the workspace's sources, with the contents of each file in the store.
//!
//! The file `index` saves the next process from reading them all again. It may be old or missing.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use substrate_durable::{Access, replace};

use super::store::Store;
use crate::error::Result;
use crate::git::Position;
use crate::index::bulk::{MAX_IGNORED_BYTES, take_excess};
use crate::index::sources::Sources;
use crate::index::{Change, Index, Known};
use crate::paths::Workspace;
use crate::stamp::{Hash, Stamp};

pub const INDEX: &str = "index";
/// The saved index is renewed when this share of its files, or this much, has been read since.
const SAVE_AT_ONE_IN: usize = 100;
const SAVE_AT_BYTES: u64 = 16 << 20;
/// Fewer files than this are not worth another thread.
const FILES_PER_THREAD: usize = 64;

/// The pinned paths, and the files.
type Saved<'a> = (Vec<&'a [u8]>, Vec<(&'a [u8], Known)>);

pub struct Snapshot {
    pub workspace: Workspace,
    pub store: Store,
    pub index: Index,
    /// Where Git stood when it was last asked, with the stamps that it had then.
    pub git: (Vec<Stamp>, Position),
    /// Files and bytes that were read since the index was saved.
    unsaved: (usize, u64),
    /// Of ignored files, in this turn.
    ignored_bytes: u64,
}

impl Snapshot {
    /// Call it with the lock held. `earlier` is used if it still fits the workspace and the store.
    pub fn take(workspace: Workspace, store: Store, earlier: Option<Self>) -> Result<Self> {
        let inode =
            |workspace: &Workspace| Stamp::of(workspace, "".as_ref()).map(|stamp| stamp.inode);
        let fits =
            |it: &Self| inode(&it.workspace) == inode(&workspace) && store.continues(&it.store);
        let mut snapshot = match earlier.filter(fits) {
            Some(earlier) => Self { workspace, store, ignored_bytes: 0, ..earlier },
            None => {
                let (index, (git, unsaved)) =
                    (load(&store).unwrap_or_default(), Default::default());
                Self { workspace, store, index, git, unsaved, ignored_bytes: 0 }
            }
        };
        snapshot.catch_up()?;
        snapshot.store.sync()?;
        let (files, bytes) = snapshot.unsaved;
        if files > snapshot.index.files.len() / SAVE_AT_ONE_IN || bytes > SAVE_AT_BYTES {
            snapshot.save()?;
        }
        snapshot.ignored_bytes = 0;
        Ok(snapshot)
    }

    /// What counts as a source is decided only here, so that no turn can hide a file by a new rule.
    fn catch_up(&mut self) -> Result<()> {
        let is_current =
            self.index.sources.as_ref().is_some_and(|it| it.is_current(&self.workspace));
        if is_current && !self.index.is_outdated {
            self.refresh(&[])?;
        }
        if !is_current || self.index.is_outdated {
            self.index.sources = Some(Sources::new(&self.workspace));
            self.index.rest();
            self.refresh(&[])?;
            self.index.is_outdated = false;
        }
        let pinned = self.sources().tracked_in_bulk().into_iter().collect();
        if pinned != self.index.pinned {
            let old = std::mem::replace(&mut self.index.pinned, pinned);
            for path in old.difference(&self.index.pinned) {
                self.index.files.remove(path.as_os_str());
            }
            // One that is no longer pinned may now be in a folder that is scanned.
            let in_sight: Vec<_> = old.into_iter().filter(|path| !self.is_in_bulk(path)).collect();
            self.refresh(&in_sight)?;
        }
        Ok(())
    }

    pub fn sources(&self) -> &Sources {
        self.index.sources.as_ref().expect("a snapshot is taken with its sources")
    }

    /// Git writes to its own folder before it writes any file.
    pub fn is_git_idle(&self) -> bool {
        self.sources().repository.as_ref().is_none_or(|it| it.stamps() == self.git.0)
    }

    /// Asks Git only if it has written something since.
    pub fn note_git(&mut self) {
        let Some(repository) = &self.sources().repository else { return };
        let stamps = repository.stamps();
        if stamps != self.git.0 {
            let is_settled = stamps.iter().all(Stamp::is_settled);
            self.git = (if is_settled { stamps } else { Vec::new() }, repository.position());
        }
    }

    fn is_in_bulk(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|folder| self.sources().bulk_of(folder).is_some())
    }

    /// Follows a file from now on, even in a folder that is passed over. True if that is new.
    pub fn pin(&mut self, path: &Path) -> bool {
        self.is_in_bulk(path) && self.index.pinned.insert(path.into())
    }

    pub fn refresh(&mut self, also: &[PathBuf]) -> Result<Vec<Change>> {
        let Self { workspace, store, index, unsaved, ignored_bytes, .. } = self;
        let changes = index.refresh_with(workspace, also, |index, suspects| {
            let (kept, excess) = within_limits(workspace, index, suspects, ignored_bytes);
            unsaved.0 += kept.len();
            unsaved.1 += kept.iter().map(|(_, stamp)| stamp.bytes).sum::<u64>();
            let unread =
                |(path, stamp)| Result::Ok((path, Known { stamp, hash: None, offset: None }));
            let read = |(path, stamp): (OsString, Stamp)| -> Result<_> {
                let known = keep(workspace, store, &path, stamp, index.files.get(&path))?;
                Ok(known.map(|known| (path, known)))
            };
            let kept = kept.into_par_iter().with_min_len(FILES_PER_THREAD);
            let read: Vec<_> = kept.filter_map(|it| read(it).transpose()).collect();
            read.into_iter().chain(excess.into_iter().map(unread)).collect()
        })?;
        self.index.is_outdated |= changes.iter().any(|change| change.path.ends_with(".gitignore"));
        Ok(changes)
    }

    /// Sync the store first.
    pub fn save(&mut self) -> Result<()> {
        let Index { files, pinned, unsettled, .. } = &self.index;
        let settled = files.iter().filter(|(path, _)| !unsettled.contains(*path));
        let saved: Saved = (
            pinned.iter().map(|path| path.as_os_str().as_bytes()).collect(),
            settled.map(|(path, known)| (path.as_bytes(), *known)).collect(),
        );
        let bytes = postcard::to_allocvec(&saved).expect("it is plain data");
        self.unsaved = (0, 0);
        Ok(replace(&self.store.folder.join(INDEX), &bytes, Access::Private)?)
    }
}

fn load(store: &Store) -> Option<Index> {
    let bytes = std::fs::read(store.folder.join(INDEX)).ok()?;
    let (pinned, files): Saved = postcard::from_bytes(&bytes).ok()?;
    let is_stored = |it: &Known| it.offset.is_none_or(|offset| store.holds(offset, it.stamp.bytes));
    files.iter().all(|(_, known)| is_stored(known)).then_some(())?;
    let files = files.into_iter().map(|(path, known)| (OsStr::from_bytes(path).into(), known));
    let mut index = Index::with_baseline(files.collect());
    index.pinned = pinned.into_iter().map(|path| OsStr::from_bytes(path).into()).collect();
    Some(index)
}

type Stamped = Vec<(OsString, Stamp)>;

/// The files to read, and the ignored ones that are only to be known by their stamps.
fn within_limits(
    workspace: &Workspace,
    index: &Index,
    files: Stamped,
    spent: &mut u64,
) -> (Stamped, Stamped) {
    let is_ignored = |(path, _): &(OsString, Stamp)| {
        index.sources.as_ref().is_some_and(|sources| sources.ignores(workspace, path.as_ref()))
    };
    let (mut ignored, mut kept): (Stamped, Stamped) = files.into_iter().partition(is_ignored);
    let excess = if *spent > MAX_IGNORED_BYTES {
        std::mem::take(&mut ignored)
    } else {
        take_excess(&mut ignored)
    };
    *spent += ignored.iter().map(|(_, stamp)| stamp.bytes).sum::<u64>();
    kept.append(&mut ignored);
    (kept, excess)
}

/// `None` for a file that went after it was stamped. The next look tells what became of it.
fn keep(
    workspace: &Workspace,
    store: &Store,
    path: &OsStr,
    mut stamp: Stamp,
    old: Option<&Known>,
) -> Result<Option<Known>> {
    let contents = match stamp.contents(workspace, path.as_ref()) {
        Ok(contents) => contents,
        Err(error) if error.is_replaced() => return Ok(None),
        Err(_) => return Ok(Some(Known { stamp, hash: None, offset: None })),
    };
    // It may have grown since it was stamped.
    stamp.bytes = contents.len() as u64;
    let hash = Some(Hash::of(&contents));
    let offset = old.filter(|old| old.hash == hash).and_then(|old| old.offset);
    let offset = Some(offset.map_or_else(|| store.keep(&contents), Ok)?);
    Ok(Some(Known { stamp, hash, offset }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_goes_before_it_is_read_is_left_for_the_next_look() {
        let (root, private) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let workspace = Workspace::open(root.path(), Default::default(), private.path()).unwrap();
        let store = Store::open(private.path()).unwrap();
        let replacements: [fn(&Path); 3] = [
            |_| (),
            |path| std::fs::create_dir(path).unwrap(),
            |path| std::os::unix::fs::symlink(path.file_name().unwrap(), path).unwrap(),
        ];
        for (name, replace) in ["removed", "folder", "link"].into_iter().zip(replacements) {
            let path = root.path().join(name);
            std::fs::write(&path, "text").unwrap();
            let stamp = Stamp::of_path(&path).unwrap();
            std::fs::remove_file(&path).unwrap();
            replace(&path);
            assert!(
                keep(&workspace, &store, name.as_ref(), stamp, None).unwrap().is_none(),
                "{name}"
            );
        }
    }
}
