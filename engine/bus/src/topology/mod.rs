//! A run's plan. It is checked as a whole when it is made, so a `Topology` that exists can start.

mod attached;
mod builder;
mod file;
mod input;
mod lines;
mod python;
mod touches;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

pub use attached::AttachedPython;
pub use builder::{Builder, Trigger};
pub use input::parse_input;
use serde_json::{Map, Value};

use crate::plan::compiler::{Compiler, Purpose};
use crate::plan::emit::Emit;
use crate::plan::{Plan, check};
use crate::python::Program;
use crate::scheduler::Functions;
use crate::spec::is_name;
use crate::template::Template;
use crate::{Data, Effect, Error, Mistake, Producer, ProducerSpec, Registry, Spec, TriggerSpec};

/// Unless it says otherwise, this many instances of a command, model or tool run together.
const AT_ONCE: usize = 64;
/// The kind of a producer that was given to the builder as a Rust value.
const RUST: &str = "rust";

/// Cheap to clone.
#[derive(Clone)]
pub struct Topology {
    pub(crate) plan: Arc<Plan>,
    /// In the order of the spec's producers. None for `emit`, which the scheduler runs itself.
    pub(crate) producers: Arc<[Option<BuiltProducer>]>,
    pub(crate) functions: Arc<Functions>,
    /// Keeps its worker, once that has started.
    python: Option<Arc<Program>>,
    pub(crate) registry: Registry,
}

pub(crate) struct BuiltProducer {
    pub producer: Arc<dyn Producer>,
    pub settings: Arc<Template>,
}

type Given = HashMap<String, Arc<dyn Producer>>;

impl Topology {
    /// The topology that a record holds, with its producers made again.
    pub fn recorded(spec: &Spec, registry: &Registry) -> Result<Self, Error> {
        if let Some(producer) = spec.producers.iter().find(|producer| producer.kind == RUST) {
            return Err(Error::Native(format!("producer `{}`", producer.name)));
        }
        let (producers, _) = build_producers(spec, &Given::new(), registry)?;
        let plan = Plan::compile(spec.clone(), Purpose::Running)?;
        Ok(Self::new(plan, producers, registry))
    }

    fn assemble(mut spec: Spec, given: &Given, registry: &Registry) -> Result<Self, Mistake> {
        let (producers, inputs) = build_producers(&spec, given, registry)?;
        for (producer, built) in spec.producers.iter_mut().zip(&producers) {
            describe(producer, built.as_ref());
        }
        name_triggers(&mut spec.triggers);
        let mut plan = Plan::compile(as_recorded(spec)?, Purpose::Running)?;
        check::whole(&plan.spec)?;
        for (name, needed) in inputs {
            let known = plan.inputs.entry(name).or_default();
            *known = known.take().or(needed);
        }
        Ok(Self::new(plan, producers, registry))
    }

    fn new(plan: Plan, producers: Vec<Option<BuiltProducer>>, registry: &Registry) -> Self {
        Self {
            python: plan.spec.python.as_ref().map(|source| registry.python.program(source)),
            plan: plan.into(),
            producers: producers.into(),
            functions: Arc::default(),
            registry: registry.clone(),
        }
    }

    pub fn spec(&self) -> &Spec {
        &self.plan.spec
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

type Inputs = BTreeMap<String, Option<String>>;

/// Also returns the fields of the input that their settings read.
fn build_producers(
    spec: &Spec,
    given: &Given,
    registry: &Registry,
) -> Result<(Vec<Option<BuiltProducer>>, Inputs), Mistake> {
    let mut compiler = Compiler::new(spec, Purpose::Running);
    let producers = spec.producers.iter().map(|declared| {
        compiler.within(format!("producers.{}", declared.name), |compiler| {
            let producer = match given.get(&declared.name) {
                Some(producer) => producer.clone(),
                None if declared.kind == "emit" => return Ok(None),
                None if declared.kind == "python" && spec.python.is_some() => {
                    crate::producers::python::build(declared)?
                }
                None => registry.build(declared)?,
            };
            let settings = Value::Object(declared.settings.clone());
            let settings = if registry.takes_templates(&declared.kind) {
                compiler.template(&settings, &["input", "run"])?
            } else if let Some(prompt) = declared.settings.get("prompt") {
                compiler.template(&serde_json::json!({"prompt": prompt}), &["input", "run"])?
            } else {
                Template::Fixed(minijinja::value::Serde(&settings).into())
            };
            Ok(Some(BuiltProducer { producer, settings: Arc::new(settings) }))
        })
    });
    Ok((producers.collect::<Result<_, _>>()?, compiler.inputs))
}

/// Writes into the spec what a replay must know of a producer without having it.
fn describe(spec: &mut ProducerSpec, built: Option<&BuiltProducer>) {
    let emits = match built {
        Some(built) => {
            spec.effect = built.producer.effect();
            built.producer.emits()
        }
        None => Emit::kinds(spec),
    };
    spec.emits = spec.emits.take().or(emits);
    if spec.kind == "command" || spec.kind != RUST && spec.effect != Effect::Pure {
        spec.at_once.get_or_insert(AT_ONCE);
    }
}

fn name_triggers(triggers: &mut [TriggerSpec]) {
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
    data.parse().ok_or_else(|| unusable("it can't be read back".into()))
}
