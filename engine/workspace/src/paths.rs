//! A workspace folder, and the check that every path from a tool passes.
//!
//! Links are followed here, so that the policy judges the file that would really be used. All
//! access then goes through a directory handle, which can't leave the folder even in a race.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use crate::error::{Doing, Error, Result};
use crate::protection::{Protected, Protection, Secrets};

/// Where tools see the workspace.
pub const WORKSPACE: &str = "/workspace";
/// The largest file that is held in memory to be written, edited or kept for a revert.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Edit,
}

pub struct Workspace {
    /// The folder's real path on this machine.
    pub root: PathBuf,
    pub dir: Dir,
    pub protected: Protected,
    pub read_roots: Vec<PathBuf>,
    pub write_roots: Vec<PathBuf>,
    /// For a private checkout.
    pub origin: Option<Origin>,
}

/// The project that a private checkout stands in for.
#[derive(Clone, Debug)]
pub struct Origin {
    pub project: PathBuf,
    /// The paths that are the project's own and no copy: dependencies, bulky data and `.substrate`.
    /// With mounts, `.git` too.
    pub shared: Vec<PathBuf>,
}

impl Workspace {
    /// With all of it as its roots. `private` is hidden if it lies inside, as is the user's state
    /// folder.
    pub fn open(root: &Path, secrets: Secrets, private: &Path) -> Result<Self> {
        let unusable = |cause| Error::Unusable { path: shown(root), cause };
        let real = root.canonicalize().map_err(|error| unusable(error.to_string()))?;
        if real.parent().is_none() {
            return Err(unusable("it is the whole file system".into()));
        }
        let dir = Dir::open_ambient_dir(&real, cap_std::ambient_authority())
            .map_err(|error| unusable(error.to_string()))?;
        let private = [Some(private.to_owned()), substrate_text::folders::state()]
            .into_iter()
            .filter_map(|folder| {
                Some(folder?.canonicalize().ok()?.strip_prefix(&real).ok()?.into())
            })
            .collect();
        Ok(Self {
            root: real,
            dir,
            protected: Protected { secrets, private },
            read_roots: vec![PathBuf::new()],
            write_roots: vec![PathBuf::new()],
            origin: None,
        })
    }

    /// The folder by which Git, virtual environments and build caches know these files.
    pub fn project(&self) -> &Path {
        self.origin.as_ref().map_or(&self.root, |origin| &origin.project)
    }

    pub(crate) fn is_shared(&self, path: &Path) -> bool {
        self.origin.iter().flat_map(|origin| &origin.shared).any(|it| path.starts_with(it))
    }

    /// The path from the top of the workspace, free of links and `..`, if the access is allowed.
    pub fn locate(&self, given: &str, access: Access) -> Result<PathBuf> {
        let path = self.resolve(given, access)?;
        let outside = |key| Err(Error::OutsideRoots { path: given.into(), key });
        if access != Access::Write && !self.is_readable(&path) {
            return outside("readRoots");
        }
        if access != Access::Read && !self.write_roots.iter().any(|root| path.starts_with(root)) {
            return outside("writeRoots");
        }
        Ok(path)
    }

    /// Like `locate`, but a search may also start above the read roots, on the way to them.
    pub fn locate_for_search(&self, given: &str) -> Result<PathBuf> {
        let path = self.resolve(given, Access::Read)?;
        if !self.leads_to_readable(&path) {
            return Err(Error::OutsideRoots { path: given.into(), key: "readRoots" });
        }
        Ok(path)
    }

    pub fn is_readable(&self, path: &Path) -> bool {
        self.read_roots.iter().any(|root| root.as_os_str().is_empty() || path.starts_with(root))
    }

    pub fn leads_to_readable(&self, path: &Path) -> bool {
        self.is_readable(path) || self.read_roots.iter().any(|root| root.starts_with(path))
    }

    pub fn resolve(&self, given: &str, access: Access) -> Result<PathBuf> {
        if given.len() > MAX_PATH_BYTES || given.contains('\0') {
            return Err(Error::BadPath(MAX_PATH_BYTES));
        }
        let outside = || Error::OutsideWorkspace(given.into());
        let mut ahead = self.names_backwards(Path::new(given)).ok_or_else(outside)?;
        let (mut path, mut links) = (PathBuf::new(), 0);
        while let Some(name) = ahead.pop() {
            if name == ".." {
                path.pop().then_some(()).ok_or_else(outside)?;
                continue;
            }
            path.push(name);
            match self.protected.of(&path) {
                Some(Protection::Hidden) => return Err(Error::Hidden(given.into())),
                Some(_) if access != Access::Read => return Err(Error::ReadOnly(given.into())),
                _ => {}
            }
            let Ok(target) = rustix::fs::readlinkat(&self.dir, &path, Vec::new()) else { continue };
            links += 1;
            if links > MAX_LINKS {
                return Err(rustix::io::Errno::LOOP).doing("follow", given);
            }
            let target = Path::new(OsStr::from_bytes(target.as_bytes()));
            path.pop();
            if target.is_absolute() {
                path.clear();
            }
            ahead.extend(self.names_backwards(target).ok_or_else(outside)?);
        }
        Ok(path)
    }

    /// An absolute path may start with /workspace or with the folder's real path.
    fn names_backwards(&self, path: &Path) -> Option<Vec<OsString>> {
        let inside = path.strip_prefix(WORKSPACE).or_else(|_| path.strip_prefix(&self.root));
        let inside = inside.or_else(|_| path.strip_prefix(self.project()));
        let path = inside.ok().or(path.is_relative().then_some(path))?;
        let names = path.components().rev().filter(|part| *part != Component::CurDir);
        Some(names.map(|name| name.as_os_str().into()).collect())
    }

    pub fn open_file(&self, path: &Path) -> Result<(File, Metadata)> {
        // Opening a named pipe would otherwise wait for a writer.
        let flags = rustix::fs::OFlags::NONBLOCK.bits() as i32;
        let opened =
            self.dir.open_with(dotted(path), OpenOptions::new().read(true).custom_flags(flags));
        let file = opened.doing("open", path)?.into_std();
        let metadata = file.metadata().doing("open", path)?;
        if !metadata.is_file() {
            return Err(Error::NotAFile(shown(dotted(path))));
        }
        Ok((file, metadata))
    }

    pub fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        let (file, metadata) = self.open_file(path)?;
        let check = |bytes: u64| check_file_size(bytes, || format!("`{}`", path.display()));
        check(metadata.len())?;
        // It may grow meanwhile.
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).doing("read", path)?;
        check(bytes.len() as u64).map(|()| bytes)
    }

    /// When the file or folder was made, where the file system tells.
    pub fn created_at(&self, path: &Path) -> Option<std::time::SystemTime> {
        Some(self.dir.symlink_metadata(path).ok()?.created().ok()?.into_std())
    }
}

/// What a file is, judging by its start, when it is no text that can be edited or compared.
pub fn not_text(start: &[u8]) -> Option<&'static str> {
    if start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff") {
        return Some("UTF-16");
    }
    memchr::memchr(0, &start[..start.len().min(8192)]).map(|_| "binary")
}

pub fn check_file_size(bytes: u64, what: impl FnOnce() -> String) -> Result<()> {
    let refusal = || Error::TooLarge { what: what(), limit: MAX_FILE_BYTES };
    (bytes <= MAX_FILE_BYTES).then_some(()).ok_or_else(refusal)
}

/// The top of the workspace is the empty path to us, and `.` to the system.
pub fn dotted(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

pub fn shown(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
