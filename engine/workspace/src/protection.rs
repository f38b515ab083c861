//! Which paths tools may not see or change, whatever the policy says.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use substrate_text::secret_files::LOGINS;
pub use substrate_text::secret_files::{SECRET_PATTERNS, is_secret};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    ReadOnly,
    Hidden,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Secrets {
    #[default]
    Visible,
    Hidden,
}

#[derive(Clone, Debug, Default)]
pub struct Protected {
    pub secrets: Secrets,
    /// Substrate's own folders, when the workspace happens to hold them.
    pub private: Vec<PathBuf>,
}

impl Protected {
    /// Judges the last name in a path from the top of the workspace, not the folders above it.
    pub fn of(&self, path: &Path) -> Option<Protection> {
        if self.private.iter().any(|private| private == path) {
            return Some(Protection::Hidden);
        }
        let name = path.file_name()?;
        let is_secret = || self.secrets == Secrets::Hidden && is_secret(name);
        reserved(name).or_else(|| is_secret().then_some(Protection::Hidden))
    }
}

/// The folders whose contents make Git or Substrate run programs, outside any sandbox.
/// Case is ignored, as some file systems ignore it.
pub fn reserved(name: &OsStr) -> Option<Protection> {
    if name.eq_ignore_ascii_case(".git") {
        return Some(Protection::ReadOnly);
    }
    name.eq_ignore_ascii_case(".substrate").then_some(Protection::Hidden)
}

/// Whether a seat must leave a file or folder of this name alone: a secret, `.git` or `.substrate`.
pub fn is_closed(name: &OsStr) -> bool {
    reserved(name).is_some() || is_secret(name)
}

/// The user's keys and logins that exist outside any project, and Substrate's own state folder.
/// If the workspace is a checkout in there, it is all of that folder but the way to the workspace.
pub fn credentials(workspace: &Path) -> Vec<PathBuf> {
    let Some(home) = std::env::home_dir() else { return Vec::new() };
    let entries = home.read_dir().into_iter().flatten().flatten();
    let secrets = entries.filter(|entry| is_secret(&entry.file_name())).map(|entry| entry.path());
    let logins = LOGINS.iter().map(|name| home.join(name));
    let state = substrate_text::folders::state().map(|it| it.canonicalize().unwrap_or(it));
    let state = state.into_iter().flat_map(|state| all_but(state, workspace));
    secrets.chain(logins).chain(state).filter(|it| it.exists()).collect()
}

fn all_but(folder: PathBuf, spared: &Path) -> Vec<PathBuf> {
    if !spared.starts_with(&folder) {
        return vec![folder];
    }
    let above = spared.ancestors().skip(1).take_while(|it| it.starts_with(&folder));
    let beside = above.flat_map(|it| it.read_dir().into_iter().flatten().flatten());
    beside.map(|entry| entry.path()).filter(|path| !spared.starts_with(path)).collect()
}
