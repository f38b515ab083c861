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
use crate::workspace::Workspace;

pub const MAX_KEPT_BYTES: u64 = 16 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// The turn that began with this snapshot, until it is finished.
    pub open_turn: Option<String>,
    /// A stamp is left out while a further change might not show in it.
    pub files: BTreeMap<String, (Version, Option<Stamp>)>,
    /// What was there but ignored. It must not count as new once a turn edits `.gitignore`.
    pub ignored: BTreeSet<String>,
}

impl Snapshot {
    pub fn retake(&self, workspace: &Workspace, store: &Store) -> Result<Self> {
        let (mut next, mut paths) = (Self::default(), Vec::new());
        Walker::default().walk(workspace, Path::new(""), |entry, git| {
            let Some(path) = entry.path.to_str() else { return Next::Pass };
            if git == Git::Ignores {
                next.ignored.insert(path.into());
                return Next::Pass;
            }
            paths.extend(matches!(entry.kind, Kind::File | Kind::Link).then(|| path.to_owned()));
            Next::Enter
        })?;
        if self.open_turn.is_some() {
            // Nor does a file count as deleted because the turn had it ignored.
            paths.extend(self.files.keys().filter(|path| next.ignores(path)).cloned());
        }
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
        let is_new = |path: &&String| !self.files.contains_key(*path) && !self.ignores(path);
        self.files.keys().chain(now.files.keys().filter(is_new)).filter_map(|path| {
            let [old, new] = [&*self, now].map(|snapshot| snapshot.files.get(path).map(|it| &it.0));
            (!Version::same(old, new)).then(|| (path.clone(), (old.cloned(), new.cloned())))
        })
    }

    pub fn contents_end(&self) -> u64 {
        let places = self.files.values().filter_map(|(version, _)| version.place);
        places.map(|(offset, length)| offset.saturating_add(length)).max().unwrap_or(0)
    }

    fn ignores(&self, path: &str) -> bool {
        Path::new(path).ancestors().filter_map(Path::to_str).any(|it| self.ignored.contains(it))
    }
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
