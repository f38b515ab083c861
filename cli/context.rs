//! The options that every command takes, and what follows from them.

use std::path::PathBuf;
use std::time::Duration;

use substrate_agents::asks_folder;
use substrate_gateway::{PATIENCE, RemoteSeat, is_invite};
use substrate_kernel::Problem;
use substrate_turns::{Name, Seat, Space, parse_name};

use crate::output;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Global options")]
pub struct Context {
    /// Look for the space from DIR instead of the current folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    folder: Option<PathBuf>,
    /// Who you are in the room [default: SUBSTRATE_AS]
    #[arg(long = "as", value_name = "NAME", global = true)]
    pub named: Option<String>,
    /// Print JSON, one object a line
    #[arg(long, global = true)]
    pub json: bool,
}

impl Context {
    pub fn folder(&self) -> PathBuf {
        self.folder.clone().unwrap_or_else(|| ".".into())
    }

    /// A mistyped `-C` must neither start a second space nor pass for a folder above it.
    fn existing_folder(&self) -> Result<PathBuf, Problem> {
        match &self.folder {
            Some(folder) if !folder.is_dir() => Err(Problem::usage(
                "no_folder",
                format!("There is no folder {}.", folder.display()),
                "Check the path after `-C`, or make the folder first.",
            )),
            _ => Ok(self.folder()),
        }
    }

    pub fn space(&self) -> Result<Space, Problem> {
        Space::find(&self.existing_folder()?)
    }

    /// The space that has this room: the one here, or else the one that holds the rooms of `ask`.
    pub fn space_of(&self, room: &str) -> Result<Space, Problem> {
        or_asks(self.space(), room)
    }

    pub fn space_to_repair(&self, room: &str) -> Result<Space, Problem> {
        or_asks(Space::find_to_repair(&self.existing_folder()?, room), room)
    }

    /// For commands that start something: makes the space when there is none yet.
    pub fn space_or_init(&self) -> Result<Space, Problem> {
        Space::find_or_init(&self.existing_folder()?)
    }

    /// For commands about agents, since a person's own need no project.
    pub fn space_for_agents(&self) -> Result<Space, Problem> {
        substrate_agents::space_around(&self.existing_folder()?)
    }

    /// Never the login name, so that an agent can't post as the person who started it.
    pub fn name(&self) -> Result<Option<Name>, Problem> {
        let from_environment =
            || std::env::var("SUBSTRATE_AS").ok().filter(|name| !name.is_empty());
        self.named.clone().or_else(from_environment).as_deref().map(parse_name).transpose()
    }

    /// `room` is a room's name or an invite URL.
    pub fn seat(&self, room: &str) -> Result<Box<dyn Seat>, Problem> {
        self.seat_within(room, Some(PATIENCE))
    }

    /// `patience` is how long to try a server that cannot be reached. `None` is for ever.
    pub fn seat_within(
        &self,
        room: &str,
        patience: Option<Duration>,
    ) -> Result<Box<dyn Seat>, Problem> {
        if is_invite(room) {
            return Ok(Box::new(self.remote_seat(room, patience)?));
        }
        Ok(Box::new(self.space_of(room)?.seat(room, self.name()?)?))
    }

    pub fn remote_seat(
        &self,
        url: &str,
        patience: Option<Duration>,
    ) -> Result<RemoteSeat, Problem> {
        if self.named.is_some() {
            let message = "An invite URL names its own seat.";
            return Err(Problem::usage("usage", message, "Leave out `--as`."));
        }
        let tell = |problem: &Problem| output::note(format!("{problem} Trying again…"));
        RemoteSeat::reach(url, patience, if self.json { |_| {} } else { tell })
    }
}

/// The space that holds the rooms of `ask`, if anything has been asked.
pub fn asks() -> Option<Space> {
    Space::find(&asks_folder().filter(|folder| folder.join(".substrate").is_dir())?).ok()
}

fn or_asks(here: Result<Space, Problem>, room: &str) -> Result<Space, Problem> {
    let has_room = |space: &Space| space.has_room(room);
    match &here {
        Ok(space) if has_room(space) => here,
        Err(problem) if problem.code != "no_space" => here,
        _ => asks().filter(has_room).map_or(here, Ok),
    }
}

/// Built only by the commands that need one, since short commands would pay for its start.
pub fn runtime() -> Result<tokio::runtime::Runtime, Problem> {
    start(&mut tokio::runtime::Builder::new_multi_thread())
}

/// For a server whose answers are quicker than a hand-over between threads.
pub fn single_thread_runtime() -> Result<tokio::runtime::Runtime, Problem> {
    start(&mut tokio::runtime::Builder::new_current_thread())
}

fn start(builder: &mut tokio::runtime::Builder) -> Result<tokio::runtime::Runtime, Problem> {
    builder.enable_all().build().map_err(|error| {
        let hint = "Check the limits on threads and open files (`ulimit -a`).";
        Problem::failed("runtime", format!("Could not start threads: {error}."), hint)
    })
}
