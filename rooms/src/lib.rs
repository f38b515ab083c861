//! The files of a room: entries, hash chain, checkpoint, locking and watching.
//!
//! To this crate an entry is some fields and a body, chained to the entry before, and a checkpoint
//! is some fields. What they mean is the business of the floor rules, of which it knows nothing.

mod attachments;
mod checkpoint;
mod entry_file;
mod error;
mod fields;
mod format;
mod name;
mod project;
mod recovery;
mod room;
mod scan;
mod settings;
mod space;
mod staging;
mod state;
mod tidying;
mod watch;

pub use attachments::{AttachmentFile, AttachmentId, MAX_ATTACHMENT_BYTES};
pub use checkpoint::Checkpoint;
pub use entry_file::{Condition, EntryFile, MAX_BODY_BYTES};
pub use error::{Damage, Error};
pub use fields::Fields;
pub use format::FORMAT;
pub use name::Name;
pub use project::use_state_folder;
pub use recovery::git::Git;
pub use recovery::histories::{Divergence, Histories};
pub use recovery::latest::HeadPosition;
pub use room::{Lock, Room};
pub use space::Space;
pub use watch::{Listener, Watch};
