//! What an expression sees of the latest event.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};

use crate::Event;

/// `event`, in an expression. Each field is worked out only if it is read.
#[derive(Debug)]
pub(crate) struct EventObject {
    pub event: Event,
    /// The input of the instance that the event is about.
    pub input: Option<Value>,
    /// What that instance has streamed so far.
    pub text: Option<Arc<String>>,
}

impl Object for EventObject {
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
