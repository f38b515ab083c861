//! The one owner of a project's files.
//!
//! | Module | Job |
//! |---|---|
//! | `paths` | A [`Workspace`], and the check that every path passes |
//! | [`protection`] | The names that agents may not see or change |
//! | [`index`] | The change detector, for turns and for tool effects |
//! | `history` | What each turn changed: recording it, its diff, applying it either way, and committing it; patches |
//! | `checkout` | A private copy for a turn that must not touch the project |
//! | `files_hash` | One hash for all of them, by which a verdict goes out of date |
//! | `git`, `ignore_rules` | What Git did, and what it ignores |
//!
//! The caller names the folders for snapshots and checkouts, outside the project. The crate
//! knows nothing of rooms or models, and its calls block.

mod checkout;
mod error;
mod files_hash;
mod git;
mod history;
mod ignore_rules;
pub mod index;
mod paths;
pub mod protection;
pub mod stamp;
pub mod walk;

pub use checkout::{Checkout, Sharing};
pub use error::{Doing, Error, Result};
pub use files_hash::FilesHash;
pub use history::{
    Applied, Baseline, ChangeKind, Commit, CommitError, Committed, Diff, Direction, FileChange,
    History, Patch, Preview, Recording, Step, StepId, StepKind, Summary, diff_of_excerpts,
};
pub use paths::{
    Access, MAX_FILE_BYTES, Origin, WORKSPACE, Workspace, check_file_size, dotted, not_text, shown,
};
