//! What any participant does: wait for the floor, and use it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;
use substrate_gateway::is_invite;
use substrate_kernel::{Class, Problem};
use substrate_text::folders;
use substrate_turns::{
    Act, Activity, Entry, Phase, Query, Refusal, Seat, Status, parse_duration, transcript,
};

use super::place::Place;
use super::printer::Printer;
use super::show;
use super::{acts, input};
use crate::context::Context;
use crate::output::{self, Outcome};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Wait until it is your turn, and print what you missed
    #[command(
        after_help = "It exits with 4 when the time is up, and with 3 when the room has ended.

Example, a whole participant:
  export SUBSTRATE_AS=clock
  while substrate wait api; do date | substrate say api; done"
    )]
    Wait {
        /// A room's name, or an invite URL
        room: String,
        /// Give up after this long [default: never]
        #[arg(long, value_name = "SECONDS")]
        timeout: Option<String>,
    },
    #[command(about = acts::row("say").about, after_help = acts::row("say").help)]
    Say {
        #[command(flatten)]
        place: Place,
        /// Markdown, up to 1 MiB [default: standard input]
        #[arg(allow_hyphen_values = true)]
        text: Option<String>,
        /// Read the text from a file
        #[arg(long, value_name = "F", conflicts_with = "text")]
        file: Option<PathBuf>,
        #[command(flatten)]
        then: Then,
    },
    /// Show the moderator that you want the floor
    #[command(after_help = "Example:\n  substrate hand api --as scout")]
    Hand {
        /// A room's name, or an invite URL
        room: String,
        /// Lower it again; it also goes down when you take a turn
        #[arg(long)]
        down: bool,
    },
}

// What follows a turn.
#[derive(Args)]
pub struct Then {
    /// For the moderator: how many rounds run before the floor returns
    #[arg(long, value_name = "N")]
    rounds: Option<u32>,
    /// Who speaks next, where the order is nominated
    #[arg(long, value_name = "NAME")]
    next: Option<String>,
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Wait { room, timeout } => wait(context, &room, timeout.as_deref()),
            Self::Say { place, text, file, then } => say(context, &place, text, file, then),
            Self::Hand { room, down } => {
                let seat = context.seat(&room)?;
                seat.raise_hand(!down)?;
                if context.json {
                    return output::json(&json!({ "name": seat.name(), "hand": !down }));
                }
                output::line(if down { "Your hand is down." } else { "Your hand is up." })
            }
        }
    }
}

fn say(
    context: &Context,
    place: &Place,
    text: Option<String>,
    file: Option<PathBuf>,
    then: Then,
) -> Outcome {
    let (seat, next) = (context.seat(&place.room)?, input::name(then.next)?);
    let name = seat.name().ok_or_else(substrate_turns::nameless)?;
    let act = |text| place.act_in(context, &*seat, Act::Say { text, rounds: then.rounds, next });
    match (text.filter(|text| text != "-"), file) {
        (Some(text), _) => act(input::argument(text)?),
        (_, Some(file)) => act(input::file(&file)?),
        (None, None) => {
            let text = input::stdin()?;
            act(text.clone()).map_err(|problem| keep_unsent(context, &name.key(), &text, problem))
        }
    }
}

/// What came down a pipe can't be read again, so a refusal must not be the end of it.
fn keep_unsent(context: &Context, name: &str, text: &str, mut problem: Problem) -> Problem {
    let own = || Some(folders::state()?.join("unsent"));
    let folder =
        context.space().ok().and_then(|space| space.make_local("unsent").ok()).or_else(own);
    if let Some(folder) = folder.filter(|_| !text.trim().is_empty()) {
        // Named by its text, so that a retry adds no file and a second text replaces none.
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(text) as u32;
        let path = folder.join(format!("{name}-{digest:08x}.md"));
        if std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, text)).is_ok() {
            problem.hint += format!(" Your text is kept in {}.", path.display());
        }
    }
    problem
}

#[derive(Serialize)]
struct WithBrief<'a> {
    #[serde(flatten)]
    status: &'a Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    brief: Option<String>,
}

fn wait(context: &Context, room: &str, timeout: Option<&str>) -> Outcome {
    let timeout = timeout.map(parse_duration).transpose()?;
    let seat = &*context.seat_within(room, timeout)?;
    let status = seat.wait(timeout)?;
    let mut printer = Printer::new(context);
    // A blind seat's own answer is among what it missed of that round.
    let is_news =
        |entry: &Entry| !(entry.derived.blind && Some(&entry.author) == status.you.as_ref());
    let missed = transcript(seat, Query::missed(&status))
        .filter(|entry| entry.as_ref().is_ok_and(is_news) || entry.is_err());
    let opening = if status.has_brief { seat.entry(1)? } else { None };
    if context.json {
        let fields = WithBrief { status: &status, brief: opening.map(|entry| entry.body) };
        let printed = printer.object_with_entries(&fields, missed);
        printer.text("\n").and_then(|()| printer.flush()).and(printed)?;
    } else {
        let brief = opening.filter(|_| status.missed_after > 0);
        printer.entries(brief.map(Ok).into_iter().chain(missed))?;
        output::line(show::prompt(&status, is_invite(room)))?;
    }
    outcome(seat, &status)
}

fn outcome(seat: &dyn Seat, status: &Status) -> Outcome {
    if status.your_turn {
        seat.announce(Activity::Writing { run: None });
        return Ok(());
    }
    if status.status == Phase::Ended {
        return Err(status.refusal(&Refusal::Ended));
    }
    let message = format!("It is not your turn yet. {}", show::floor(status));
    Err(Problem::new(Class::TimedOut, "timed_out", message, "Run the same command again."))
}
