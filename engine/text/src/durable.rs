//! Files that appear whole or not at all, and are on disk when the call returns.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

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
pub fn stage(path: &Path, contents: &[u8], access: Access) -> io::Result<NamedTempFile> {
    let permissions = Permissions::from_mode(access as u32);
    let mut file =
        Builder::new().prefix(UNFINISHED).permissions(permissions).tempfile_in(folder_of(path))?;
    file.as_file_mut().write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}

pub fn replace(path: &Path, contents: &[u8], access: Access) -> io::Result<()> {
    stage(path, contents, access)?.persist(path)?;
    sync(folder_of(path))
}

/// For a file or a folder.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Makes those above it too.
pub fn make_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() || folder_of(path) == path {
        return Ok(());
    }
    make_folder(folder_of(path))?;
    fs::create_dir_all(path)?;
    sync(folder_of(path))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
