//! One hash for all that Git tracks or would track in a project, without its secret files. A
//! checkout has the hash of the project that it was made from, until either changes.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use substrate_durable::{Access, replace};
use substrate_text::OrLog;

use crate::error::Result;
use crate::index::sources::Sources;
use crate::index::{self, Change, Index, Known};
use crate::paths::Workspace;
use crate::protection::Secrets;
use crate::stamp::{Hash, Hashing, Stamp};

/// Kept, it follows the system's notices, so that asking again costs only what has changed.
pub struct FilesHash {
    workspace: Workspace,
    index: Index,
    /// Saves the next process from reading every file. It may be old or missing.
    cache: PathBuf,
    hash: Option<Hash>,
}

impl FilesHash {
    pub fn of_project(root: &Path, cache: PathBuf) -> Result<Self> {
        Ok(Self::new(Workspace::open(root, Secrets::Hidden, &cache)?, cache))
    }

    pub(crate) fn new(workspace: Workspace, cache: PathBuf) -> Self {
        Self { workspace, index: load(&cache).unwrap_or_default(), cache, hash: None }
    }

    pub fn cache(&self) -> &Path {
        &self.cache
    }

    pub fn now(&mut self) -> Hash {
        let has_rules =
            self.index.sources.as_ref().is_some_and(|it| it.is_current(&self.workspace));
        let mut changes = if has_rules { self.refresh() } else { Vec::new() };
        if !has_rules || changes.iter().any(|change| change.path.ends_with(".gitignore")) {
            self.index.sources = Some(Sources::new(&self.workspace));
            self.index.files.retain(|_, known| known.hash.is_some());
            self.index.rest();
            changes.extend(self.refresh());
            self.hash = None;
        }
        if changes.iter().any(|it| it.before.iter().chain(&it.after).any(|it| it.hash.is_some())) {
            self.save();
            self.hash = None;
        }
        let hash = self.hash.unwrap_or_else(|| self.of_index());
        *self.hash.insert(hash)
    }

    fn refresh(&mut self) -> Vec<Change> {
        let workspace = &self.workspace;
        let Ok(changes) = self.index.refresh_with(workspace, &[], |index, suspects| {
            let read = |(path, stamp): (OsString, Stamp)| {
                let counts = counts(workspace, index, path.as_ref());
                let hash = counts.then(|| index::hash(workspace, path.as_ref(), stamp)).flatten();
                (path, Known { stamp, hash, offset: None })
            };
            Ok::<_, Infallible>(suspects.into_par_iter().map(read).collect())
        });
        changes
    }

    fn of_index(&self) -> Hash {
        let mut all = Hashing::new(std::io::sink());
        for (path, Known { stamp, hash, .. }) in &self.index.files {
            if let Some(hash) = hash.filter(|_| counts(&self.workspace, &self.index, path.as_ref()))
            {
                // As much of the mode as Git keeps.
                let mode = (stamp.kind().is_symlink(), stamp.mode & 0o100 != 0);
                let _ = all.write_all(path.as_bytes()).and(writeln!(all, "\0{mode:?}{hash}"));
            }
        }
        all.hash()
    }

    fn save(&self) {
        let Index { files, unsettled, .. } = &self.index;
        let settled = files.iter().filter(|(path, _)| !unsettled.contains(*path));
        let saved: Vec<_> = settled.map(|(path, known)| (path.as_bytes(), known)).collect();
        let bytes = postcard::to_allocvec(&saved).expect("it is plain data");
        replace(&self.cache, &bytes, Access::Private).or_log("save the hashes of the files");
    }
}

fn counts(workspace: &Workspace, index: &Index, path: &Path) -> bool {
    !workspace.is_shared(path)
        && index.sources.as_ref().is_some_and(|it| !it.ignores(workspace, path))
}

fn load(cache: &Path) -> Option<Index> {
    let bytes = std::fs::read(cache).ok()?;
    let files: Vec<(&[u8], Known)> = postcard::from_bytes(&bytes).ok()?;
    let files = files.into_iter().map(|(path, known)| (OsStr::from_bytes(path).into(), known));
    Some(Index::with_baseline(files.collect()))
}
