//! Everything that can go wrong, with the code, hint and class under which it is reported.

use substrate_kernel::{Class, Problem};
pub(crate) use substrate_workspace::Doing;
pub use substrate_workspace::Error as FileError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{cause}")]
    Invalid { code: &'static str, cause: String, cure: String },
    #[error("`{path}` is {what}, not UTF-8 text ({bytes} bytes).")]
    Binary { path: String, what: &'static str, bytes: u64 },
    #[error("`oldString` is not in `{0}`.")]
    NoMatch(String),
    #[error("`oldString` is in `{path}` {count} times.")]
    Ambiguous { path: String, count: usize },
    #[error("The policy does not allow commands.")]
    ExecOff,
    #[error("The policy does not allow {what}.")]
    NotAllowed { what: String, allowed: String },
    #[error("The command exited with status {0}.")]
    Exited(i32),
    #[error("The command timed out after {0} ms, and was stopped.")]
    TimedOut(u64),
    #[error("The call was cancelled.")]
    Cancelled,
    #[error("The command made `{made}`, which is refused; it was renamed to `{renamed}`.")]
    MadeProtected { made: String, renamed: String },
    #[error("The call was interrupted before it finished, and was not run again.")]
    Interrupted,
    #[error("The id `{0}` was already used in this session for a different call.")]
    IdReused(String),
    #[error("There is no open session `{0}`.")]
    NoSession(String),
    #[error(
        "`{0}` was changed by someone else while this call was under way, and is left as they saved it."
    )]
    Conflict(String),
    #[error("`{0}` is not UTF-8, so this edit would mix two encodings or split a character.")]
    Encoding(String),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Sandbox(#[from] substrate_sandbox::Error),
}

impl Error {
    pub fn invalid(code: &'static str, cause: impl Into<String>, cure: impl Into<String>) -> Self {
        Self::Invalid { code, cause: cause.into(), cure: cure.into() }
    }
}

impl From<substrate_durable::Error> for Error {
    fn from(error: substrate_durable::Error) -> Self {
        FileError::from(error).into()
    }
}

impl From<Error> for Problem {
    #[rustfmt::skip]
    fn from(error: Error) -> Self {
        use Class::{Failed, Refused, TimedOut, Usage};
        let message = error.to_string();
        let (class, code, hint) = match error {
            Error::File(error) => return error.into(),
            Error::Sandbox(error) => return error.into(),
            Error::Invalid { code, ref cure, .. } => (Usage, code, cure.as_str()),
            Error::Binary { .. } => (Failed, "binary_file", "Inspect or convert it with a command."),
            Error::NoMatch(_) => (Failed, "no_match", "Read the file and copy the text exactly, with its indentation."),
            Error::Ambiguous { .. } => (Failed, "ambiguous_edit", "Include more of the text around it, or set `replaceAll`."),
            Error::Conflict(_) => (Failed, "edit_conflict", "Read it again, and repeat the edit."),
            Error::Encoding(_) => (Failed, "not_utf8", "Keep the edit to ASCII, away from other characters, or convert the file first with `iconv`."),
            Error::ExecOff => (Refused, "exec_not_allowed", "Commands need `process.allowExec` in the policy, or exec rights."),
            Error::NotAllowed { ref allowed, .. } => (Refused, "command_not_allowed", allowed.as_str()),
            Error::Exited(_) => (Failed, "command_failed", "See its output."),
            Error::TimedOut(_) => (TimedOut, "timed_out", "Raise `timeoutMs` or the policy's `maxDurationMs`, or do less at once."),
            Error::Cancelled => (Failed, "cancelled", "Look at the workspace before trying again."),
            Error::MadeProtected { .. } => (Refused, "read_only_path", "Leave `.git` and `.substrate` to a person."),
            Error::Interrupted => (Failed, "interrupted", "It may have done part of its work. Look, then send it with a new id."),
            Error::IdReused(_) => (Usage, "id_reused", "Give each call its own id."),
            Error::NoSession(_) => (Failed, "session_not_found", "Create a new session."),
        };
        Problem::new(class, code, message, hint)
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
