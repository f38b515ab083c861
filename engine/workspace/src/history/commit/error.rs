//! Why a commit was not made, and what to do about it.

use substrate_kernel::{Class, Problem};

pub type Result<T> = std::result::Result<T, CommitError>;

#[derive(Debug, thiserror::Error)]
pub enum CommitError {
    #[error("The project is not in a Git repository.")]
    NoRepository,
    #[error("Committing needs Git 2.36 or later, and this is {0}.")]
    OldGit(String),
    #[error("Git is in the middle of {0}.")]
    Busy(&'static str),
    #[error("The room's changes to these files depend on work that is not committed: {}.", .0.join(", "))]
    Depends(Vec<String>),
    #[error("There is nothing to commit: the room's changes are committed, reverted or gone from the files.{}", left_out(.0))]
    Nothing(Vec<String>),
    #[error("The commit message is empty.")]
    NoMessage,
    #[error("Your {hook} hook refused the commit.{}{said}", if .said.is_empty() { "" } else { "\n" })]
    Hook { hook: &'static str, said: String },
    #[error("HEAD has moved since the commit was worked out.")]
    Moved,
    #[error("`git {command}` failed: {said}")]
    Git { command: String, said: String },
    #[error("The commit {0} is made, but Git's index could not be updated: {1}")]
    IndexBehind(String, Box<CommitError>),
    #[error(transparent)]
    Files(#[from] crate::Error),
}

fn left_out(paths: &[String]) -> String {
    if paths.is_empty() {
        String::new()
    } else {
        format!(" These are left to you: {}.", paths.join(", "))
    }
}

impl From<substrate_durable::Error> for CommitError {
    fn from(error: substrate_durable::Error) -> Self {
        Self::Files(error.into())
    }
}

impl From<CommitError> for Problem {
    #[rustfmt::skip]
    fn from(error: CommitError) -> Self {
        use Class::{Failed, Refused, Usage};
        let (class, code, hint) = match error {
            CommitError::Files(error) => return error.into(),
            CommitError::NoRepository => (Usage, "no_repository", "Make one with `git init`."),
            CommitError::OldGit(_) => (Failed, "old_git", "Upgrade Git, or commit with `git add -p`."),
            CommitError::Busy(_) => (Refused, "git_busy", "Finish or abort that first; `git status` says how."),
            CommitError::Depends(_) => (Refused, "depends_on_uncommitted", "Nothing was committed. Commit that work first, as with `git add -p`, or commit both with Git."),
            CommitError::Nothing(_) => (Refused, "nothing_to_commit", "`git status` shows what else there is."),
            CommitError::NoMessage => (Usage, "empty_message", "Nothing was committed. Write a line above the trailers."),
            CommitError::Hook { .. } => (Failed, "hook_failed", "Nothing was committed. Mend what it found, and commit again. The message is in Git's COMMIT_EDITMSG."),
            CommitError::Moved => (Refused, "head_moved", "Nothing was committed. Commit again."),
            CommitError::Git { .. } => (Failed, "git_failed", "Nothing was committed. Mend that, and commit again."),
            CommitError::IndexBehind(..) => (Failed, "git_failed", "Commit the room again, which only finishes this."),
        };
        Problem::new(class, code, error.to_string(), hint)
    }
}
