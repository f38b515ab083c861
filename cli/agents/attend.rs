//! `substrate attend`: drives a room's agents, or one seat, and prints what they do.

use std::sync::Arc;

use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use substrate_agents::{Definition, Drivers, Notice, Remote};
use substrate_kernel::Problem;
use substrate_text::escape_line;
use substrate_turns::{Seat, parse_name};

use crate::context::Context;
use crate::output::{self, Outcome};

pub const EXAMPLES: &str = "\
Examples:
  substrate attend api                         every seat that has an agent
  substrate attend api --as critic             one of them
  substrate attend api --as bot -- ./bot.sh    a command, with no definition
  substrate attend https://host/s/TOKEN        a seat in a room on another machine";

#[derive(clap::Args)]
pub struct Attend {
    /// A room's name, or an invite URL
    room: String,
    /// A command that reads the briefing on stdin and answers on stdout
    #[arg(last = true)]
    command: Vec<String>,
}

impl Attend {
    pub fn run(self, context: &Context) -> Outcome {
        let remote =
            if substrate_gateway::is_invite(&self.room) { Remote::Yes } else { Remote::No };
        // A blind round runs every seat at once.
        substrate_gateway::allow_many_open_files();
        let as_json = context.json;
        let notify = move |notice| print(as_json, &notice);
        // SUBSTRATE_AS names the person at this shell, who need not be an agent.
        if remote == Remote::No && context.named.is_none() && self.command.is_empty() {
            let (space, room) = (context.space_of(&self.room)?, parse_name(&self.room)?);
            Drivers::check(&space, &room)?;
            return until_stopped(Drivers::start(&space, &room, notify)?);
        }
        let seat: Arc<dyn Seat> = match remote {
            // The driver does the waiting for a server that is down, as it must stay stoppable.
            Remote::Yes => Arc::new(context.remote_seat(&self.room, None)?.without_retries()),
            Remote::No => context.seat(&self.room)?.into(),
        };
        let space = match remote {
            Remote::Yes => context.space_or_init()?,
            Remote::No => context.space_of(&self.room)?,
        };
        let command = super::options::command(self.command, Some(&space));
        if let (Remote::No, None, Some(name)) = (remote, &command, seat.name()) {
            super::seat_own(&space, &parse_name(&self.room)?, std::slice::from_ref(name));
        }
        let given =
            command.map(|command| Definition { command: Some(command), ..Definition::default() });
        until_stopped(Drivers::of_seat(&space, seat, remote, given, notify)?)
    }
}

/// A signal ends the runs in good order, so that their records say why they stopped.
pub fn until_stopped(drivers: Drivers) -> Outcome {
    let stopper = drivers.stopper();
    on_signal(move || stopper.stop())?;
    drivers.wait()
}

/// Calls `stop` in place of ending the process.
pub fn on_signal(stop: impl Fn() + Send + 'static) -> Outcome {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).map_err(|error| {
        Problem::failed("signals", format!("Could not listen for signals: {error}."), "Try again.")
    })?;
    std::thread::spawn(move || signals.forever().for_each(|_| stop()));
    Ok(())
}

/// The turns go on when nobody reads the output any more.
fn print(as_json: bool, notice: &Notice) {
    let Notice { seat, text, problem, entry } = notice;
    // Whoever attends for the agents may hold a seat too.
    let _ = match (as_json, entry.as_ref().filter(|entry| !entry.derived.blind)) {
        (false, _) => output::line(format!("{seat} {}", escape_line(text))),
        (true, Some(entry)) => output::json(entry),
        (true, None) => output::json(&json!({"seat": seat, "notice": text, "problem": problem})),
    };
}
