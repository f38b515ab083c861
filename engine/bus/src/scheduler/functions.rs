//! The parts of a topology that are functions, which a record can't hold.

use std::collections::HashMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::{Event, State};

/// By the index of their trigger.
pub(crate) type Functions = HashMap<usize, TriggerFunctions>;

type Function<T> = Option<Arc<dyn Fn(&Scope) -> T + Send + Sync>>;

#[derive(Clone, Default)]
pub(crate) struct TriggerFunctions {
    pub predicate: Function<bool>,
    pub route: Function<minijinja::Value>,
}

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
