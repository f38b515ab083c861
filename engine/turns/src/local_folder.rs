//! `local/`, which holds what belongs to this machine.
//!
//! Git ignores it, but a project can still commit files there. A symbolic link among them would
//! have Substrate read or overwrite a file of the user's, so links are removed before use.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::Space;

impl Space {
    /// The folder for one kind of local file. It can be deleted, and may not exist yet.
    pub fn local(&self, kind: &str) -> PathBuf {
        static CLEARED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
        let (local, folder) = (self.path().join("local"), self.local_unchecked(kind));
        let mut cleared = CLEARED.lock();
        if cleared.insert(folder.clone()) {
            // From the top down, so that nothing is ever removed through a link.
            let is_folder = |path: &Path| {
                fs::symlink_metadata(path).is_ok_and(|it| unlink(path, it.file_type()))
            };
            if is_folder(&local) && is_folder(&folder) {
                remove_links(&folder);
            }
        }
        folder
    }

    /// For presence, which every command touches, and which guards its few files by itself.
    pub(crate) fn local_unchecked(&self, kind: &str) -> PathBuf {
        self.path().join("local").join(kind)
    }
}

fn remove_links(folder: &Path) {
    for item in fs::read_dir(folder).into_iter().flatten().flatten() {
        if item.file_type().is_ok_and(|kind| unlink(&item.path(), kind)) {
            remove_links(&item.path());
        }
    }
}

/// Removes `path` if it is a link, and says whether it is a real folder.
fn unlink(path: &Path, kind: fs::FileType) -> bool {
    if kind.is_symlink() {
        let _ = fs::remove_file(path);
    }
    kind.is_dir()
}
