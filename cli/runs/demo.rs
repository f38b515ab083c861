//! `substrate demo replay` and `demo run`: the bundled topologies, with no key, model or network.

use clap::Subcommand;
use substrate_agents::bundled;

use super::replay::ReplayOptions;
use super::run::Start;
use crate::context::Context;
use crate::output::{Outcome, note};

#[derive(Subcommand)]
pub enum Command {
    /// Replay a bundled topology's record
    #[command(after_help = "Examples:
  substrate demo replay code_review
  substrate demo replay debate --level 2")]
    Replay {
        /// See `substrate topology list`
        name: String,
        #[command(flatten)]
        how: ReplayOptions,
    },
    /// Run a bundled topology: on the model that you give, or else on scripted stand-ins
    #[command(after_help = "Examples:
  substrate demo run planner_solver
  substrate demo run debate --model ollama/llama3.2")]
    Run {
        /// See `substrate topology list`
        name: String,
        #[command(flatten)]
        start: Start,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Command::Replay { name, how } => how.replay(context, &bundled::named(&name)?.record()),
            Command::Run { name, start } => run(context, &name, &start),
        }
    }
}

fn run(context: &Context, name: &str, start: &Start) -> Outcome {
    let demo = bundled::named(name)?;
    let mut registry = start.models.registry(context)?;
    if start.models.model.is_none() {
        registry = demo.scripted(registry);
        if !context.json {
            note(
                "No --model was given, so scripted stand-ins answer. They say the same whatever the input.",
            );
        }
    }
    let run = start.prepare(context, bundled::load(name, &registry)?)?;
    start.run_to_end(context, run.in_scratch())
}
