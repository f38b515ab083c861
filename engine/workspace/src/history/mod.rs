//! What each writing turn changed in a workspace, kept so that it can be shown and reverted.
//!
//! A snapshot follows the workspace and keeps each version of its files. A [`Recording`] picks out
//! the changes that were the turn's own, and [`History::apply`] plays them in either direction.

mod apply;
mod attribution;
mod commit;
mod diff;
mod format_1;
mod merge;
mod moved_in;
mod patch;
mod pending;
mod plan;
mod prune;
mod recording;
mod series;
mod snapshot;
mod store;
mod turn;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use substrate_durable::{Lock, children, make_private_folder};

pub use self::apply::{Applied, Preview};
pub use self::attribution::{Step, StepId, StepKind};
pub use self::commit::{Commit, CommitError, Committed};
pub use self::diff::{ChangeKind, Diff, FileChange, diff_of_excerpts};
pub use self::patch::{Baseline, Patch};
pub use self::recording::Recording;
use self::snapshot::Snapshot;
use self::store::Store;
use self::turn::Turn;
pub use self::turn::{Direction, Summary};
use crate::error::{Doing, Error, Result};
use crate::paths::Workspace;
use crate::protection::Secrets;

/// In a history's folder, with a folder for each history of format 1 that was moved there.
const MOVED_FROM_FORMAT_1: &str = "format-1";

/// Clones share a snapshot, which makes every turn after their first quick.
#[derive(Clone)]
pub struct History {
    root: PathBuf,
    folder: PathBuf,
    /// Where format 1 kept it, inside the project.
    old_folder: Option<PathBuf>,
    kept_bytes: u64,
    snapshot: Arc<Mutex<Option<Snapshot>>>,
}

impl History {
    /// `folder` keeps the history of the workspace `root`. If it is `ALL/ID/NAME`, then
    /// `ALL/*/NAME` are those of the user's other workspaces. Nothing is touched yet.
    pub fn new(root: impl Into<PathBuf>, folder: impl Into<PathBuf>) -> Self {
        let (root, folder, snapshot) = (root.into(), folder.into(), Arc::default());
        Self { root, folder, old_folder: None, kept_bytes: prune::KEPT_BYTES, snapshot }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// All that the turn changed, ignored files included.
    pub fn diff(&self, name: &str) -> Result<Diff> {
        let (store, turn) = self.turn(name)?;
        Ok(Diff { is_incomplete: turn.is_incomplete(), ..diff::describe(&store, &turn.edits)? })
    }

    /// As an entry lists it.
    pub fn summary(&self, name: &str) -> Result<Summary> {
        Ok(self.turn(name)?.1.summary())
    }

    /// A turn may have run in another worktree or copy of the project, so all histories are tried.
    fn turn(&self, name: &str) -> Result<(Store, Turn)> {
        let others = self.folder.ancestors().nth(2).into_iter().flat_map(children);
        let others = others.filter_map(|it| Some(it.join(self.folder.file_name()?)));
        let all = std::iter::once(&self.folder).chain(&self.old_folder).cloned().chain(others);
        let with_moved = |it: PathBuf| {
            std::iter::once(it.clone()).chain(children(&it.join(MOVED_FROM_FORMAT_1)))
        };
        for folder in all.flat_map(with_moved).filter(|folder| folder.is_dir()) {
            if let Some(turn) = Turn::load(&Turn::path(&folder, name))? {
                return Ok((Store::open(&folder)?, turn));
            }
        }
        Err(Error::NotStored(name.into()))
    }

    fn workspace(&self) -> Result<Workspace> {
        Workspace::open(&self.root, Secrets::Visible, &self.folder)
    }

    /// The one lock for changing the workspace. It is on the workspace's own folder, which no
    /// cleaning removes and which takes it along when it is moved. `holder` completes "being
    /// changed by …" for those who find it taken.
    fn lock(&self, holder: &str, patience: Duration) -> Result<Lock> {
        let note = self.folder.join("holder");
        let lock = File::open(&self.root).and_then(|folder| Lock::on(folder, patience));
        let Some(lock) = lock.doing("lock", &self.root)? else {
            let holder = std::fs::read_to_string(note).ok().filter(|it| !it.is_empty());
            return Err(Error::Locked(holder.unwrap_or("another program".into())));
        };
        make_private_folder(&self.folder)?;
        if !std::fs::read(&note).is_ok_and(|noted| noted == holder.as_bytes()) {
            std::fs::write(&note, holder).doing("write", &note)?;
        }
        Ok(lock)
    }
}
