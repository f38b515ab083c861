//! Changes to files under an open folder, which no link can lead out of. Each step is a call of
//! its own, so that a batch of files shares its syncs.

use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use crate::error::{Doing, Result};
use crate::folder::folder_of;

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
        self.0.extend(path.parent().map(|_| folder_of(path).to_owned()));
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
        let sync = |folder: &PathBuf| dir.open(folder)?.sync_all();
        self.0.iter().try_for_each(|folder| match sync(folder) {
            // It was removed or replaced in turn, which the folder above it records.
            Err(_) if !dir.is_dir(folder) => Ok(()),
            synced => synced.doing("sync", folder),
        })
    }
}
