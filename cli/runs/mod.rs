//! The commands about runs: starting them, replaying them and asking about them.

mod again;
pub mod demo;
mod diff;
mod drive;
pub mod for_screen;
mod inspect;
mod list;
mod progress;
mod replay;
mod run;
mod screen;
mod send;
mod setup;
mod topology;

use clap::Subcommand;

use crate::context::Context;
use crate::output::Outcome;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a topology, or go on with a run that paused or crashed
    #[command(after_help = "Examples:
  substrate run tally.yaml --input width=1000
  substrate run debate --model ollama/llama3.2 --input motion='Tabs beat spaces.'
  substrate run plan.py --watch
  substrate run --resume 7f3a --answer yes

The result goes to standard output. Ctrl+C pauses the run, so that it can be resumed.")]
    Run(run::Arguments),
    /// List this space's runs, newest first
    #[command(
        after_help = "Example:\n  substrate runs --json | jq -r 'select(.status == \"waiting\").run'"
    )]
    Runs,
    /// Send a message to a producer of a live run
    #[command(after_help = "Examples:
  substrate send 7f3a --to desk/analyst \"Look at the March figures too.\" --as ada
  substrate send 7f3a --topic prices --data '{\"eur\": 1.08}'

It waits in a mailbox for an instance that has yet to start.")]
    Send(send::Arguments),
    /// Go through a run again from its record
    #[command(after_help = "Examples:
  substrate replay 7f3a                    the replay screen; in a pipe, the narration
  substrate replay 7f3a --at 41            the screen at event 41
  substrate replay 7f3a --at 41 --level 1  the views and the running set there
  substrate replay 7f3a --only 41          the model or tool call at event 41, again
  substrate replay 7f3a --level 3b --out again.jsonl")]
    Replay {
        /// A run's id, a unique start of one, or a record's path [default: choose from a list]
        run: Option<String>,
        #[command(flatten)]
        how: replay::ReplayOptions,
    },
    /// Ask a record what happened, why, and what it cost
    #[command(after_help = "Examples:
  substrate inspect 7f3a --why 41
  substrate inspect 7f3a --graph dot | dot -Tsvg > run.svg")]
    Inspect(inspect::Arguments),
    /// Show where two runs, or two rooms, part
    #[command(after_help = "Examples:\n  substrate diff 7f3a 91bc\n  substrate diff api api-fork")]
    Diff {
        /// A room, or a run: its id, a unique start of one, or a record's path
        left: String,
        /// The room or run to compare it with
        right: String,
    },
    /// List, show, check and make topologies
    #[command(subcommand)]
    #[command(after_help = "Examples:
  substrate topology new mine && substrate run mine.yaml
  substrate topology show debate > debate.yaml")]
    Topology(topology::Command),
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Run(arguments) => arguments.run(context),
            Self::Send(arguments) => arguments.run(context),
            Self::Runs => list::runs(context),
            Self::Replay { run: None, how } => how.browse(context),
            Self::Replay { run: Some(run), how } => {
                how.replay(context, &setup::find(context, &run)?)
            }
            Self::Inspect(arguments) => arguments.run(context),
            Self::Diff { left, right } => crate::rooms::diff(context, &left, &right)
                .unwrap_or_else(|| diff::diff(context, &left, &right)),
            Self::Topology(command) => command.run(context),
        }
    }
}
