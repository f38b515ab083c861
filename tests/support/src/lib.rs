//! What the end-to-end tests share: a scratch project in which to run the real binary.

mod project;

pub use project::{Project, Ran, eventually, shared};
