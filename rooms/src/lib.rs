//! The files of a room: entries, hash chain, checkpoint, locking and watching.
//!
//! To this crate an entry is some fields and a body, chained to the entry before, and a checkpoint
//! is some fields. What they mean is the business of the floor rules, of which it knows nothing.

mod altered;
mod checkpoint;
mod copies;
mod disk;
mod entry_file;
mod error;
mod fields;
mod format;
mod git;
mod histories;
mod latest;
mod merge;
mod name;
mod project;
mod room;
mod scan;
mod settings;
mod space;
mod spares;
mod state;
mod watch;

pub use checkpoint::Checkpoint;
pub use disk::open_in_place;
pub use entry_file::{Condition, EntryFile, MAX_BODY_BYTES};
pub use error::{Damage, Error};
pub use fields::Fields;
pub use format::FORMAT;
pub use git::Git;
pub use histories::{Divergence, Histories};
pub use latest::Standing;
pub use name::Name;
pub use room::{Lock, Room};
pub use space::Space;
pub use state::use_state_folder;
pub use watch::{Listener, Watch};
