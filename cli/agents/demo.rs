//! `substrate demo`: the room to try, and the scripts behind its seats.

use std::io::{IsTerminal, Write};
use std::path::Path;

use substrate_agents::demo::Part;
use substrate_agents::{Definition, Demo, Drivers};
use substrate_kernel::Problem;
use substrate_turns::{MAX_BODY_BYTES, Query, Seat, transcript};

use crate::context::Context;
use crate::output::{self, Outcome};
use crate::rooms::Printer;

pub const EXAMPLES: &str = "\
Examples:
  substrate demo                            you moderate four scripted seats
  substrate demo --model ollama/llama3.2    the same room, with a real model
  substrate demo replay code_review         step through a recorded run

Without a terminal it prints one round.";

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "one is parsed, once")]
enum Command {
    #[command(flatten)]
    Bundled(crate::runs::demo::Command),
    /// Play one of the demo's scripted parts
    #[command(hide = true)]
    Script { part: Part },
}

#[derive(clap::Args)]
pub struct Room {
    #[command(subcommand)]
    command: Option<Command>,
    /// Seat this model instead of the scripts, as PROVIDER/MODEL
    #[arg(long, value_name = "MODEL")]
    model: Option<String>,
    /// Another server that speaks the provider's API
    #[arg(long, value_name = "URL", requires = "model")]
    base_url: Option<String>,
    /// The variable that holds the key; needed for a key to go to --base-url
    #[arg(long, value_name = "NAME", requires = "model")]
    key_env: Option<String>,
    /// Which of OpenAI's APIs to speak: responses or chat [default: the provider's own]
    #[arg(long, value_name = "API", requires = "model")]
    api: Option<String>,
    /// How much a model thinks: none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL", requires = "model")]
    effort: Option<String>,
}

impl Room {
    pub fn run(mut self, context: &Context) -> Outcome {
        match self.command.take() {
            Some(Command::Bundled(command)) => command.run(context),
            Some(Command::Script { part }) => script(part),
            None => self.open(context),
        }
    }

    fn open(self, context: &Context) -> Outcome {
        let Self { model, base_url, key_env, api, effort, .. } = self;
        let model = model.map(|model| Definition {
            model: Some(model),
            base_url,
            key_env,
            api,
            effort,
            ..Definition::default()
        });
        let demo = Demo::create(model)?;
        if !context.json && std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
            return crate::tui::open_demo(context, demo);
        }
        print_one_round(context, &demo)
    }
}

fn print_one_round(context: &Context, demo: &Demo) -> Outcome {
    let moderator = demo.space().seat(demo.room(), Some(demo.moderator().clone()))?;
    let _drivers = Drivers::start(demo.space(), demo.room(), |_| {})?;
    let (mut printer, mut printed) = (Printer::new(context), 0);
    loop {
        let status = moderator.wait(Some(std::time::Duration::from_millis(100)))?;
        printer.entries(transcript(&moderator, Query::range(printed + 1, status.head)))?;
        printed = status.head;
        if status.your_turn || status.paused_at.is_some() {
            return Ok(());
        }
    }
}

/// Plays one part as a command seat: the briefing on stdin, and the answer word by word on stdout.
fn script(part: Part) -> Outcome {
    let briefing =
        substrate_text::read(std::io::stdin(), MAX_BODY_BYTES as u64).map_err(|error| {
            Problem::usage(
                "bad_input",
                format!("The briefing can't be read: {error}."),
                error.hint(),
            )
        })?;
    let may_write = std::env::var("SUBSTRATE_TOOLS").is_ok_and(|rights| rights == "write");
    let answer = part.play(&briefing, Path::new("."), may_write)?;
    let (mut wait, between_words) = part.pace();
    let mut stdout = std::io::stdout();
    answer.split_inclusive(' ').try_for_each(|word| {
        std::thread::sleep(std::mem::replace(&mut wait, between_words));
        stdout.write_all(word.as_bytes()).and_then(|()| stdout.flush()).map_err(output::unwritable)
    })
}
