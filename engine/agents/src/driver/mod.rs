//! Takes turns for agents: waits for the floor, briefs the agent, runs it on the bus, and posts
//! what it answered. A driver answers each `Assignment` once, and stops its run as soon as the
//! assignment has passed.
//!
//! Each file uses only those below it.
//!
//! | File | Job |
//! |---|---|
//! | `drivers`, `supervisor` | Start and stop one thread for each seat |
//! | `probe` | Asks an agent one question outside any room |
//! | `seat` | That thread's loop |
//! | `answer` | One turn, from its assignment to the act that answers it |
//! | `coding` | The turn of a check, and a try in an attempt |
//! | `run`, `outcome`, `reply` | One run of the agent, and what its result means |
//! | `exchange` | Notes to that run, and its requests to the moderator |
//! | `setup` | What that run is given, and what it consists of |
//! | `files`, `placement` | Where the turn works, and what it changed there |
//! | `turn` | The state of a turn, which all of the above take |
//! | `room`, `claim`, `withheld` | The room, the hold on the seat, and the runs of blind rounds |
//! | `threads` | Waiting, and what the threads share |

mod answer;
pub(crate) mod claim;
mod coding;
mod drivers;
mod exchange;
mod files;
mod outcome;
mod placement;
mod probe;
mod reply;
mod room;
mod run;
mod seat;
mod setup;
mod supervisor;
mod threads;
mod turn;
pub(crate) mod withheld;

pub use drivers::{Drivers, Stopper};
pub use outcome::why_failed;
pub(crate) use placement::Traits;
pub use probe::Probe;
pub(crate) use setup::inputs::{BRIEFING, MISSED, briefing_input};
pub(crate) use setup::topology::{add_tools, program_settings};
pub use threads::shared::{Notice, Remote};
pub use threads::turns_under_way::TurnUnderWay;
pub(crate) use withheld::record_anywhere;
pub use withheld::{blind_runs, record_of, release_runs};
