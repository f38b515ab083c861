//! What the end-to-end tests share: a scratch project in which to run the real binary, a terminal
//! to run it in, and the servers and clients to set around it.

pub mod http;
mod json;
mod manual;
pub mod mock_model;
mod project;
mod running;
pub mod samples;
mod stored;
mod terminal;
pub mod tool_rig;

pub use json::{assert_contains, assert_has, text};
pub use manual::{hold_file, hold_page, read_source, source};
pub use project::{Project, Ran, eventually, python, shared};
pub use running::Running;
pub use stored::stored_formats;
pub use terminal::Terminal;
