//! The server's small files under `local/`: whole, synced, and readable by this user only.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use substrate_kernel::Problem;
use substrate_text::durable::{self, Access};

/// The file is locked until the result is dropped, so that others can tell that its writer lives.
pub fn write(path: &Path, contents: &[u8]) -> Result<File, Problem> {
    let folder = durable::folder_of(path);
    let attempt = || {
        durable::make_folder(folder)?;
        let staged = durable::stage(path, contents, Access::Private)?;
        staged.as_file().lock()?;
        let file = staged.persist(path)?;
        durable::sync(folder).map(|()| file)
    };
    attempt().map_err(|error| unwritable(path, error))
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
