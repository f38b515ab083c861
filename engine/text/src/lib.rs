//! Text on its way in and out: reading what people type, and showing it safely.
//!
//! Every file that a person may have saved is read through this crate, so that line ends, byte
//! order marks and hostile YAML are dealt with once. It knows nothing of rooms, runs or tools.

mod decode;
mod escape;
pub mod folders;
pub mod git;
pub mod git_ignore;
mod log;
mod nearest;
pub mod quantity;
pub mod secret_files;
mod shorten;
pub mod yaml;

pub use decode::{ReadError, decode, read, read_file, unix_line_ends};
pub use escape::{escape_controls, escape_line};
pub use log::OrLog;
pub use nearest::{did_you_mean, mistyped, nearest};
pub use shorten::{cut, shortened};
