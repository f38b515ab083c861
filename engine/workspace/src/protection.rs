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
pub fn credentials() -> Vec<PathBuf> {
    let Some(home) = std::env::home_dir() else { return Vec::new() };
    let entries = home.read_dir().into_iter().flatten().flatten();
    let secrets = entries.filter(|entry| is_secret(&entry.file_name())).map(|entry| entry.path());
    let logins = LOGINS.iter().map(|name| home.join(name));
    secrets.chain(logins).chain(substrate_text::folders::state()).filter(|it| it.exists()).collect()
}
