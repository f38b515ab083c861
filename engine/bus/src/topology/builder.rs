//! Builds a topology in Rust. It gives the same `Spec` as a file does, and may add producers,
//! predicates and routes that are Rust functions.

use std::future::Future;
use std::sync::Arc;
use std::time::Duration;

use minijinja::value::Serde;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::file::with_loader;
use super::{Given, RUST, Topology};
use crate::producers::function;
use crate::scheduler::{Functions, TriggerFunctions};
use crate::{
    Effect, Failure, Fold, Job, Launch, Mistake, Producer, ProducerSpec, Registry, Scope, Span,
    Spec, Stop, TriggerSpec, View,
};

#[must_use]
pub struct Builder {
    spec: Spec,
    given: Given,
    functions: Functions,
    registry: Registry,
    mistake: Option<Mistake>,
}

impl Topology {
    pub fn builder(name: impl Into<String>) -> Builder {
        let spec = Spec { name: name.into(), ..Spec::default() };
        let (given, functions, registry) = Default::default();
        Builder { spec, given, functions, registry, mistake: None }
    }
}

impl Builder {
    /// Call it before `declared` uses one of its kinds.
    pub fn registry(self, registry: &Registry) -> Self {
        Self { registry: registry.clone(), ..self }
    }

    /// A field of the run's input, with its default.
    pub fn input(mut self, name: &str, default: impl Into<Value>) -> Self {
        self.spec.input.insert(name.into(), default.into());
        self
    }

    /// Declares the type of a kind of event. One of another shape is refused.
    pub fn event<T: JsonSchema>(mut self, kind: &str) -> Self {
        self.spec.events.insert(kind.into(), schemars::schema_for!(T).into());
        self
    }

    pub fn producer(mut self, name: &str, producer: Arc<dyn Producer>) -> Self {
        self.given.insert(name.into(), producer);
        self.spec.producers.push(ProducerSpec {
            name: name.into(),
            kind: RUST.into(),
            ..Default::default()
        });
        self
    }

    /// A producer that is an async function of its job and its input. An input of another type
    /// fails that instance.
    pub fn function<I, F>(
        self,
        name: &str,
        effect: Effect,
        work: impl Fn(Job, I) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned + 'static,
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        self.producer(name, function(effect, work))
    }

    /// A producer with the keys that it would have in a file, such as `{"command": ["ls"]}`.
    pub fn declared(mut self, name: &str, keys: Value) -> Self {
        let declared = crate::mistake::shaped(keys)
            .and_then(|keys| with_loader(&self.registry, |loader| loader.producer(name, keys)));
        match declared {
            Ok(producer) => self.spec.producers.push(producer),
            Err(mistake) => _ = self.mistake.get_or_insert(mistake.at(format!("producers.{name}"))),
        }
        self
    }

    /// For the producer that was added last.
    pub fn timeout(self, limit: Duration) -> Self {
        self.last(|producer| producer.timeout = Some(Span(limit)))
    }

    /// For the producer that was added last.
    pub fn follows(self, topic: &str) -> Self {
        self.last(|producer| producer.follows.get_or_insert_default().push(topic.into()))
    }

    /// For the producer that was added last. It may then emit no other kind.
    pub fn emits(self, kind: &str) -> Self {
        self.last(|producer| producer.emits.get_or_insert_default().push(kind.into()))
    }

    fn last(mut self, change: impl FnOnce(&mut ProducerSpec)) -> Self {
        self.spec.producers.last_mut().map(change);
        self
    }

    pub fn view(mut self, name: &str, view: View) -> Self {
        self.spec.views.push(View { name: name.into(), ..view });
        self
    }

    pub fn start(mut self, launch: Launch) -> Self {
        self.spec.start.push(launch);
        self
    }

    pub fn trigger(mut self, trigger: Trigger) -> Self {
        if trigger.spec.rust {
            self.functions.insert(self.spec.triggers.len(), trigger.functions);
        }
        self.spec.triggers.push(trigger.spec);
        self
    }

    pub fn stop(mut self, stop: Stop) -> Self {
        self.spec.stop = stop;
        self
    }

    pub fn build(self) -> Result<Topology, Mistake> {
        self.mistake.map_or(Ok(()), Err)?;
        let topology = Topology::assemble(self.spec, &self.given, &self.registry)?;
        Ok(Topology { functions: self.functions.into(), ..topology })
    }
}

impl View {
    fn of(fold: Fold, kind: &str) -> Self {
        Self { fold, kinds: vec![kind.into()], ..Self::default() }
    }

    pub fn collect(kind: &str) -> Self {
        Self::of(Fold::Collect, kind)
    }

    pub fn count(kind: &str) -> Self {
        Self::of(Fold::Count, kind)
    }

    pub fn last(kind: &str) -> Self {
        Self::of(Fold::Last, kind)
    }

    pub fn sum(kind: &str) -> Self {
        Self::of(Fold::Sum, kind)
    }

    pub fn fold(kind: &str, initial: impl Into<Value>, next: impl Into<Value>) -> Self {
        Self { initial: initial.into(), ..Self::of(Fold::Fold, kind).value(next) }
    }

    pub fn from(mut self, producer: &str) -> Self {
        self.from.push(producer.into());
        self
    }

    pub fn value(self, template: impl Into<Value>) -> Self {
        Self { value: Some(template.into()), ..self }
    }
}

impl Launch {
    /// Its input is the run's, unless `each` or `input` says otherwise.
    pub fn of(producer: impl Into<String>) -> Self {
        Self { producer: producer.into(), ..Self::default() }
    }

    pub fn each(self, items: impl Into<Value>) -> Self {
        Self { each: Some(items.into()), ..self }
    }

    /// Strings in it are templates. Pass other people's words through the run's input instead.
    pub fn input(self, template: impl Into<Value>) -> Self {
        Self { input: Some(template.into()), ..self }
    }
}

/// A trigger, with those of its parts that are Rust functions.
#[derive(Clone, Default)]
pub struct Trigger {
    spec: TriggerSpec,
    functions: TriggerFunctions,
}

impl Trigger {
    pub fn after(kind: &str) -> Self {
        let spec = TriggerSpec { after: vec![kind.into()], ..TriggerSpec::default() };
        Self { spec, ..Self::default() }
    }

    pub fn named(mut self, name: &str) -> Self {
        self.spec.name = name.into();
        self
    }

    pub fn from(mut self, producer: &str) -> Self {
        self.spec.from.push(producer.into());
        self
    }

    pub fn when(mut self, expression: &str) -> Self {
        self.spec.when = Some(expression.into());
        self
    }

    /// A predicate in Rust. It must depend on its scope alone, or a replay will disagree.
    pub fn when_fn(mut self, predicate: impl Fn(&Scope) -> bool + Send + Sync + 'static) -> Self {
        self.functions.predicate = Some(Arc::new(predicate));
        self.spec.rust = true;
        self
    }

    pub fn once(mut self) -> Self {
        self.spec.once = true;
        self
    }

    pub fn start(mut self, producer: &str) -> Self {
        self.spec.start.push(producer.into());
        self
    }

    pub fn each(mut self, items: impl Into<Value>) -> Self {
        self.spec.each = Some(items.into());
        self
    }

    pub fn input(mut self, template: impl Into<Value>) -> Self {
        self.spec.input = Some(template.into());
        self
    }

    /// A route in Rust. It must depend on its scope alone, or a replay will disagree.
    pub fn input_fn<I: Serialize>(
        mut self,
        route: impl Fn(&Scope) -> I + Send + Sync + 'static,
    ) -> Self {
        self.functions.route = Some(Arc::new(move |scope| Serde(route(scope)).into()));
        self.spec.rust = true;
        self
    }

    pub fn cancel(mut self, producer: &str) -> Self {
        self.spec.cancel.push(producer.into());
        self
    }
}

impl Stop {
    pub fn after(kind: &str) -> Self {
        Self { after: vec![kind.into()], ..Self::default() }
    }

    pub fn when(self, expression: &str) -> Self {
        Self { when: Some(expression.into()), ..self }
    }

    pub fn result(self, template: impl Into<Value>) -> Self {
        Self { result: Some(template.into()), ..self }
    }
}
