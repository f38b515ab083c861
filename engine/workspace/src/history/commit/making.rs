//! Makes a commit in the order of `git commit`: hooks, the commit itself, the index, the last hook.
//!
//! It does not run `git commit`, which has no stop between the first hook and the commit. A hook
//! that formats a file and adds it would slip the user's other edits in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use substrate_durable::{make_private_folder, remove_tree};

use super::error::{CommitError, Result};
use super::git::{Git, Listing, differing};
use super::{Commit, index};
use crate::error::Doing;
use crate::history::apply::PATIENCE;
use crate::history::merge::{self, File};

/// The end of what hooks print is what says why.
const MOST_SAID_BYTES: usize = 16 << 10;

pub struct Committed {
    pub id: String,
    /// As the hooks left it.
    pub message: String,
    /// The files of which a hook changed what was committed, from the top of the repository.
    pub rewritten: Vec<String>,
    /// What the hooks printed.
    pub said: String,
}

type Files = BTreeMap<String, Option<File>>;

/// The commit's own index, on which the hooks run.
struct Draft<'a> {
    commit: &'a Commit,
    git: Git,
    log: PathBuf,
    /// As it stands, with the hooks' changes.
    files: Files,
}

impl Commit {
    pub fn make(&self, message: &str) -> Result<Committed> {
        let (git, folder) = (&self.git, &self.history.folder);
        // First, so that no failure loses it.
        let message_file = git.own_folder.join("COMMIT_EDITMSG");
        let message = format!("{}\n", message.trim_end());
        std::fs::write(&message_file, message).doing("write", &message_file)?;
        let _lock = self.history.lock("a commit", PATIENCE)?;
        self.check_unmoved()?;
        git.line(&["var", "GIT_COMMITTER_IDENT"])?;

        let mut draft = Draft::begin(self)?;
        let planned = draft.git.staged()?;
        draft.run_pre_commit()?;
        let tree = draft.git.line(&["write-tree"])?;
        let name = message_file.to_string_lossy();
        draft.require("prepare-commit-msg", &[&name, "message"])?;
        draft.require("commit-msg", &[&name])?;
        let message = std::fs::read(&message_file).doing("read", &message_file)?;
        let message = git.line_for(&["stripspace"], &message)?;
        let subject = message.lines().next().ok_or(CommitError::NoMessage)?;

        let mut words = vec!["commit-tree", &tree];
        words.extend(self.parent.iter().flat_map(|parent| ["-p", parent]));
        words.extend(git.is_set("commit.gpgSign", false).then_some("-S"));
        let id = git.line_for(&words, format!("{message}\n").as_bytes())?;
        self.check_unmoved()?;
        index::note(folder, self.parent.clone(), &id, &self.staged_of_turns)?;
        let kind = if self.parent.is_some() { "commit" } else { "commit (initial)" };
        let parent = self.parent.as_deref().unwrap_or_default();
        git.run(&["update-ref", "-m", &format!("{kind}: {subject}"), "HEAD", &id, parent], &[])?;
        index::finish(git, folder).map_err(|it| CommitError::IndexBehind(id.clone(), it.into()))?;
        // Its exit status changes nothing.
        let _ = git.run_hook("post-commit", &[], &draft.log);

        let made = git.tree(Some(&id)).unwrap_or_else(|_| planned.clone());
        let rewritten = differing(&planned, &made).into_iter().map(String::from).collect();
        Ok(Committed { id, message, rewritten, said: draft.said() })
    }

    fn check_unmoved(&self) -> Result<()> {
        self.git.check_idle()?;
        let is_same = self.git.head() == self.parent && self.git.branch() == self.branch;
        if is_same { Ok(()) } else { Err(CommitError::Moved) }
    }

    fn working_files(&self) -> Result<Files> {
        let read =
            |(path, file): (&String, _)| Ok((path.clone(), self.converter.working(path, file)?));
        self.files.iter().map(read).collect()
    }
}

impl<'a> Draft<'a> {
    fn begin(commit: &'a Commit) -> Result<Self> {
        let folder = commit.history.folder.join("commit");
        remove_tree(&folder)?;
        make_private_folder(&folder)?;
        let index = folder.join("index");
        // The copy knows which files are unchanged, or outside a sparse checkout.
        let _ = std::fs::copy(commit.git.own_folder.join("index"), &index);
        let git = Git { index: Some(index), ..commit.git.clone() };
        match &commit.parent {
            Some(parent) => git.run(&["read-tree", "--reset", "-i", parent], &[])?,
            None => git.run(&["read-tree", "--empty"], &[])?,
        };
        let draft =
            Self { commit, git, log: folder.join("hooks.log"), files: commit.files.clone() };
        draft.stage_files().map(|()| draft)
    }

    fn stage_files(&self) -> Result<()> {
        let blobs =
            self.files.iter().map(|(path, file)| Ok((&**path, self.git.write(file.as_ref())?)));
        self.git.stage(blobs.collect::<Result<_>>()?)
    }

    /// A hook that refuses after mending the files, as formatters do, is asked once more. Adding
    /// its changes by hand would be no cure, as they are no turn's.
    fn run_pre_commit(&mut self) -> Result<()> {
        let users = self.commit.git.uncommitted()?;
        for is_last_try in [false, true] {
            let (staged, working) = (self.git.staged()?, self.commit.working_files()?);
            let has_passed = self.git.run_hook("pre-commit", &[], &self.log)?;
            let now = if has_passed { None } else { Some(self.commit.working_files()?) };
            if now.as_ref().is_some_and(|now| is_last_try || *now == working) {
                break;
            }
            let mut changed = self.unstage_users_files(&staged, &users)?;
            changed.extend(now.into_iter().flatten().filter(|(path, now)| working[path] != *now));
            for (path, theirs) in &changed {
                // Only what the hook changed counts, and not what was in the file before it ran.
                let merged = merge::files(&working[path], &self.files[path], theirs);
                self.files.insert(path.clone(), merged.result);
            }
            if !changed.is_empty() {
                self.stage_files()?;
            }
            if has_passed {
                return Ok(());
            }
        }
        Err(CommitError::Hook { hook: "pre-commit", said: self.said() })
    }

    /// Unstages those of the `users` files that a hook added. Returns what it added of the commit's own.
    fn unstage_users_files(&self, before: &Listing, users: &BTreeSet<String>) -> Result<Files> {
        let after = self.git.staged()?;
        let (own, others): (Vec<_>, Vec<_>) =
            differing(before, &after).into_iter().partition(|path| self.files.contains_key(*path));
        let added = others.into_iter().filter(|path| users.contains(*path));
        let restored: Vec<_> = added.map(|path| (path, before.get(path).cloned())).collect();
        if !restored.is_empty() {
            self.git.stage(restored)?;
        }
        own.into_iter().map(|path| Ok((path.into(), self.git.read(after.get(path))?))).collect()
    }

    fn require(&self, hook: &'static str, arguments: &[&str]) -> Result<()> {
        match self.git.run_hook(hook, arguments, &self.log)? {
            true => Ok(()),
            false => Err(CommitError::Hook { hook, said: self.said() }),
        }
    }

    fn said(&self) -> String {
        let said = std::fs::read(&self.log).unwrap_or_default();
        String::from_utf8_lossy(&said[said.len().saturating_sub(MOST_SAID_BYTES)..]).trim().into()
    }
}
