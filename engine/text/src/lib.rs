//! Text and files on their way in and out: reading what people type, storing it durably, and
//! showing it safely.
//!
//! Every file that a person may have saved is read through this crate, so that line ends, byte
//! order marks and hostile YAML are dealt with once. It knows nothing of rooms, runs or tools.

mod decode;
pub mod durable;
mod escape;
pub mod folders;
pub mod git;
pub mod git_ignore;
mod lock;
mod log;
mod nearest;
pub mod quantity;
mod shorten;
pub mod yaml;

pub use decode::{ReadError, decode, read, read_file, unix_line_ends};
pub use escape::{escape_controls, escape_line};
pub use lock::lock_within;
pub use log::OrLog;
pub use nearest::{did_you_mean, nearest};
pub use shorten::{cut, shortened};
