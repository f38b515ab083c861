//! The commands about agents: defining them, taking their turns, and what their turns changed.

mod attend;
mod changes;
mod commit;
mod demo;
mod options;
mod retry;
mod roster;
mod seat_progress;
pub mod seating;

pub use self::changes::diff_from_afar;
use clap::Subcommand;
pub use retry::stand_in;
pub use seat_progress::SeatProgress;
pub use seating::seat_own;

use crate::context::Context;
use crate::output::Outcome;
use crate::rooms::acts::row;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Try a room with scripted seats: no key, model or network needed
    #[command(after_help = demo::EXAMPLES, args_conflicts_with_subcommands = true)]
    Demo(Box<demo::Room>),
    /// Define the agents that Substrate takes turns for
    #[command(subcommand)]
    Agent(roster::Command),
    /// Take the turns of a room's agents, until the room ends
    #[command(after_help = attend::EXAMPLES)]
    Attend(attend::Attend),
    /// Show what a room, or one turn, changed in the project's files
    #[command(after_help = "Examples:\n  substrate changes api\n  substrate changes api 12")]
    Changes(changes::Show),
    #[command(about = row("revert").about, after_help = row("revert").help)]
    Revert(changes::Revert),
    /// Commit just the room's changes to Git, after showing them
    #[command(after_help = commit::HELP)]
    Commit(commit::Commit),
    #[command(about = row("retry").about, after_help = row("retry").help)]
    Retry(retry::Retry),
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Demo(room) => room.run(context),
            Self::Agent(command) => command.run(context),
            Self::Attend(attend) => attend.run(context),
            Self::Changes(show) => show.run(context),
            Self::Commit(commit) => commit.run(context),
            Self::Retry(retry) => retry.run(context),
            Self::Revert(revert) => revert.run(context),
        }
    }
}
