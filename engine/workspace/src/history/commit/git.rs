//! The plumbing commands of Git that a commit is made with. All run at the top of the working tree.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};
use substrate_text::git::{GitFolders, command};

use super::error::{CommitError, Result};
use crate::history::merge::File;

/// The first with `git hook run`.
const OLDEST_GIT: [u32; 2] = [2, 36];
pub const SUBMODULE: u32 = 0o160_000;

/// A file in a tree or an index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blob {
    pub mode: u32,
    pub id: String,
}

/// By path. Names that are not UTF-8 are never a turn's, and are left out.
pub type Listing = BTreeMap<String, Blob>;

#[derive(Clone)]
pub struct Git {
    pub top: PathBuf,
    pub own_folder: PathBuf,
    /// In place of the user's own.
    pub index: Option<PathBuf>,
}

impl Git {
    pub fn around(root: &Path) -> Result<Self> {
        let (top, folders) = GitFolders::around(root).ok_or(CommitError::NoRepository)?;
        let git = Self { top: top.into(), own_folder: folders.own, index: None };
        let version = git.line(&["version"])?;
        let numbers = version.split([' ', '.']).filter_map(|it| it.parse::<u32>().ok());
        if numbers.lt(OLDEST_GIT) { Err(CommitError::OldGit(version)) } else { Ok(git) }
    }

    pub fn run(&self, words: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let failed =
            |said: &str| CommitError::Git { command: words[0].into(), said: said.trim().into() };
        let mut git = command(&self.top);
        git.args(words).envs(self.index.iter().map(|index| ("GIT_INDEX_FILE", index)));
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let ran = git.spawn().and_then(|mut child| {
            let mut stdin = child.stdin.take().expect("it is piped");
            std::thread::scope(|scope| {
                // If it stops reading, its exit status says why.
                scope.spawn(move || stdin.write_all(input));
                child.wait_with_output()
            })
        });
        match ran.map_err(|error| failed(&error.to_string()))? {
            ran if ran.status.success() => Ok(ran.stdout),
            ran => Err(failed(&String::from_utf8_lossy(&ran.stderr))),
        }
    }

    pub fn line(&self, words: &[&str]) -> Result<String> {
        self.line_for(words, &[])
    }

    pub fn line_for(&self, words: &[&str], input: &[u8]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(words, input)?).trim_end().into())
    }

    pub fn is_set(&self, setting: &str, usual: bool) -> bool {
        self.line(&["config", "--bool", setting]).map_or(usual, |value| value == "true")
    }

    /// `None` on a branch that has no commit yet.
    pub fn head(&self) -> Option<String> {
        self.line(&["rev-parse", "--verify", "--quiet", "HEAD^{commit}"]).ok()
    }

    /// `None` with a detached HEAD.
    pub fn branch(&self) -> Option<String> {
        self.line(&["symbolic-ref", "--short", "--quiet", "HEAD"]).ok()
    }

    /// Fails during a merge or the like, whose own commit would be mixed up with ours.
    pub fn check_idle(&self) -> Result<()> {
        let marks = [
            ("MERGE_HEAD", "a merge"),
            ("rebase-merge", "a rebase"),
            ("rebase-apply", "a rebase, or `git am`"),
            ("CHERRY_PICK_HEAD", "a cherry-pick"),
            ("REVERT_HEAD", "a revert"),
            ("index.lock", "another command"),
        ];
        match marks.iter().find(|(mark, _)| self.own_folder.join(mark).exists()) {
            Some((_, what)) => Err(CommitError::Busy(what)),
            None if self.run(&["ls-files", "--unmerged"], &[])?.is_empty() => Ok(()),
            None => Err(CommitError::Busy("resolving conflicts")),
        }
    }

    pub fn tree(&self, commit: Option<&str>) -> Result<Listing> {
        commit.map_or(Ok(Listing::new()), |commit| self.list(&["ls-tree", "-r", "-z", commit], 2))
    }

    pub fn staged(&self) -> Result<Listing> {
        self.list(&["ls-files", "--stage", "-z"], 1)
    }

    /// Each record has a mode, an id as its word `id_at`, a tab and a path.
    fn list(&self, words: &[&str], id_at: usize) -> Result<Listing> {
        let read = |record: &str| {
            let (about, path) = record.split_once('\t')?;
            let about: Vec<_> = about.split(' ').collect();
            let (mode, id) = (u32::from_str_radix(about[0], 8).ok()?, *about.get(id_at)?);
            Some((path.into(), Blob { mode, id: id.into() }))
        };
        Ok(records(&self.run(words, &[])?).filter_map(read).collect())
    }

    /// The files with staged or unstaged changes, and those that are not tracked.
    pub fn uncommitted(&self) -> Result<BTreeSet<String>> {
        let status = self.run(&["status", "--porcelain", "-z", "-uall", "--no-renames"], &[])?;
        Ok(records(&status).filter_map(|record| Some(record.get(3..)?.into())).collect())
    }

    pub fn read(&self, blob: Option<&Blob>) -> Result<Option<File>> {
        let Some(Blob { mode, id }) = blob else { return Ok(None) };
        Ok(Some(File { mode: *mode, bytes: self.run(&["cat-file", "blob", id], &[])?.into() }))
    }

    pub fn write(&self, file: Option<&File>) -> Result<Option<Blob>> {
        let Some(File { mode, bytes }) = file else { return Ok(None) };
        let id = self.line_for(&["hash-object", "-w", "--no-filters", "--stdin"], bytes)?;
        Ok(Some(Blob { mode: *mode, id }))
    }

    /// Sets these entries of the index, all at once. `None` removes one.
    pub fn stage(&self, mut entries: Vec<(&str, Option<Blob>)>) -> Result<()> {
        // Removals go first, as a file may take a folder's place. They need an id of the right length.
        entries.sort_by_key(|(_, blob)| blob.is_some());
        let none = Blob { mode: 0, id: self.line(&["hash-object", "--stdin"])? };
        let record = |(path, blob): &(&str, Option<Blob>)| {
            let Blob { mode, id } = blob.as_ref().unwrap_or(&none);
            format!("{mode:o} {id}\t{path}\0")
        };
        let records: String = entries.iter().map(record).collect();
        self.run(&["update-index", "-z", "--index-info"], records.as_bytes())?;
        // This only spares later commands from reading the files again.
        let _ = self.run(&["update-index", "-q", "--refresh"], &[]);
        Ok(())
    }

    /// As `git commit` runs it. What it prints goes to `log`, as a pipe could be kept open by
    /// something that it leaves running.
    pub fn run_hook(&self, name: &str, arguments: &[&str], log: &Path) -> Result<bool> {
        let mut git = Command::new("git");
        git.args(["hook", "run", "--ignore-missing", name, "--"]).args(arguments);
        git.current_dir(&self.top).stdin(Stdio::null()).env("GIT_EDITOR", ":");
        let index = self.index.clone().unwrap_or_else(|| self.own_folder.join("index"));
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env("GIT_INDEX_FILE", index);
        let log = std::fs::File::options().append(true).create(true).open(log);
        let ran = log.and_then(|log| git.stdout(log.try_clone()?).stderr(log).status());
        let failed = |error: std::io::Error| CommitError::Git {
            command: "hook".into(),
            said: error.to_string(),
        };
        Ok(ran.map_err(failed)?.success())
    }
}

pub fn records(output: &[u8]) -> impl Iterator<Item = &str> {
    output.split(|byte| *byte == 0).filter_map(|record| std::str::from_utf8(record).ok())
}

/// The paths whose entries differ.
pub fn differing<'a>(a: &'a Listing, b: &'a Listing) -> BTreeSet<&'a str> {
    let paths = a.keys().chain(b.keys()).filter(|path| a.get(*path) != b.get(*path));
    paths.map(String::as_str).collect()
}
