//! The repository around a workspace, if there is one. Here Git is only asked, never told.

mod moves;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use substrate_text::git::{GitFolders, command};

pub use self::moves::Position;
use crate::stamp::Stamp;

#[derive(Clone)]
pub struct Repository {
    pub top: PathBuf,
    pub folders: GitFolders,
    /// The workspace, in which Git is run. The paths that it prints count from there.
    root: PathBuf,
    /// The user's ignore rules for all repositories.
    global_excludes: Option<PathBuf>,
    pub ignores_case: bool,
}

impl Repository {
    pub fn around(root: &Path) -> Option<Self> {
        let (top, folders) = GitFolders::around(root)?;
        let mut found = Self {
            top: top.into(),
            folders,
            root: root.into(),
            global_excludes: None,
            ignores_case: false,
        };
        let set = found.lines(&["config", "--path", "core.excludesFile"]).pop();
        let usual = || Some(substrate_text::folders::config()?.with_file_name("git/ignore"));
        found.global_excludes = set.map(|file| top.join(file)).or_else(usual);
        found.ignores_case = found.lines(&["config", "--bool", "core.ignoreCase"]) == ["true"];
        Some(found)
    }

    pub fn exclude_files(&self) -> Vec<PathBuf> {
        self.global_excludes
            .iter()
            .cloned()
            .chain([self.folders.common.join("info/exclude")])
            .collect()
    }

    /// They differ after whatever Git writes to this working tree, as each write makes a lock file.
    pub fn stamps(&self) -> Vec<Stamp> {
        let stash = self.folders.common.join("logs/refs/stash");
        [&self.folders.own, &stash].into_iter().filter_map(|it| Stamp::of_path(it)).collect()
    }

    pub fn index_stamp(&self) -> Option<Stamp> {
        Stamp::of_path(&self.folders.own.join("index"))
    }

    pub fn is_writing(&self) -> bool {
        self.folders.own.join("index.lock").exists()
    }

    /// In byte order.
    pub fn tracked(&self) -> Vec<String> {
        split(&self.output(&["ls-files", "-z"]), '\0')
    }

    fn paths(&self, words: &[&str]) -> BTreeSet<String> {
        split(&self.output(words), '\0').into_iter().collect()
    }

    fn lines(&self, words: &[&str]) -> Vec<String> {
        split(&self.output(words), '\n')
    }

    /// Empty where Git is missing or refuses.
    fn output(&self, words: &[&str]) -> Vec<u8> {
        command(&self.root).args(words).output().map(|ran| ran.stdout).unwrap_or_default()
    }
}

fn split(output: &[u8], end: char) -> Vec<String> {
    String::from_utf8_lossy(output).split_terminator(end).map(String::from).collect()
}
