//! Which paths tools may not see or change, whatever the policy says.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The names of secret files and folders. A `*` at either end stands for any text.
pub const SECRET_PATTERNS: &[&str] = &[
    ".env*",
    "id_rsa*",
    "id_dsa*",
    "id_ecdsa*",
    "id_ed25519*",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.ppk",
    ".ssh",
    ".gnupg",
    ".aws",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
];

/// Where tools keep their logins in the home folder, under names that are no secret elsewhere.
const LOGINS: &[&str] = &[
    ".azure",
    ".cargo/credentials.toml",
    ".config/gh",
    ".docker/config.json",
    ".kube",
    ".password-store",
];

/// Python's HTTP libraries load this list of public certificates when they are imported.
const NOT_SECRET: &str = "cacert.pem";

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

pub fn is_secret(name: &OsStr) -> bool {
    let name = name.as_bytes();
    let matches = |pattern: &&str| {
        let text = pattern.trim_matches('*').as_bytes();
        let part = match name.len().checked_sub(text.len()) {
            Some(extra) if pattern.starts_with('*') => &name[extra..],
            Some(_) if pattern.ends_with('*') => &name[..text.len()],
            _ => name,
        };
        part.eq_ignore_ascii_case(text)
    };
    name != NOT_SECRET.as_bytes() && SECRET_PATTERNS.iter().any(matches)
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
