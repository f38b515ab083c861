//! What a server needs of the project's files and runs, whose crates it may not use. The binary
//! implements it.

use substrate_kernel::Problem;
use substrate_turns::{Entry, Request, Seat, Space};

pub trait Project: Send + Sync {
    /// What an entry's turn changed, as a unified diff.
    fn diff(&self, space: &Space, entry: &Entry) -> Result<String, Problem>;

    /// Carries out an act that is `Remote::ByServer`, and records it.
    fn perform(&self, space: &Space, seat: &dyn Seat, request: Request) -> Result<Entry, Problem>;
}
