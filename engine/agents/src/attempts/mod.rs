//! The moderator's side of competing attempts: beginning one, and adopting a patch. The floor rules
//! rank the patches, and each seat's driver makes its own.

mod adoption;
mod beginning;
mod finisher;

pub use adoption::Adoption;
pub use beginning::{Caller, NewAttempt, ReadyAttempt};
