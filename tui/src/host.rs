//! What the front end needs from the parts that it may not depend on. The binary implements it.

use std::path::PathBuf;

use substrate_bus::Record;
use substrate_kernel::Problem;
use substrate_turns::Space;

pub trait Host: Send + Sync {
    /// The folder that the user works in, where a new room goes.
    fn folder(&self) -> PathBuf;

    /// The record of the run behind a turn. While a blind round withholds it, only the moderator's
    /// exists.
    fn record_of(&self, space: &Space, run: &str, is_moderator: bool) -> Record;

    fn bundled_records(&self) -> Vec<Record>;

    /// The commands and servers that going on with a run may use.
    fn what_a_resume_uses(&self, record: &Record) -> Result<Vec<String>, Problem>;

    /// Goes on with a run that waits for an answer, and returns when it next stops.
    fn resume_run(&self, record: &Record, answer: &str) -> Result<(), Problem>;
}
