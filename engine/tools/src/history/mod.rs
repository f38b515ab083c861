//! What each writing turn changed in a workspace, kept so that it can be shown and reverted.
//!
//! A turn is compared with a snapshot from its start, so it does not matter which program made
//! the changes. `.git`, `.substrate` and the bulk of what Git ignores are left out.

mod diff;
mod ignored;
mod prune;
mod revert;
mod snapshot;
mod store;
mod vigil;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::revert::{Direction, Preview};
use self::snapshot::Snapshot;
use self::store::{Store, Version};
pub use self::vigil::Vigil;
use crate::durable::{Lock, make_private_folder};
use crate::error::{Error, Result};
use crate::outcome::EffectKind;
use crate::policy::Policy;
use crate::protection::Secrets;
use crate::stamp::Stamp;
use crate::walk::{Git, Kind, Next, Walker};
use crate::workspace::{MAX_FILE_BYTES, Workspace};

#[derive(Clone, Debug)]
pub struct History {
    root: PathBuf,
    folder: PathBuf,
    kept_bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FileChange {
    /// From the top of the workspace.
    pub path: String,
    /// Created, modified or deleted.
    pub change: EffectKind,
    /// Lines; both are 0 for a file that is not text.
    pub added: usize,
    pub removed: usize,
}

/// A file before and after. `None` means that it did not exist.
type Versions = (Option<Version>, Option<Version>);

#[derive(Default, Serialize, Deserialize)]
struct Turn {
    files: BTreeMap<String, Versions>,
    is_reverted: bool,
    /// A revert or undo began and has not ended, so each file may be in either state.
    is_midway: bool,
    /// The end of the contents when it was recorded, which orders turns whatever the clock does.
    #[serde(default)]
    stored_until: u64,
}

/// Holds the workspace's one lock for writing turns, until it is finished or dropped.
pub struct WritingTurn {
    history: History,
    name: String,
    before: Snapshot,
    _lock: Lock,
}

impl History {
    /// `folder` keeps the snapshots of the workspace `root`. Neither is touched yet.
    pub fn new(root: impl Into<PathBuf>, folder: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), folder: folder.into(), kept_bytes: prune::KEPT_BYTES }
    }

    /// Keeps this much for the latest turns when it prunes.
    pub fn keeping(self, kept_bytes: u64) -> Self {
        Self { kept_bytes, ..self }
    }

    /// Takes the lock and a snapshot, or returns `None` while another turn has the lock. Beginning
    /// a turn again after a crash keeps its first snapshot, so that its changes add up.
    pub fn begin(&self, name: &str) -> Result<Option<WritingTurn>> {
        let Some(lock) = self.lock()? else { return Ok(None) };
        let before = self.open_turn(&self.store()?, name)?;
        Ok(Some(WritingTurn { history: self.clone(), name: name.into(), before, _lock: lock }))
    }

    /// The snapshot that the turn is compared with.
    fn open_turn(&self, store: &Store, name: &str) -> Result<Snapshot> {
        let mut before = store.load_snapshot();
        before.open_turn.take_if(|name| name == vigil::VIGIL);
        if before.open_turn.as_deref() == Some(name) {
            return Ok(before);
        }
        let mut now = before.retake(&self.workspace()?, store)?;
        // A turn that was never finished still gets its record.
        if let Some(abandoned) = &before.open_turn {
            record(store, abandoned, &before, &now)?;
            now = now.retake(&self.workspace()?, store)?;
        }
        now.open_turn = Some(name.into());
        store.save_snapshot(&now)?;
        Ok(now)
    }

    /// Whether the workspace has at most so many files and bytes, apart from what Git ignores. It
    /// looks no further than that.
    pub fn is_within(&self, mut files: u64, mut bytes: u64) -> Result<bool> {
        let (workspace, mut fits) = (self.workspace()?, true);
        Walker::default().walk(&workspace, "".as_ref(), |entry, git| {
            if git == Git::Ignores {
                return Next::Pass;
            }
            if entry.kind != Kind::Folder {
                let size = Stamp::of(&workspace, &entry.path).map_or(0, |stamp| stamp.bytes);
                let size = if size > MAX_FILE_BYTES { 0 } else { size };
                fits = files > 0 && size <= bytes;
                (files, bytes) = (files.saturating_sub(1), bytes.saturating_sub(size));
            }
            if fits { Next::Enter } else { Next::Stop }
        })?;
        Ok(fits)
    }

    pub fn changes(&self, name: &str) -> Result<Vec<FileChange>> {
        let (store, turn) = self.turn(name)?;
        diff::list(&store, &turn.files)
    }

    /// In the unified format.
    pub fn diff(&self, name: &str) -> Result<String> {
        let (store, turn) = self.turn(name)?;
        Ok(diff::describe(&store, &turn.files)?.1)
    }

    pub fn is_reverted(&self, name: &str) -> Result<bool> {
        Ok(self.turn(name)?.1.is_reverted)
    }

    fn turn(&self, name: &str) -> Result<(Store, Turn)> {
        let missing = || Error::NoChanges(name.into());
        let store = self.folder.is_dir().then(|| self.store()).ok_or_else(missing)??;
        let turn = store.load_turn(name)?.ok_or_else(missing)?;
        Ok((store, turn))
    }

    fn store(&self) -> Result<Store> {
        Store::open(&self.folder)
    }

    fn workspace(&self) -> Result<Workspace> {
        Workspace::open(&self.root, &Policy::default(), Secrets::Visible, &self.folder)
    }

    fn lock(&self) -> Result<Option<Lock>> {
        make_private_folder(&self.folder)?;
        Lock::take(&self.folder.join("lock"))
    }
}

impl WritingTurn {
    /// Records what changed since the snapshot, and gives up the lock.
    pub fn finish(self) -> Result<Vec<FileChange>> {
        let mut store = self.history.store()?;
        let now = self.before.retake(&self.history.workspace()?, &store)?;
        let turn = record(&store, &self.name, &self.before, &now)?;
        store.save_snapshot(&now)?;
        let changes = diff::list(&store, &turn.files)?;
        // The turn is recorded whether or not this works, and the next one tries again.
        let _ = prune::prune(&mut store, now, &self.name, self.history.kept_bytes);
        Ok(changes)
    }
}

fn record(store: &Store, name: &str, before: &Snapshot, now: &Snapshot) -> Result<Turn> {
    let earlier = store.load_turn(name)?;
    let is_new = earlier.is_none();
    let mut turn = earlier.filter(|turn| !turn.is_reverted).unwrap_or_default();
    for (path, (old, new)) in before.differences(now) {
        turn.files.entry(path).or_insert((old, None)).1 = new;
    }
    turn.files.retain(|_, (old, new)| !Version::same(old.as_ref(), new.as_ref()));
    turn.stored_until = store.end();
    // Most turns of a script change nothing, and a file for each would slow every later one.
    if !(is_new && turn.files.is_empty()) {
        store.save_turn(name, &turn)?;
    }
    Ok(turn)
}
