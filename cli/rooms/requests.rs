//! `substrate requests`: shows what an agent asks, and is the moderator's way to be there in a shell.

use std::sync::{Arc, mpsc};

use substrate_turns::{Phase, Refusal, Scope, Seat, Status, is_unreadable, nameless};

use super::{Printer, show};
use crate::context::Context;
use crate::output::{self, Outcome};

pub const HELP: &str =
    "Agents ask only while the moderator has the room open, or runs this with --follow.
Respond with `allow`, `refuse` or `reply`.

Example:
  substrate requests api --follow --as chair";

#[derive(clap::Args)]
pub struct Requests {
    /// A room's name, or an invite URL
    room: String,
    /// Stay until the room ends, and print each request as it comes
    #[arg(long, short)]
    follow: bool,
}

impl Requests {
    pub fn run(self, context: &Context) -> Outcome {
        let seat = context.seat(&self.room)?;
        let status = seat.status()?;
        if seat.name().ok_or_else(nameless)? != &status.moderator {
            return Err(status.refusal(&Refusal::NotModerator));
        }
        if self.follow {
            return follow(context, &*seat);
        }
        if status.request.is_none() && !context.json {
            return output::line("No request is open.");
        }
        print(context, &*seat, &status)
    }
}

fn follow(context: &Context, seat: &dyn Seat) -> Outcome {
    let (changed, changes) = mpsc::sync_channel(1);
    let _watch = seat.watch(Scope::Entries, Arc::new(move || _ = changed.try_send(())))?;
    // A server takes a moderator who watches the steps to be there, as at a screen.
    let _there = seat.take_requests().or_else(|| seat.watch_steps(Box::new(drop)));
    if !context.json {
        output::line("Agents can ask you now, until this is stopped.")?;
    }
    let mut shown = None;
    loop {
        match seat.keep_time() {
            Ok(status) if status.status == Phase::Ended => return Ok(()),
            Ok(status) => {
                let open = status.request.map(|open| open.seq);
                if std::mem::replace(&mut shown, open) != open {
                    print(context, seat, &status)?;
                }
            }
            Err(problem) if is_unreadable(&problem) => {}
            Err(problem) => return Err(problem),
        }
        if changes.recv().is_err() {
            return Ok(());
        }
    }
}

fn print(context: &Context, seat: &dyn Seat, status: &Status) -> Outcome {
    let Some(open) = status.request else { return Ok(()) };
    Printer::new(context).entries(seat.entry(open.seq)?.into_iter().map(Ok))?;
    show::request(status).filter(|_| !context.json).map_or(Ok(()), output::line)
}
