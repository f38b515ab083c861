//! The part of a project that snapshots and checkouts hold: all but its bulky folders, and in
//! those whatever Git tracks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::{Mutex, RwLock};
use substrate_text::git::GitFolders;

use super::bulk::Bulk;
use crate::git::Repository;
use crate::ignore_rules::IgnoreRules;
use crate::paths::{Workspace, shown};
use crate::stamp::Stamp;

pub struct Sources {
    pub repository: Option<Repository>,
    pub rules: IgnoreRules,
    /// Of the repository's settings and files of rules, when they were read.
    excludes: Vec<Option<Stamp>>,
    /// A folder is judged once, or its files would seem to come and go with its size.
    folders: RwLock<HashMap<PathBuf, Option<Bulk>>>,
    /// With the stamp of Git's index at the time.
    tracked: Mutex<(Option<Stamp>, Vec<String>)>,
}

impl Sources {
    pub fn new(workspace: &Workspace) -> Self {
        let repository = Repository::around(workspace.project());
        let rules = IgnoreRules::new(workspace, repository.as_ref());
        let excludes = exclude_stamps(repository.as_ref());
        Self { repository, rules, excludes, folders: RwLock::default(), tracked: Mutex::default() }
    }

    /// Whether the repository, and its rules that are no `.gitignore`, are as they were.
    pub fn is_current(&self, workspace: &Workspace) -> bool {
        let folders = GitFolders::around(workspace.project()).map(|(_, folders)| folders);
        folders.as_ref() == self.repository.as_ref().map(|it| &it.folders)
            && exclude_stamps(self.repository.as_ref()) == self.excludes
    }

    pub fn enters(&self, workspace: &Workspace, folder: &Path) -> bool {
        let known = self.folders.read().get(folder).copied();
        let bulk = known.unwrap_or_else(|| {
            let bulk = Bulk::of(workspace, &self.rules, folder);
            self.folders.write().insert(folder.into(), bulk);
            bulk
        });
        bulk.is_none()
    }

    pub fn pass_over(&self, folder: &Path) {
        self.folders.write().insert(folder.into(), Some(Bulk::Large));
    }

    pub fn bulk_of(&self, folder: &Path) -> Option<Bulk> {
        self.folders.read().get(folder).copied().flatten()
    }

    pub fn passed_over(&self) -> Vec<(PathBuf, Bulk)> {
        let folders = self.folders.read();
        let mut bulky: Vec<_> =
            folders.iter().filter_map(|(path, bulk)| Some((path.clone(), (*bulk)?))).collect();
        bulky.sort_by(|a, b| a.0.cmp(&b.0));
        bulky
    }

    /// The files that Git tracks in the folders that were passed over.
    pub fn tracked_in_bulk(&self) -> Vec<PathBuf> {
        let inside = |(folder, _): (PathBuf, Bulk)| {
            let prefix = format!("{}/", folder.display());
            self.with_tracked(|tracked| {
                let from_there = &tracked[tracked.partition_point(|path| *path < prefix)..];
                let inside = from_there.iter().take_while(|path| path.starts_with(&prefix));
                inside.map(PathBuf::from).collect::<Vec<_>>()
            })
        };
        self.passed_over().into_iter().flat_map(inside).collect()
    }

    /// A file that Git tracks is not ignored, whatever rule matches it.
    pub fn is_tracked(&self, path: &Path) -> bool {
        self.with_tracked(|tracked| tracked.binary_search(&shown(path)).is_ok())
    }

    pub fn ignores(&self, workspace: &Workspace, path: &Path) -> bool {
        self.rules.ignores_file(workspace, path) && !self.is_tracked(path)
    }

    fn with_tracked<T>(&self, read: impl FnOnce(&[String]) -> T) -> T {
        let mut tracked = self.tracked.lock();
        if let Some(repository) = &self.repository {
            let stamp = repository.index_stamp();
            if stamp != tracked.0 {
                *tracked = (stamp, repository.tracked());
            }
        }
        read(&tracked.1)
    }
}

fn exclude_stamps(repository: Option<&Repository>) -> Vec<Option<Stamp>> {
    repository
        .iter()
        .flat_map(|it| [it.exclude_files(), vec![it.folders.common.join("config")]].concat())
        .map(|it| Stamp::of_path(&it))
        .collect()
}
