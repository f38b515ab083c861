//! `substrate topology`: the bundled topologies, and help with one's own.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use clap::Subcommand;
use serde_json::{Value, json};
use substrate_agents::bundled;
use substrate_bus::{Error, Topology};
use substrate_kernel::Problem;
use substrate_text::{escape_controls, escape_line, read_file, shortened, yaml};

use super::setup::{self, Models};
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::table::table;

const STARTER: &str = include_str!("starter.yaml");
const PYTHON_STARTER: &str = include_str!("starter.py");

#[derive(Subcommand)]
pub enum Command {
    /// List the bundled topologies, and those in .substrate/topologies
    #[command(after_help = "Example:\n  substrate topology list")]
    List,
    /// Print one of those topologies
    #[command(after_help = "Example:\n  substrate topology show debate > my_debate.yaml")]
    Show {
        /// Its name
        name: String,
    },
    /// Look for mistakes in a topology, without starting a run
    #[command(after_help = "Example:\n  substrate topology check tally.yaml")]
    Check {
        /// A topology in YAML or Python, a bundled topology, or one in .substrate/topologies
        file: String,
        /// A field of the input that the file gives no default for
        #[arg(long, value_name = "NAME=VALUE")]
        input: Vec<String>,
    },
    /// Write NAME.yaml or NAME.py, a small topology that runs as it is
    #[command(after_help = "Example:\n  substrate topology new mine && substrate run mine.yaml")]
    New {
        /// The file's name: with `.py` for Python, and otherwise YAML
        name: String,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::List => list(context),
            Self::Show { name } => show(context, &name),
            Self::Check { file, input } => check(context, &file, &input),
            Self::New { name } => new(context, &name),
        }
    }
}

fn list(context: &Context) -> Outcome {
    let bundled = bundled::ALL.iter().map(|it| json!({"name": it.name, "about": it.about()}));
    let folder = context.space().ok().and_then(|it| it.path().join("topologies").read_dir().ok());
    let files = folder.into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = files.filter(|it| it.is_file() && bundled::has_ending(it)).collect();
    files.sort();
    let own = files.iter().map(|path| {
        let [whole, stem] =
            [path.file_name(), path.file_stem()].map(|it| it.unwrap_or_default().to_string_lossy());
        // The name that `run` takes for it.
        let is_found = bundled::find(&stem).is_none()
            && setup::kept_topology(context, &stem).as_ref() == Some(path);
        json!({"name": if is_found { stem } else { whole }, "about": about(path), "path": path})
    });
    let all: Vec<Value> = bundled.chain(own).collect();
    if context.json {
        return all.iter().try_for_each(output::json);
    }
    let rows = all.iter().map(|it| {
        let [name, about] = ["name", "about"].map(|key| it[key].as_str().unwrap_or_default());
        let whose = if it["path"].is_null() { "" } else { "(this project's) " };
        vec![name.into(), format!("{whose}{about}").trim_end().into()]
    });
    table(&["NAME", "SHAPE"], rows.collect())
}

/// Listing must run nothing, so Python's is the first line of the file's docstring.
fn about(path: &Path) -> String {
    let text = read_file(path, yaml::MAX_BYTES).unwrap_or_default();
    let about = if Topology::is_python(path) {
        let docstring =
            text.trim_start().strip_prefix("\"\"\"").and_then(|it| it.split("\"\"\"").next());
        docstring.and_then(|it| it.trim().lines().next()).map(String::from)
    } else {
        let file: Value = yaml::parse(&text).unwrap_or_default();
        file["about"].as_str().or(file["description"].as_str()).map(String::from)
    };
    shortened(&about.unwrap_or_default(), 200)
}

fn show(context: &Context, name: &str) -> Outcome {
    let (shown, text) = match (bundled::named(name), setup::kept_topology(context, name)) {
        (Ok(it), _) => {
            (json!({"name": it.name, "about": it.about(), "yaml": it.yaml}), it.yaml.into())
        }
        (_, Some(path)) => {
            let text = read_file(&path, yaml::MAX_BYTES).map_err(|error| {
                Problem::failed(
                    "unreadable",
                    format!("{} can't be read: {error}.", path.display()),
                    error.hint(),
                )
            })?;
            let language = if Topology::is_python(&path) { "python" } else { "yaml" };
            (json!({"name": name, "about": about(&path), "path": path, language: text}), text)
        }
        (Err(problem), None) => return Err(problem),
    };
    if context.json { output::json(&shown) } else { output::line(escape_controls(text.trim_end())) }
}

fn check(context: &Context, file: &str, input: &[String]) -> Outcome {
    let topology = setup::topology(
        context,
        file,
        &setup::printing(context, Models::default().registry(context)?),
    )?;
    let mut input = setup::input(input, &topology)?;
    let whole = topology.spec().input.clone().into_iter().chain(input.clone()).collect();
    // A seat gives this to every topology that holds it.
    input.entry("briefing").or_insert("".into());
    topology.check_input(&input).map_err(Error::from)?;
    let (spec, uses) = (topology.spec(), topology.touches_with(&whole));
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
    let is_python = Topology::is_python(Path::new(typed));
    let has_ending = typed.ends_with(".yaml") || typed.ends_with(".yml") || is_python;
    let file = if has_ending { typed.into() } else { format!("{typed}.yaml") };
    let name = Path::new(&file).file_stem().unwrap_or_default().to_string_lossy();
    if name.starts_with('.') {
        let hint = "Give one such as `triage`.";
        return Err(Problem::usage("bad_name", "The topology needs a name.", hint));
    }
    let text =
        if is_python { PYTHON_STARTER.into() } else { format!("name: {}\n{STARTER}", json!(name)) };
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
