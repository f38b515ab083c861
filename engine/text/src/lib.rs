//! Text on its way in and out: reading what people type, storing it durably, and showing it safely.
//!
//! Every file that a person may have saved is read through this crate, so that line ends, byte
//! order marks and hostile YAML are dealt with once. It knows nothing of rooms, runs or tools.

mod decode;
pub mod durable;
pub mod folders;
mod harmless;
mod nearest;
pub mod yaml;

pub use decode::{ReadError, decode, read, read_file, unix_line_ends};
pub use harmless::{harmless, harmless_line};
pub use nearest::{did_you_mean, nearest};
