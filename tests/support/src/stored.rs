//! What earlier releases stored, from `tests/stored`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Project, source};

/// One folder for each format.
pub fn stored_formats() -> Vec<PathBuf> {
    let items = std::fs::read_dir(source("tests/stored")).unwrap();
    let folders: Vec<_> =
        items.map(|item| item.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    folders
}

impl Project {
    pub fn copy_in(&self, folder: &Path, name: &str) {
        let copied = Command::new("cp").arg("-R").arg(folder).arg(self.path().join(name)).status();
        assert!(copied.unwrap().success());
    }
}
