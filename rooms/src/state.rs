//! What is kept about a project in the user's state folder, where git cannot remove it.
//!
//! ```text
//! working-copies/ID/path             where the project was
//! working-copies/ID/rooms/ROOM/      all that is kept about one room
//! working-copies/ID/drivers/         the locks of its drivers
//! working-copies/ID/servers/         where it is served
//! working-copies/ID/snapshots/       what its agents' turns changed
//! working-copies/ID/checkouts/       its private checkouts
//! working-copies/ID/key-variables/   the names of variables that hold keys
//! ```
//!
//! All of it is a second line of defence: a room works without it.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use substrate_durable::folder_of;
use substrate_text::OrLog;
use substrate_text::git_ignore::ignore_contents;

use crate::project::{FolderId, Project};

/// What is kept about a project that can't be found is removed when it has been unused this long.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const PATH_FILE: &str = "path";

/// Opens or makes a file under the project's state folder, for this user alone.
pub(crate) fn open(project: &Project, path: &Path, how: &mut OpenOptions) -> io::Result<File> {
    let how = how.create(true).mode(0o600);
    match how.open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            make_folder(project, folder_of(path)).and_then(|_| how.open(path))
        }
        opened => opened,
    }
}

/// `folder` may be relative to the project's state folder.
pub(crate) fn make_folder(project: &Project, folder: &Path) -> io::Result<PathBuf> {
    let project = project.location();
    let own = project.state.as_ref().ok_or(io::ErrorKind::NotFound)?;
    let (is_new, folder) = (!own.exists(), own.join(folder));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    fs::write(own.join(PATH_FILE), project.root.as_os_str().as_bytes())?;
    if is_new {
        // A home folder can be a repository too.
        ignore_contents(folder_of(own))?;
        remove_abandoned(folder_of(own));
    }
    Ok(folder)
}

fn remove_abandoned(working_copies: &Path) {
    for kept in fs::read_dir(working_copies).into_iter().flatten().flatten() {
        let Ok(path) = fs::read(kept.path().join(PATH_FILE)) else { continue };
        let found = FolderId::at(OsStr::from_bytes(&path).as_ref());
        if found.is_none_or(|id| *id.key() != kept.file_name()) && is_unused(&kept.path()) {
            fs::remove_dir_all(kept.path()).or_log("remove a deleted room's state");
        }
    }
}

fn is_unused(path: &Path) -> bool {
    let age = fs::symlink_metadata(path).and_then(|it| it.modified()).map(|time| time.elapsed());
    matches!(age, Ok(Ok(age)) if age > KEPT_FOR)
        && fs::read_dir(path).into_iter().flatten().flatten().all(|item| is_unused(&item.path()))
}
