//! Everything that can go wrong, with the code, hint and class under which it is reported.

use std::io;
use std::path::Path;

use substrate_kernel::{Class, Problem};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{cause}")]
    Invalid { code: &'static str, cause: String, cure: String },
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
    #[error("`{path}` is {what}, not UTF-8 text ({bytes} bytes).")]
    Binary { path: String, what: &'static str, bytes: u64 },
    #[error("{what} is larger than the limit of {} MiB.", limit >> 20)]
    TooLarge { what: String, limit: u64 },
    #[error("`oldString` is not in `{0}`.")]
    NoMatch(String),
    #[error("`oldString` is in `{path}` {count} times.")]
    Ambiguous { path: String, count: usize },
    #[error("The policy does not allow commands.")]
    ExecOff,
    #[error("The policy does not allow {what}.")]
    NotAllowed { what: String, allowed: String },
    #[error("Commands can't run, because there is no sandbox: {cause}")]
    NoSandbox { cause: String, cure: &'static str },
    #[error("The command exited with status {0}.")]
    Exited(i32),
    #[error("The command timed out after {0} ms, and was stopped.")]
    TimedOut(u64),
    #[error("The command printed far past the output limit, and was stopped.")]
    Flooded,
    #[error("The command used more than {} MiB of memory, and was stopped.", .0 >> 20)]
    TooMuchMemory(u64),
    #[error("The command had more than {0} processes at once, and was stopped.")]
    TooManyProcesses(u64),
    #[error("The call was cancelled.")]
    Cancelled,
    #[error("The command made `{made}`, which is refused; it was renamed to `{renamed}`.")]
    MadeProtected { made: String, renamed: String },
    #[error("The call was interrupted before it finished, and was not run again.")]
    Interrupted,
    #[error("The id `{0}` was already used in this session for a different call.")]
    IdReused(String),
    #[error("There is no environment `{0}`: it was closed, destroyed, expired or never made.")]
    NoEnvironment(String),
    #[error("The environment `{0}` already exists.")]
    EnvironmentExists(String),
    #[error("Another running host holds the environment `{0}`.")]
    Elsewhere(String),
    #[error("There is no open session `{0}`.")]
    NoSession(String),
    #[error("The artifact is damaged: {0}.")]
    BadArtifact(String),
    #[error("`{0}` is not an empty folder.")]
    TargetInUse(String),
    #[error("`{path}` is damaged: {cause}.")]
    Damaged { path: String, cause: String },
    #[error("No changes are stored for `{0}`.")]
    NoChanges(String),
    #[error("These files have been touched since: {}.", .0.join(", "))]
    Touched(Vec<String>),
    #[error("These files were too large to keep, or are ignored and have changed since: {}.", .0.join(", "))]
    NotKept(Vec<String>),
    #[error("{0}")]
    WrongDirection(&'static str),
    #[error("A turn is changing the workspace now.")]
    TurnUnderWay,
    #[error("The broker failed: {0}.")]
    Broker(String),
    #[error("No worker answered within {0} ms.")]
    NoAnswer(u64),
    #[error("Could not {action} `{path}`: {source}.")]
    Io { action: &'static str, path: String, source: io::Error },
}

impl Error {
    pub(crate) fn invalid(
        code: &'static str,
        cause: impl Into<String>,
        cure: impl Into<String>,
    ) -> Self {
        Self::Invalid { code, cause: cause.into(), cure: cure.into() }
    }

    pub(crate) fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.display().to_string(), cause: cause.to_string() }
    }
}

impl From<Error> for Problem {
    #[rustfmt::skip]
    fn from(error: Error) -> Self {
        use Class::{Damaged, Failed, Refused, TimedOut, Usage};
        let message = error.to_string();
        let (class, code, hint) = match &error {
            Error::Invalid { code, cure, .. } => (Usage, *code, cure.as_str()),
            Error::OutsideWorkspace(_) => (Refused, "outside_roots", "Use a path under /workspace, with no link that leaves it."),
            Error::OutsideRoots { .. } => (Refused, "outside_roots", "Use a path that the policy allows."),
            Error::Hidden(_) => (Refused, "hidden_path", "Do without it, or ask a person for what you need from it."),
            Error::ReadOnly(_) => (Refused, "read_only_path", "Leave that change to a person."),
            Error::NotFound(_) => (Failed, "not_found", "Use List or Glob to see what is there."),
            Error::NotAFile(_) => (Failed, "not_a_file", "Name a file; List shows a folder."),
            Error::Binary { .. } => (Failed, "binary_file", "Inspect or convert it with a command."),
            Error::TooLarge { .. } => (Refused, "too_large", "Work on it in smaller parts."),
            Error::NoMatch(_) => (Failed, "no_match", "Read the file and copy the text exactly, with its indentation."),
            Error::Ambiguous { .. } => (Failed, "ambiguous_edit", "Include more of the text around it, or set `replaceAll`."),
            Error::ExecOff => (Refused, "exec_not_allowed", "Commands need `process.allowExec` in the policy, or exec rights."),
            Error::NotAllowed { allowed, .. } => (Refused, "command_not_allowed", allowed.as_str()),
            Error::NoSandbox { cure, .. } => (Refused, "no_sandbox", *cure),
            Error::Exited(_) => (Failed, "command_failed", "See its output."),
            Error::TimedOut(_) => (TimedOut, "timed_out", "Raise `timeoutMs` or the policy's `maxDurationMs`, or do less at once."),
            Error::Flooded => (Failed, "output_flood", "Send the output to a file, or filter it."),
            Error::TooMuchMemory(_) => (Failed, "too_much_memory", "Do less at once, or raise the policy's `process.maxMemoryBytes`."),
            Error::TooManyProcesses(_) => (Failed, "too_many_processes", "Do less at once, or raise the policy's `process.maxProcesses`."),
            Error::Cancelled => (Failed, "cancelled", "Look at the workspace before trying again."),
            Error::MadeProtected { .. } => (Refused, "read_only_path", "Leave `.git` and `.substrate` to a person."),
            Error::Interrupted => (Failed, "interrupted", "It may have done part of its work. Look, then send it with a new id."),
            Error::IdReused(_) => (Usage, "id_reused", "Give each call its own id."),
            Error::NoEnvironment(_) => (Failed, "environment_not_found", "Check the id, or create a new environment."),
            Error::EnvironmentExists(_) => (Refused, "environment_exists", "Attach to it, or choose another id."),
            Error::Elsewhere(_) => (Refused, "environment_elsewhere", "Attach through that host, or stop it first."),
            Error::NoSession(_) => (Failed, "session_not_found", "Create a new session."),
            Error::BadArtifact(_) => (Damaged, "bad_artifact", "Export the workspace again, and pass the artifact on unchanged."),
            Error::TargetInUse(_) => (Refused, "target_in_use", "Name a new or empty folder."),
            Error::Damaged { .. } => (Damaged, "damaged", "Restore the file from a backup, or move it away."),
            Error::NoChanges(_) => (Failed, "no_changes", "Changes are kept only on the machine where the turn ran, and old ones make room for new."),
            Error::Touched(_) => (Refused, "files_touched", "Revert the later turns first, or change these files by hand."),
            Error::NotKept(_) => (Refused, "files_touched", "Restore them from Git or a backup."),
            Error::WrongDirection(_) => (Refused, "nothing_to_do", "Look at the turn's diff to see where it stands."),
            Error::TurnUnderWay => (Refused, "turn_under_way", "Wait for that turn to end, or skip it."),
            Error::Broker(_) => (Failed, "broker", "Check the broker's address and credentials, and that NATS runs with JetStream (`nats-server -js`)."),
            Error::NoAnswer(_) => (TimedOut, "no_answer", "Check that `substrate worker` and its host are running. A call sent again with the same id never runs twice."),
            Error::Io { .. } => (Failed, "io", "Check the path, its permissions and the free space on the disk."),
        };
        Problem::new(class, code, message, hint)
    }
}

/// Says what was being done to which file when the system refused.
pub(crate) trait Doing<T> {
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> Doing<T> for std::result::Result<T, E> {
    fn doing(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| {
            let (path, source) = (path.as_ref().display().to_string(), source.into());
            match source.kind() {
                io::ErrorKind::NotFound => Error::NotFound(path),
                _ => Error::Io { action, path, source },
            }
        })
    }
}

/// Reads JSON that a client wrote. A misspelt key is answered with the nearest right one.
pub fn parse<'de, T: serde::Deserialize<'de>>(
    code: &'static str,
    what: &str,
    json: impl serde::Deserializer<'de>,
) -> Result<T> {
    serde_path_to_error::deserialize(json).map_err(|error| {
        let (place, cause) = (error.path().to_string(), error.inner().to_string());
        let mut names = cause.split('`').skip(1).step_by(2);
        let near = match names.next() {
            Some(typed) if cause.starts_with("unknown") => {
                substrate_text::did_you_mean(typed, names)
            }
            _ => String::new(),
        };
        let place = if place == "." { String::new() } else { format!(" at `{place}`") };
        let cause = format!("Invalid {what}{place}: {cause}.");
        Error::invalid(code, cause, format!("{near}Correct it and send it again."))
    })
}
