//! The folder in which a room is put together before it gets its name.

use std::fs::File;
use std::path::Path;

use substrate_durable::{self as durable, Lock, UNFINISHED};
use substrate_text::OrLog;
use tempfile::TempDir;

use crate::error::{Error, cannot};
use crate::room::wait_for_lock;

/// It keeps two spellings of one name from being given at once, and a folder from being swept
/// before its maker has locked it.
pub(crate) fn lock_names(rooms: &Path) -> Result<File, Error> {
    let folder = File::open(rooms).map_err(cannot("open", rooms))?;
    wait_for_lock(&folder, rooms).map(|()| folder)
}

/// The lock tells a sweep that the folder's maker lives.
pub(crate) fn begin(rooms: &Path) -> Result<(TempDir, Option<Lock>), Error> {
    sweep(rooms)?;
    let _names = lock_names(rooms)?;
    let staged = tempfile::Builder::new().prefix(&prefix()).tempdir_in(rooms);
    let staged = staged.map_err(cannot("write in", rooms))?;
    let lock = durable::lock_folder(staged.path()).map_err(cannot("lock", staged.path()))?;
    Ok((staged, lock))
}

/// Removes what killed makers left. A fork's holds a copy of another room's entries.
pub(crate) fn sweep(rooms: &Path) -> Result<(), Error> {
    let prefix = prefix();
    let is_staged = |name: &str| name.starts_with(&prefix);
    for path in durable::children(rooms) {
        if path.file_name().and_then(|name| name.to_str()).is_some_and(is_staged) {
            let _names = lock_names(rooms)?;
            durable::remove_if_abandoned(&path).or_log("remove an unfinished room");
        }
    }
    Ok(())
}

fn prefix() -> String {
    format!("{UNFINISHED}-new-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_spares_a_live_makers_folder_and_removes_a_dead_ones() {
        let rooms = tempfile::tempdir().unwrap();
        let (staged, lock) = begin(rooms.path()).unwrap();
        sweep(rooms.path()).unwrap();
        assert!(staged.path().exists());
        drop(lock);
        sweep(rooms.path()).unwrap();
        assert_eq!(durable::children(rooms.path()).count(), 0);
    }
}
