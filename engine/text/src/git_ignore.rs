//! Keeps a folder of this machine's own files out of git.
//!
//! The rule lies inside the folder and ignores itself too. So it holds on every branch, also on one
//! from before the space, where no tracked `.gitignore` names the folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

pub const FILE: &str = ".gitignore";
const EVERYTHING: &str = "# These files belong to one machine.\n*\n";

/// Makes git ignore all that is in `folder`. It does nothing where there is no such folder.
pub fn ignore_contents(folder: &Path) -> io::Result<()> {
    if !fs::symlink_metadata(folder).is_ok_and(|folder| folder.is_dir()) {
        return Ok(());
    }
    let path = folder.join(FILE);
    match fs::symlink_metadata(&path) {
        Ok(file) if file.is_file() && ignores_everything(&path, file.len()) => return Ok(()),
        // Cut short by a crash, or a link, which git does not follow.
        Ok(_) => _ = fs::remove_file(&path),
        Err(_) => {}
    }
    match File::create_new(&path) {
        // Another process was quicker, or the folder has just been removed.
        Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) => {
            Ok(())
        }
        file => file?.write_all(EVERYTHING.as_bytes()),
    }
}

fn ignores_everything(path: &Path, length: u64) -> bool {
    length == EVERYTHING.len() as u64
        || crate::read_file(path, 1 << 16).is_ok_and(|text| text.lines().any(|line| line == "*"))
}
