//! A workspace at one moment. Taking the next reads only the files whose stamp has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Versions;
use super::store::{Store, Version};
use crate::error::Result;
use crate::stamp::{Hash, Stamp};
use crate::walk::{Git, Kind, Next, Walker};
use crate::workspace::{Access, Workspace, shown};

pub const MAX_KEPT_BYTES: u64 = 16 << 20;

/// These tools keep their caches out of Git by rules of their own, and rewrite them at every run.
const CACHES: &[&str] = &[".mypy_cache", ".pytest_cache", ".ruff_cache"];

#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// The turn that began with this snapshot, until it is finished.
    pub open_turn: Option<String>,
    /// A stamp is left out while a further change might not show in it.
    pub files: BTreeMap<String, (Version, Option<Stamp>)>,
    /// The ignore rules. A turn is judged by those at its start, so it can hide nothing with its own.
    #[serde(default)]
    pub rules: BTreeMap<String, String>,
}

impl Snapshot {
    /// The files that count, by this snapshot's rules while its turn is open, and those rules.
    fn paths(&self, workspace: &Workspace) -> Result<(BTreeSet<String>, BTreeMap<String, String>)> {
        let in_turn = self.open_turn.is_some();
        let mut walker =
            if in_turn { Walker::with_rules(self.rules.clone()) } else { Walker::default() };
        let (mut paths, mut ignores_some) = (BTreeSet::new(), false);
        walker.walk(workspace, Path::new(""), |entry, git| {
            let Some(path) = entry.path.to_str() else { return Next::Pass };
            let is_cache =
                entry.kind == Kind::Folder && CACHES.iter().any(|it| entry.path.ends_with(it));
            if is_cache || (git == Git::Ignores && !entry.path.ends_with(".gitignore")) {
                ignores_some = true;
                return Next::Pass;
            }
            paths.extend(matches!(entry.kind, Kind::File | Kind::Link).then(|| path.to_owned()));
            Next::Enter
        })?;
        let more = match (in_turn, ignores_some) {
            (_, false) => Vec::new(),
            (true, true) => self.files.keys().filter(|it| !paths.contains(*it)).cloned().collect(),
            (false, true) => tracked_though_ignored(workspace),
        };
        paths.extend(more.into_iter().filter(|path| is_plain_file(workspace, path.as_ref())));
        Ok((paths, walker.rule_texts))
    }

    pub fn retake(&self, workspace: &Workspace, store: &Store) -> Result<Self> {
        let (paths, rules) = self.paths(workspace)?;
        let mut next = Self { rules, ..Self::default() };
        for path in paths {
            let Some(stamp) = Stamp::of(workspace, path.as_ref()) else { continue };
            let settled = stamp.is_settled().then_some(stamp);
            let version = match self.files.get(&path) {
                Some((version, known)) if *known == Some(stamp) => version.clone(),
                old => {
                    let (mut version, contents) = look(workspace, path.as_ref(), stamp);
                    version.place = match old.filter(|(old, _)| old.hash == version.hash) {
                        Some((old, _)) => old.place,
                        None => contents.map(|bytes| store.keep(&bytes)).transpose()?,
                    };
                    version
                }
            };
            next.files.insert(path, (version, settled));
        }
        store.sync()?;
        Ok(next)
    }

    pub fn differences<'a>(&'a self, now: &'a Self) -> impl Iterator<Item = (String, Versions)> {
        let is_new = |path: &&String| !self.files.contains_key(*path);
        self.files.keys().chain(now.files.keys().filter(is_new)).filter_map(|path| {
            let [old, new] = [&*self, now].map(|snapshot| snapshot.files.get(path).map(|it| &it.0));
            (!Version::same(old, new)).then(|| (path.clone(), (old.cloned(), new.cloned())))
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
    String::from_utf8_lossy(&listed).split_terminator('\0').map(String::from).collect()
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
        let bytes = (stamp.bytes <= MAX_KEPT_BYTES).then(|| workspace.read_file(path).ok());
        bytes.flatten().filter(|bytes| bytes.len() as u64 <= MAX_KEPT_BYTES)
    };
    let hash =
        contents.as_deref().map_or_else(|| Hash::of(format!("{stamp:?}").as_bytes()), Hash::of);
    (Version { hash: hash.to_string(), mode: stamp.mode, place: None }, contents)
}
