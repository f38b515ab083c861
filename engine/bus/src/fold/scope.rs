//! What predicates, routes and views see of the event that has just landed.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};
use serde::de::DeserializeOwned;

use crate::{Event, State};

/// What a predicate or a route written in Rust is given.
pub struct Scope<'a> {
    pub event: &'a Event,
    /// With `event` already in it.
    pub state: &'a State,
}

impl Scope<'_> {
    /// The event's data, if it is a `T`.
    pub fn data<T: DeserializeOwned>(&self) -> Option<T> {
        self.event.data().parse()
    }

    /// How many events the view has taken. It costs the same however many there are.
    pub fn count(&self, view: &str) -> u64 {
        self.state.view(view).map_or(0, |view| view.count)
    }

    /// A copy of the view's value, if it is a `T`.
    pub fn view<T: DeserializeOwned>(&self, view: &str) -> Option<T> {
        T::deserialize(&self.state.view(view)?.value).ok()
    }
}

/// `event`, in an expression. Each field is worked out only if it is read.
#[derive(Debug)]
pub(crate) struct Landed {
    pub event: Event,
    /// The input of the instance that the event is about.
    pub input: Option<Value>,
    /// What that instance has streamed so far.
    pub text: Option<Arc<String>>,
}

impl Object for Landed {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let event = &self.event;
        Some(match key {
            "data" => event.data().for_expressions().ok()?.clone(),
            "kind" => event.kind().into(),
            "sender" => event.subject().as_str().into(),
            "producer" => event.subject().kind().into(),
            "seq" => event.seq.into(),
            "cause" => event.cause.into(),
            "input" => self.input.clone()?,
            "text" => self.text.as_deref().map_or("", String::as_str).into(),
            _ => return None,
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(&["cause", "data", "kind", "producer", "sender", "seq"])
    }
}
