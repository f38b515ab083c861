//! What the end-to-end tests share: a scratch project in which to run the real binary.

mod manual;
mod project;
mod stored;
mod terminal;

pub use manual::{hold_file, hold_page, read_source, source};
pub use project::{Project, Ran, eventually, shared};
pub use stored::stored_formats;
pub use terminal::Terminal;
