//! What can go wrong with a project's files, with the code, hint and class of each.

use std::io;
use std::path::Path;

use rustix::io::Errno;
use substrate_kernel::{Class, Problem};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{path}` can't be a workspace: {cause}.")]
    Unusable { path: String, cause: String },
    #[error("A path has at most {0} bytes, and no NUL.")]
    BadPath(usize),
    #[error("`{0}` is outside the workspace.")]
    OutsideWorkspace(String),
    #[error("`{path}` is outside the policy's {key}.")]
    OutsideRoots { path: String, key: &'static str },
    #[error("`{0}` is hidden from tools.")]
    Hidden(String),
    #[error("`{0}` is read-only for tools.")]
    ReadOnly(String),
    #[error("`{0}` does not exist.")]
    NotFound(String),
    #[error("`{0}` is not a regular file.")]
    NotAFile(String),
    #[error("{what} is larger than the limit of {} MiB.", limit >> 20)]
    TooLarge { what: String, limit: u64 },
    #[error("`{path}` is damaged: {cause}.")]
    Damaged { path: String, cause: String },
    #[error("No changes are stored for `{0}` on this machine.")]
    NotStored(String),
    #[error("These files have changed since, in the same places: {}.", .0.join(", "))]
    Touched(Vec<String>),
    #[error("The patch conflicts with what has changed since in {}. Nothing was changed.", .0.join(", "))]
    Conflict(Vec<String>),
    #[error("These files were too large to keep, were moved in from outside the snapshot, or are ignored and have changed since: {}.", .0.join(", "))]
    NotKept(Vec<String>),
    #[error("There is nothing to do: {0}.")]
    NothingToDo(&'static str),
    #[error("The project's files are being changed by {0}.")]
    Locked(String),
    #[error("Could not {action} `{path}`: {source}.")]
    Io { action: &'static str, path: String, source: io::Error },
}

impl Error {
    pub fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.display().to_string(), cause: cause.to_string() }
    }

    /// Whether the path is gone, or no longer the file, folder or link that it was taken for.
    pub(crate) fn is_replaced(&self) -> bool {
        match self {
            Self::Io { source, .. } => {
                // Reading a link gives `INVAL` where there is none.
                matches!(
                    Errno::from_io_error(source),
                    Some(Errno::NOTDIR | Errno::LOOP | Errno::INVAL)
                )
            }
            _ => matches!(self, Self::NotFound(_) | Self::NotAFile(_)),
        }
    }
}

impl From<substrate_durable::Error> for Error {
    fn from(substrate_durable::Error { action, path, source }: substrate_durable::Error) -> Self {
        let path = path.display().to_string();
        match source.kind() {
            io::ErrorKind::NotFound => Self::NotFound(path),
            _ => Self::Io { action, path, source },
        }
    }
}

impl From<Error> for Problem {
    #[rustfmt::skip]
    fn from(error: Error) -> Self {
        use Class::{Damaged, Failed, Refused, Usage};
        let (class, code, hint) = match &error {
            Error::Unusable { .. } => (Usage, "bad_workspace", "Name a project's folder that exists."),
            Error::BadPath(_) => (Usage, "bad_arguments", "Correct the path."),
            Error::OutsideWorkspace(_) => (Refused, "outside_roots", "Use a path under /workspace, with no link that leaves it."),
            Error::OutsideRoots { .. } => (Refused, "outside_roots", "Use a path that the policy allows."),
            Error::Hidden(_) => (Refused, "hidden_path", "Do without it, or ask a person for what you need from it."),
            Error::ReadOnly(_) => (Refused, "read_only_path", "Leave that change to a person."),
            Error::NotFound(_) => (Failed, "not_found", "Use List or Glob to see what is there."),
            Error::NotAFile(_) => (Failed, "not_a_file", "Name a file; List shows a folder."),
            Error::TooLarge { .. } => (Refused, "too_large", "Work on it in smaller parts."),
            Error::Damaged { .. } => (Damaged, "damaged", "Restore the file from a backup, or move it away."),
            Error::NotStored(_) => (Failed, "no_changes", "Changes are kept only on the machine where the turn ran, and old ones make room for new."),
            Error::Touched(_) => (Refused, "files_touched", "Revert the later turns first, go back to the turn's branch, or change these files by hand."),
            Error::Conflict(_) => (Refused, "conflict", "Undo or stash your changes to those lines, adopt another patch, or make a new attempt."),
            Error::NotKept(_) => (Refused, "files_touched", "Restore them from Git or a backup."),
            Error::NothingToDo(_) => (Refused, "nothing_to_do", "Look at the turn's diff to see where it stands."),
            Error::Locked(_) => (Refused, "turn_under_way", "Wait for that turn to end, or skip it."),
            Error::Io { .. } => (Failed, "io", "Check the path, its permissions and the free space on the disk."),
        };
        Problem::new(class, code, error.to_string(), hint)
    }
}

/// Says what was being done to which file when the system refused.
pub trait Doing<T> {
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> Doing<T> for std::result::Result<T, E> {
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| {
            substrate_durable::Error { action, path: path.as_ref().into(), source: source.into() }
                .into()
        })
    }
}
