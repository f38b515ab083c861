//! The commands about rooms. They translate to a `Seat` or the `Space`, and print.

pub mod acts;
pub mod attach;
mod attachment;
mod budget;
mod diff;
pub mod input;
mod making;
mod place;
mod printer;
mod reading;
mod record;
mod requests;
mod show;
mod speaking;
pub mod tidying;
pub mod unsent;

use clap::Subcommand;
pub use diff::diff;
pub use place::{Place, acknowledge};
pub use printer::Printer;

use crate::context::Context;
use crate::output::Outcome;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    #[command(flatten)]
    Making(making::Command),
    #[command(flatten)]
    Reading(reading::Command),
    /// Print a file that an entry attaches
    #[command(after_help = attachment::EXAMPLES)]
    Attachment(attachment::Attachment),
    #[command(flatten)]
    Speaking(speaking::Command),
    #[command(flatten)]
    Acts(acts::Typed),
    #[command(about = acts::row("budget").about, after_help = acts::row("budget").help)]
    Budget(budget::Budget),
    /// Show what an agent asks of the moderator in the middle of its turn
    #[command(after_help = requests::HELP)]
    Requests(requests::Requests),
    #[command(flatten)]
    Record(record::Command),
    /// Rename, archive or delete a room
    #[command(subcommand, after_help = "Example:\n  substrate room archive api")]
    Room(tidying::Command),
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Making(command) => command.run(context),
            Self::Reading(command) => command.run(context),
            Self::Attachment(command) => command.run(context),
            Self::Speaking(command) => command.run(context),
            Self::Acts(command) => command.run(context),
            Self::Budget(command) => command.run(context),
            Self::Requests(command) => command.run(context),
            Self::Record(command) => command.run(context),
            Self::Room(command) => command.run(context),
        }
    }
}
