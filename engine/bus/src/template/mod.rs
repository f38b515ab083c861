//! A JSON value whose strings may be minijinja, compiled once. A value that an expression yields is
//! plain data of a bounded size, and is never read as a template again.

mod event_object;
mod jinja;

use std::collections::BTreeSet;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Object, Serde, ValueKind};
use substrate_text::shortened;

pub(crate) use self::event_object::EventObject;
pub(crate) use self::jinja::failure;
use self::jinja::{Form, Program, cause};
use crate::data::{Collected, Fields, MAX_DATA_BYTES, MAX_DEPTH};
use crate::{DataError, Mistake};

/// How many collected views one result may share instead of copying. A shared one takes no room.
const MAX_SHARED: usize = 64;

/// What an expression can see. Whatever a place does not offer stays undefined.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variables {
    pub run: Value,
    pub views: Value,
    pub event: Value,
    pub input: Value,
    pub item: Value,
    pub index: Value,
    pub view: Value,
    pub python: Value,
}

impl Object for Variables {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let found = match key {
            "run" => &self.run,
            "views" => &self.views,
            "event" => &self.event,
            "input" => &self.input,
            "item" => &self.item,
            "index" => &self.index,
            "view" => &self.view,
            "python" => &self.python,
            _ => return None,
        };
        Some(found.clone())
    }
}

pub(crate) enum Template {
    Fixed(Value),
    /// With its source. A string that is one `{{ }}` keeps its type; any other is text.
    Code(Program, String),
    List(Vec<Template>),
    Map(Vec<(Value, Template)>),
    /// Only in a record that is being read, with the reason.
    Refused(String),
}

/// Looks at one string's source and the variables that it reads, such as `views.squares`.
pub(crate) type Inspect<'a> = dyn FnMut(&str, BTreeSet<String>) -> Result<(), Mistake> + 'a;

impl Template {
    pub(crate) fn compile(
        value: &serde_json::Value,
        inspect: &mut Inspect,
    ) -> Result<Self, Mistake> {
        use serde_json::Value::{Array, Object, String};
        Ok(match value {
            String(source) if source.contains("{{") || source.contains("{%") => {
                let typed = sole_expression(source).and_then(|inner| {
                    Some((Program::compile(inner, Form::Expression).ok()?, inner.trim()))
                });
                let ((program, reads), source) = match typed {
                    Some(typed) => typed,
                    None => (Program::compile(source, Form::Text)?, &**source),
                };
                inspect(source, reads)?;
                Self::Code(program, source.into())
            }
            Array(items) => {
                let compiled = items.iter().enumerate().map(|(index, item)| {
                    Self::compile(item, inspect).map_err(|mistake| mistake.at(format!("[{index}]")))
                });
                Self::List(compiled.collect::<Result<_, _>>()?)
            }
            Object(members) => {
                let compiled = members.iter().map(|(key, member)| {
                    Ok((
                        key.into(),
                        Self::compile(member, inspect).map_err(|mistake| mistake.at(key))?,
                    ))
                });
                Self::Map(compiled.collect::<Result<_, Mistake>>()?)
            }
            fixed => Self::Fixed(Serde(fixed).into()),
        })
    }

    /// An expression, with or without `{{ }}` around it.
    pub(crate) fn expression(source: &str, inspect: &mut Inspect) -> Result<Self, Mistake> {
        let source = sole_expression(source.trim()).unwrap_or(source).trim();
        let (program, reads) = Program::compile(source, Form::Expression)?;
        inspect(source, reads)?;
        Ok(Self::Code(program, source.into()))
    }

    /// The error is a clause that quotes the expression.
    pub fn evaluate(&self, variables: &Arc<Variables>) -> Result<Value, String> {
        self.fill(variables, &mut Budget::sharing(MAX_SHARED))
    }

    /// For what a view takes. A collection that shared itself would grow a level with each event.
    pub fn evaluate_to_keep(&self, variables: &Arc<Variables>) -> Result<Value, String> {
        self.fill(variables, &mut Budget::sharing(0))
    }

    /// For a condition, where a missing field counts as false.
    pub fn holds(&self, variables: &Arc<Variables>) -> Result<bool, String> {
        match self {
            Self::Code(program, source) => run(program, source, variables, |it| Ok(it.is_true())),
            _ => Ok(self.evaluate(variables)?.is_true()),
        }
    }

    fn fill(&self, variables: &Arc<Variables>, budget: &mut Budget) -> Result<Value, String> {
        match self {
            Self::Fixed(value) => Ok(value.clone()),
            Self::Code(program, source) => run(program, source, variables, |it| budget.copy(it, 0)),
            Self::Refused(reason) => Err(reason.clone()),
            Self::List(items) => items.iter().map(|item| item.fill(variables, budget)).collect(),
            Self::Map(members) => {
                let mut fields = Vec::with_capacity(members.len());
                for (key, member) in members {
                    fields.push((key.clone(), member.fill(variables, budget)?));
                }
                Ok(Fields::value(fields))
            }
        }
    }
}

fn sole_expression(source: &str) -> Option<&str> {
    let inner = source.trim_end_matches('\n').strip_prefix("{{")?.strip_suffix("}}")?;
    (!inner.contains("{{") && !inner.starts_with(['-', '+'])).then_some(inner)
}

fn run<T>(
    program: &Program,
    source: &str,
    variables: &Arc<Variables>,
    finish: impl FnOnce(Value) -> Result<T, String>,
) -> Result<T, String> {
    program.run(Value::from_dyn_object(variables.clone()), finish).map_err(|cause| {
        let cause = cause.replace("undefined value", "it reads a field that is not there");
        format!("`{}` failed: {cause}", shortened(source, 120))
    })
}

/// Holds what a route in Rust gives to the same limits as a template's result.
pub(crate) fn within_limits(value: Value) -> Result<Value, String> {
    Budget::sharing(MAX_SHARED).copy(value, 0)
}

/// What one result may still take.
struct Budget {
    bytes: usize,
    shared: usize,
}

impl Budget {
    fn sharing(shared: usize) -> Self {
        Self { bytes: MAX_DATA_BYTES, shared }
    }

    /// Makes a value plain, so that feeding it back step after step can't build an endless chain of
    /// lazy values.
    fn copy(&mut self, value: Value, depth: usize) -> Result<Value, String> {
        let size = size_of::<Value>() + value.as_str().map_or(0, str::len);
        let too_large = || DataError::TooLarge(MAX_DATA_BYTES).to_string();
        self.bytes = self.bytes.checked_sub(size).ok_or_else(too_large)?;
        if depth > MAX_DEPTH {
            return Err(DataError::TooDeep.to_string());
        }
        match value.kind() {
            ValueKind::Undefined => Err("undefined value".into()),
            ValueKind::Seq
                if self.shared > 0 && value.downcast_object_ref::<Collected>().is_some() =>
            {
                self.shared -= 1;
                Ok(value)
            }
            ValueKind::Seq | ValueKind::Iterable => {
                value.try_iter().map_err(cause)?.map(|item| self.copy(item, depth + 1)).collect()
            }
            ValueKind::Map => {
                let pairs =
                    value.as_object().and_then(|map| map.try_iter_pairs()).into_iter().flatten();
                let copied = pairs.map(|(key, member)| {
                    Ok((self.copy(key, depth + 1)?, self.copy(member, depth + 1)?))
                });
                copied.collect::<Result<Vec<_>, String>>().map(Fields::value)
            }
            ValueKind::None | ValueKind::Bool | ValueKind::Number | ValueKind::String => Ok(value),
            _ => Err(format!("{value} is not data")),
        }
    }
}
