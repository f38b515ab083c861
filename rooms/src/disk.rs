//! Syncs and locks, with errors that name the path.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use substrate_text::durable::{self, Access};

use crate::Error;
use crate::error::cannot;

const LOCK_PATIENCE: Duration = Duration::from_secs(60);

pub fn replace(path: &Path, text: &str) -> Result<(), Error> {
    durable::replace(path, text.as_bytes(), Access::Usual).map_err(cannot("write", path))
}

/// Opens or makes a file to overwrite, unless a symbolic link is in its place.
pub fn open_in_place(path: &Path) -> io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::from_raw_mode(0o666))?.into())
}

pub fn sync(path: &Path) -> Result<(), Error> {
    durable::sync(path).map_err(cannot("sync", path))
}

pub fn make_folder(path: &Path) -> Result<(), Error> {
    durable::make_folder(path).map_err(cannot("create", path))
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
