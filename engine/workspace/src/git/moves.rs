//! Tells the files that Git wrote, by moving HEAD or the stash or by a merge, from anyone else's.
//!
//! A commit writes no file, so what an agent changes and then commits is still its own.

use std::collections::BTreeSet;

use super::Repository;

/// Each names a commit while Git is part of the way through applying it.
const UNFINISHED: [&str; 4] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"];

/// Where a repository stands.
#[derive(Clone, Default, PartialEq)]
pub struct Position {
    head: Option<String>,
    /// The length of HEAD's log.
    logged: usize,
    stashes: Vec<String>,
    unfinished: Vec<String>,
}

/// What Git did between two positions.
#[derive(Default)]
pub struct Moves {
    /// The files that it had reason to write.
    touched: BTreeSet<String>,
    /// Those that it may have removed into the stash.
    stashed: BTreeSet<String>,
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
        }
    }

    /// `None` if it wrote no file.
    pub fn moves(&self, from: &Position, to: &Position) -> Option<Moves> {
        let mut moves = Moves::default();
        let mut at = from.head.clone();
        for (commit, is_commit) in self.steps_of_head(from, to) {
            if !is_commit {
                moves.touched.extend(at.iter().flat_map(|at| self.differing(at, &commit)));
                moves.sources.push(commit.clone());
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
        for applied in to.unfinished.iter().filter(|it| !from.unfinished.contains(it)) {
            // Git has staged what it merged, and marked the rest as conflicts.
            moves.touched.extend(self.paths(&[
                "diff-index",
                "--cached",
                "--relative",
                "--name-only",
                "-z",
                "HEAD",
            ]));
            moves.sources.push(applied.clone());
        }
        Some(moves).filter(|moves| !moves.sources.is_empty())
    }

    /// Oldest first, each with whether it was a plain commit.
    fn steps_of_head(&self, from: &Position, to: &Position) -> Vec<(String, bool)> {
        let count = to.logged.saturating_sub(from.logged);
        if count == 0 {
            // The log may be turned off.
            return to
                .head
                .iter()
                .filter(|_| to.head != from.head)
                .map(|it| (it.clone(), false))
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
        steps.map(|(commit, why)| (commit.into(), why.starts_with("commit"))).collect()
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
    fn matching(&self, commits: &[String], paths: &[&str]) -> BTreeSet<String> {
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
        let mut by_git = repository.matching(&self.sources, files);
        let is_shared = |path: &&&str| self.touched.contains(**path) && !by_git.contains(**path);
        let shared: Vec<_> = files.iter().filter(is_shared).collect();
        let others =
            others.iter().filter(|it| self.touched.contains(**it) || self.stashed.contains(**it));
        let is_unsure = !shared.is_empty();
        by_git.extend(shared.into_iter().chain(others).map(|path| (*path).to_owned()));
        (by_git, is_unsure)
    }
}
