//! A topology made ready to decide with: names are indexes, and expressions are compiled. It needs
//! nothing but the `Spec`, so a record can be replayed without its producers.

pub(crate) mod check;
mod compile;
pub(crate) mod compiler;
pub(crate) mod emit;
mod types;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;

use self::emit::Emit;
use self::types::Type;
use crate::template::Template;
use crate::{Fold, Spec};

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
    /// Whether its decisions or views take a Python worker.
    pub calls_python: bool,
}

#[derive(Default)]
pub(crate) struct Listeners {
    pub views: Vec<usize>,
    pub triggers: Vec<usize>,
}

pub(crate) struct Node {
    pub input: Option<Type>,
    /// The type of all that it emits, from a function's return hint.
    pub output: Option<Type>,
    pub emit: Option<Emit>,
    pub keys: Keys,
}

/// The keys that a producer's routes can give its instances.
#[derive(Default)]
pub(crate) struct Keys {
    /// Some route gives none.
    pub are_numbers: bool,
    pub are_computed: bool,
    pub fixed: BTreeSet<String>,
}

impl Keys {
    pub fn are_given(&self) -> bool {
        self.are_computed || !self.fixed.is_empty()
    }
}

pub(crate) struct ViewPlan {
    pub fold: Fold,
    pub condition: Condition,
    pub value: Option<Template>,
    pub reads_itself: bool,
    pub calls_python: bool,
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
    pub key: Option<Template>,
    pub reads: Reads,
}

#[derive(Default)]
pub(crate) struct Reads {
    pub views: BTreeSet<usize>,
    pub event: bool,
    /// A view's own value so far.
    pub own: bool,
}
