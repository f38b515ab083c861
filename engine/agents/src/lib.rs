//! Models, commands and coding agents as producers, and the driver that seats them.
//!
//! | Module | Job |
//! |---|---|
//! | [`models`] | Streams one answer from a model's API |
//! | `producers` | The kinds that the bus runs; see [`registry`] |
//! | `pricing` | What tokens cost |
//! | `roster` | `agents.yaml` and approvals |
//! | `briefing` | What a seat is told |
//! | `media` | An attached image or PDF on its way to an agent |
//! | `session` | What a coding agent remembers from turn to turn |
//! | `driver` | Takes a seat's turns; see [`Drivers`] |
//! | `changes` | The diff and the revert of a turn |
//! | `checks`, `attempts` | Verdicts on files; beginning an attempt, and adopting a patch |
//! | `room_changes` | The diff and the commit of all a room's turns |
//! | `steps` | A turn's run as words, calls and waits; see [`StepReader`] |
//! | `prompt` | What a turn's agent was sent |
//! | `account` | The run behind an entry, for an export |
//! | [`tidying`] | Removing what agents leave on disk |
//! | [`bundled`] | The topologies that come with the program |
//! | [`demo`] | A room to try, with scripted seats |

mod account;
mod attempts;
mod briefing;
pub mod bundled;
mod changes;
mod checks;
pub mod demo;
mod driver;
mod error;
mod keys;
mod media;
pub mod models;
mod preset;
mod pricing;
mod producers;
mod prompt;
mod rights;
mod room_changes;
mod roster;
mod session;
mod steps;
pub mod tidying;

pub use account::run_account;
pub use attempts::{Adoption, Caller, NewAttempt, ReadyAttempt};
pub use changes::{Applied, Changes, Diff, Direction, Preview};
pub use checks::{files_hash, require_check};
pub use demo::Demo;
pub use driver::{
    Drivers, Notice, Probe, Remote, Stopper, TurnUnderWay, blind_runs, record_of, release_runs,
    why_failed,
};
pub use error::Error;
pub use preset::Preset;
pub use pricing::{Price, check_prices};
pub use producers::registry;
pub use prompt::{briefing_of, prompt_of};
pub use rights::Rights;
pub use room_changes::{CommitMade, RoomChanges, RoomCommit};
pub use roster::{
    Agent, Away, Choosing, Definition, Found, Kind, Lineup, Meant, Owner, Roster, Words,
    asks_folder, asks_space, discover, name_of_model, space_around,
};
pub use steps::StepReader;
