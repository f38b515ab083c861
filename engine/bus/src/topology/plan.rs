//! A topology made ready to decide with: names are indexes, and expressions are compiled. It needs
//! nothing but the `Spec`, so a record can be replayed without its producers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;

use super::Mistake;
use super::compiler::{Compiler, Purpose};
use super::spec::{Fold, Spec};
use super::template::Template;
use super::types::Type;
use crate::producers::Emit;

pub(crate) struct Plan {
    pub spec: Spec,
    pub producers: IndexMap<String, Node>,
    pub views: Arc<IndexMap<String, ViewPlan>>,
    pub opening: Vec<Route>,
    pub triggers: Vec<TriggerPlan>,
    pub trigger_names: HashMap<Arc<str>, usize>,
    pub stop: Option<Condition>,
    pub result: Option<Template>,
    pub types: HashMap<String, Type>,
    /// For each kind of event, the views that take it and the triggers that name it.
    pub listeners: HashMap<String, Listeners>,
    /// The triggers without `after`.
    pub watchers: Vec<usize>,
    /// Each field of `run.input` that is read, and where it must exist, if anywhere.
    pub inputs: BTreeMap<String, Option<String>>,
}

#[derive(Default)]
pub(crate) struct Listeners {
    pub views: Vec<usize>,
    pub triggers: Vec<usize>,
}

pub(crate) struct Node {
    pub input: Option<Type>,
    pub emit: Option<Emit>,
}

pub(crate) struct ViewPlan {
    pub fold: Fold,
    pub condition: Condition,
    pub value: Option<Template>,
    pub reads_itself: bool,
}

pub(crate) struct TriggerPlan {
    pub name: Arc<str>,
    pub condition: Condition,
    pub route: Route,
    pub cancel: Vec<usize>,
}

pub(crate) struct Condition {
    pub after: Vec<String>,
    pub from: Vec<String>,
    pub when: Option<Template>,
    pub reads: Reads,
}

impl Condition {
    /// Whether the event comes from a producer that it listens to.
    pub fn admits(&self, event: &crate::Event) -> bool {
        self.from.is_empty() || self.from.iter().any(|name| name == event.subject().kind())
    }
}

pub(crate) struct Route {
    pub producers: Vec<usize>,
    pub each: Option<Template>,
    pub input: Option<Template>,
    pub reads: Reads,
}

#[derive(Default)]
pub(crate) struct Reads {
    pub views: BTreeSet<usize>,
    pub event: bool,
    /// A view's own value so far.
    pub own: bool,
}

impl Plan {
    pub fn compile(spec: Spec, purpose: Purpose) -> Result<Self, Mistake> {
        super::check::names(&spec)?;
        let mut compiler = Compiler::new(&spec, purpose);
        let producers = spec.producers.iter().map(|producer| {
            let node =
                compiler.within(format!("producers.{}", producer.name), |it| it.node(producer))?;
            Ok((producer.name.clone(), node))
        });
        let producers = producers.collect::<Result<_, Mistake>>()?;
        let views = spec.views.iter().map(|view| {
            Ok((
                view.name.clone(),
                compiler.within(format!("views.{}", view.name), |it| it.view(view))?,
            ))
        });
        let views = Arc::new(views.collect::<Result<_, Mistake>>()?);
        let opening = spec.start.iter().enumerate().map(|(index, launch)| {
            compiler.within(format!("start[{index}]"), |it| {
                let producers = it.producers("producer", std::slice::from_ref(&launch.producer))?;
                it.route(producers, &launch.each, &launch.input, &["run", "views"])
            })
        });
        let opening = opening.collect::<Result<_, _>>()?;
        let triggers = spec.triggers.iter().enumerate().map(|(index, trigger)| {
            compiler.within(format!("triggers[{index}]"), |it| it.trigger(trigger))
        });
        let triggers: Vec<TriggerPlan> = triggers.collect::<Result<_, _>>()?;
        let (stop, result) = compiler.within("stop".into(), |it| {
            let (stop, sees) = (&spec.stop, ["run", "views", "event"]);
            let condition = it.condition(&stop.after, &stop.from, &stop.when, &sees)?;
            Ok((
                stop.has_condition().then_some(condition),
                it.optional("result", &stop.result, &sees)?,
            ))
        })?;
        let types = spec.events.iter().map(|(kind, declared)| {
            let compiled =
                Type::compile(declared).map_err(|mistake| mistake.at(format!("events.{kind}")));
            Ok((kind.clone(), compiled?))
        });
        let types = types.collect::<Result<_, Mistake>>()?;

        let trigger_names =
            triggers.iter().enumerate().map(|(at, it)| (it.name.clone(), at)).collect();
        let watchers =
            (0..triggers.len()).filter(|at| spec.triggers[*at].after.is_empty()).collect();
        let (inputs, listeners) = (compiler.inputs, listeners(&spec));
        Ok(Self {
            spec,
            producers,
            views,
            opening,
            triggers,
            trigger_names,
            stop,
            result,
            types,
            listeners,
            watchers,
            inputs,
        })
    }
}

fn listeners(spec: &Spec) -> HashMap<String, Listeners> {
    let mut listeners: HashMap<String, Listeners> = HashMap::new();
    for (index, view) in spec.views.iter().enumerate() {
        for kind in BTreeSet::from_iter(&view.kinds) {
            listeners.entry(kind.clone()).or_default().views.push(index);
        }
    }
    for (index, trigger) in spec.triggers.iter().enumerate() {
        for kind in BTreeSet::from_iter(&trigger.after) {
            listeners.entry(kind.clone()).or_default().triggers.push(index);
        }
    }
    listeners
}
