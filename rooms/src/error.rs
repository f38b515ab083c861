//! What can go wrong with the files. `turns` gives each its code, hint and exit status.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("There is no space in {} or any folder above it.", .from.display())]
    NoSpace { from: PathBuf },
    #[error("This space has format {found}, and this version reads up to format {newest}.")]
    NewerFormat { found: u64, newest: u64 },
    #[error("{} cannot be read: {cause}.", .path.display())]
    BadSpaceFile { path: PathBuf, cause: String },
    #[error("`{name}` cannot be a name: {cause}.")]
    BadName { name: String, cause: &'static str },
    #[error("There is no room `{name}`.")]
    NoRoom { name: String, rooms: Vec<String>, has_spares: bool },
    #[error("The room `{name}` is not in the project at present.")]
    Away { name: String },
    #[error("There is already a room `{name}`.")]
    RoomExists { name: String },
    #[error("There was a room `{name}`, which may be on another branch or in a stash.")]
    NameKept { name: String },
    #[error("Another process has held the lock on {} for too long.", .path.display())]
    Busy { path: PathBuf },
    #[error("Entry {seq} of `{room}` {damage}.")]
    Damaged { room: String, seq: u64, path: PathBuf, damage: Damage },
    #[error("The room.yaml of `{room}` cannot be read: {cause}.")]
    BadCheckpoint { room: String, cause: String },
    #[error("Could not {action} {}: {source}.", .path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
}

impl From<substrate_durable::Error> for Error {
    fn from(substrate_durable::Error { action, path, source }: substrate_durable::Error) -> Self {
        Self::Io { action, path, source }
    }
}

/// Each reads as the end of a sentence about an entry.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Damage {
    #[error("is missing")]
    Missing,
    #[error("was changed after it was written, or belongs to another history")]
    Changed,
    #[error("was changed after it was written, and there is no copy of it here or in git")]
    NoCopy,
    #[error("is out of order: its file holds entry {0}")]
    Moved(u64),
    #[error("has a second file, {0}")]
    Doubled(String),
    #[error("attaches {0}, whose file is missing or was changed")]
    Attachment(String),
    #[error("holds a merge conflict")]
    Conflict,
    #[error("cannot be read: {0}")]
    Unreadable(String),
    #[error("breaks the floor rules: {0}")]
    Unlawful(String),
}

/// For `map_err`: names the action and the path in an I/O error.
pub(crate) fn cannot<E: Into<io::Error>>(
    action: &'static str,
    path: &Path,
) -> impl FnOnce(E) -> Error {
    move |source| Error::Io { action, path: path.into(), source: source.into() }
}
