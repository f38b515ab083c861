//! Writes that a crash or a power cut leaves whole or undone, locks between processes, and temporary folders.
//!
//! `file` and `folder` are for Substrate's own files, named by their paths. `draft` is for a
//! project's files, which are reached through an open folder and synced in batches.

mod draft;
mod error;
mod file;
mod folder;
mod lock;
mod scratch;

pub use draft::{Draft, Folders, draft_name};
pub use error::{Error, Result};
pub use file::{Access, UNFINISHED, finished_files, open_in_place, replace, replace_locked, stage};
pub use folder::{
    children, folder_of, make_folder, make_private_folder, remove_tree, sync, sync_file_system,
};
pub use lock::{Lock, lock_within};
pub use scratch::{Scratch, lock_folder, remove_if_abandoned};
