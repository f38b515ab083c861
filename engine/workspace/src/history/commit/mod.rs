//! Commits the changes of some turns, and nothing else that is in the files or the index.
//!
//! This file works out the commit, with `select` for each file. `making` then builds it in an index
//! of its own, and `index` brings the user's into line. No working file is ever written.

mod convert;
mod error;
mod git;
mod index;
mod making;
mod select;

use std::collections::BTreeMap;
use std::path::Path;

use self::convert::Converter;
pub use self::error::CommitError;
use self::error::Result;
use self::git::{Git, Listing, SUBMODULE};
pub use self::making::Committed;
use self::select::{Change, select};
use super::diff::{self, Diff};
use super::merge::File;
use super::series::{Series, file_of, version_of};
use super::store::Store;
use super::turn::{Direction, Edit, Edits, is_ignored};
use super::{History, apply};
use crate::error::{Doing, Error};
use crate::protection::is_secret;

/// How far back a trailer is sought.
const COMMITS_SEARCHED: &str = "--max-count=1000";

/// A commit that is worked out, and yet to be made.
pub struct Commit {
    pub diff: Diff,
    /// The turns' files that it leaves out: new secret files, those too large to have been kept,
    /// and those of another repository.
    pub left: Vec<String>,
    /// `None` with a detached HEAD.
    pub branch: Option<String>,
    history: History,
    git: Git,
    converter: Converter,
    parent: Option<String>,
    /// By their paths from the top of the repository.
    files: BTreeMap<String, Option<File>>,
    /// The index entries that hold just what one of the turns left.
    staged_of_turns: Listing,
}

impl History {
    /// A turn with `Direction::Revert` is one whose changes are to be taken out of HEAD again.
    pub fn plan_commit(&self, turns: &[(String, Direction)]) -> Result<Commit> {
        let root = self.root.canonicalize().doing("find", &self.root)?;
        let git = Git::around(&root)?;
        let _lock = self.lock("a commit", apply::PATIENCE)?;
        git.check_idle()?;
        index::finish(&git, &self.folder)?;
        let series = Series::of(self, turns)?;
        let prefix = root.strip_prefix(&git.top).unwrap_or(Path::new(""));
        let paths = series.edits.keys().map(|path| (prefix.join(path).display().to_string(), path));
        let paths: BTreeMap<_, _> = paths.collect();
        let (converter, parent) = (Converter::new(&git, paths.keys())?, git.head());
        let (tree, staged) = (git.tree(parent.as_deref())?, git.staged()?);
        let (diff, left, files, staged_of_turns) = Default::default();
        let (history, branch) = (self.clone(), git.branch());
        let mut commit =
            Commit { diff, left, branch, history, git, converter, parent, files, staged_of_turns };

        let (mut shown, mut dependent, mut removed_untracked) =
            (Edits::new(), Vec::new(), Vec::new());
        for (path, &own_path) in &paths {
            let edits = series.load(own_path)?;
            if is_ignored(&edits) && !tree.contains_key(path) {
                continue;
            }
            let Some(Versions { head, changes, working }) = commit.versions(path, &edits, &tree)?
            else {
                commit.left.push(own_path.clone());
                continue;
            };
            if let (None, Some((Some(first), _)), None) = (&head, changes.first(), &working) {
                removed_untracked.push(first.bytes.clone());
            }
            let Some(file) = select(&head, &changes, &working) else {
                dependent.push(own_path.clone());
                continue;
            };
            if file == head {
                continue;
            }
            if let Some(blob) = staged.get(path).filter(|blob| Some(*blob) != tree.get(path)) {
                let staged = commit.git.read(Some(blob))?;
                let is_a_turns = changes.iter().any(|change| change.1 == staged);
                commit.staged_of_turns.extend(is_a_turns.then(|| (path.clone(), blob.clone())));
            }
            let [before, after] = [head, file.clone()].map(|file| file.map(version_of));
            let is_observed = edits.iter().all(|edit| edit.is_observed);
            shown.insert(own_path.clone(), vec![Edit { before, after, is_observed }]);
            commit.files.insert(path.clone(), file);
        }
        for (path, file) in commit.files.iter().filter(|(path, _)| !tree.contains_key(*path)) {
            // Moving a file does not make it the turn's work.
            let is_moved =
                |file: &File| !file.bytes.is_empty() && removed_untracked.contains(&file.bytes);
            if file.as_ref().is_some_and(is_moved) || commit.would_displace(path, &tree) {
                dependent.push(paths[path].clone());
            }
        }
        if !dependent.is_empty() {
            return Err(CommitError::Depends(dependent));
        }
        if commit.files.is_empty() {
            return Err(CommitError::Nothing(commit.left));
        }
        let diff = diff::describe(&Store::open(&self.folder)?, &shown)?;
        Ok(Commit { diff: Diff { is_incomplete: series.is_incomplete, ..diff }, ..commit })
    }

    /// The values of a trailer in the latest commits, newest first.
    pub fn trailers(&self, key: &str) -> Vec<String> {
        let format = format!("--format=%(trailers:key={key},valueonly)");
        let git = self.root.canonicalize().ok().and_then(|root| Git::around(&root).ok());
        let values = git.and_then(|git| git.line(&["log", COMMITS_SEARCHED, &format]).ok());
        values.unwrap_or_default().split_whitespace().map(String::from).collect()
    }
}

/// One file's, all as Git would store them.
struct Versions {
    head: Option<File>,
    changes: Vec<Change>,
    working: Option<File>,
}

impl Commit {
    /// The command with which Git would have a message edited.
    pub fn editor(&self) -> Option<String> {
        self.git.line(&["var", "GIT_EDITOR"]).ok()
    }

    /// `None` for a file that is left to the user.
    fn versions(&self, path: &str, edits: &[Edit], tree: &Listing) -> Result<Option<Versions>> {
        let is_repository = |it: &Path| {
            tree.get(&*it.to_string_lossy()).is_some_and(|blob| blob.mode == SUBMODULE)
                || self.git.top.join(it).join(".git").exists()
        };
        let is_new_secret = !tree.contains_key(path) && Path::new(path).iter().any(is_secret);
        let mut inside = Path::new(path).ancestors().filter(|it| !it.as_os_str().is_empty());
        if is_new_secret || inside.any(is_repository) {
            return Ok(None);
        }
        let head = self.git.read(tree.get(path))?;
        let mut changes: Vec<Change> = Vec::new();
        for edit in edits {
            let Some((before, after)) = file_of(&edit.before).zip(file_of(&edit.after)) else {
                return Ok(None);
            };
            let convert = |file| self.converter.convert(path, file, &head);
            changes.push((convert(before)?, convert(after)?));
        }
        match self.converter.working(path, &head) {
            Err(CommitError::Files(Error::TooLarge { .. })) => Ok(None),
            working => Ok(Some(Versions { working: working?, head, changes })),
        }
    }

    /// Whether HEAD has a file where this one needs a folder, or the reverse, which no turn removed.
    fn would_displace(&self, path: &str, tree: &Listing) -> bool {
        let folder = format!("{path}/");
        let below =
            tree.range(folder.clone()..).map(|it| it.0).take_while(|it| it.starts_with(&folder));
        let above = path
            .match_indices('/')
            .filter_map(|(end, _)| Some(tree.get_key_value(&path[..end])?.0));
        below.chain(above).any(|other| self.files.get(other) != Some(&None))
    }
}
