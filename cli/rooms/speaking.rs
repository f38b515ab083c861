//! What any participant does: wait for the floor, and use it.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;
use substrate_gateway::is_invite;
use substrate_kernel::{Class, Problem};
use substrate_turns::{
    Act, Activity, Entry, Phase, Presence, Query, Refusal, Request, Seat, Status, parse_duration,
    transcript,
};

use super::attach::{Attach, is_input_waiting, is_stdin, stdin_twice};
use super::place::Place;
use super::printer::Printer;
use super::show;
use super::{acts, input, unsent};
use crate::confirm;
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
        attach: Attach,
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
    /// The moderator, to hand the floor back; or a seat, where the order is nominated
    #[arg(long, value_name = "NAME")]
    next: Option<String>,
    /// For the moderator: run rounds until this check passes, five at most unless --rounds says
    #[arg(long, value_name = "CHECK")]
    until: Option<String>,
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Wait { room, timeout } => wait(context, &room, timeout.as_deref()),
            Self::Say { place, text, file, attach, then } => {
                say(context, &place, text, file, &attach, then)
            }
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
    attach: &Attach,
    then: Then,
) -> Outcome {
    let (seat, next) = (context.seat(&place.room)?, input::name(then.next)?);
    let until = input::name(then.until)?;
    let name = seat.name().ok_or_else(substrate_turns::nameless)?;
    let asks_for_stdin = text.as_deref() == Some("-") || file.as_deref().is_some_and(is_stdin);
    if asks_for_stdin && attach.takes_stdin() {
        return Err(stdin_twice());
    }
    // Attachments can go without a text.
    let has_no_text = text.is_none() && file.is_none();
    let is_piped = asks_for_stdin
        || has_no_text && !attach.takes_stdin() && (attach.is_empty() || !confirm::can_ask());
    if let Some(source) = file.as_deref().or(is_piped.then_some("-".as_ref())) {
        place.secrets.check_file(source)?;
    }
    let given = match (text, file) {
        (Some(text), _) if !is_piped => input::argument(text)?,
        (_, Some(file)) if !is_piped => input::file(&file)?,
        _ => String::new(),
    };
    let attachments = attach.read()?;
    let text = if is_piped { input::stdin()? } else { given };

    let awaits_agents = until.is_some() && !is_invite(&place.room);
    let act = Act::Say { text: text.clone(), rounds: then.rounds, next, until };
    let request = Request { attachments: attachments.clone(), ..act.into() };
    // An invite URL is no name.
    let room = place.room.parse().ok();
    place.act_in(context, &*seat, request).map_err(|problem| match is_piped {
        true => unsent::keep_text(context, room.as_ref(), &name.key(), &text, problem),
        false => unsent::keep_upload(context, room.as_ref(), attach.piped(&attachments), problem),
    })?;
    if !is_piped && !attach.takes_stdin() && is_input_waiting() {
        output::note("The piped input was not read. To send it with a text, add `--attach -`.");
    }
    if awaits_agents && is_unattended(&*seat) {
        output::note(format!("Nothing drives the seats. Run `substrate attend {}`.", place.room));
    }
    Ok(())
}

fn is_unattended(seat: &dyn Seat) -> bool {
    let is_absent = |it: &Presence| it.activity == Activity::Away || Some(&it.name) == seat.name();
    seat.presence().is_ok_and(|all| all.iter().all(is_absent))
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
        let mut notes = Vec::new();
        let missed = missed.inspect(|entry| notes = entry.iter().flat_map(Entry::notes).collect());
        printer.entries(brief.map(Ok).into_iter().chain(missed))?;
        output::line(show::prompt(&status, &notes, is_invite(room)))?;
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
