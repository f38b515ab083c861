//! A patch: what a turn changed in a private checkout. Each has a folder of its own, so saving one
//! waits for no turn in the project.
//!
//! Adopting a patch makes an ordinary turn of the same name, from the project's files as they then
//! are to the merged ones. That turn is what a revert takes back.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use substrate_durable::{make_private_folder, remove_tree, sync};
use substrate_text::OrLog;

use super::apply::{Applied, PATIENCE, Preview, carry_out};
use super::diff::{self, Diff};
use super::plan::{Plan, plan};
use super::snapshot::Snapshot;
use super::store::Store;
use super::turn::{Direction, Edit, Turn, Version};
use super::{History, prune};
use crate::checkout::Checkout;
use crate::error::{Error, Result};
use crate::index::Known;
use crate::index::bulk::is_bytecode;
use crate::stamp::{FILE_CLOCK_LAG, Hash};

/// In a history's folder.
pub(super) const PATCHES: &str = "patches";
/// How much of a checkout's earlier contents may pile up.
const SPARE_BYTES: u64 = 32 << 20;
/// For another process that is completing the same adoption.
const TIME_TO_FINISH: Duration = Duration::from_secs(60);

/// A checkout's files before a turn. The project's may have changed by the time that it ends.
pub struct Baseline {
    snapshot: Snapshot,
    files_hash: Hash,
}

pub struct Patch {
    pub diff: Diff,
    /// The hash of the project's files that it was made on.
    pub base: String,
}

impl Baseline {
    /// `files_hash` is the checkout's from before any set-up command.
    pub fn of(checkout: &Checkout, files_hash: Hash) -> Result<Self> {
        let folder = checkout.place.join("snapshot");
        make_private_folder(&folder)?;
        let mut snapshot = Snapshot::take(checkout.workspace()?, Store::open(&folder)?, None)?;
        prune::prune(&mut snapshot, &folder, SPARE_BYTES)?;
        Ok(Self { snapshot, files_hash })
    }
}

impl History {
    /// Saves all that has changed in the checkout since `baseline`, but for ignored and secret files.
    /// The ignored ones are put back, so that a check there sees the patch and nothing else.
    pub fn save_patch(&self, name: &str, baseline: Baseline) -> Result<()> {
        let Baseline { mut snapshot, files_hash } = baseline;
        let (changes, folder) = (snapshot.refresh(&[])?, self.patch_folder(name));
        remove_tree(&folder)?;
        make_private_folder(&folder)?;
        let mut store = Store::open(&folder)?;
        let (mut patch, mut ignored) = (Turn::default(), Turn::default());
        patch.base = Some(files_hash.to_string());
        let workspace = &snapshot.workspace;
        for change in changes.into_iter().filter(|change| !workspace.is_shared(&change.path)) {
            let Some(path) = change.path.to_str() else { continue };
            // A new file gets the owner of its folder in the project.
            let version = |known: Known| Version { owner: None, ..known.into() };
            let (before, after) = (change.before.map(version), change.after.map(version));
            let mut edit = Edit { before, after, is_observed: false };
            if snapshot.sources().ignores(workspace, &change.path) {
                ignored.edits.insert(path.into(), vec![edit]);
                continue;
            }
            for version in edit.versions_mut() {
                *version = copy(version, &snapshot.store, &store)?;
            }
            patch.edits.insert(path.into(), vec![edit]);
        }
        store.sync()?;
        patch.save(&Turn::path(&folder, name))?;
        folder.ancestors().skip(1).take(2).try_for_each(sync)?;
        self.remove_old_patches();

        let put_back = plan(workspace, &snapshot.store, &ignored, Direction::Revert)?;
        for (folder, _) in snapshot.sources().passed_over().iter().filter(|it| is_bytecode(&it.0)) {
            let _ = workspace.dir.remove_dir_all(folder);
        }
        carry_out(workspace, &snapshot.store, &put_back, None)
    }

    pub fn patch(&self, name: &str) -> Result<Patch> {
        let (store, patch) = self.load_patch(name)?;
        let diff = diff::describe(&store, &patch.edits)?;
        Ok(Patch { diff, base: patch.base.unwrap_or_default() })
    }

    /// One of its files before and after. It is empty where there is none, or it is not text.
    pub fn patch_texts(&self, name: &str, path: &str) -> Result<[String; 2]> {
        let (store, patch) = self.load_patch(name)?;
        let Some(edit) = patch.edits.get(path).and_then(|edits| edits.first()) else {
            return Ok(Default::default());
        };
        let text = |version: &Option<Version>| -> Result<String> {
            let lines = version.as_ref().map(|it| diff::lines_of(&store, it)).transpose()?;
            Ok(String::from_utf8_lossy(&lines.flatten().unwrap_or_default()).into())
        };
        Ok([text(&edit.before)?, text(&edit.after)?])
    }

    /// Merges the patch into a checkout. On a conflict nothing changes.
    pub fn patch_checkout(&self, name: &str, checkout: &Checkout) -> Result<()> {
        let (workspace, (store, patch)) = (checkout.workspace()?, self.load_patch(name)?);
        let plan = plan(&workspace, &store, &patch, Direction::Apply)?;
        if !plan.touched.is_empty() {
            return Err(Error::Conflict(plan.touched));
        }
        carry_out(&workspace, &store, &plan, None)
    }

    /// What `adopt` would do. It fails as that would.
    pub fn preview_adoption(&self, name: &str) -> Result<Preview> {
        if self.is_being_adopted(name) {
            return self.preview(name, Direction::Apply);
        }
        let (store, Plan { edits, touched, left, .. }) = self.plan_adoption(name)?;
        let diff = diff::describe(&store, &edits)?;
        Ok(Preview { files: diff.files, diff: diff.text, touched, left })
    }

    /// Merges the patch into the workspace, or completes an adoption that was cut short. `mark` and
    /// `record` are as for `apply`.
    pub fn adopt<T, E: From<Error>>(
        &self,
        name: &str,
        mark: u64,
        record: impl FnOnce(u64) -> std::result::Result<T, E>,
    ) -> std::result::Result<Applied<T>, E> {
        let patience = if self.is_being_adopted(name) { TIME_TO_FINISH } else { PATIENCE };
        let lock = self.lock("an adoption", patience)?;
        let left = if self.is_being_adopted(name) { Vec::new() } else { self.stage(name)? };
        let applied = self.apply_under(&lock, name, Direction::Apply, mark, record)?;
        Ok(Applied { left, ..applied })
    }

    fn is_being_adopted(&self, name: &str) -> bool {
        let applying = self.turn(name).ok().and_then(|(_, turn)| turn.applying);
        applying.is_some_and(|applying| applying.direction == Direction::Apply)
    }

    /// Saves the adoption as a turn that is yet to be applied. Gives the files that it leaves out.
    fn stage(&self, name: &str) -> Result<Vec<String>> {
        let (from, Plan { mut edits, left, .. }) = self.plan_adoption(name)?;
        let mut store = Store::open(&self.folder)?;
        for version in edits.values_mut().flatten().flat_map(Edit::versions_mut) {
            *version = copy(version, &from, &store)?;
        }
        store.sync()?;
        let mut turn = Turn::default();
        (turn.edits, turn.is_reverted) = (edits, true);
        (turn.began, turn.stored_until) = (Some(SystemTime::now() - FILE_CLOCK_LAG), store.end());
        turn.save(&Turn::path(&self.folder, name))?;
        Ok(left)
    }

    fn plan_adoption(&self, name: &str) -> Result<(Store, Plan)> {
        let (store, patch) = self.load_patch(name)?;
        let plan = plan(&self.workspace()?, &store, &patch, Direction::Apply)?;
        match plan {
            _ if patch.edits.is_empty() => Err(Error::NothingToDo("that patch is empty")),
            Plan { touched, .. } if !touched.is_empty() => Err(Error::Conflict(touched)),
            _ if !plan.edits.is_empty() => Ok((store, plan)),
            Plan { left, .. } if !left.is_empty() => Err(Error::NotKept(left)),
            _ => Err(Error::NothingToDo("the files have that patch's changes already")),
        }
    }

    pub(super) fn patch_folder(&self, name: &str) -> PathBuf {
        self.folder.join(PATCHES).join(Hash::of(name.as_bytes()).short())
    }

    fn load_patch(&self, name: &str) -> Result<(Store, Turn)> {
        let folder = self.patch_folder(name);
        let patch = Turn::load(&Turn::path(&folder, name))?;
        let patch = patch.ok_or_else(|| Error::NotStored(name.into()))?;
        Ok((Store::open(&folder)?, patch))
    }

    /// The newest stay, up to as much as is kept for turns. The very newest stays in any case.
    fn remove_old_patches(&self) {
        let folders = self.folder.join(PATCHES).read_dir().into_iter().flatten().flatten();
        let described = |folder: std::fs::DirEntry| {
            let contents = folder.path().join("contents").metadata().ok()?;
            Some((contents.modified().ok()?, contents.len(), folder.path()))
        };
        let mut patches: Vec<_> = folders.filter_map(described).collect();
        patches.sort();
        let mut newer_bytes = 0;
        for (_, bytes, folder) in patches.into_iter().rev() {
            if newer_bytes > self.kept_bytes {
                remove_tree(&folder).or_log("remove an old patch");
            }
            newer_bytes += bytes;
        }
    }
}

/// The same version, with its contents in the store `to`.
fn copy(version: &Version, from: &Store, to: &Store) -> Result<Version> {
    let keep = |contents: Vec<u8>| Ok((to.keep(&contents)?, contents.len() as u64));
    let place: Result<_> = from.read(version)?.map(keep).transpose();
    Ok(Version { place: place?, contents: None, ..version.clone() })
}
