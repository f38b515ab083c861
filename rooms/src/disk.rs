//! Syncs and locks, with errors that name the path.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use substrate_text::durable::{self, Access};
use substrate_text::lock_within;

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

/// Locks an open folder until it is closed, or the process dies.
pub fn lock(folder: &File, path: &Path) -> Result<(), Error> {
    let is_ours = lock_within(folder, LOCK_PATIENCE).map_err(cannot("lock", path))?;
    if is_ours { Ok(()) } else { Err(Error::Busy { path: path.into() }) }
}
