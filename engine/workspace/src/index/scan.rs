//! Lists and stamps everything under a path, on all cores. Links are never followed, not even one
//! that replaces a folder meanwhile: each folder is opened through the one that holds it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::slice::ParallelSliceMut;
use rustix::fs::{FileType, Mode, OFlags};

use super::watch::Watch;
use crate::error::Doing;
use crate::paths::Workspace;
use crate::protection::Protection;
use crate::stamp::Stamp;

#[derive(Default)]
pub struct Scan {
    /// Files and links, in byte order.
    pub files: Vec<(OsString, Stamp)>,
    /// Those that were entered.
    pub folders: Vec<PathBuf>,
    /// Protected paths, and sockets, which lead to outside programs.
    pub protected: Vec<(PathBuf, Protection, Stamp)>,
    pub unreadable: Vec<(PathBuf, Stamp)>,
}

pub struct Scanner<'a> {
    pub workspace: &'a Workspace,
    pub watch: Option<&'a Watch>,
    pub enters: &'a (dyn Fn(&Path) -> bool + Sync),
}

impl Scanner<'_> {
    /// What is at and under `top`.
    pub fn scan(&self, top: &Path) -> Scan {
        let mut found = Scan::default();
        let above = top.parent().unwrap_or(top);
        let root = open(&self.workspace.dir, ".".as_ref());
        let parent =
            match root.and_then(|root| above.iter().try_fold(root, open)).doing("open", above) {
                Ok(parent) => parent,
                Err(error) if error.is_replaced() || above == top => return found,
                Err(_) => return self.scan(above),
            };
        let stamp = Stamp::at(&parent, name_of(top));
        let Some((top, stamp)) = stamp.and_then(|it| self.note(top.into(), it, &mut found)) else {
            return found;
        };
        let found = Mutex::new(found);
        rayon::in_place_scope(|threads| self.enter(&parent, top, stamp, threads, &found));
        let mut found = found.into_inner();
        found.files.par_sort_unstable_by(|a, b| a.0.cmp(&b.0));
        found
    }

    /// Gives a folder back, to be entered.
    fn note(&self, path: PathBuf, stamp: Stamp, found: &mut Scan) -> Option<(PathBuf, Stamp)> {
        let kind = stamp.kind();
        let as_socket = (kind == FileType::Socket).then_some(Protection::Hidden);
        if let Some(protection) = self.workspace.protected.of(&path).or(as_socket) {
            found.protected.push((path, protection, stamp));
        } else if kind.is_dir() {
            return Some((path, stamp));
        } else if kind.is_file() || kind.is_symlink() {
            found.files.push((path.into_os_string(), stamp));
        }
        None
    }

    fn enter<'s>(
        &'s self,
        parent: &OwnedFd,
        folder: PathBuf,
        stamp: Stamp,
        threads: &rayon::Scope<'s>,
        all: &'s Mutex<Scan>,
    ) {
        if !(self.enters)(&folder) {
            return;
        }
        let (opened, entries) = match self.list(parent, &folder).doing("list", &folder) {
            Ok((opened, entries)) if stamp.mode & 0o100 != 0 => (Arc::new(opened), entries),
            // An unreadable folder is passed over from now on, so it must not be one that just went.
            Err(error) if error.is_replaced() => return,
            _ => return all.lock().unreadable.push((folder, stamp)),
        };
        let mut found = Scan::default();
        for (inner, stamp) in entries.into_iter().filter_map(|it| self.note(it.0, it.1, &mut found))
        {
            let opened = opened.clone();
            threads.spawn(move |threads| self.enter(&opened, inner, stamp, threads, all));
        }
        let mut all = all.lock();
        all.files.append(&mut found.files);
        all.protected.append(&mut found.protected);
        all.folders.push(folder);
    }

    fn list(
        &self,
        parent: &OwnedFd,
        folder: &Path,
    ) -> io::Result<(OwnedFd, Vec<(PathBuf, Stamp)>)> {
        let opened = open(parent, name_of(folder))?;
        // Watching before listing leaves no gap in which a change is missed.
        self.watch.inspect(|watch| watch.add(&opened, folder));
        let (mut listing, mut entries) = (rustix::fs::Dir::new(opened.try_clone()?)?, Vec::new());
        while let Some(entry) = listing.read() {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name != "." && name != ".." {
                let stamp = Stamp::at(&opened, entry.file_name());
                // `join` would allocate twice.
                let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
                path.extend([folder, name.as_ref()]);
                entries.extend(stamp.map(|stamp| (path, stamp)));
            }
        }
        Ok((opened, entries))
    }
}

fn open(parent: impl AsFd, name: &OsStr) -> io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(parent, name, flags, Mode::empty())?)
}

/// The top of the workspace counts as `.` within itself.
fn name_of(path: &Path) -> &OsStr {
    path.file_name().unwrap_or(".".as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_goes_during_a_scan_is_not_unreadable() {
        let root = tempfile::tempdir().unwrap();
        let private = tempfile::tempdir().unwrap();
        let workspace = Workspace::open(root.path(), Default::default(), private.path()).unwrap();
        let replacements: [fn(&Path); 3] = [
            |_| (),
            |path| std::fs::write(path, "").unwrap(),
            |path| std::os::unix::fs::symlink(path.file_name().unwrap(), path).unwrap(),
        ];
        for (name, replace) in ["removed", "file", "link"].into_iter().zip(replacements) {
            let path = root.path().join(name);
            std::fs::create_dir(&path).unwrap();
            let enters = |_: &Path| {
                std::fs::remove_dir(&path).unwrap();
                replace(&path);
                true
            };
            let scanner = Scanner { workspace: &workspace, watch: None, enters: &enters };
            assert!(scanner.scan(name.as_ref()).unreadable.is_empty(), "{name}");
        }
    }

    #[test]
    fn a_link_that_replaced_a_folder_leads_to_nothing() {
        let root = tempfile::tempdir().unwrap();
        let private = tempfile::tempdir().unwrap();
        let workspace = Workspace::open(root.path(), Default::default(), private.path()).unwrap();
        std::fs::create_dir_all(root.path().join("real/inner")).unwrap();
        std::fs::write(root.path().join("real/inner/file"), "").unwrap();
        std::os::unix::fs::symlink("real", root.path().join("link")).unwrap();
        let scanner = Scanner { workspace: &workspace, watch: None, enters: &|_| true };
        assert_eq!(scanner.scan("real/inner".as_ref()).files.len(), 1);
        for top in ["link/inner", "link/inner/file"] {
            assert!(scanner.scan(top.as_ref()).files.is_empty(), "{top}");
        }
    }
}
