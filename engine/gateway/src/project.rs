//! What a server needs of the project's files and runs, whose crates it may not use. The binary
//! implements it.

use substrate_kernel::Problem;
use substrate_turns::{Entry, Space};

pub trait Project: Send + Sync {
    /// What an entry's turn changed, as a unified diff.
    fn diff(&self, space: &Space, entry: &Entry) -> Result<String, Problem>;
}
