//! Files that appear whole or not at all, and are on disk when the call returns.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use tempfile::{Builder, NamedTempFile};

use crate::error::{Doing, Result};
use crate::folder::{folder_of, sync};

/// The name of what a killed writer leaves behind begins with this.
pub const UNFINISHED: &str = ".tmp";

/// Who may read a new file.
#[derive(Clone, Copy)]
pub enum Access {
    /// As for any file that the user makes, so that a project can be shared.
    Usual = 0o666,
    Private = 0o600,
}

/// A synced file beside `path`, ready to take that name. The caller then syncs the folder.
pub fn stage(path: &Path, contents: &[u8], access: Access) -> Result<NamedTempFile> {
    let permissions = Permissions::from_mode(access as u32);
    let file =
        Builder::new().prefix(UNFINISHED).permissions(permissions).tempfile_in(folder_of(path));
    let mut file = file.doing("write", path)?;
    file.as_file_mut().write_all(contents).doing("write", path)?;
    file.as_file().sync_all().doing("write", path)?;
    Ok(file)
}

pub fn replace(path: &Path, contents: &[u8], access: Access) -> Result<()> {
    commit(stage(path, contents, access)?, path).map(drop)
}

/// The file is locked until the result is dropped, so that others can tell that its writer lives.
pub fn replace_locked(path: &Path, contents: &[u8], access: Access) -> Result<File> {
    let staged = stage(path, contents, access)?;
    staged.as_file().lock().doing("lock", path)?;
    commit(staged, path)
}

fn commit(staged: NamedTempFile, path: &Path) -> Result<File> {
    let file = staged.persist(path).doing("write", path)?;
    sync(folder_of(path)).doing("write", path)?;
    Ok(file)
}

/// What a folder holds, without the files that are still being written. A missing folder is empty.
pub fn finished_files(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    let items = fs::read_dir(folder).into_iter().flatten().flatten();
    items.filter(|item| !item.file_name().as_encoded_bytes().starts_with(b"."))
}

/// Opens or makes a file to overwrite, unless a symbolic link is in its place. It is for files
/// that change too often to be synced, and whose readers cope with a torn one.
pub fn open_in_place(path: &Path) -> io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::from_raw_mode(0o666))?.into())
}
