//! Looking at rooms. Anyone may, with or without a name.

use std::ops::ControlFlow;
use std::sync::{Arc, mpsc};

use clap::Subcommand;
use serde::Serialize;
use substrate_gateway::{PATIENCE, is_invite};
use substrate_kernel::Problem;
use substrate_text::escape_line;
use substrate_turns::{
    Entry, Name, Phase, Presence, Query, Scope, Search, Seat, Status, Withheld, altered_problem,
    is_unreadable, transcript,
};

use super::input;
use super::printer::Printer;
use super::show;
use crate::context::{Context, asks};
use crate::output::{self, Outcome};
use crate::values;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the rooms
    #[command(after_help = "Example:\n  substrate rooms")]
    Rooms {
        /// The archived ones too
        #[arg(long, short)]
        all: bool,
        /// Only the archived ones
        #[arg(long, conflicts_with = "all")]
        archived: bool,
        /// The rooms of `ask` instead, from all of your projects
        #[arg(long)]
        asked: bool,
    },
    /// Show who has the floor, and who is there
    #[command(after_help = "Example:\n  substrate status api --json | jq -r .floor")]
    Status {
        /// A room's name, or an invite URL
        room: String,
    },
    /// Print a room's transcript
    #[command(after_help = "Examples:
  substrate read api --last 20
  substrate read api --after 11 --follow --json")]
    Read {
        /// A room's name, or an invite URL
        room: String,
        /// Only the entries after this one
        #[arg(long, value_name = "SEQ", value_parser = values::seq)]
        after: Option<u64>,
        /// Only the last N
        #[arg(long, value_name = "N")]
        last: Option<usize>,
        /// Passes too
        #[arg(long)]
        all: bool,
        /// Go on printing new entries until the room ends
        #[arg(long, short)]
        follow: bool,
    },
    /// Find text in every room, ignoring case
    #[command(
        after_help = "Example:\n  substrate search \"sunset date\" --room api --author critic"
    )]
    Search {
        /// A word or phrase, taken literally
        text: String,
        /// Only in this room, by name or invite URL
        #[arg(long, value_name = "R")]
        room: Option<String>,
        /// Only in this participant's entries
        #[arg(long, value_name = "A")]
        author: Option<String>,
    },
    /// List the decisions of a room, or of all rooms
    #[command(after_help = "Example:\n  substrate decisions api")]
    Decisions {
        /// A room's name, or an invite URL
        room: Option<String>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Rooms { all, archived, asked } => {
                rooms(context, asked, |it| all || it == archived)
            }
            Self::Status { room } => status(context, &*context.seat(&room)?),
            Self::Read { room, after, last, all, follow } => {
                let withheld =
                    if after.is_some() || follow { Withheld::Stop } else { Withheld::Skip };
                let query = Query {
                    after: after.unwrap_or(0),
                    last,
                    passes: all,
                    withheld,
                    ..Query::default()
                };
                let seat = context.seat_within(&room, (!follow).then_some(PATIENCE))?;
                if follow {
                    follow_room(context, &*seat, query)
                } else {
                    read(context, &*seat, query)
                }
            }
            Self::Search { text, room, author } => search(
                context,
                &Search { text, room, author: input::name(author)?, reader: context.name()? },
            ),
            Self::Decisions { room } => decisions(context, room),
        }
    }
}

/// `is_wanted` is told whether a room is archived.
fn rooms(context: &Context, asked: bool, is_wanted: impl Fn(bool) -> bool) -> Outcome {
    let space = match (asked, asks()) {
        (true, Some(asks)) => asks,
        (true, None) if context.json => return Ok(()),
        (true, None) => return output::line("You have asked nothing yet. Try `substrate ask`."),
        (false, asks) => context.space().map_err(|mut problem| {
            if problem.code == "no_space" && asks.is_some() {
                problem.hint += " `substrate rooms --asked` lists the rooms of `ask`.".to_owned();
            }
            problem
        })?,
    };
    let (names, reader) = (space.room_names()?, context.name()?);
    if names.is_empty() && !context.json {
        return output::line(
            "There are no rooms yet. Run `substrate` or `substrate new` to open one.",
        );
    }
    let (mut rooms, mut hidden, mut outcome) = (Vec::new(), 0, Ok(()));
    for name in names {
        let archived = space.is_archived(&name);
        if !is_wanted(archived) {
            hidden += usize::from(archived);
            continue;
        }
        // One damaged room must not hide the others.
        let status = space.seat(name, reader.clone()).and_then(|seat| seat.status());
        outcome = outcome.and(status.map(|status| rooms.push(show::Listed { status, archived })));
    }
    if context.json {
        return rooms.iter().try_for_each(output::json).and(outcome);
    }
    output::line(show::room_table(&rooms))?;
    if hidden > 0 {
        output::note(format!("{hidden} archived, which `--all` lists too."));
    }
    outcome
}

fn status(context: &Context, seat: &dyn Seat) -> Outcome {
    #[derive(Serialize)]
    struct WithPresence {
        #[serde(flatten)]
        status: Status,
        presence: Vec<Presence>,
    }
    let (status, presence) = (seat.status()?, seat.presence()?);
    if context.json {
        return output::json(&WithPresence { status, presence });
    }
    output::line(show::status(&status, &presence))?;
    for verdict in &status.verdicts {
        let tags = seat.entry(verdict.seq)?.map(|entry| entry.tags()).unwrap_or_default();
        output::line(format!("{} #{}: {}.", verdict.seat, verdict.seq, tags.join(", ")))?;
    }
    Ok(())
}

fn read(context: &Context, seat: &dyn Seat, query: Query) -> Outcome {
    let mut altered = None;
    let entries = transcript(seat, query).inspect(|entry| {
        altered = altered.or(entry.as_ref().ok().filter(|it| it.altered).map(|it| it.seq));
    });
    let room = if context.json { None } else { seat.status().ok() };
    Printer::new(context).knowing(room).entries(entries)?;
    if !context.json {
        show::footnotes(&seat.status()?).iter().try_for_each(output::line)?;
    }
    altered.map_or(Ok(()), |seq| Err(altered_problem(&seat.status()?.room, seq)))
}

fn follow_room(context: &Context, seat: &dyn Seat, mut query: Query) -> Outcome {
    let (changed, changes) = mpsc::sync_channel(1);
    let _watch = seat.watch(Scope::Entries, Arc::new(move || _ = changed.try_send(())))?;
    let mut printer = Printer::new(context);
    // The newest entry that the room has had so far.
    let mut newest: Option<Entry> = None;
    loop {
        match print_news(&mut printer, seat, &mut query, &mut newest) {
            Ok(Phase::Ended) => return Ok(()),
            // Once begun, it outlasts a checkout or a merge.
            Err(problem) if newest.is_none() || !is_unreadable(&problem) => return Err(problem),
            _ if changes.recv().is_err() => return Ok(()),
            _ => {}
        }
    }
}

fn print_news(
    printer: &mut Printer,
    seat: &dyn Seat,
    query: &mut Query,
    newest: &mut Option<Entry>,
) -> Result<Phase, Problem> {
    let status = seat.status()?;
    if let Some(known) = newest.as_ref()
        && seat.entry(known.seq)?.is_none_or(|now| now.hash != known.hash)
    {
        // Git has put another history in place. Of that, only what was said since is news.
        let mut after = status.head;
        while after > 0 && seat.entry(after)?.is_none_or(|entry| entry.at > known.at) {
            after -= 1;
        }
        if after == status.head {
            return Ok(status.status);
        }
        query.after = after;
    }
    // How far this reader can go for now; nothing before that point will ever be withheld.
    let reach =
        seat.read(&Query { last: Some(0), through: Some(status.head), ..query.clone() })?.cursor;
    printer.entries(transcript(seat, Query { through: Some(reach), ..query.clone() }))?;
    (query.after, query.last) = (reach, None);
    *newest = seat.entry(reach.clamp(1, status.head))?.or(newest.take());
    Ok(status.status)
}

fn search(context: &Context, search: &Search) -> Outcome {
    let (mut printer, mut printed, mut any) = (Printer::new(context), Ok(()), false);
    let each = |found| {
        (printed, any) = (printer.found(&found), true);
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let searched = match search.room.as_deref().filter(|room| is_invite(room)) {
        Some(url) => context.remote_seat(url, Some(PATIENCE))?.search(search, each),
        None => context.space()?.search(search, each),
    };
    printed.and(printer.flush()).and(searched)?;
    if !any && !context.json {
        output::note(format!("No entry holds “{}”.", search.text));
    }
    Ok(())
}

fn decisions(context: &Context, room: Option<String>) -> Outcome {
    let mut any = false;
    super::place::each_room(context, room, |room| {
        let seat = context.seat(room)?;
        let status = seat.status()?;
        any |= !status.decisions.is_empty();
        decisions_of(context, &*seat, &status)
    })?;
    if !any && !context.json {
        output::note(
            "No decision has been recorded. The moderator does that with `substrate decide`.",
        );
    }
    Ok(())
}

fn decisions_of(context: &Context, seat: &dyn Seat, status: &Status) -> Outcome {
    #[derive(Serialize)]
    struct InRoom<'a> {
        room: &'a Name,
        #[serde(flatten)]
        entry: Entry,
    }
    let mut entries = transcript(seat, Query::decisions(status));
    if context.json {
        return entries
            .try_for_each(|entry| output::json(&InRoom { room: &status.room, entry: entry? }));
    }
    if !status.decisions.is_empty() {
        output::line(format!("{}  {}\n", status.room, escape_line(&status.topic)))?;
    }
    Printer::new(context).entries(entries)
}
