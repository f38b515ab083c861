//! Which files hold secrets, by their names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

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
pub const LOGINS: &[&str] = &[
    ".azure",
    ".cargo/credentials.toml",
    ".config/gh",
    ".docker/config.json",
    ".kube",
    ".password-store",
];

/// Python's HTTP libraries load this list of public certificates when they are imported.
const NOT_SECRET: &str = "cacert.pem";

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

/// For a file that someone names: whether it, or a folder above it, is secret. A sample such as
/// `.env.example`, and a public key, are made to be shared.
pub fn holds_secrets(path: &Path) -> bool {
    let shared = ["example", "sample", "template", "dist", "pub"];
    let is_shared = path.extension().is_some_and(|ending| shared.iter().any(|it| ending == *it));
    let is_login = |folder: &Path| LOGINS.iter().any(|login| folder.ends_with(login));
    !is_shared && (path.iter().any(is_secret) || path.ancestors().any(is_login))
}
