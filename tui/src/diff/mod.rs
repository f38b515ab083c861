//! A unified diff as styled rows, and a dialog in which to comment on its lines.

mod comments;
mod lines;
mod review;

pub use lines::DiffLines;
pub(crate) use review::{Action, Review};
