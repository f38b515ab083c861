//! The commands about rooms. They translate to a `Seat` or the `Space`, and print.

pub mod acts;
mod budget;
mod diff;
mod input;
mod making;
mod printer;
mod reading;
mod record;
mod show;
mod speaking;

use clap::Subcommand;
pub use diff::diff;
pub use printer::Printer;
use substrate_turns::{Request, Seat};

use crate::context::Context;
use crate::output::{self, Outcome};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    #[command(flatten)]
    Making(making::Command),
    #[command(flatten)]
    Reading(reading::Command),
    #[command(flatten)]
    Speaking(speaking::Command),
    #[command(flatten)]
    Acts(acts::Typed),
    #[command(about = acts::row("budget").about, after_help = acts::row("budget").help)]
    Budget(budget::Budget),
    #[command(flatten)]
    Record(record::Command),
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Making(command) => command.run(context),
            Self::Reading(command) => command.run(context),
            Self::Speaking(command) => command.run(context),
            Self::Acts(command) => command.run(context),
            Self::Budget(command) => command.run(context),
            Self::Record(command) => command.run(context),
        }
    }
}

// The arguments of every act. A doc comment here would replace each command's own help.
#[derive(clap::Args)]
pub struct Place {
    /// A room's name, or an invite URL
    room: String,
    /// The turn that this is meant for; with it, sending again never posts twice
    #[arg(long, value_name = "N")]
    turn: Option<u64>,
}

impl Place {
    fn act(&self, context: &Context, act: substrate_turns::Act) -> Outcome {
        self.act_in(context, &*context.seat(&self.room)?, act)
    }

    fn act_in(&self, context: &Context, seat: &dyn Seat, act: substrate_turns::Act) -> Outcome {
        let entry = seat.act(Request { turn: self.turn, ..act.into() })?;
        if context.json {
            return output::json(&entry);
        }
        // The entry is permanent by now, so a failure to read on must not look like a refusal.
        output::line(show::receipt(&entry, seat.status().ok().as_ref()))
    }
}

/// Runs `work` on the room, or on every room. A failure in one does not stop the others; the first
/// is reported at the end.
fn each_room(
    context: &Context,
    room: Option<String>,
    mut work: impl FnMut(&str) -> Outcome,
) -> Outcome {
    if let Some(room) = room {
        return work(&room);
    }
    let names = context.space()?.room_names()?;
    let mut problems =
        names.iter().filter_map(|name| work(name.as_str()).err()).collect::<Vec<_>>().into_iter();
    problems.next().map_or(Ok(()), |mut first| {
        problems.for_each(|other| first.message += &format!(" {}", other.message));
        Err(first)
    })
}
