//! The project as a whole: its layout, its manual, and the data that earlier releases stored.

mod binary;
mod doctor;
mod layout;
mod log;
mod manual;
mod stored;
mod stored_changes;

use std::path::{Path, PathBuf};

use substrate_test_support::source;

/// The files below a folder of the project that have this extension.
fn files(folder: impl AsRef<Path>, extension: &str) -> Vec<PathBuf> {
    let items = std::fs::read_dir(source(folder)).unwrap().map(|item| item.unwrap().path());
    let found =
        items.flat_map(|path| if path.is_dir() { files(path, extension) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}
