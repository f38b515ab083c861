//! Where a repository is, and how Git is asked about it without getting in anyone's way.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Where Git keeps what belongs to a working tree.
#[derive(Clone, Debug, PartialEq)]
pub struct GitFolders {
    /// With its HEAD and its index.
    pub own: PathBuf,
    /// With the objects and branches. It differs from `own` in a linked worktree.
    pub common: PathBuf,
}

impl GitFolders {
    /// `None` unless `top` is the top of a working tree.
    pub fn of(top: &Path) -> Option<Self> {
        let named_in = |file: &Path, label: &str| {
            let text = std::fs::read(file).ok()?;
            let named = OsStr::from_bytes(text.strip_prefix(label.as_bytes())?.trim_ascii());
            file.parent()?.join(named).canonicalize().ok()
        };
        let usual = top.join(".git");
        let own =
            if usual.metadata().ok()?.is_dir() { usual } else { named_in(&usual, "gitdir:")? };
        let common = named_in(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        own.join("HEAD").is_file().then_some(Self { own, common })
    }

    /// With the top of the working tree.
    pub fn around(folder: &Path) -> Option<(&Path, Self)> {
        folder.ancestors().find_map(|top| Some((top, Self::of(top)?)))
    }
}

/// Git, such that it takes no lock that a person's own command could trip over, fetches nothing,
/// and reads each path as it is written.
pub fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "--literal-pathspecs"]).env("GIT_NO_LAZY_FETCH", "1");
    for setting in ["core.fsmonitor=false", "log.showSignature=false", "log.follow=false"] {
        git.args(["-c", setting]);
    }
    // A hook that starts Substrate has these set for its own repository.
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        git.env_remove(variable);
    }
    git.current_dir(folder).stdin(Stdio::null());
    git
}
