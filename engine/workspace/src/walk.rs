//! Walks a workspace in sorted order, leaving out what is hidden or ignored by Git.
//!
//! Listings and ignore rules are remembered under their file's stamp, so a walk of an unchanged
//! tree costs one `stat` for each folder. Links are never followed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::Gitignore;

use crate::error::{Doing, Result};
use crate::ignore_rules::compile;
use crate::paths::{Workspace, dotted};
use crate::stamp::Stamp;

/// Past this many remembered entries, further folders are listed afresh each time.
const MAX_REMEMBERED: usize = 200_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Folder,
    Link,
    Other,
}

pub struct Entry {
    pub path: PathBuf,
    pub kind: Kind,
}

#[derive(PartialEq)]
pub enum Next {
    /// Goes on, and into the entry if it is a folder.
    Enter,
    Pass,
    Stop,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Git {
    Tracks,
    Ignores,
}

struct Listing {
    entries: Vec<Entry>,
    has_rules: bool,
}

/// A folder that a walk is in.
struct Level {
    listing: Arc<Listing>,
    position: usize,
    /// How many sets of ignore rules hold outside it.
    outer_rules: usize,
}

#[derive(Default)]
pub struct Walker {
    listings: HashMap<OsString, (Stamp, Arc<Listing>)>,
    rules: HashMap<PathBuf, (Stamp, Arc<Gitignore>)>,
    remembered: usize,
}

impl Walker {
    /// Visits all that lies under the folder `start`. Protected entries are left out. One folder
    /// that can't be listed does not fail the walk: those are returned.
    pub fn walk(
        &mut self,
        workspace: &Workspace,
        start: &Path,
        mut visit: impl FnMut(&Entry, Git) -> Next,
    ) -> Result<Vec<PathBuf>> {
        let mut above: Vec<_> = start.ancestors().skip(1).collect();
        above.reverse();
        let mut rules = Vec::new();
        rules.extend(self.rules(workspace, "".as_ref(), Path::new(".git/info/exclude")));
        rules.extend(above.iter().filter_map(|folder| self.rules_in(workspace, folder)));

        let mut unlisted = Vec::new();
        let mut open = vec![self.enter(workspace, start, &mut rules)?];
        while let Some(Level { listing, position, outer_rules }) = open.last_mut() {
            let listing = Arc::clone(listing);
            let Some(entry) = listing.entries.get(*position) else {
                rules.truncate(*outer_rules);
                open.pop();
                continue;
            };
            *position += 1;
            let is_folder = entry.kind == Kind::Folder;
            let mut verdicts =
                rules.iter().rev().map(|rules| rules.matched(&entry.path, is_folder));
            let ignored = verdicts.find(|found| !found.is_none()).is_some_and(|it| it.is_ignore());
            match visit(entry, if ignored { Git::Ignores } else { Git::Tracks }) {
                Next::Stop => break,
                Next::Enter if is_folder => match self.enter(workspace, &entry.path, &mut rules) {
                    Ok(entered) => open.push(entered),
                    Err(_) => unlisted.push(entry.path.clone()),
                },
                _ => {}
            }
        }
        Ok(unlisted)
    }

    fn enter(
        &mut self,
        workspace: &Workspace,
        folder: &Path,
        rules: &mut Vec<Arc<Gitignore>>,
    ) -> Result<Level> {
        let (listing, outer_rules) = (self.listing(workspace, folder)?, rules.len());
        if listing.has_rules {
            rules.extend(self.rules_in(workspace, folder));
        }
        Ok(Level { listing, position: 0, outer_rules })
    }

    fn listing(&mut self, workspace: &Workspace, folder: &Path) -> Result<Arc<Listing>> {
        let stamp = Stamp::of(workspace, folder).filter(Stamp::is_settled);
        if let Some((known, listing)) = self.listings.get(folder.as_os_str()) {
            if Some(*known) == stamp {
                return Ok(Arc::clone(listing));
            }
            self.remembered -= listing.entries.len() + 1;
            self.listings.remove(folder.as_os_str());
        }
        let mut entries = list(workspace, folder)?;
        let has_rules = entries.iter().any(|entry| entry.path.ends_with(".gitignore"));
        entries.retain(|entry| {
            workspace.protected.of(&entry.path).is_none()
                && workspace.leads_to_readable(&entry.path)
        });
        // Sorting a folder as `name/` puts whole paths in byte order.
        entries.sort_by_cached_key(|entry| {
            let slash: &[u8] = if entry.kind == Kind::Folder { b"/" } else { b"" };
            [entry.path.as_os_str().as_encoded_bytes(), slash].concat()
        });
        let listing = Arc::new(Listing { entries, has_rules });
        if let Some(stamp) = stamp.filter(|_| self.remembered < MAX_REMEMBERED) {
            self.remembered += listing.entries.len() + 1;
            self.listings.insert(folder.into(), (stamp, Arc::clone(&listing)));
        }
        Ok(listing)
    }

    fn rules_in(&mut self, workspace: &Workspace, folder: &Path) -> Option<Arc<Gitignore>> {
        self.rules(workspace, folder, &folder.join(".gitignore"))
    }

    fn rules(
        &mut self,
        workspace: &Workspace,
        folder: &Path,
        file: &Path,
    ) -> Option<Arc<Gitignore>> {
        let stamp = Stamp::of(workspace, file).filter(|stamp| stamp.kind().is_file())?;
        if let Some((_, rules)) = self.rules.get(file).filter(|(known, _)| *known == stamp) {
            return Some(Arc::clone(rules));
        }
        let settled = stamp.is_settled();
        let rules = Arc::new(compile(folder, &workspace.read_file(file).ok()?, false)?);
        if settled {
            self.rules.insert(file.into(), (stamp, Arc::clone(&rules)));
        }
        Some(rules)
    }
}

/// Everything in one folder, in no order.
pub fn list(workspace: &Workspace, folder: &Path) -> Result<Vec<Entry>> {
    let entries = workspace.dir.read_dir(dotted(folder)).doing("list", dotted(folder))?;
    let entry = |entry: cap_std::fs::DirEntry| {
        let known = entry.file_type().ok().filter(|kind| *kind != cap_std::fs::FileType::unknown());
        let kind = match known.or_else(|| Some(entry.metadata().ok()?.file_type()))? {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::Other,
        };
        Some(Entry { path: folder.join(entry.file_name()), kind })
    };
    Ok(entries.flatten().filter_map(entry).collect())
}
