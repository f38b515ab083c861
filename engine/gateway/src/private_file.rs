//! The server's small files under `local/`: whole, synced, and readable by this user only.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use substrate_kernel::Problem;
use tempfile::NamedTempFile;

/// The file is locked until the result is dropped, so that others can tell that its writer lives.
pub fn write(path: &Path, contents: &[u8]) -> Result<File, Problem> {
    let folder = path.parent().expect("a file is in a folder");
    let attempt = || {
        make_folder(folder)?;
        let mut staged = NamedTempFile::new_in(folder)?;
        staged.write_all(contents)?;
        staged.as_file().lock()?;
        staged.as_file().sync_all()?;
        let file = staged.persist(path)?;
        sync(folder).map(|()| file)
    };
    attempt().map_err(|error| unwritable(path, error))
}

fn make_folder(folder: &Path) -> io::Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.is_dir()) else { return Ok(()) };
    make_folder(parent)?;
    fs::create_dir_all(folder)?;
    sync(parent)
}

pub fn sync(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// What a folder holds, without the files that are still being written. A missing folder is empty.
pub fn list(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    let items = fs::read_dir(folder).into_iter().flatten().flatten();
    items.filter(|item| !item.file_name().as_encoded_bytes().starts_with(b"."))
}

pub fn unwritable(path: &Path, error: io::Error) -> Problem {
    let message = format!("Could not write {}: {error}.", path.display());
    Problem::failed("io", message, "Check the disk's free space and permissions.")
}
