//! Temporary folders that no other user can enter, and the removal of those that a killed process left.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use crate::error::{Doing, Result};
use crate::{Lock, children, remove_tree};

const PREFIX: &str = "substrate-scratch-";

/// An empty folder, which is removed when this is dropped.
pub struct Scratch {
    /// Inside the locked one, since a project's folder has a lock of its own.
    path: PathBuf,
    _outer: TempDir,
    _in_use: Option<Lock>,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    pub fn within(parent: &Path) -> Result<Self> {
        let make = || {
            let private = Permissions::from_mode(0o700);
            let outer =
                tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?;
            let (in_use, path) = (lock_folder(outer.path())?, outer.path().join("tmp"));
            fs::create_dir(&path).map(|()| Self { path, _outer: outer, _in_use: in_use })
        };
        make().doing("make a folder in", parent)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes what this user's killed processes left in `parent`.
    pub fn sweep(parent: &Path) -> Result<()> {
        let user = rustix::process::geteuid().as_raw();
        let is_ours = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
                && path.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == user)
        };
        // An empty one may be new, and not locked yet.
        let is_filled = |path: &PathBuf| children(path).next().is_some();
        let mut found = children(parent).filter(is_ours).filter(is_filled);
        found.try_for_each(|path| remove_if_abandoned(&path))
    }
}

/// Tells `remove_if_abandoned` that the folder's maker lives. `None` while someone else holds it.
pub fn lock_folder(folder: &Path) -> io::Result<Option<Lock>> {
    Lock::on(File::open(folder)?, Duration::ZERO)
}

/// Removes a folder, unless a process holds its lock.
pub fn remove_if_abandoned(folder: &Path) -> Result<()> {
    // Moved first: where locks exclude nobody, a live maker then fails instead of using half of it.
    let moved = folder.with_extension("gone");
    let take =
        || lock_folder(folder)?.map(|lock| fs::rename(folder, &moved).map(|()| lock)).transpose();
    match take() {
        Ok(Some(_lock)) => remove_tree(&moved),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error).doing("remove", folder),
        _ => Ok(()),
    }
}
