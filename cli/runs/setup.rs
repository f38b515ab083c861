//! From the command line to what a run needs: a topology or a record, a registry, an input and
//! a folder.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Map, Value};
use substrate_agents::Price;
use substrate_agents::bundled;
use substrate_agents::models::Endpoint;
use substrate_bus::{Error, Header, Record, Registry, Spec, Store, Topology};
use substrate_kernel::Problem;
use substrate_text::did_you_mean;
use substrate_turns::{Query, Seat};

use crate::context::Context;
use crate::output::note;

/// The label that holds the folder in which a run was started, relative to its project.
pub const FOLDER: &str = "folder";
/// The recorded options that make up a registry. The others are labels.
const REGISTRY_OPTIONS: [&str; 9] = [
    "model",
    "base_url",
    "key_env",
    "api",
    "effort",
    "price",
    "tools",
    "enclosure",
    bundled::SCRIPT,
];

#[derive(clap::Args, Default)]
pub struct Models {
    /// The model behind each producer that says `model: default`
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Option<String>,
    /// The server to ask in place of the provider's own
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The environment variable that holds that server's key
    #[arg(long, value_name = "VARIABLE")]
    pub key_env: Option<String>,
    /// Which of OpenAI's APIs to speak: responses or chat [default: the provider's own]
    #[arg(long, value_name = "API")]
    pub api: Option<String>,
    /// How much a model thinks: none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL")]
    pub effort: Option<String>,
    /// Dollars for a million tokens, where no cost is reported [default: the list price]
    #[arg(long, value_name = "IN,OUT", allow_hyphen_values = true)]
    pub price: Option<Price>,
}

impl Models {
    pub fn registry(&self, context: &Context) -> Result<Registry, Problem> {
        self.over(BTreeMap::new(), context)
    }

    /// The registry that a record was made with, except where these options say otherwise.
    pub fn registry_for(&self, header: &Header, context: &Context) -> Result<Registry, Problem> {
        let mut recorded = header.options.clone();
        recorded.retain(|key, _| REGISTRY_OPTIONS.contains(&key.as_str()));
        if self.model.is_some() || self.base_url.is_some() {
            // A recorded key must never follow to another server.
            recorded.retain(|key, _| {
                !["base_url", "key_env", "api", "effort", "price", bundled::SCRIPT]
                    .contains(&key.as_str())
            });
        }
        self.over(recorded, context)
    }

    fn over(
        &self,
        mut options: BTreeMap<String, String>,
        context: &Context,
    ) -> Result<Registry, Problem> {
        let given = [
            ("model", &self.model),
            ("base_url", &self.base_url),
            ("key_env", &self.key_env),
            ("api", &self.api),
            ("effort", &self.effort),
        ];
        options.extend(
            given.into_iter().filter_map(|(key, value)| Some((key.into(), value.clone()?))),
        );
        options.extend(self.price.map(|price| ("price".into(), price.to_string())));
        if given.iter().any(|(_, value)| value.is_some()) {
            // These are recorded, so a URL that holds a key is refused here, whichever model uses it.
            let option = |key| options.get(key).map(String::as_str);
            Endpoint::new(
                option("model").unwrap_or("openai/any").parse()?,
                option("base_url"),
                option("key_env"),
            )?
            .with(option("api"), option("effort"))?;
        }
        let registry =
            substrate_agents::registry(&options, &context.folder()).python_in(context.folder());
        Ok(match options.get(bundled::SCRIPT) {
            Some(name) => bundled::named(name)?.scripted(registry),
            None => registry,
        })
    }

    /// Refuses a run that would fail at its first call for want of `--model`.
    pub fn suffice_for(&self, topology: &Topology, typed: &str) -> Result<(), Problem> {
        if self.model.is_some() || !uses_default_model(topology.spec()) {
            return Ok(());
        }
        let scripted =
            bundled::find(typed).map(|it| format!(", or try `substrate demo run {}`", it.name));
        let hint = format!("Add `--model PROVIDER/MODEL`{}.", scripted.unwrap_or_default());
        Err(Problem::usage("no_model", format!("`{typed}` needs a model."), hint))
    }
}

fn uses_default_model(spec: &Spec) -> bool {
    spec.producers.iter().any(|producer| match producer.settings.get(&producer.kind) {
        Some(model) if producer.kind == "model" => model == "default",
        Some(inner) if producer.kind == "topology" => {
            serde_json::from_value(inner.clone()).is_ok_and(|inner| uses_default_model(&inner))
        }
        _ => false,
    })
}

/// The store for reading. Outside a space it is simply empty.
pub fn store(context: &Context) -> Result<Store, Problem> {
    match context.space() {
        Ok(space) => {
            substrate_agents::release_runs(&space);
            Ok(Store::new(space.path()))
        }
        Err(problem) if problem.code == "no_space" => {
            Ok(Store::new(context.folder().join(".substrate")))
        }
        Err(problem) => Err(problem),
    }
}

/// For reading a record. A briefing is rebuilt from the room, which is in the record's own space.
pub fn registry_of(context: &Context, record: &Record) -> Registry {
    substrate_agents::registry(&Default::default(), &super::for_screen::project_of(context, record))
}

/// A bundled topology's name stands for its record.
pub fn find(context: &Context, typed: &str) -> Result<Record, Problem> {
    match (store(context)?.find(typed), bundled::find(typed)) {
        (Err(Error::NoSuchRun { .. }), Some(bundled)) => Ok(bundled.record()),
        (Err(error @ Error::NoSuchRun { .. }), None) => {
            let asks = crate::context::asks().inspect(substrate_agents::release_runs);
            let asked = asks.and_then(|asks| Store::new(asks.path()).find(typed).ok());
            asked.ok_or_else(|| with_runs_of_room(context, typed, error.into()))
        }
        (found, _) => Ok(found?),
    }
}

/// If a room was named in place of a run, the hint lists its latest runs.
fn with_runs_of_room(context: &Context, typed: &str, mut problem: Problem) -> Problem {
    let latest = Query { last: Some(10), ..Query::default() };
    let seat = context.space_of(typed).and_then(|space| space.seat(typed, None));
    let entries = seat.and_then(|seat| seat.read(&latest)).map(|page| page.entries);
    let runs = entries.into_iter().flatten().filter_map(|entry| {
        let run = substrate_text::escape_line(entry.work.run.as_ref()?);
        Some(format!("{run} ({}, #{})", entry.author, entry.seq))
    });
    let runs = runs.collect::<Vec<_>>().join(", ");
    if !runs.is_empty() {
        problem.hint = format!("That is a room. Name one of its runs: {runs}.").into();
    }
    problem
}

/// A bundled topology, a file, or else one that the space keeps. The space comes last, so that a
/// cloned project cannot put its own commands behind a bundled name.
pub fn topology(context: &Context, typed: &str, registry: &Registry) -> Result<Topology, Problem> {
    bundled::load(typed, registry).or_else(|problem| match kept_topology(context, typed) {
        Some(path) if problem.code == "no_such_topology" => {
            Ok(Topology::load(&path, registry).map_err(Error::from)?)
        }
        _ => Err(problem),
    })
}

pub fn kept_topology(context: &Context, name: &str) -> Option<PathBuf> {
    bundled::file_named(&context.space().ok()?.path().join("topologies").join(name))
}

/// What a topology's Python prints goes to standard error, unless that is to be JSON.
pub fn printing(context: &Context, registry: Registry) -> Registry {
    if context.json { registry } else { registry.python_output(|line| note(line)) }
}

/// Where a recorded run's commands ran.
pub fn folder_of(header: &Header, store: &Store) -> PathBuf {
    store.root().join(header.options.get(FOLDER).map_or("", String::as_str))
}

pub fn input(pairs: &[String], topology: &Topology) -> Result<Map<String, Value>, Problem> {
    let read = pairs.iter().map(|pair| {
        let (name, value) = pair.split_once('=').ok_or_else(|| {
            Problem::usage(
                "bad_input",
                format!("`--input {pair}` has no value."),
                "Write it as `--input NAME=VALUE`.",
            )
        })?;
        check_names([name], topology)?;
        let wants_text = topology.spec().input.get(name).is_some_and(Value::is_string);
        let value = match substrate_bus::parse_input(value) {
            // As YAML, the version 1.10 would become 1.1, and a file of JSON a map.
            read if wants_text => read.ok().filter(Value::is_string).unwrap_or(value.into()),
            read => read?,
        };
        Ok((name.to_owned(), value))
    });
    read.collect()
}

/// A topology that declares no input may pass all of it on, so any name goes.
pub fn check_names(
    names: impl IntoIterator<Item: AsRef<str>>,
    topology: &Topology,
) -> Result<(), Problem> {
    let known = topology.input_names();
    let is_unknown = |name: &str| !topology.spec().input.is_empty() && !known.contains(&name);
    let Some(name) = names.into_iter().find(|name| is_unknown(name.as_ref())) else {
        return Ok(());
    };
    let name = name.as_ref();
    let hint =
        format!("{}It has: {}.", did_you_mean(name, known.iter().copied()), known.join(", "));
    Err(Problem::usage("bad_input", format!("The topology has no input `{name}`."), hint))
}
