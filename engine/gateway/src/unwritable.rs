//! The problem of a file that the server could not write.

use std::io;
use std::path::Path;

use substrate_kernel::Problem;

pub fn unwritable(path: &Path, error: impl Into<io::Error>) -> Problem {
    let message = format!("Could not write {}: {}.", path.display(), error.into());
    Problem::failed("io", message, "Check the disk's free space and permissions.")
}
