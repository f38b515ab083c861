//! The expressions in a topology: minijinja, compiled once, with limits on work and on size.
//! A value that an expression yields is data, and is never read as a template again.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, LazyLock};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Object, Serde, ValueKind};
use minijinja::{Environment, Expression, UndefinedBehavior, Value};
use substrate_text::shortened;

use super::{Mistake, operators};
use crate::data::{Fields, MAX_DATA_BYTES, MAX_DEPTH};
use crate::fold::Collected;

const FUEL: u64 = 1_000_000;
const TEXT: &str = "text";

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    let mut syntax = SyntaxConfig::builder();
    syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true);
    environment.set_syntax(syntax.build().expect("the default delimiters are distinct"));
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_fuel(Some(FUEL));
    environment.set_debug(false);
    environment
});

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
            _ => return None,
        };
        Some(found.clone())
    }
}

/// A JSON value whose strings may hold `{{ }}`.
pub(crate) enum Template {
    Fixed(Value),
    /// A string that is one `{{ }}`, which keeps its type.
    Typed(Box<Expression<'static, 'static>>, String),
    Text(Box<Environment<'static>>, String),
    List(Vec<Template>),
    Map(Vec<(Value, Template)>),
}

/// Looks at one string's source and the variables that it reads, such as `views.squares`.
pub(super) type Inspect<'a> = dyn FnMut(&str, BTreeSet<String>) -> Result<(), Mistake> + 'a;

impl Template {
    pub(super) fn compile(
        value: &serde_json::Value,
        inspect: &mut Inspect,
    ) -> Result<Self, Mistake> {
        use serde_json::Value::{Array, Object, String};
        Ok(match value {
            String(source) if source.contains("{{") || source.contains("{%") => {
                match sole_expression(source).and_then(|inner| parse(inner).ok()) {
                    Some(typed) => typed.inspected(inspect)?,
                    None => Self::text(source)?.inspected(inspect)?,
                }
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
    pub(super) fn expression(source: &str, inspect: &mut Inspect) -> Result<Self, Mistake> {
        parse(sole_expression(source.trim()).unwrap_or(source))?.inspected(inspect)
    }

    fn text(source: &str) -> Result<Self, Mistake> {
        operators::check_text(source)?;
        let mut environment = ENVIRONMENT.clone();
        environment.add_template_owned(TEXT, source.to_owned()).map_err(unreadable)?;
        Ok(Self::Text(Box::new(environment), source.into()))
    }

    fn inspected(self, inspect: &mut Inspect) -> Result<Self, Mistake> {
        let (reads, source, code) = match &self {
            Self::Typed(expression, source) => {
                (expression.undeclared_variables(true), source, vec![&**source])
            }
            Self::Text(environment, source) => {
                let template = environment.get_template(TEXT).map_err(unreadable)?;
                let blocks = source.split("{{").skip(1).filter_map(|rest| rest.split("}}").next());
                let code = if source.contains("raw") { Vec::new() } else { blocks.collect() };
                (template.undeclared_variables(true), source, code)
            }
            _ => return Ok(self),
        };
        code.into_iter().try_for_each(refuse_unknown_filters)?;
        let built_in = |name: &String| ENVIRONMENT.globals().any(|(global, _)| global == name);
        inspect(source, reads.into_iter().filter(|name| !built_in(name)).collect())?;
        Ok(self)
    }

    /// The error is a clause that quotes the expression.
    pub fn evaluate(&self, variables: &Arc<Variables>) -> Result<Value, String> {
        let context = || Value::from_dyn_object(variables.clone());
        let (result, source) = match self {
            Self::Fixed(value) => return Ok(value.clone()),
            Self::List(items) => {
                return items.iter().map(|item| item.evaluate(variables)).collect();
            }
            Self::Map(members) => {
                let mut fields = Vec::with_capacity(members.len());
                for (key, member) in members {
                    fields.push((key.clone(), member.evaluate(variables)?));
                }
                return Ok(Fields::value(fields));
            }
            Self::Typed(expression, source) => {
                (expression.eval(context()).map_err(cause).and_then(settle), source)
            }
            Self::Text(environment, source) => {
                (render(environment, context()).map_err(cause), source)
            }
        };
        result.map_err(|cause| failed(source, &cause))
    }

    /// For a condition, where a missing field counts as false.
    pub fn holds(&self, variables: &Arc<Variables>) -> Result<bool, String> {
        let Self::Typed(expression, source) = self else {
            return Ok(self.evaluate(variables)?.is_true());
        };
        let value = expression.eval(Value::from_dyn_object(variables.clone()));
        value.map(|value| value.is_true()).map_err(|error| failed(source, &cause(error)))
    }
}

fn sole_expression(source: &str) -> Option<&str> {
    let inner = source.trim_end_matches('\n').strip_prefix("{{")?.strip_suffix("}}")?;
    (!inner.contains("{{") && !inner.starts_with(['-', '+'])).then_some(inner)
}

fn parse(source: &str) -> Result<Template, Mistake> {
    operators::check_expression(source)?;
    let expression = ENVIRONMENT.compile_expression_owned(source.to_owned()).map_err(unreadable)?;
    Ok(Template::Typed(Box::new(expression), source.trim().into()))
}

/// minijinja would notice an unknown filter only when it reaches it, perhaps an hour into a run.
fn refuse_unknown_filters(code: &str) -> Result<(), Mistake> {
    const USUAL: &str = "length sum map select selectattr reject rejectattr join list first last \
        sort unique min max default trim lower upper replace split lines int float string tojson";
    let mut quote = None;
    let mut characters = code.char_indices();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (Some(_), '\\') => drop(characters.next()),
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            (None, '|') => {
                let mut words =
                    code[at + 1..].trim_start().split(|c: char| !c.is_alphanumeric() && c != '_');
                let name = words.next().unwrap_or_default();
                let known = ENVIRONMENT.empty_state().perform_test("filter", &[name.into()]);
                if known.is_ok_and(|known| !known) {
                    return Err(Mistake::unknown("filter", name, USUAL.split_whitespace()));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn render(environment: &Environment<'static>, context: Value) -> Result<Value, minijinja::Error> {
    struct Bounded(Vec<u8>);
    impl io::Write for Bounded {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            if self.0.len() + bytes.len() > MAX_DATA_BYTES {
                return Err(io::Error::other(too_large()));
            }
            self.0.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut out = Bounded(Vec::new());
    environment.get_template(TEXT)?.render_captured_to(context, &mut out)?;
    Ok(String::from_utf8_lossy(&out.0).into())
}

/// Makes a result plain and bounded, so that feeding it back step after step can't build an
/// endless chain of lazy values. A collected view is shared as it is.
pub(crate) fn settle(value: Value) -> Result<Value, String> {
    fn copy(value: Value, depth: usize, room: &mut usize) -> Result<Value, String> {
        let size = size_of::<Value>() + value.as_str().map_or(0, str::len);
        *room = room.checked_sub(size).ok_or_else(too_large)?;
        if depth > MAX_DEPTH {
            return Err(format!("it nests deeper than the limit of {MAX_DEPTH} levels"));
        }
        match value.kind() {
            ValueKind::Undefined => Err("undefined value".into()),
            ValueKind::Seq if value.downcast_object_ref::<Collected>().is_some() => Ok(value),
            ValueKind::Seq | ValueKind::Iterable => {
                value.try_iter().map_err(cause)?.map(|item| copy(item, depth + 1, room)).collect()
            }
            ValueKind::Map => {
                let pairs =
                    value.as_object().and_then(|map| map.try_iter_pairs()).into_iter().flatten();
                let copied = pairs.map(|(key, member)| {
                    Ok((copy(key, depth + 1, room)?, copy(member, depth + 1, room)?))
                });
                copied.collect::<Result<Vec<_>, String>>().map(Fields::value)
            }
            ValueKind::None | ValueKind::Bool | ValueKind::Number | ValueKind::String => Ok(value),
            _ => Err(format!("{value} is not data")),
        }
    }
    copy(value, 0, &mut { MAX_DATA_BYTES })
}

fn too_large() -> String {
    format!("its value is larger than the limit of {MAX_DATA_BYTES} bytes")
}

fn cause(error: minijinja::Error) -> String {
    match (error.kind(), error.detail()) {
        (minijinja::ErrorKind::OutOfFuel, _) => {
            format!("it took more than the limit of {FUEL} steps")
        }
        (minijinja::ErrorKind::WriteFailure, _) => too_large(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}

fn failed(source: &str, cause: &str) -> String {
    let cause = cause.replace("undefined value", "it reads a field that is not there");
    format!("`{}` failed: {cause}", shortened(source, 120))
}

fn unreadable(error: minijinja::Error) -> Mistake {
    Mistake::new(cause(error), "Expressions are minijinja, as in `views.notes | length > 2`.")
}
