//! Looking after the record: checking it, mending it and handing it on.

use std::io::{self, BufWriter, IsTerminal, Write};

use clap::Subcommand;
use substrate_agents::run_account;
use substrate_gateway::is_invite;
use substrate_kernel::Problem;
use substrate_turns::Entry;
use substrate_turns::export::{self, Format};

use crate::context::Context;
use crate::output::{self, Outcome};
use crate::progress::Progress;
use crate::values;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write a room out as one document, to standard output
    #[command(after_help = "Examples:
  substrate export api --format html > api.html
  substrate export api --format jsonl --with-runs | jq .usage")]
    Export {
        /// A room's name, or an invite URL
        room: String,
        /// `html` is one file that loads nothing from the network
        #[arg(long, default_value = "md", ignore_case = true, value_parser = values::one_of::<Format>(&["md", "html", "jsonl"]))]
        format: Format,
        /// Include the run behind each driven turn
        #[arg(long)]
        with_runs: bool,
    },
    /// Check that no entry was changed, removed or reordered
    #[command(
        after_help = "It exits with 5 when a room is damaged.\n\nExample:\n  substrate verify api"
    )]
    Verify {
        /// The room [default: all of them]
        room: Option<String>,
    },
    /// Restore altered or removed entries and room.yaml, and untangle a git merge
    #[command(
        after_help = "After a merge or a rebase, your history stays and the other moves to a fork.
In a room that needs nothing else, it brings back the entries that git removed.

Example:
  git merge colleague; substrate repair api; git add .substrate; git commit"
    )]
    Repair {
        /// The room
        room: String,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Export { room, format, with_runs } => export(context, &room, format, with_runs),
            Self::Verify { room } => {
                super::place::each_room(context, room, |room| verify(context, room))
            }
            Self::Repair { room } => repair(context, &room),
        }
    }
}

fn export(context: &Context, room: &str, format: Format, with_runs: bool) -> Outcome {
    let seat = context.seat(room)?;
    if with_runs && is_invite(room) {
        let hint = "Leave out `--with-runs`, or export on the machine that has the room.";
        return Err(Problem::usage("usage", "An invite URL does not reach a room's runs.", hint));
    }
    let space = with_runs.then(|| context.space_of(room)).transpose()?;
    let runs = |entry: &Entry| space.as_ref().map_or(Ok(None), |space| run_account(space, entry));
    // At a terminal the document itself shows the progress.
    let _progress = (!io::stdout().is_terminal()).then(|| Progress::start("Exporting"));
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    for part in export::parts(&*seat, format, &runs)? {
        out.write_all(part?.as_bytes()).map_err(output::unwritable)?;
    }
    out.flush().map_err(output::unwritable)
}

fn verify(context: &Context, room: &str) -> Outcome {
    let verified = Progress::during("Verifying", || context.space_of(room)?.verify(room))?;
    if context.json {
        return output::json(&verified);
    }
    output::line(format!(
        "{} is intact up to #{}, whose hash is {}.",
        verified.room, verified.entries, verified.hash
    ))
}

fn repair(context: &Context, room: &str) -> Outcome {
    let repair = Progress::during("Repairing", || context.space_to_repair(room)?.repair(room))?;
    if context.json {
        return output::json(&repair);
    }
    let (room, mut told) = (&repair.room, Vec::new());
    told.extend(repair.forks.iter().map(|fork| {
        let yours = repair.yours.as_ref();
        let kept =
            if yours == Some(room) { "your history" } else { "the history that git left in it" };
        let moved = if yours == Some(fork) { "yours" } else { "the other" };
        format!("{room} keeps {kept}, and {moved} is now the room {fork}.")
    }));
    match repair.rewritten[..] {
        _ if !repair.forks.is_empty() => {}
        [] if repair.restored => {
            told.push(format!("Wrote the room.yaml of {room} again from its entries."))
        }
        [] => told.push(format!("{room} needed no repair.")),
        [seq] => told.push(format!("Restored #{seq} of {room}, as it was written.")),
        [first, .., last] => told.push(format!(
            "Restored {} entries of {room}, from #{first} to #{last}, as they were written.",
            repair.rewritten.len()
        )),
    }
    if repair.git_is_unfinished {
        told.push(
            "Now `git add .substrate`, and go on with `git commit` or `git rebase --continue`."
                .into(),
        );
    }
    if repair.has_more {
        told.push("It has had other entries here. To bring them back, repair it again.".into());
    }
    output::line(told.join(" "))
}
