//! Making, syncing and removing folders.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::{Doing, Result};

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// What is in a folder. One that can't be listed has nothing.
pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|child| child.path())
}

/// Makes those above it too, and syncs each new name.
pub fn make_folder(path: &Path) -> Result<()> {
    if path.is_dir() || folder_of(path) == path {
        return Ok(());
    }
    make_folder(folder_of(path)).doing("create", path)?;
    fs::create_dir_all(path).doing("create", path)?;
    sync(folder_of(path)).doing("create", path)
}

/// For a file or a folder.
pub fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).doing("sync", path)
}

/// Quicker than a sync for each of very many files.
pub fn sync_file_system(path: &Path) -> Result<()> {
    #[cfg(target_os = "linux")]
    return rustix::fs::syncfs(File::open(path).doing("sync", path)?).doing("sync", path);
    #[cfg(not(target_os = "linux"))]
    {
        rustix::fs::sync();
        sync(path)
    }
}

/// Makes a folder, and those above it, that only this user can enter.
pub fn make_private_folder(folder: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).doing("make the folder", folder)
}

/// Removes a tree, even where a command has taken the write permission from its folders.
pub fn remove_tree(path: &Path) -> Result<()> {
    let Ok(found) = path.symlink_metadata() else { return Ok(()) };
    if !found.is_dir() {
        return fs::remove_file(path).doing("remove", path);
    }
    if fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, Permissions::from_mode(0o700));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.map(|entry| entry.path()));
    }
    fs::remove_dir_all(path).doing("remove", path)
}
