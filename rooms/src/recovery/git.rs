//! What git is doing in the project, and what it has stored. Nothing here changes a repository.
//!
//! Without a repository, or without the program, each question has the answer "nothing".

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use substrate_text::git::{self, GitFolders};

use crate::EntryFile;

/// Git is taken to be changing files while its lock is younger than this. An older one is that of
/// a commit which waits for an editor, or of a git that was killed.
const AT_WORK_FOR: Duration = Duration::from_secs(2);

pub struct Git {
    folders: GitFolders,
    project: PathBuf,
}

/// Where stored versions of a file are looked for.
#[derive(Clone, Copy)]
pub(crate) enum RefScope {
    /// Branches, tags and the commit that is checked out.
    Branches,
    /// Also stashes, and commits that only the reflog has.
    Everything,
}

impl Git {
    pub(crate) fn of(project: &Path) -> Option<Self> {
        Some(Self { folders: GitFolders::around(project)?.1, project: project.into() })
    }

    /// Returns once a checkout, or the like, has put all of its files in place. False if none
    /// was under way.
    pub fn wait_until_idle(&self) -> bool {
        let age = || {
            fs::metadata(self.folders.own.join("index.lock")).ok()?.modified().ok()?.elapsed().ok()
        };
        let is_at_work = || age().is_some_and(|age| age < AT_WORK_FOR);
        let was_at_work = is_at_work();
        while was_at_work && is_at_work() {
            std::thread::sleep(Duration::from_millis(5));
        }
        was_at_work
    }

    pub(crate) fn is_rebasing(&self) -> bool {
        self.has_any(&["rebase-merge", "rebase-apply/rebasing"])
    }

    /// Whether it has stopped in the middle of something that it will go on with.
    pub fn is_unfinished(&self) -> bool {
        self.has_any(&[
            "rebase-merge",
            "rebase-apply",
            "MERGE_HEAD",
            "CHERRY_PICK_HEAD",
            "REVERT_HEAD",
        ])
    }

    fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.folders.own.join(name).exists())
    }

    /// Whether a stash holds a change to this file as it now is. Git would refuse to pop that
    /// stash, with all else in it, once the file had been written.
    pub(crate) fn has_stashed(&self, file: &Path) -> bool {
        let stashed = self.changes(&["--walk-reflogs", "--first-parent", "refs/stash"], file);
        !stashed.is_empty()
            && self.ask(&["hash-object", "--"], Some(file)).is_some_and(|now| {
                stashed.iter().any(|change| change.before.as_bytes() == now.trim_ascii())
            })
    }

    /// Whether the list of stashes has changed since then, and is not empty.
    pub fn has_stashed_since(&self, time: SystemTime) -> bool {
        let list = fs::metadata(self.folders.common.join("logs/refs/stash"));
        list.and_then(|list| list.modified()).is_ok_and(|changed| changed >= time)
    }

    /// The ids of the stored versions of each file in `folder`, by its name.
    pub(crate) fn versions(&self, folder: &Path, reach: RefScope) -> HashMap<String, Vec<String>> {
        let commits: &[&str] = match reach {
            RefScope::Branches => &["--exclude=refs/stash", "--all"],
            RefScope::Everything => &["--all", "--reflog"],
        };
        let mut versions: HashMap<_, Vec<_>> = HashMap::new();
        for change in self.changes(commits, folder) {
            let ids = versions.entry(change.name.clone()).or_default();
            if change.leaves_a_file() && !ids.contains(&change.after) {
                ids.push(change.after);
            }
        }
        versions
    }

    /// The files in `folder` that the commits so far, and the one being merged or picked, have had.
    /// Each has the ids of its versions, but for those that a commit deleted.
    pub(crate) fn merged_versions(&self, folder: &Path) -> HashMap<String, HashSet<String>> {
        let mut commits = vec!["--ignore-missing", "HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD"];
        commits.extend(self.is_rebasing().then_some("REBASE_HEAD"));
        let (kept, deleted): (Vec<_>, Vec<_>) =
            self.changes(&commits, folder).into_iter().partition(Change::leaves_a_file);
        let deleted: HashSet<_> = deleted.into_iter().map(|change| change.before).collect();
        let mut versions: HashMap<_, HashSet<_>> = HashMap::new();
        for change in kept.into_iter().filter(|change| !deleted.contains(&change.after)) {
            versions.entry(change.name).or_default().insert(change.after);
        }
        versions
    }

    /// Where `path` would be in each of the repository's other working trees.
    pub(crate) fn in_other_worktrees(&self, path: &Path) -> Vec<PathBuf> {
        let top = GitFolders::around(&self.project).map(|(top, _)| top);
        let Some(inside) = top.and_then(|top| path.strip_prefix(top).ok()) else {
            return Vec::new();
        };
        if !self.folders.common.join("worktrees").exists() {
            return Vec::new();
        }
        let listed = self.lines(&["worktree", "list", "--porcelain"], None);
        let tops = listed.iter().filter_map(|line| line.strip_prefix("worktree "));
        tops.map(|top| Path::new(top).join(inside)).filter(|other| other != path).collect()
    }

    /// The last commits of the local branches that have `file`, the newest first.
    pub(crate) fn branches_with(&self, file: &Path) -> Vec<String> {
        let list =
            ["for-each-ref", "--sort=-committerdate", "--format=%(objectname)", "refs/heads"];
        let tips = self.lines(&list, None);
        if tips.is_empty() {
            return tips;
        }
        let mut grep = vec!["grep", "--no-color", "--files-with-matches", "-e", ""];
        grep.extend(tips.iter().map(String::as_str).chain(["--"]));
        let found = self.lines(&grep, Some(file));
        found.iter().filter_map(|line| Some(line.split_once(':')?.0.into())).collect()
    }

    /// The id of each file that `commit` has in `folder`, by its name.
    pub(crate) fn files_at(&self, commit: &str, folder: &Path) -> HashMap<String, String> {
        // Each is `MODE TYPE ID`, a tab, and the path, which may be in quotes.
        let listed = self.lines(&["ls-tree", "-r", commit, "--"], Some(folder));
        let files = listed.iter().filter_map(|line| {
            let name = line.rsplit('/').next()?.trim_end_matches('"');
            Some((name.into(), line.split_whitespace().nth(2)?.into()))
        });
        files.collect()
    }

    pub(crate) fn entry(&self, id: &str) -> Option<EntryFile> {
        EntryFile::parse(&substrate_text::decode(&self.contents(id)?).ok()?).ok()
    }

    fn lines(&self, arguments: &[&str], path: Option<&Path>) -> Vec<String> {
        let printed = self.ask(arguments, path).unwrap_or_default();
        String::from_utf8_lossy(&printed).lines().map(String::from).collect()
    }

    pub(crate) fn contents(&self, id: &str) -> Option<Vec<u8>> {
        self.ask(&["cat-file", "blob", id], None)
    }

    fn changes(&self, commits: &[&str], path: &Path) -> Vec<Change> {
        let log = ["log", "--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "--root"];
        let all = ["--full-history", "--diff-merges=first-parent"];
        let printed = self.ask(&[&log[..], &all, commits, &["--"]].concat(), Some(path));
        let printed = String::from_utf8_lossy(&printed.unwrap_or_default()).into_owned();
        // Each is `:MODE MODE BEFORE AFTER STATUS`, and then the path.
        let parts: Vec<_> = printed.split('\0').collect();
        let changes = parts.chunks_exact(2).filter_map(|pair| {
            let mut ids = pair[0].split(' ').skip(2).map(String::from);
            let name = pair[1].rsplit('/').next()?.into();
            Some(Change { before: ids.next()?, after: ids.next()?, name })
        });
        changes.collect()
    }

    fn ask(&self, arguments: &[&str], path: Option<&Path>) -> Option<Vec<u8>> {
        let mut git = git::command(&self.project);
        git.args(arguments);
        git.args(path.map(|path| path.strip_prefix(&self.project).unwrap_or(path)));
        let output = git.output().ok()?;
        output.status.success().then_some(output.stdout)
    }
}

struct Change {
    before: String,
    after: String,
    name: String,
}

impl Change {
    fn leaves_a_file(&self) -> bool {
        self.after.contains(|digit| digit != '0')
    }
}
