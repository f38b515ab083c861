//! What can go wrong in defining and driving agents, and how each is reported.

use std::io;
use std::path::{Path, PathBuf};

use substrate_bus::Mistake;
use substrate_kernel::{Class, Problem, Remedy, hint};
use substrate_text::did_you_mean;
use substrate_turns::Name;

use crate::models;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{cause}.")]
    Definition { cause: String, hint: String },
    #[error("{} can't be read: {cause}.", .path.display())]
    Roster { path: PathBuf, cause: String, hint: &'static str },
    #[error("There is no agent `{name}`.")]
    NoAgent { name: Name, known: Vec<Name> },
    #[error(
        "You have not approved `{0}` as it now is: its definition, and the scripts that it names."
    )]
    NotApproved(Name),
    #[error("`{0}` is not installed, or not executable.")]
    NoProgram(String),
    #[error("Another process already takes the turns of `{0}` in this room.")]
    AlreadyDriven(Name),
    #[error("No seat in `{0}` has an agent of its name.")]
    NobodyToDrive(Name),
    #[error("Entry {seq} lists no changed files.")]
    NoChanges { seq: u64, put_back: Option<PathBuf> },
    #[error("What changed in the turn of entry {0} is not known, as Substrate did not run it.")]
    NotDriven(u64),
    #[error("What changed in the turn of entry {0} is not known, as its agent is not tracked.")]
    Untracked(u64),
    #[error("Entry {0} has no patch.")]
    NoPatch(u64),
    #[error("Entry {0} is an attempt, whose patch changes nothing until it is adopted.")]
    OnlyAPatch(u64),
    #[error("`{0}` may not change files, so it can't make an attempt.")]
    CannotAttempt(Name),
    #[error("`{0}` reads no briefing, so it can't be the judge.")]
    CannotJudge(Name),
    #[error("Nobody is named, and no seat of this room may change files.")]
    NobodyToAttempt,
    #[error("`{0}` is kept outside any project, and its seats only read.")]
    NoProject(Name),
    #[error("`{0}` is not a check.")]
    NotACheck(Name),
    #[error("`{0}` is a set-up command, and takes no turns.")]
    NotASeat(Name),
    #[error("Over MCP or a URL, a check is the name of an approved check, and never a command.")]
    RemoteCommand,
    #[error("The check `{0}` is no approved check, and you did not type it on this machine.")]
    NotTypedHere(String),
    #[error("The check `{0}` can't start: {1}")]
    CheckCannotStart(String, String),
    #[error("The set-up command `{line}` failed, with exit status {exit}: {output}")]
    SetUpFailed { line: String, exit: i32, output: String },
    #[error("There is no home folder to keep approvals and snapshots in.")]
    NoHome,
    #[error("Could not use {}: {source}.", .path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("Could not start threads: {0}.")]
    Threads(io::Error),
    #[error(transparent)]
    Model(#[from] models::Error),
    #[error(transparent)]
    Topology(#[from] Mistake),
}

impl Error {
    pub(crate) fn definition(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Definition { cause: cause.into(), hint: hint.into() }
    }

    pub(crate) fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::File { path: path.into(), source }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        use Class::{Failed, Refused, Usage};
        let message = error.to_string();
        let (class, code, hint) = match error {
            Error::Definition { hint, .. } => (Usage, "bad_agent", hint),
            Error::Roster { hint, .. } => (Usage, "bad_agents_file", hint.into()),
            Error::NoAgent { name, known } => {
                let near = did_you_mean(name.as_str(), known.iter().map(Name::as_str));
                let cure = "`substrate agent list` shows the agents, and `substrate agent add` defines one.";
                (Usage, "no_agent", format!("{near}{cure}"))
            }
            Error::NotApproved(name) => {
                let hint = hint!["Look it over with ", Remedy::TrustAgent(name.to_string()), "."];
                return Self::new(Refused, "not_approved", message, hint);
            }
            Error::NoProgram(_) => (Failed, "no_program", "Install it, or check PATH.".into()),
            Error::AlreadyDriven(_) => {
                let hint = "Stop the other `substrate attend`, or the moderator's screen, first.";
                (Refused, "already_driven", hint.into())
            }
            Error::NobodyToDrive(_) => {
                let hint = "Define one with `substrate agent add SEAT …`, or give a command: \
                            `substrate attend ROOM --as SEAT -- COMMAND`. Without the command, \
                            that gives the seat to your own agent of its name.";
                (Usage, "no_agent", hint.into())
            }
            Error::NoChanges { put_back: Some(kept), .. } => {
                let hint = format!(
                    "What changed in that blind turn was put back, and is kept in {}.",
                    kept.display()
                );
                (Usage, "no_changes", hint)
            }
            Error::NoChanges { .. } => {
                let hint = "An entry that has some lists them under `changed`. Changes inside dependency and build folders are not tracked.";
                (Usage, "no_changes", hint.into())
            }
            Error::NotDriven(_) => {
                let hint = "Only agents with `--tools write` or `exec` have their changes listed.";
                (Usage, "no_changes", hint.into())
            }
            Error::Untracked(_) => {
                let hint =
                    "See `git status`. To track its next turns, add it with `--tools write`.";
                (Usage, "changes_unknown", hint.into())
            }
            Error::NoPatch(_) => {
                (Usage, "no_patch", "Give the number of a seat's entry in an attempt.".into())
            }
            Error::OnlyAPatch(_) => {
                (Usage, "no_changes", "If it was adopted, revert the entry that says so.".into())
            }
            Error::CannotJudge(_) => (Usage, "bad_agent", "Name a model or an agent.".into()),
            Error::NobodyToAttempt => {
                (Usage, "no_agent", "Name them, as in `--with claude,codex`.".into())
            }
            Error::NoProject(_) => {
                (Usage, "cannot_attempt", "Run `substrate attempt` in the project.".into())
            }
            Error::CannotAttempt(_) => {
                let hint = "Name an agent that was added with `--tools write` or `--tools exec`.";
                (Usage, "cannot_attempt", hint.into())
            }
            Error::NotACheck(_) | Error::RemoteCommand => {
                let hint = "Define one with `substrate agent add NAME --check -- COMMAND`.";
                (Usage, "not_a_check", hint.into())
            }
            Error::NotASeat(_) => {
                (Usage, "bad_agent", "It runs by itself, before each check and attempt.".into())
            }
            Error::NotTypedHere(_) => {
                (Refused, "not_approved", "Make a new attempt, and type the check there.".into())
            }
            Error::CheckCannotStart(..) => {
                let hint = "It sees the project, your PATH and the package caches, and has no \
                            network. Install it, activate its environment, or give its path.";
                (Failed, "check_cannot_start", hint.into())
            }
            Error::SetUpFailed { .. } => {
                (Failed, "set_up_failed", "Mend it, or remove it from agents.yaml.".into())
            }
            Error::NoHome => (Failed, "no_home", "Set HOME or XDG_STATE_HOME.".into()),
            Error::File { .. } => {
                (Failed, "io", "Check its permissions, and the disk's space.".into())
            }
            Error::Threads(_) => (Failed, "runtime", "Check the limits in `ulimit -a`.".into()),
            Error::Model(error) => return error.into(),
            Error::Topology(mistake) => (Usage, "bad_topology", mistake.hint),
        };
        Self::new(class, code, message, hint)
    }
}
