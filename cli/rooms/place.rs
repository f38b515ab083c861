//! Which room a command is for, and sending an act there.

use substrate_turns::{Entry, Request, Seat};

use super::attach::AllowSecret;
use super::show;
use crate::context::Context;
use crate::output::{self, Outcome};

// The arguments of every act. A doc comment here would replace each command's own help.
#[derive(clap::Args)]
pub struct Place {
    /// A room's name, or an invite URL
    pub room: String,
    /// The turn that this is meant for; with it, sending again never posts twice
    #[arg(long, value_name = "N")]
    pub turn: Option<u64>,
    #[command(flatten)]
    pub secrets: AllowSecret,
}

impl Place {
    pub fn act(&self, context: &Context, act: substrate_turns::Act) -> Outcome {
        self.act_in(context, &*context.seat(&self.room)?, act)
    }

    pub fn act_in(
        &self,
        context: &Context,
        seat: &dyn Seat,
        request: impl Into<Request>,
    ) -> Outcome {
        let request = Request { turn: self.turn, ..request.into() };
        let entry =
            self.secrets.send(|on_secret| seat.act(Request { on_secret, ..request.clone() }))?;
        acknowledge(context, seat, &entry)
    }
}

/// Says that `entry` was written.
pub fn acknowledge(context: &Context, seat: &dyn Seat, entry: &Entry) -> Outcome {
    if context.json {
        return output::json(entry);
    }
    // The entry is permanent by now, so a failure to read on must not look like a refusal.
    output::line(show::receipt(entry, seat.status().ok().as_ref()))
}

/// Runs `work` on the room, or on every room. A failure in one does not stop the others; the first
/// is reported at the end.
pub fn each_room(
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
