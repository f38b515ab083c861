//! `local/`, which holds what belongs to this machine.
//!
//! Git ignores it, but a project can still commit files there. A symbolic link among them would
//! have Substrate read or overwrite a file of the user's, so links are removed before use.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use substrate_durable as durable;
use substrate_text::{OrLog, git_ignore};

use crate::Space;

impl Space {
    /// The folder for one kind of local file, to read. It can be deleted, and may not exist.
    pub fn local(&self, kind: &str) -> PathBuf {
        static CLEARED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
        let local = self.path().join("local");
        let folder = local.join(kind);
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

    /// As `local`, to write in. Git ignores it, whichever branch is checked out.
    pub fn make_local(&self, kind: &str) -> io::Result<PathBuf> {
        let folder = self.local(kind);
        self.make_local_folder()?;
        durable::make_folder(&folder)?;
        Ok(folder)
    }

    /// Alone, it is for presence, which every command touches and which guards its few files itself.
    pub(crate) fn make_local_folder(&self) -> io::Result<()> {
        let local = self.path().join("local");
        // A project that was deleted is not made again.
        for folder in [self.path(), &local] {
            fs::create_dir(folder).or_else(|error| folder.is_dir().then_some(()).ok_or(error))?;
        }
        git_ignore::ignore_contents(&local)
    }

    /// Makes a folder that belongs to this working copy, and is out of git's reach: it is in the
    /// user's state folder.
    pub fn make_in_state(&self, inside: impl AsRef<Path>) -> io::Result<PathBuf> {
        self.files.make_in_state(inside.as_ref())
    }

    /// Where `make_in_state` would make it.
    pub fn in_state(&self, inside: impl AsRef<Path>) -> Option<PathBuf> {
        self.files.in_state(inside.as_ref())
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
        fs::remove_file(path).or_log("remove a link from the local folder");
    }
    kind.is_dir()
}
