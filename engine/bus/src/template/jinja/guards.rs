//! The checks that run inside a template. Values share their parts, so a few steps can make one
//! that would take terabytes to print, or one that holds itself.

use std::collections::{BTreeMap, HashSet};

use minijinja::value::{Kwargs, Rest, Tuple, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters};

use crate::DataError;
use crate::data::{Collected, Fields, MAX_DATA_BYTES, MAX_DEPTH};
use crate::template::EventObject;

/// A test that fails past a limit, and else says whether the value has parts. Like the two filters,
/// it has a name that no source can spell.
pub(super) const WEIGHED: &str = "(weighed)";
pub(super) const COMPUTED: &str = "(computed)";
pub(super) const DETACHED: &str = "(detached)";
/// Tells our errors from minijinja's own.
pub(super) const OURS: ErrorKind = ErrorKind::WriteFailure;

const MAX_INDENT: usize = 16;
/// A shorter text is not worth remembering.
const LONG_TEXT: usize = 64;
const VALUES_PER_STEP: u64 = 16;

pub(super) fn install(environment: &mut Environment) {
    environment.add_test(WEIGHED, |state: &State, value: &Value| {
        // Text is paid for with fuel as it is made.
        value.as_object().map_or(Ok(false), |_| weigh(state, [value]).map(|()| true))
    });
    environment.add_filter(COMPUTED, |weighed: Value| rebuilt(weighed, |part| part));
    environment.add_filter(DETACHED, |state: &State, value: &Value| {
        weigh(state, [value]).map(|()| detached(value.clone()))
    });
    // These are replaced, not followed by a guard, since `map` can call them by name.
    environment.add_filter("chain", |state: &State, first: Value, others: Rest<Value>| {
        computed(state, filters::chain(state, first, others)?)
    });
    environment.add_filter("zip", |state: &State, first: Value, others: Rest<Value>| {
        computed(state, filters::zip(state, first, others)?)
    });
    environment.add_filter("sum", sum);
    environment.add_filter("format", format);
    environment.add_filter("tojson", tojson);
    // It prints every variable at once.
    environment.remove_global("debug");
}

/// Refuses values that, written out, are too large or too deep.
fn weigh<'a>(state: &State, values: impl IntoIterator<Item = &'a Value>) -> Result<(), Error> {
    let mut counter = SizeCounter::default();
    values.into_iter().try_for_each(|value| counter.add(value, 0)).map_err(failure)?;
    state.consume_fuel(counter.values / VALUES_PER_STEP)
}

/// What is in memory already weighs nothing the first time, so a view of any size can be read.
#[derive(Default)]
struct SizeCounter {
    bytes: usize,
    values: u64,
    seen: HashSet<*const ()>,
}

impl SizeCounter {
    fn add(&mut self, value: &Value, mut depth: usize) -> Result<(), DataError> {
        let text = value.as_str().unwrap_or_default();
        let is_new = text.len() >= LONG_TEXT && self.seen.insert(text.as_ptr().cast());
        // Each level may be printed with its indent.
        self.bytes += size_of::<Value>() + depth + if is_new { 0 } else { text.len() };
        self.values += 1;
        if self.bytes > MAX_DATA_BYTES {
            return Err(DataError::TooLarge(MAX_DATA_BYTES));
        }
        if depth > MAX_DEPTH + 1 {
            return Err(DataError::TooDeep);
        }
        let Some(object) = value.as_object() else { return Ok(()) };
        match run_data(value) {
            Some(address) if self.seen.insert(address) => return Ok(()),
            Some(_) => depth = 0,
            None => {}
        }
        if value.kind() == ValueKind::Map {
            let mut pairs = object.try_iter_pairs().into_iter().flatten();
            pairs.try_for_each(|pair| {
                <[Value; 2]>::from(pair).iter().try_for_each(|it| self.add(it, depth + 1))
            })
        } else {
            object.try_iter().into_iter().flatten().try_for_each(|it| self.add(&it, depth + 1))
        }
    }
}

/// The address of a value that the run gave to the template. It has been held to the limits on
/// data, and never changes.
fn run_data(value: &Value) -> Option<*const ()> {
    fn address<T: 'static>(value: &Value) -> Option<*const ()> {
        value.downcast_object_ref::<T>().map(|it| std::ptr::from_ref(it).cast())
    }
    address::<Fields>(value)
        .or_else(|| address::<Collected>(value))
        .or_else(|| address::<EventObject>(value))
}

/// For a lazy value that can hold another twice. A slice of it would hide that from `SizeCounter`.
fn computed(state: &State, value: Value) -> Result<Value, Error> {
    weigh(state, [&value]).map(|()| rebuilt(value, |part| part))
}

/// A copy for a namespace to keep, with no namespace in it and nothing lazy. So a loop can neither
/// make a cycle nor grow a chain of slices, whose depth `SizeCounter` can't see.
fn detached(value: Value) -> Value {
    rebuilt(value, detached)
}

/// A new list or map, of the same kind, that holds what `each` makes of its parts.
fn rebuilt(value: Value, each: fn(Value) -> Value) -> Value {
    let Some(object) = value.as_object().filter(|_| run_data(&value).is_none()) else {
        return value;
    };
    let items = || Vec::from_iter(object.try_iter().into_iter().flatten().map(each));
    match value.kind() {
        ValueKind::Map => {
            let pairs = object.try_iter_pairs().into_iter().flatten();
            Value::from_object(BTreeMap::from_iter(pairs.map(|(key, it)| (each(key), each(it)))))
        }
        _ if value.is_tuple() => Tuple::from(items()).into(),
        ValueKind::Seq => items().into(),
        ValueKind::Iterable => {
            Value::make_object_iterable(items(), |items| Box::new(items.iter().cloned()))
        }
        _ => value,
    }
}

/// It adds lists too.
fn sum(
    state: &State,
    values: Value,
    attribute: Option<&str>,
    start: Option<Value>,
    named: Kwargs,
) -> Result<Value, Error> {
    computed(state, filters::sum(state, values, attribute, start, named)?)
}

/// Each `%(name)s` can print an argument again.
fn format(state: &mut State, text: &Value, all: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let times = text.as_str().unwrap_or_default().matches("%(").count().max(1);
    weigh(state, std::iter::repeat_n(all.iter(), times).flatten().map(|argument| &**argument))?;
    filters::format(state, text, all)
}

fn tojson(value: &Value, indent: Option<Value>, named: Kwargs) -> Result<Value, Error> {
    let indent = if indent.is_some() { indent } else { named.get("indent")? };
    if indent.as_ref().and_then(Value::as_usize).is_some_and(|width| width > MAX_INDENT) {
        return Err(failure(format!("its indent is over the limit of {MAX_INDENT}")));
    }
    filters::tojson(value, indent, named)
}

/// An error whose cause is shown as it is.
pub(crate) fn failure(cause: impl ToString) -> Error {
    Error::new(OURS, cause.to_string())
}
