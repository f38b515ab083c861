//! `substrate topology`: the bundled topologies, and help with one's own.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use clap::Subcommand;
use serde_json::json;
use substrate_agents::bundled;
use substrate_bus::Error;
use substrate_kernel::Problem;
use substrate_text::escape_line;

use super::setup::{self, Models};
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::table::table;

const STARTER: &str = include_str!("starter.yaml");

#[derive(Subcommand)]
pub enum Command {
    /// List the bundled topologies
    #[command(after_help = "Example:\n  substrate topology list")]
    List,
    /// Print a bundled topology's YAML
    #[command(after_help = "Example:\n  substrate topology show debate > my_debate.yaml")]
    Show {
        /// Its name
        name: String,
    },
    /// Look for mistakes in a topology, without running it
    #[command(after_help = "Example:\n  substrate topology check tally.yaml")]
    Check {
        /// A topology file, a bundled topology, or one in .substrate/topologies
        file: String,
        /// A field of the input that the file gives no default for
        #[arg(long, value_name = "NAME=VALUE")]
        input: Vec<String>,
    },
    /// Write NAME.yaml, a small topology that runs as it is
    #[command(after_help = "Example:\n  substrate topology new mine && substrate run mine.yaml")]
    New {
        /// The file's name, with or without `.yaml`
        name: String,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::List if context.json => bundled::ALL
                .iter()
                .try_for_each(|it| output::json(&json!({"name": it.name, "about": it.about()}))),
            Self::List => {
                let rows = bundled::ALL.iter().map(|it| vec![it.name.into(), it.about().into()]);
                table(&["NAME", "SHAPE"], rows.collect())
            }
            Self::Show { name } => match bundled::named(&name)? {
                it if context.json => {
                    output::json(&json!({"name": it.name, "about": it.about(), "yaml": it.yaml}))
                }
                it => output::line(it.yaml.trim_end()),
            },
            Self::Check { file, input } => check(context, &file, &input),
            Self::New { name } => new(context, &name),
        }
    }
}

fn check(context: &Context, file: &str, input: &[String]) -> Outcome {
    let topology = setup::topology(context, file, &Models::default())?;
    let mut input = setup::input(input, &topology)?;
    // A seat gives this to every topology that holds it.
    input.entry("briefing").or_insert("".into());
    topology.check_input(&input).map_err(Error::from)?;
    let (spec, uses) = (topology.spec(), topology.touches());
    let (producers, views, triggers) =
        (spec.producers.len(), spec.views.len(), spec.triggers.len());
    if context.json {
        return output::json(
            &json!({"ok": true, "name": spec.name, "producers": producers, "views": views, "triggers": triggers, "uses": uses}),
        );
    }
    let sound =
        format!("{file} is sound (producers: {producers}, views: {views}, triggers: {triggers}).");
    let lines = [sound].into_iter().chain(uses.iter().map(|used| format!("  uses {used}")));
    lines.into_iter().try_for_each(|line| output::line(escape_line(&line)))
}

fn new(context: &Context, typed: &str) -> Outcome {
    let has_ending = typed.ends_with(".yaml") || typed.ends_with(".yml");
    let file = if has_ending { typed.into() } else { format!("{typed}.yaml") };
    let name = Path::new(&file).file_stem().unwrap_or_default().to_string_lossy();
    if name.starts_with('.') {
        let hint = "Give one such as `triage`.";
        return Err(Problem::usage("bad_name", "The topology needs a name.", hint));
    }
    let text = format!("name: {}\n{STARTER}", json!(name));
    let written = File::create_new(&file).and_then(|mut new| new.write_all(text.as_bytes()));
    written.map_err(|error| {
        let (message, hint) = match error.kind() {
            ErrorKind::AlreadyExists => (format!("{file} exists already."), "Choose another name."),
            _ => (format!("Could not create {file}: {error}."), "Check its folder, and the disk."),
        };
        Problem::failed("not_written", message, hint)
    })?;
    if context.json {
        return output::json(&json!({"name": name, "path": file}));
    }
    output::line(escape_line(&format!("Wrote {file}. Run it with: substrate run {file}")))
}
