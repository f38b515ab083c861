//! Changes to files that a crash or a power cut leaves either whole or undone.

use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use substrate_text::durable::{self, Access};
use substrate_text::lock_within;

use crate::error::{Doing, Result};
use crate::paths::dotted;

/// A name beside `path` for its next contents.
pub fn draft_name(path: &Path) -> PathBuf {
    path.with_file_name(format!(".substrate-{}.tmp", uuid::Uuid::new_v4().simple()))
}

/// A file's next contents, written beside it. Dropping it before `commit` removes it.
pub struct Draft<'a> {
    dir: &'a Dir,
    file: File,
    name: Option<&'a Path>,
    path: &'a Path,
}

impl<'a> Draft<'a> {
    pub fn write(
        dir: &'a Dir,
        name: &'a Path,
        path: &'a Path,
        contents: &[u8],
        mode: Option<u32>,
    ) -> Result<Self> {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(mode.map_or(0o666, |_| 0o600));
        let file = dir.open_with(name, &options).doing("write", path)?.into_std();
        let mut draft = Self { dir, file, name: Some(name), path };
        draft.file.write_all(contents).doing("write", path)?;
        if let Some(mode) = mode {
            draft
                .file
                .set_permissions(Permissions::from_mode(mode & 0o777))
                .doing("write", path)?;
        }
        start_writeback(&draft.file);
        Ok(draft)
    }

    /// Keeps a replaced file's owner, which only root can be asked to do.
    pub fn give_to(&self, user: u32, group: u32) {
        let _ = std::os::unix::fs::fchown(&self.file, Some(user), Some(group));
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_all().doing("sync", self.path)
    }

    /// Call `sync` before this, and sync the folder after it.
    pub fn commit(mut self) -> Result<()> {
        let name = self.name.expect("only a commit takes the name");
        self.dir.rename(name, self.dir, self.path).doing("replace", self.path)?;
        self.name = None;
        Ok(())
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if let Some(name) = self.name {
            let _ = self.dir.remove_file(name);
        }
    }
}

/// Sends a file's data on its way without waiting, so that several syncs overlap.
fn start_writeback(_file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(_file, 0, None, rustix::fs::Advice::DontNeed);
}

/// The folders whose entries changed, to be synced once each.
#[derive(Default)]
pub struct Folders(BTreeSet<PathBuf>);

impl Folders {
    /// Notes the folder that holds `path`.
    pub fn note(&mut self, path: &Path) {
        self.0.extend(path.parent().map(Path::to_owned));
    }

    /// Notes the folder that is to hold `path`, and makes it if it is missing.
    pub fn prepare_for(&mut self, dir: &Dir, path: &Path) -> Result<()> {
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !dir.is_dir(folder);
        let missing: Vec<_> = path.ancestors().skip(1).take_while(is_missing).collect();
        if let Some(folder) = missing.first() {
            dir.create_dir_all(folder).doing("make the folder", folder)?;
        }
        missing.into_iter().chain([path]).for_each(|inner| self.note(inner));
        Ok(())
    }

    pub fn sync(self, dir: &Dir) -> Result<()> {
        let sync = |folder: &PathBuf| dir.open(dotted(folder))?.sync_all();
        self.0.iter().try_for_each(|folder| match sync(folder) {
            // It was removed or replaced in turn, which the folder above it records.
            Err(_) if !dir.is_dir(dotted(folder)) => Ok(()),
            synced => synced.doing("sync", dotted(folder)),
        })
    }
}

/// Replaces one of Substrate's own files, which only this user can read.
pub fn save(path: &Path, contents: &[u8]) -> Result<()> {
    durable::replace(path, contents, Access::Private).doing("write", path)
}

pub fn sync_folder(folder: &Path) -> Result<()> {
    durable::sync(folder).doing("sync", folder)
}

/// Quicker than a sync for each of very many files.
pub fn sync_file_system(path: &Path) -> Result<()> {
    #[cfg(target_os = "linux")]
    return rustix::fs::syncfs(File::open(path).doing("sync", path)?).doing("sync", path);
    #[cfg(not(target_os = "linux"))]
    {
        rustix::fs::sync();
        sync_folder(path)
    }
}

/// Makes a folder, and those above it, that only this user can enter.
pub fn make_private_folder(folder: &Path) -> Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).doing("make the folder", folder)
}

/// Removes a tree, even where a command has taken the write permission from its folders.
pub fn remove_tree(path: &Path) -> Result<()> {
    let Ok(found) = path.symlink_metadata() else { return Ok(()) };
    if !found.is_dir() {
        return std::fs::remove_file(path).doing("remove", path);
    }
    if std::fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = std::fs::set_permissions(&folder, Permissions::from_mode(0o700));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.map(|entry| entry.path()));
    }
    std::fs::remove_dir_all(path).doing("remove", path)
}

/// A lock on a file, held until this is dropped or the process dies.
pub struct Lock(File);

impl Lock {
    /// Makes the file if need be. `None` while someone else holds it.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let file = File::options().create(true).read(true).append(true).open(path);
        Self::on(file.doing("open", path)?, Duration::ZERO).doing("lock", path)
    }

    /// For a file or folder that is open. `None` if someone else still holds it after `patience`.
    pub fn on(file: File, patience: Duration) -> std::io::Result<Option<Self>> {
        Ok(lock_within(&file, patience)?.then(|| Self(file)))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is just starting shares the file.
        let _ = self.0.unlock();
    }
}
