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
//! | `brief`, `council`, `topology`, `inputs` | What that run is given, and what it consists of |
//! | `files`, `placement` | Where the turn works, and what it changed there |
//! | `turn` | The state of a turn, which all of the above take |
//! | `room`, `claim`, `withheld` | The room, the hold on the seat, and the runs of blind rounds |
//! | `waiter`, `shared`, `wakeups`, `turns_under_way` | Waiting, and what the threads share |

mod answer;
mod brief;
pub(crate) mod claim;
mod coding;
mod council;
mod drivers;
mod exchange;
mod files;
mod inputs;
mod outcome;
mod placement;
mod probe;
mod reply;
mod room;
mod run;
mod seat;
mod shared;
mod supervisor;
mod topology;
mod turn;
mod turns_under_way;
mod waiter;
mod wakeups;
pub(crate) mod withheld;

pub use drivers::{Drivers, Stopper};
pub(crate) use inputs::{BRIEFING, MISSED, briefing_input};
pub use outcome::why_failed;
pub(crate) use placement::Traits;
pub use probe::Probe;
pub use shared::{Notice, Remote};
pub(crate) use topology::{add_tools, program_settings};
pub use turns_under_way::TurnUnderWay;
pub(crate) use withheld::record_anywhere;
pub use withheld::{blind_runs, record_of, release_runs};
