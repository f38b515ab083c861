//! What can go wrong with a run or a record, and how each case reaches the user.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use substrate_kernel::{Class, Problem};

use crate::Mistake;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Topology(#[from] Mistake),
    #[error("The run's input can't be used: {0}.")]
    Input(String),
    #[error("{} is damaged at line {line}: {cause}.", path.display())]
    Damaged { path: PathBuf, line: u64, cause: String },
    #[error("The payload {} is damaged: {cause}.", path.display())]
    DamagedPayload { path: PathBuf, cause: String },
    #[error("{} holds no whole event: its run never started.", .0.display())]
    Empty(PathBuf),
    #[error("{} is in format {found}, which is newer than this program.", path.display())]
    NewerFormat { path: PathBuf, found: u64 },
    #[error("Event {seq} is not what the topology gives: expected {expected}, found {found}.")]
    Unexplained { seq: u64, expected: String, found: String },
    #[error("The run's {0} is written in Rust, so its record alone can't run it.")]
    Native(String),
    #[error("The topology's Python process can't go on: {}.", .0.trim_end_matches('.'))]
    Python(String),
    #[error("The topology's file {file} can't be used: {}.", cause.trim_end_matches('.'))]
    PythonFile { file: String, cause: String },
    #[error("The run's decisions are made by functions in {0}, which would have to be run.")]
    NeedsPython(String),
    #[error("The message can't be sent: {0}.")]
    Undeliverable(String),
    #[error("The record names its input `{name}` without holding it: {cause}.")]
    Unresolved { name: String, cause: String },
    #[error("There is no run `{typed}`.")]
    NoSuchRun { typed: String, nearest: String },
    #[error("`{typed}` is the start of several runs' ids: {}.", ids.join(", "))]
    Ambiguous { typed: String, ids: Vec<String> },
    #[error("There is no event {seq}: the record holds 1 to {last}.")]
    NoSuchEvent { seq: u64, last: u64 },
    #[error("`{0}` can't name a run or a bus.")]
    BadName(String),
    #[error("{} is being written by another process.", .0.display())]
    Busy(PathBuf),
    #[error("The last run on the bus `{0}` has not ended.")]
    Unfinished(String),
    #[error("The run is not waiting for an answer.")]
    NotAsking,
    #[error("The process that writes the run did not respond.")]
    NoResponse,
    #[error("Could not {doing} {}: {source}.", path.display())]
    Io { doing: &'static str, path: PathBuf, source: io::Error },
    #[error("The run's scheduler panicked, as a predicate, route, view or observer in Rust can.")]
    Panicked,
}

impl Error {
    /// For `map_err`.
    pub(crate) fn io(doing: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { doing, path: path.into(), source }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        use Class::{Damaged, Failed, Refused, TimedOut, Usage};
        let nearest;
        let (class, code, hint) = match &error {
            Error::Topology(mistake) => (Usage, "bad_topology", mistake.hint.as_str()),
            Error::Input(_) => (Usage, "bad_input", "Change the input and run it again."),
            Error::Damaged { .. } => (
                Damaged,
                "damaged_record",
                "Restore the file from a copy. All events before that line can still be replayed.",
            ),
            Error::DamagedPayload { .. } => {
                (Damaged, "damaged_record", "Restore the run's whole folder from a copy.")
            }
            Error::Empty(_) => (Damaged, "empty_record", "Start the run again."),
            Error::NewerFormat { .. } => (Failed, "newer_format", "Update Substrate."),
            Error::Unexplained { .. } => (
                Damaged,
                "replay_mismatch",
                "The record was edited, or the topology is not the one that made it.",
            ),
            Error::Native(_) => (
                Refused,
                "native_topology",
                "Resume or replay it from the program that built it. Level 1 works anywhere.",
            ),
            Error::Python(_) => (
                Failed,
                "python_ended",
                "Mend that, then go on with `substrate run --resume RUN`. `substrate runs` has its id.",
            ),
            Error::PythonFile { .. } => (
                Failed,
                "python_file",
                "Restore or mend the file. Replay level 1 works without it.",
            ),
            Error::NeedsPython(_) => {
                (Refused, "needs_python", "`substrate replay RUN --level 2` asks, and runs them.")
            }
            Error::Undeliverable(_) => (
                Refused,
                "undeliverable",
                "`substrate inspect RUN` shows its state and its producers.",
            ),
            Error::Unresolved { .. } => (
                Failed,
                "unresolved_input",
                "Run this in the space that holds the input. Level 1 works anywhere.",
            ),
            Error::NoSuchRun { nearest: name, .. } => {
                nearest = format!("{name}`substrate runs` lists them.");
                (Usage, "no_such_run", nearest.as_str())
            }
            Error::Ambiguous { .. } => (Usage, "ambiguous_run", "Type more of the id."),
            Error::NoSuchEvent { .. } => (Usage, "no_such_event", "Name one of those events."),
            Error::BadName(_) => (Usage, "bad_name", "Use up to 64 letters, digits, `_` and `-`."),
            Error::Busy(_) => (
                Refused,
                "run_busy",
                "Wait for that run to end, or end it with `substrate run --cancel RUN`.",
            ),
            Error::Unfinished(name) => {
                nearest = format!("Go on with `substrate run --resume {name}`, or `--cancel` it.");
                (Refused, "bus_unfinished", nearest.as_str())
            }
            Error::NotAsking => (Refused, "not_waiting", "`substrate runs` shows which runs wait."),
            Error::NoResponse => (TimedOut, "no_response", "Check whether it is suspended."),
            Error::Io { .. } => (Failed, "io", "Check the path, its permissions and free space."),
            Error::Panicked => (Failed, "panicked", "Mend the code, then resume the run."),
        };
        Problem::new(class, code, error.to_string(), hint)
    }
}

/// Why a producer gave up. It is recorded as a `failed` event, which triggers can act on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// A stable name for programs, in snake case.
    pub code: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub hint: String,
    /// Of an exception in Python.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traceback: Option<String>,
}

impl Failure {
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), hint: String::new(), traceback: None }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::new(problem.code, problem.message).hint(problem.hint)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Problem::from(error).into()
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new("io", error.to_string())
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::new("error", message)
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        Self::new("error", message)
    }
}
