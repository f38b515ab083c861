//! The project's folder: where it is now, and where its files in the user's state folder are.
//!
//! A folder is known by what the file system calls it, not by its path. So it stays the same project
//! when it is moved or cleaned, and a clone, a copy or a linked worktree is another.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::UNIX_EPOCH;

pub(crate) const SPACE_FOLDER: &str = ".substrate";

static WORKING_COPIES: OnceLock<PathBuf> = OnceLock::new();

/// A program calls this before it opens a space. Until then nothing outside a project is written,
/// which keeps tests of the libraries out of the home of whoever runs them.
pub fn use_state_folder() {
    if let Some(state) = substrate_text::folders::state() {
        WORKING_COPIES.get_or_init(|| state.join("working-copies"));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FolderId(u64, u128);

impl FolderId {
    pub fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }

    /// An inode's number is used again, and a device's can change at a restart, so the time of
    /// birth is the better second half where the file system has one.
    pub fn of(folder: &Metadata) -> Self {
        let born = folder.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Self(folder.ino(), born.map_or(folder.dev().into(), |born| born.as_nanos()))
    }

    pub fn key(self) -> String {
        format!("{:x}-{:x}", self.0, self.1)
    }
}

/// It follows the folder when that is moved within its file system.
#[derive(Clone, Debug)]
pub(crate) struct Project(Arc<Location>);

#[derive(Debug)]
pub(crate) struct Location {
    pub root: PathBuf,
    pub space: PathBuf,
    pub id: FolderId,
    /// The project's own folder in the user's state folder. It may not exist yet.
    pub state: Option<PathBuf>,
    open: Option<File>,
    /// Earlier locations are kept, as their paths may still be borrowed.
    next: OnceLock<Box<Location>>,
}

impl Project {
    /// `path` must be canonical.
    pub fn at(path: &Path) -> io::Result<Self> {
        Location::at(path.into()).map(Arc::new).map(Self)
    }

    /// The last place where it was, if it is nowhere any more.
    pub fn location(&self) -> &Location {
        let mut last = &*self.0;
        while let Some(next) = last.next.get() {
            last = next;
        }
        if FolderId::at(&last.root) == Some(last.id) {
            return last;
        }
        // It was moved, or else deleted and perhaps made again.
        let moved = last.open.as_ref().and_then(path_of);
        let moved = moved.filter(|path| FolderId::at(path) == Some(last.id));
        match Location::at(moved.unwrap_or_else(|| last.root.clone())) {
            Ok(next) => last.next.get_or_init(|| next.into()),
            Err(_) => last,
        }
    }
}

impl Location {
    fn at(path: PathBuf) -> io::Result<Self> {
        let id = FolderId::of(&fs::metadata(&path)?);
        let (space, open) = (path.join(SPACE_FOLDER), File::open(&path).ok());
        Ok(Self {
            root: path,
            space,
            id,
            state: WORKING_COPIES.get().map(|all| all.join(id.key())),
            open,
            next: OnceLock::new(),
        })
    }
}

#[cfg(target_vendor = "apple")]
fn path_of(folder: &File) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStringExt;
    Some(std::ffi::OsString::from_vec(rustix::fs::getpath(folder).ok()?.into_bytes()).into())
}

#[cfg(not(target_vendor = "apple"))]
fn path_of(folder: &File) -> Option<PathBuf> {
    use std::os::fd::AsRawFd;
    fs::read_link(format!("/proc/self/fd/{}", folder.as_raw_fd())).ok()
}
