//! What a process may see and change, in terms that both systems can enforce.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Profile {
    pub(crate) base: Base,
    /// Of two that cover a file, the later holds.
    pub(crate) rules: Vec<Rule>,
    /// Where it starts, as it sees it.
    pub(crate) folder: PathBuf,
}

/// What there is before any rule.
#[derive(Clone, Debug)]
pub enum Base {
    /// The whole machine, read-only, with its network and the caller's variables.
    Machine,
    /// Everything as it is, for a program that confines itself. Its own sandbox can start in this.
    Unconfined,
    /// No file, no process and only these variables.
    Nothing { network: bool, variables: Vec<(&'static str, OsString)> },
}

/// A `source` differs from its `path` only on a system that can mount.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "some fields are for mounts"))]
#[derive(Clone, Debug)]
pub enum Rule {
    Read {
        source: PathBuf,
        path: PathBuf,
    },
    Write {
        source: PathBuf,
        path: PathBuf,
    },
    Hide {
        path: PathBuf,
        is_folder: bool,
    },
    /// An empty folder in its place, in which later rules may show things.
    Empty(PathBuf),
    Link {
        target: PathBuf,
        path: PathBuf,
    },
}

impl Rule {
    pub fn read(path: impl AsRef<Path>) -> Self {
        Self::Read { source: path.as_ref().into(), path: path.as_ref().into() }
    }

    pub fn write(path: impl AsRef<Path>) -> Self {
        Self::Write { source: path.as_ref().into(), path: path.as_ref().into() }
    }

    pub fn hide(path: impl AsRef<Path>) -> Self {
        Self::Hide { path: path.as_ref().into(), is_folder: path.as_ref().is_dir() }
    }
}

impl Profile {
    pub fn starting_in(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    /// Shows `source`, or else an empty folder, in the place of the folder `path`. It needs
    /// `CAN_MOUNT`.
    pub fn replace_folder(&mut self, path: &Path, source: Option<PathBuf>) {
        self.rules.extend(path.canonicalize().ok().map(|path| match source {
            Some(source) => Rule::Write { source, path },
            None => Rule::Empty(path),
        }));
    }
}
