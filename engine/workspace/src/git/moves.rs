//! Tells the files that Git wrote, by moving HEAD or the stash or by a merge, from anyone else's.
//!
//! A commit writes no file, so what an agent changes and then commits is still its own.

use std::collections::BTreeSet;

use super::Repository;
use crate::stamp::Stamp;

/// Each names a commit while Git is part of the way through applying it.
const UNFINISHED: [&str; 4] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"];

/// Of the latest stashes, so many are looked through for one that was applied.
const MAX_STASHES: usize = 10;

/// Where a repository stands.
#[derive(Clone, Default, PartialEq)]
pub struct Position {
    head: Option<String>,
    /// The length of HEAD's log.
    logged: usize,
    stashes: Vec<String>,
    unfinished: Vec<String>,
    /// The tree that the last merge of any kind gave, a stash's or a cherry-pick's too.
    merged: Option<String>,
    /// Of the files that Git writes for a merge, which may well give the same tree again.
    merge_stamps: [Option<Stamp>; 2],
}

/// What Git did between two positions.
#[derive(Default)]
pub struct Moves {
    /// The files that it had reason to write.
    touched: BTreeSet<String>,
    /// Those that it may have removed into the stash.
    stashed: BTreeSet<String>,
    /// Those that were committed meanwhile, which is why they match a commit.
    committed: BTreeSet<String>,
    /// It may have removed any file that was staged.
    has_reset: bool,
    /// The commits that it wrote files from.
    sources: Vec<String>,
}

impl Repository {
    pub fn position(&self) -> Position {
        let commits = |names: &[&str]| {
            self.lines(&[&["rev-list", "--no-walk", "--ignore-missing"], names, &["--"]].concat())
        };
        let logged = self.lines(&["rev-list", "--walk-reflogs", "--count", "HEAD", "--"]).pop();
        Position {
            head: commits(&["HEAD"]).pop(),
            logged: logged.and_then(|count| count.parse().ok()).unwrap_or(0),
            stashes: self.lines(&[
                "rev-list",
                "--walk-reflogs",
                "--ignore-missing",
                "refs/stash",
                "--",
            ]),
            unfinished: commits(&UNFINISHED),
            merged: self.lines(&["rev-parse", "--quiet", "--verify", "AUTO_MERGE"]).pop(),
            merge_stamps: ["AUTO_MERGE", "SQUASH_MSG"]
                .map(|it| Stamp::of_path(&self.folders.own.join(it))),
        }
    }

    /// `None` if it wrote no file.
    pub fn moves(&self, from: &Position, to: &Position) -> Option<Moves> {
        let mut moves = Moves::default();
        let mut at = from.head.clone();
        for (commit, why) in self.steps_of_head(from, to) {
            let differing = at.iter().flat_map(|at| self.differing(at, &commit));
            if why.starts_with("commit") {
                moves.committed.extend(differing);
            } else {
                moves.touched.extend(differing);
                moves.sources.push(commit.clone());
                moves.has_reset |= why.starts_with("reset");
            }
            at = Some(commit);
        }
        // A stash of some paths leaves no line in HEAD's log.
        if to.stashes.first().is_some_and(|it| !from.stashes.contains(it)) {
            moves.sources.extend(to.head.clone());
        }
        if !moves.sources.is_empty() {
            moves.stashed.extend(to.stashes.first().into_iter().flat_map(|it| self.in_stash(it)));
        }
        for popped in from.stashes.iter().filter(|it| !to.stashes.contains(it)) {
            moves.touched.extend(self.in_stash(popped));
            moves.sources.push(popped.clone());
        }
        let [is_merged, is_squashed] = [0, 1]
            .map(|n| to.merge_stamps[n].is_some() && to.merge_stamps[n] != from.merge_stamps[n]);
        if let Some(merged) = to.merged.as_ref().filter(|_| is_merged || to.merged != from.merged) {
            // What the person had staged before is in that tree too, so only a match proves much.
            moves.touched.extend(to.head.iter().flat_map(|head| self.differing(head, merged)));
            // A stash that is applied and kept also gives back its untracked files.
            moves
                .sources
                .extend([merged].into_iter().chain(to.stashes.iter().take(MAX_STASHES)).cloned());
        }
        let applied: Vec<_> =
            to.unfinished.iter().filter(|it| !from.unfinished.contains(it)).collect();
        if is_squashed || !applied.is_empty() {
            // Git has staged what it merged, and marked the rest as conflicts.
            let staged = ["diff-index", "--cached", "--relative", "--name-only", "-z", "HEAD"];
            moves.touched.extend(self.paths(&staged));
            moves.sources.extend(applied.into_iter().chain(&to.head).cloned());
        }
        Some(moves).filter(|moves| !moves.sources.is_empty())
    }

    /// Oldest first, each with the reason that Git logged.
    fn steps_of_head(&self, from: &Position, to: &Position) -> Vec<(String, String)> {
        let count = to.logged.saturating_sub(from.logged);
        if count == 0 {
            // The log may be turned off.
            return to
                .head
                .iter()
                .filter(|_| to.head != from.head)
                .map(|it| (it.clone(), String::new()))
                .collect();
        }
        let log = self.lines(&[
            "log",
            "--walk-reflogs",
            &format!("-{count}"),
            "--format=%H %gs",
            "HEAD",
            "--",
        ]);
        let steps = log.iter().rev().filter_map(|line| line.split_once(' '));
        steps.map(|(commit, why)| (commit.into(), why.into())).collect()
    }

    fn differing(&self, old: &str, new: &str) -> BTreeSet<String> {
        self.paths(&["diff-tree", "-r", "--relative", "--name-only", "-z", old, new])
    }

    /// A stash's first parent is what it was made on, and its third holds the untracked files.
    fn in_stash(&self, stash: &str) -> BTreeSet<String> {
        let mut paths = self.differing(&format!("{stash}^1"), stash);
        paths.extend(self.paths(&["ls-tree", "-r", "--name-only", "-z", &format!("{stash}^3")]));
        paths
    }

    /// Those of `paths` that are now exactly as one of the commits has them.
    pub fn matching(&self, commits: &[String], paths: &[&str]) -> BTreeSet<String> {
        let mut matching = BTreeSet::new();
        // So many fit on a command line.
        for paths in paths.chunks(500) {
            let ids = self.lines(&[&["hash-object", "--"], paths].concat());
            let trees = commits.iter().flat_map(|it| [it.clone(), format!("{it}^3")]);
            let list =
                |tree: String| self.paths(&[&["ls-tree", "-z", &tree, "--"], paths].concat());
            // Such as `100644 blob ID<tab>PATH`.
            let listed: BTreeSet<_> = trees
                .flat_map(list)
                .filter_map(|it| Some(it.split_once(" blob ")?.1.to_owned()))
                .collect();
            let same = paths
                .iter()
                .zip(ids)
                .filter(|(path, id)| listed.contains(&format!("{id}\t{path}")));
            matching.extend(same.map(|(path, _)| (*path).to_owned()));
        }
        matching
    }
}

impl Moves {
    /// Of the regular files that changed and the other paths that did, those that Git may have
    /// written, and whether something else may have written any of them too.
    pub fn explain(
        &self,
        repository: &Repository,
        files: &[&str],
        others: &[&str],
    ) -> (BTreeSet<String>, bool) {
        let matching = repository.matching(&self.sources, files);
        let (mut by_git, mut is_unsure) = (BTreeSet::new(), false);
        for (path, is_file) in
            files.iter().map(|it| (*it, true)).chain(others.iter().map(|it| (*it, false)))
        {
            let (is_touched, is_committed) =
                (self.touched.contains(path), self.committed.contains(path));
            let is_sure = match is_file {
                _ if is_committed && !is_touched => continue,
                true if matching.contains(path) => true,
                true if is_touched => false,
                false if is_touched || self.stashed.contains(path) => true,
                false if self.has_reset => false,
                _ => continue,
            };
            is_unsure |= is_committed || !is_sure;
            by_git.insert(path.to_owned());
        }
        (by_git, is_unsure)
    }
}
