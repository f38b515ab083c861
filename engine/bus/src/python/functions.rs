//! `python`, in an expression: its methods are the functions of a topology in Python.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use minijinja::value::Object;
use minijinja::{Error, State, Value};
use parking_lot::Mutex;

use super::link::Link;
use crate::data::{Collected, Fields};
use crate::template::failure;

/// For one run.
struct Functions {
    link: Arc<Link>,
    id: u64,
    /// How many items of each collection the worker has, so that a call costs the same at any size.
    sent: Mutex<HashMap<String, usize>>,
}

pub(crate) fn variable(link: Arc<Link>) -> Value {
    Value::from_object(Functions { id: link.next_id(), link, sent: Mutex::default() })
}

pub(crate) fn link_of(variable: &Value) -> Option<&Arc<Link>> {
    variable.downcast_object_ref::<Functions>().map(|functions| &functions.link)
}

/// A function that failed for want of its worker is no fault of the topology, and must not go on
/// record as one.
pub(crate) fn check_alive(variable: &Value) -> crate::Result<()> {
    link_of(variable).filter(|link| link.is_lost()).map_or(Ok(()), |link| Err(link.error()))
}

impl Object for Functions {
    /// The arguments only tell the compiler, and readers, what the function takes.
    fn call_method(
        self: &Arc<Self>,
        state: &mut State<'_, '_>,
        function: &str,
        _: &[Value],
    ) -> Result<Value, Error> {
        let missing = || failure(self.link.give_up(format!("it no longer has `{function}`")));
        let reads = self.link.description.reads.get(function).ok_or_else(missing)?;
        let values: Vec<Value> = reads.iter().map(|path| self.read(state, path)).collect();
        let result = self.link.call(function, self.id, &values).map_err(failure)?;
        result.for_expressions().cloned().map_err(failure)
    }
}

impl Functions {
    fn read(&self, state: &State, path: &str) -> Value {
        let Some((variable, field)) = path.split_once('.') else {
            return state.lookup(path).unwrap_or_default();
        };
        let value =
            state.lookup(variable).and_then(|it| it.get_attr(field).ok()).unwrap_or_default();
        if variable != "views" {
            return value;
        }
        let Some(list) = value.downcast_object_ref::<Collected>() else {
            return Fields::value(vec![("value".into(), value)]);
        };
        let length = value.len().unwrap_or_default();
        let sent = self.sent.lock().insert(field.into(), length).unwrap_or_default();
        let new = list.last(length.saturating_sub(sent), |(_, item)| item.clone());
        Fields::value(vec![("new".into(), new.into())])
    }
}

impl Drop for Functions {
    fn drop(&mut self) {
        self.link.send(&("forget", self.id));
    }
}

impl fmt::Debug for Functions {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("python")
    }
}
