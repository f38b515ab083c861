//! A run's plan. It is checked as a whole when it is made, so a `Topology` that exists can start.

mod builder;
pub(crate) mod check;
pub(crate) mod compiler;
mod file;
mod input;
mod jinja;
mod lines;
mod mistake;
pub(crate) mod plan;
mod spec;
pub(crate) mod template;
mod types;

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

pub use builder::Builder;
pub use input::parse_input;
pub use mistake::Mistake;
pub(crate) use mistake::shaped;
use serde_json::{Map, Value};
pub use spec::{Effect, Fold, Launch, ProducerSpec, Span, Spec, Stop, Trigger, View};

use self::compiler::{Compiler, Purpose};
use self::file::Loader;
use self::plan::Plan;
use self::template::Template;
use crate::{Data, Error, Producer, Registry};

/// Unless it says otherwise, this many instances of a command, model or tool run together.
const AT_ONCE: usize = 64;
/// The kind of a producer that was given to the builder as a Rust value.
const RUST: &str = "rust";

/// Cheap to clone.
#[derive(Clone)]
pub struct Topology {
    pub(crate) plan: Arc<Plan>,
    /// In the order of the spec's producers. None for `emit`, which the scheduler runs itself.
    pub(crate) workers: Arc<[Option<Worker>]>,
    pub(crate) registry: Registry,
}

pub(crate) struct Worker {
    pub producer: Arc<dyn Producer>,
    pub settings: Arc<Template>,
}

type Given = HashMap<String, Arc<dyn Producer>>;

impl Topology {
    pub fn builder(name: impl Into<String>) -> Builder {
        Builder::new(name.into())
    }

    /// From YAML text. Paths of composed topologies start in the current folder.
    pub fn parse(text: &str, registry: &Registry) -> Result<Self, Mistake> {
        with_loader(registry, |loader| loader.text(text, "", "topology"))
    }

    pub fn load(path: &Path, registry: &Registry) -> Result<Self, Mistake> {
        with_loader(registry, |loader| loader.file(path))
    }

    /// The topology that a record holds, with its producers made again.
    pub fn recorded(spec: &Spec, registry: &Registry) -> Result<Self, Error> {
        if let Some(producer) = spec.producers.iter().find(|producer| producer.kind == RUST) {
            return Err(Error::Native(format!("producer `{}`", producer.name)));
        }
        let (workers, _) = workers(spec, &Given::new(), registry)?;
        let plan = Arc::new(Plan::compile(spec.clone(), Purpose::Running)?);
        Ok(Self { plan, workers: workers.into(), registry: registry.clone() })
    }

    fn assemble(mut spec: Spec, given: &Given, registry: &Registry) -> Result<Self, Mistake> {
        let (workers, inputs) = workers(&spec, given, registry)?;
        for (producer, worker) in spec.producers.iter_mut().zip(&workers) {
            describe(producer, worker.as_ref());
        }
        name_triggers(&mut spec.triggers);
        let mut plan = Plan::compile(as_recorded(spec)?, Purpose::Running)?;
        check::whole(&plan.spec)?;
        for (name, needed) in inputs {
            let known = plan.inputs.entry(name).or_default();
            *known = known.take().or(needed);
        }
        Ok(Self { plan: Arc::new(plan), workers: workers.into(), registry: registry.clone() })
    }

    pub fn spec(&self) -> &Spec {
        &self.plan.spec
    }

    /// The commands and servers that running it may use.
    pub fn touches(&self) -> Vec<String> {
        let all = self.workers.iter().flatten().flat_map(|worker| worker.producer.touches());
        all.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// The fields of the input that it declares or reads.
    pub fn input_names(&self) -> Vec<&str> {
        let read = self.plan.inputs.keys().filter(|name| !self.spec().input.contains_key(*name));
        self.spec().input.keys().chain(read).map(String::as_str).collect()
    }

    /// Refuses an input that, with the defaults, lacks a field that an expression needs.
    pub fn check_input(&self, input: &Map<String, Value>) -> Result<(), Mistake> {
        let known = || self.spec().input.keys().chain(input.keys()).map(String::as_str);
        for (name, place) in &self.plan.inputs {
            if let Some(place) = place.as_ref().filter(|_| !known().any(|key| key == name)) {
                let nearest = substrate_text::did_you_mean(name, known());
                let hint = format!(
                    "{nearest}Give it a default under `input`, or pass `--input {name}=…`."
                );
                return Err(Mistake::new(format!("there is no input `{name}`"), hint).at(place));
            }
        }
        Ok(())
    }
}

impl std::fmt::Debug for Topology {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.spec().fmt(out)
    }
}

/// Letters, digits, `_` and `-`: safe as a folder, in an address and in a graph.
pub(crate) fn is_name(text: &str) -> bool {
    let plain = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    (1..=64).contains(&text.chars().count()) && text.chars().all(plain)
}

fn with_loader<T>(registry: &Registry, load: impl FnOnce(Loader) -> T) -> T {
    load(Loader { registry, folder: Path::new(""), depth: 0, composed: &Cell::new(0) })
}

type Inputs = BTreeMap<String, Option<String>>;

/// Also returns the fields of the input that their settings read.
fn workers(
    spec: &Spec,
    given: &Given,
    registry: &Registry,
) -> Result<(Vec<Option<Worker>>, Inputs), Mistake> {
    let mut compiler = Compiler::new(spec, Purpose::Running);
    let workers = spec.producers.iter().map(|declared| {
        compiler.within(format!("producers.{}", declared.name), |compiler| {
            let producer = match given.get(&declared.name) {
                Some(producer) => producer.clone(),
                None if declared.kind == "emit" => return Ok(None),
                None => registry.build(declared)?,
            };
            let settings = Value::Object(declared.settings.clone());
            let settings = if registry.takes_templates(&declared.kind) {
                compiler.template(&settings, &["input", "run"])?
            } else {
                Template::Fixed(minijinja::value::Serde(&settings).into())
            };
            Ok(Some(Worker { producer, settings: Arc::new(settings) }))
        })
    });
    Ok((workers.collect::<Result<_, _>>()?, compiler.inputs))
}

/// Writes into the spec what a replay must know of a producer without having it.
fn describe(spec: &mut ProducerSpec, worker: Option<&Worker>) {
    let emits = match worker {
        Some(worker) => {
            spec.effect = worker.producer.effect();
            worker.producer.emits()
        }
        None => crate::producers::Emit::kinds(spec),
    };
    spec.emits = spec.emits.take().or(emits);
    if spec.kind != RUST && spec.effect != Effect::Pure {
        spec.at_once.get_or_insert(AT_ONCE);
    }
}

fn name_triggers(triggers: &mut [Trigger]) {
    let mut taken: HashSet<String> = triggers.iter().map(|trigger| trigger.name.clone()).collect();
    for (index, trigger) in triggers.iter_mut().enumerate().filter(|(_, it)| it.name.is_empty()) {
        let verb = if trigger.start.is_empty() { "cancel" } else { "start" };
        let target = trigger.start.iter().chain(&trigger.cancel).next();
        let plain = target.map(|name| format!("{verb}_{name}"));
        let numbered = plain.as_ref().map(|plain| format!("{plain}_{}", index + 1));
        let free = [plain, numbered]
            .into_iter()
            .flatten()
            .find(|name| is_name(name) && !taken.contains(name));
        trigger.name = free.unwrap_or_else(|| format!("trigger_{}", index + 1));
        taken.insert(trigger.name.clone());
    }
}

/// The spec as a replay will read it, where `1.0` is `1`, so that both decide alike.
fn as_recorded(spec: Spec) -> Result<Spec, Mistake> {
    let unusable = |cause: String| Mistake::new(cause, "A topology must fit in a record.");
    let data = Data::new(&spec).map_err(|error| unusable(error.to_string()))?;
    let mut recorded: Spec =
        data.parse().ok_or_else(|| unusable("it can't be read back".into()))?;
    for (copy, trigger) in recorded.triggers.iter_mut().zip(spec.triggers) {
        copy.functions = trigger.functions;
    }
    Ok(recorded)
}
