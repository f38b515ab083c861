//! A workspace at one moment. Taking the next reads only the files whose stamp has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Versions;
use super::ignored::{CACHES, files_under};
use super::store::{Store, Version};
use crate::error::Result;
use crate::protection::is_secret;
use crate::stamp::{Hash, Stamp};
use crate::walk::{Git, Kind, Next, Walker};
use crate::workspace::{Access, Workspace, shown};

/// The most that one snapshot adds of files that Git ignores. The rest are known by their stamps.
const MAX_IGNORED_BYTES: u64 = 256 << 20;

/// Each with whether Git ignores it.
type Paths = BTreeMap<String, bool>;

#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// The turn that began with this snapshot, until it is finished.
    pub open_turn: Option<String>,
    /// A stamp is left out while a further change might not show in it.
    pub files: BTreeMap<String, (Version, Option<Stamp>)>,
    /// The ignore rules. A turn is judged by those at its start, so it can hide nothing with its own.
    #[serde(default)]
    pub rules: BTreeMap<String, String>,
    /// The folders that could not be listed, and ignored ones that were too full. `None` in a
    /// snapshot of format 1, which holds no ignored or secret file at all.
    #[serde(default)]
    passed_over: Option<BTreeSet<String>>,
    /// What these folders held is out of sight, not deleted.
    #[serde(skip)]
    unlisted: Vec<PathBuf>,
}

impl Snapshot {
    /// The files that count. Notes in `next` how they were found.
    fn paths(&self, workspace: &Workspace, next: &mut Self) -> Result<Paths> {
        let mut walker = match self.open_turn {
            Some(_) => Walker::with_rules(self.rules.clone()),
            None => Walker::default(),
        };
        let (mut paths, mut passed_over, mut ignores_some) = (Paths::new(), BTreeSet::new(), false);
        next.unlisted = walker.walk(workspace, Path::new(""), |entry, git| {
            let Some(path) = entry.path.to_str() else { return Next::Pass };
            let is_cache =
                entry.kind == Kind::Folder && CACHES.iter().any(|it| entry.path.ends_with(it));
            let is_ignored = git == Git::Ignores && !entry.path.ends_with(".gitignore");
            ignores_some |= is_cache || is_ignored;
            match entry.kind {
                _ if is_cache || self.left_out(path, git) => {}
                Kind::Folder if !is_ignored => return Next::Enter,
                Kind::Folder => match files_under(workspace, &entry.path) {
                    Some(files) => paths
                        .extend(files.iter().filter_map(|it| Some((it.to_str()?.into(), true)))),
                    None => drop(passed_over.insert(path.to_owned())),
                },
                Kind::File | Kind::Link => drop(paths.insert(path.to_owned(), is_ignored)),
                Kind::Other => {}
            }
            Next::Pass
        })?;
        if ignores_some {
            let missed = self.missed_by_walk(workspace, &paths).into_iter();
            paths.extend(missed.filter(|(path, _)| is_plain_file(workspace, path.as_ref())));
        }
        passed_over.extend(next.unlisted.iter().map(|folder| shown(folder)));
        (next.rules, next.passed_over) = (walker.rule_texts, Some(passed_over));
        Ok(paths)
    }

    /// While this snapshot's turn is open, nothing counts that it left out, which would otherwise
    /// look new.
    fn left_out(&self, path: &str, git: Git) -> bool {
        match (&self.open_turn, &self.passed_over) {
            (None, _) => false,
            (_, Some(folders)) => folders.contains(path),
            (_, None) => git == Git::Ignores || Path::new(path).iter().any(is_secret),
        }
    }

    /// Files that count whatever the ignore rules say: those that the open turn began with, or
    /// else those that Git tracks.
    fn missed_by_walk(&self, workspace: &Workspace, found: &Paths) -> Paths {
        if self.open_turn.is_none() {
            return tracked_though_ignored(workspace).into_iter().map(|it| (it, false)).collect();
        }
        let files = self.files.iter().map(|(path, (version, _))| (path, version.is_ignored));
        let differing = files.filter(|(path, ignored)| found.get(*path) != Some(ignored));
        differing.map(|(path, ignored)| (path.clone(), ignored)).collect()
    }

    pub fn retake(&self, workspace: &Workspace, store: &Store) -> Result<Self> {
        let (mut next, mut ignored_bytes) = (Self::default(), 0);
        let paths = self.paths(workspace, &mut next)?.into_iter();
        let mut files: Vec<_> = paths
            .filter_map(|(path, ignored)| {
                Some((Stamp::of(workspace, path.as_ref())?, path, ignored))
            })
            .collect();
        // Of the ignored files, the small ones are kept first.
        files.sort_by_key(|(stamp, _, is_ignored)| is_ignored.then_some(stamp.bytes));
        for (stamp, path, is_ignored) in files {
            let settled = stamp.is_settled().then_some(stamp);
            let version = match self.files.get(&path) {
                Some((version, known)) if *known == Some(stamp) => version.clone(),
                Some((version, _)) if version.hash == unkept(stamp).hash => version.clone(),
                _ if is_ignored && ignored_bytes + stamp.bytes > MAX_IGNORED_BYTES => unkept(stamp),
                old => {
                    let (mut version, contents) = look(workspace, path.as_ref(), stamp);
                    ignored_bytes += if is_ignored && contents.is_some() { stamp.bytes } else { 0 };
                    version.place = match old.filter(|(old, _)| old.hash == version.hash) {
                        Some((old, _)) => old.place,
                        None => contents.map(|bytes| store.keep(&bytes)).transpose()?,
                    };
                    version
                }
            };
            next.files.insert(path, (Version { is_ignored, ..version }, settled));
        }
        store.sync()?;
        Ok(next)
    }

    pub fn differences<'a>(&'a self, now: &'a Self) -> impl Iterator<Item = (String, Versions)> {
        let is_new = |path: &&String| !self.files.contains_key(*path);
        self.files.keys().chain(now.files.keys().filter(is_new)).filter_map(|path| {
            let [old, new] = [&*self, now].map(|snapshot| snapshot.files.get(path).map(|it| &it.0));
            let is_out_of_sight = || now.unlisted.iter().any(|it| Path::new(path).starts_with(it));
            (!Version::same(old, new) && !is_out_of_sight())
                .then(|| (path.clone(), (old.cloned(), new.cloned())))
        })
    }

    pub fn contents_end(&self) -> u64 {
        let places = self.files.values().filter_map(|(version, _)| version.place);
        places.map(|(offset, length)| offset.saturating_add(length)).max().unwrap_or(0)
    }
}

/// Empty outside a repository.
fn tracked_though_ignored(workspace: &Workspace) -> Vec<String> {
    let mut git = std::process::Command::new("git");
    git.args(["-c", "core.fsmonitor=false", "ls-files", "-zci", "--exclude-standard"]);
    let listed = git.current_dir(&workspace.root).output().map(|it| it.stdout).unwrap_or_default();
    let listed = String::from_utf8_lossy(&listed);
    listed.split_terminator('\0').map(String::from).collect()
}

/// Whether a walk could have come to it: not protected, and not behind a link.
fn is_plain_file(workspace: &Workspace, path: &Path) -> bool {
    let folder = path.parent().unwrap_or(path);
    workspace.resolve(&shown(folder), Access::Write).is_ok_and(|real| real == folder)
        && workspace.protected.of(path).is_none()
        && Stamp::of(workspace, path)
            .is_some_and(|it| it.kind().is_file() || it.kind().is_symlink())
}

/// A file as it is now, with its contents if they can be kept.
pub fn look(workspace: &Workspace, path: &Path, stamp: Stamp) -> (Version, Option<Vec<u8>>) {
    let contents = if stamp.kind().is_symlink() {
        workspace.dir.read_link_contents(path).ok().map(|to| to.into_os_string().into_vec())
    } else {
        workspace.read_file(path).ok()
    };
    let mut version = unkept(stamp);
    if let Some(contents) = &contents {
        version.hash = Hash::of(contents).to_string();
    }
    (version, contents)
}

fn unkept(stamp: Stamp) -> Version {
    let hash = Hash::of(format!("{stamp:?}").as_bytes()).to_string();
    Version { hash, mode: stamp.mode, place: None, is_ignored: false }
}
