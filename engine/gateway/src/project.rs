//! What a server needs of the project's files and runs, whose crates it may not use. The binary
//! implements it.

use serde_json::Value;
use substrate_kernel::{Problem, StepFeed};
use substrate_turns::{Entry, Name, Request, Seat, Space, Status};

pub trait Project: Send + Sync {
    /// What an entry's turn changed, as a unified diff.
    fn diff(&self, space: &Space, entry: &Entry) -> Result<String, Problem>;

    /// `None` when the run's record is not here. With `is_under_way`, it may be yet to come.
    fn steps(&self, space: &Space, run: &str, is_under_way: bool) -> Option<Box<dyn StepFeed>>;

    /// The runs of the blind round under way, oldest first, each with its seat.
    fn blind_runs(&self, space: &Space, status: &Status) -> Vec<(Name, String)>;

    /// Carries out an act that is `Remote::ByServer`, and records it.
    fn perform(&self, space: &Space, seat: &dyn Seat, request: Request) -> Result<Entry, Problem>;

    /// The same for all the room's turns together.
    fn room_diff(&self, space: &Space, seat: &dyn Seat) -> Result<String, Problem>;

    /// The diff and the message of the commit that `commit` would make.
    fn preview_commit(
        &self,
        space: &Space,
        seat: &dyn Seat,
        message: Option<&str>,
    ) -> Result<(String, String), Problem>;

    /// Commits the room's changes, and tells of that as data and in words.
    fn commit(
        &self,
        space: &Space,
        seat: &dyn Seat,
        message: Option<&str>,
    ) -> Result<(Value, String), Problem>;
}
