//! Opens the front end: bare `substrate`, and `substrate tui`.

use std::sync::Arc;

use clap::Subcommand;
use substrate_agents::Demo;
use substrate_gateway::is_invite;
use substrate_kernel::Problem;
use substrate_tui::{Host, Place};
use substrate_turns::{Name, login_name};

use crate::context::Context;
use crate::output::Outcome;
use crate::tui_host::{CliHost, demo_place};

const EXAMPLES: &str = "\
Examples:
  substrate                       the latest room, or the welcome screen
  substrate tui api --as critic   take the seat of critic in the room api
  substrate tui api --plain       line by line, for a screen reader";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Take part in a room, on a full screen or line by line
    #[command(after_help = EXAMPLES)]
    Tui {
        /// A room's name or an invite URL [default: the room that was last written to]
        room: Option<String>,
        /// Print line by line, with no redrawing [default when TERM is dumb]
        #[arg(long)]
        plain: bool,
    },
}

impl Command {
    /// What `substrate` does with no command.
    pub const BARE: Self = Self::Tui { room: None, plain: false };

    pub fn run(self, context: &Context) -> Outcome {
        let Self::Tui { room, plain } = self;
        if context.json {
            let hint = "Use `substrate read --follow --json` to follow a room from a program.";
            return Err(Problem::usage("usage", "The screen has no JSON form.", hint));
        }
        let (host, me) = (host(context), context.name()?.unwrap_or_else(login_name));
        let place = match room {
            Some(room) => Some(place(context, &room, &me)?),
            None => substrate_tui::latest_room(&*host, &me)?,
        };
        match place {
            Some(place) if plain || is_dumb() => substrate_tui::open_plain(host, place),
            Some(place) => substrate_tui::open_room(host, place),
            None if plain || is_dumb() => {
                let hint = "Make one with `substrate new ROOM --topic TEXT --seats a,b`.";
                Err(Problem::usage("no_room", "There is no room here yet.", hint))
            }
            None => substrate_tui::open_welcome(host, me),
        }
    }
}

pub fn open_demo(context: &Context, demo: Demo) -> Outcome {
    let open = if is_dumb() { substrate_tui::open_plain } else { substrate_tui::open_room };
    open(host(context), demo_place(demo)?)
}

pub fn is_dumb() -> bool {
    std::env::var_os("TERM").is_some_and(|term| term == "dumb")
}

fn place(context: &Context, room: &str, me: &Name) -> Result<Place, Problem> {
    if !is_invite(room) {
        return Place::local(context.space_of(room)?, room, me.clone());
    }
    let seat =
        Arc::new(context.remote_seat(room, Some(std::time::Duration::ZERO))?.without_retries());
    let searched = seat.clone();
    Ok(Place::remote(seat, Arc::new(move |search, each| searched.search(search, each))))
}

pub fn host(context: &Context) -> Arc<dyn Host> {
    Arc::new(CliHost::new(context))
}
