//! Keeps a workspace as it is for turns that may change nothing, where no sandbox holds them to that.
//!
//! Any number of them run at once, in any processes, and share the snapshot that the first one took.
//! As each ends, whatever differs from it is put back. A person's edit looks like a turn's, so
//! nothing is put back before the changed version has been kept.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use substrate_text::durable;

use super::revert::{Plan, carry_out, narrow};
use super::{FileChange, History, diff};
use crate::durable::{Lock, make_private_folder, save};
use crate::error::{Doing, Error, Result};

/// In place of a turn's name, on the snapshot that a vigil keeps to. No run has such an id.
pub const VIGIL: &str = "+vigil";
/// For the others that are ending their vigils.
const PATIENCE: Duration = Duration::from_secs(120);

/// Keeps writing turns and reverts out, until it is ended or dropped.
pub struct Vigil {
    history: History,
    _locks: [Lock; 2],
}

impl History {
    /// `None` while a writing turn has the workspace, or another vigil is beginning or ending.
    pub fn begin_vigil(&self) -> Result<Option<Vigil>> {
        make_private_folder(&self.folder)?;
        let [writers, busy, members] =
            ["lock", "vigil-busy", "vigil-members"].map(|name| self.folder.join(name));
        let Some(writers) = Lock::share(&writers)? else { return Ok(None) };
        let Some(_busy) = Lock::within(&busy, Duration::from_millis(100))? else { return Ok(None) };
        // An old snapshot is never kept to: all that a person has done since would be put back.
        if Lock::take(&members)?.is_some() {
            self.open_turn(&self.store()?, VIGIL)?;
        }
        let member = Lock::share(&members)?;
        Ok(member.map(|member| Vigil { history: self.clone(), _locks: [writers, member] }))
    }
}

impl Vigil {
    /// Returns the changes that it put back. If there are any, it makes the folder `kept`, with the
    /// changed versions under `files/` and a `changes.diff`.
    ///
    /// It leaves what a revert would leave, and files that a program has open for writing: those are
    /// someone's log or database, or belong to a turn that has yet to end.
    pub fn end(self, kept: &Path) -> Result<Vec<FileChange>> {
        let history = &self.history;
        let busy = Lock::within(&history.folder.join("vigil-busy"), PATIENCE)?;
        let _busy = busy.ok_or(Error::TurnUnderWay)?;
        let (workspace, store) = (history.workspace()?, history.store()?);
        let before = store.load_snapshot();
        if before.open_turn.as_deref() != Some(VIGIL) {
            return Err(Error::damaged(
                &history.folder,
                "its snapshot was removed during the turn",
            ));
        }
        let now = before.retake(&workspace, &store)?;
        let mut plan: Plan =
            before.differences(&now).map(|(path, (old, new))| (path, (new, old))).collect();
        if !plan.is_empty() {
            let open = open_for_writing();
            plan.retain(|path, _| !open.contains(&workspace.root.join(path)));
        }
        let (_, changed_again) = narrow(&workspace, &mut plan, false);
        plan.retain(|path, _| !changed_again.contains(path));
        if plan.is_empty() {
            return Ok(Vec::new());
        }

        let changed =
            plan.iter().map(|(path, (new, old))| (path.clone(), (old.clone(), new.clone())));
        let (mut changes, diff) = diff::describe(&store, &changed.collect())?;
        keep(&workspace.root, &plan, kept, &diff)?;
        // Keeping takes syncs, and meanwhile someone may have saved a file again.
        let (_, changed_again) = narrow(&workspace, &mut plan, false);
        plan.retain(|path, _| !changed_again.contains(path));
        carry_out(&workspace, &store, &plan)?;
        changes.retain(|change| plan.contains_key(&change.path));
        Ok(changes)
    }
}

fn keep(root: &Path, plan: &Plan, kept: &Path, diff: &str) -> Result<()> {
    let above = kept.parent().unwrap_or(kept);
    make_private_folder(above)?;
    // This fails rather than overwrite what an earlier vigil kept.
    fs::create_dir(kept).doing("make the folder", kept)?;
    let mut unsynced: HashSet<PathBuf> = kept.ancestors().take(3).map(Into::into).collect();
    for path in plan.iter().filter(|(_, (new, _))| new.is_some()).map(|(path, _)| path) {
        let (file, copy) = (root.join(path), kept.join("files").join(path));
        make_private_folder(copy.parent().unwrap_or(kept))?;
        let is_link = file.is_symlink();
        let copied = if is_link {
            file.read_link().and_then(|target| std::os::unix::fs::symlink(target, &copy))
        } else {
            fs::copy(&file, &copy).map(drop)
        };
        match copied {
            // It has gone since, and the next look leaves it out.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
            copied => copied.doing("keep a copy of", &file)?,
        }
        let made = copy.ancestors().skip(usize::from(is_link)).take_while(|it| *it != kept);
        unsynced.extend(made.map(Into::into));
    }
    save(&kept.join("changes.diff"), diff.as_bytes())?;
    unsynced.iter().try_for_each(|path| durable::sync(path).doing("sync", path))
}

/// Empty without `/proc`.
fn open_for_writing() -> HashSet<PathBuf> {
    let children = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let descriptors = children("/proc".into()).flat_map(|it| children(it.path().join("fd")));
    let writing = descriptors.filter(|link| link.metadata().is_ok_and(|it| it.mode() & 0o200 != 0));
    writing.filter_map(|link| link.path().read_link().ok()).collect()
}
