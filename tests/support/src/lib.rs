//! What the end-to-end tests share: a scratch project in which to run the real binary.

mod project;
mod terminal;

pub use project::{Project, Ran, eventually, shared};
pub use terminal::Terminal;
