//! Files that appear whole or not at all, and are on disk when the call returns.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use tempfile::{Builder, NamedTempFile};

use crate::Error;
use crate::error::cannot;

/// What a killed writer leaves behind begins with this. No name of a room or an entry does.
pub const UNFINISHED: &str = ".tmp";

const LOCK_PATIENCE: Duration = Duration::from_secs(60);

/// A synced file beside `path`, ready to take that name. The caller then syncs the folder.
pub fn stage(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let folder = path.parent().expect("a file is in a folder");
    // The default would hide entries from the other users of a shared project.
    let mut file = Builder::new()
        .prefix(UNFINISHED)
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.as_file_mut().write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}

pub fn replace(path: &Path, text: &str) -> Result<(), Error> {
    let staged = stage(path, text).map_err(cannot("write", path))?;
    staged.persist(path).map_err(cannot("write", path))?;
    sync(path.parent().expect("a file is in a folder"))
}

/// Opens or makes a file to overwrite, unless a symbolic link is in its place.
pub fn open_in_place(path: &Path) -> io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::from_raw_mode(0o666))?.into())
}

pub fn sync(path: &Path) -> Result<(), Error> {
    File::open(path).and_then(|file| file.sync_all()).map_err(cannot("sync", path))
}

pub fn make_folder(path: &Path) -> Result<(), Error> {
    if path.is_dir() {
        return Ok(());
    }
    let parent = path.parent().expect("the root folder exists");
    make_folder(parent)?;
    fs::create_dir_all(path).map_err(cannot("create", path))?;
    sync(parent)
}

/// Locks an open folder until it is closed, or the process dies. A blocking lock would hang for
/// ever behind a process that was suspended while it held it.
pub fn lock(folder: &File, path: &Path) -> Result<(), Error> {
    let started = Instant::now();
    loop {
        match folder.try_lock() {
            Ok(()) => return Ok(()),
            Err(fs::TryLockError::Error(error)) => return Err(cannot("lock", path)(error)),
            Err(_) if started.elapsed() > LOCK_PATIENCE => {
                return Err(Error::Busy { path: path.into() });
            }
            Err(_) => std::thread::sleep((started.elapsed() / 8).min(Duration::from_millis(20))),
        }
    }
}
