//! The seven tools. Their names, descriptions and schemas, wherever they appear, come from the
//! table here.

pub(crate) mod bash;
pub(crate) mod change;
pub(crate) mod read;
pub(crate) mod search;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use substrate_kernel::ToolCall;

use crate::error::{Error, Result, parse};
use crate::policy::Policy;

/// A short way to choose a policy. Each level includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rights {
    Read,
    Write,
    Exec,
}

impl Rights {
    pub fn tools(self) -> Vec<Tool> {
        Tool::ALL.iter().copied().filter(|tool| tool.rights() <= self).collect()
    }

    /// The output limit is low, because every result goes into a model's context.
    pub fn policy(self) -> Policy {
        let mut policy = Policy { max_output_bytes: 40_000, ..Policy::default() };
        if self == Self::Read {
            policy.write_roots.clear();
        }
        policy.process.allow_exec = self == Self::Exec;
        policy
    }
}

impl std::str::FromStr for Rights {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "read" => Ok(Self::Read),
            "write" => Ok(Self::Write),
            "exec" => Ok(Self::Exec),
            _ => Err("choose read, write or exec"),
        }
    }
}

macro_rules! tools {
    ($($name:ident($arguments:ty), $rights:ident, $description:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Tool {
            $($name),*
        }

        /// A call's arguments, checked against its tool's schema.
        pub(crate) enum Action {
            $($name($arguments)),*
        }

        impl Tool {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }

            pub fn description(self) -> &'static str {
                match self { $(Self::$name => $description),* }
            }

            /// The least rights that include this tool.
            pub fn rights(self) -> Rights {
                match self { $(Self::$name => Rights::$rights),* }
            }

            /// The JSON Schema of its arguments.
            pub fn schema(self) -> Map<String, Value> {
                match self { $(Self::$name => schema::<$arguments>()),* }
            }

            fn action(self, input: &Value) -> Result<Action> {
                match self {
                    $(Self::$name => {
                        let what = concat!("arguments for ", stringify!($name));
                        parse("bad_arguments", what, input).map(Action::$name)
                    })*
                }
            }
        }
    };
}

tools! {
    Read(read::Read), Read,
        "Reads a text file as it is, with no line numbers. Long text is cut, with a note that says where to go on.";
    Write(change::Write), Write,
        "Creates a file or replaces all of it, making folders as needed.";
    Edit(change::Edit), Write,
        "Replaces exact text in a file. The text must occur exactly once, unless replaceAll is set.";
    List(search::List), Read,
        "Lists one folder. Folder names end with a slash. Leaves out what Git ignores.";
    Glob(search::Glob), Read,
        "Finds files whose path matches a pattern such as **/*.py. Leaves out what Git ignores.";
    Grep(search::Grep), Read,
        "Finds lines that match a regular expression, as path:line:text. Leaves out binary files and what Git ignores.";
    Bash(bash::Bash), Exec,
        "Runs a Bash command in a sandbox, starting in /workspace. Each call is a new shell, and background processes end with it.";
}

impl Tool {
    /// Letter case is ignored, as models often change it.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|tool| tool.name().eq_ignore_ascii_case(name))
    }

    /// Whether it can change anything. Only such calls are journalled.
    pub fn changes(self) -> bool {
        self.rights() > Rights::Read
    }
}

impl Action {
    pub fn of(call: &ToolCall) -> Result<(Tool, Self)> {
        let tool = Tool::named(&call.name).ok_or_else(|| {
            let names: Vec<_> = Tool::ALL.iter().map(|tool| tool.name()).collect();
            let cure = format!("The tools are {}.", names.join(", "));
            Error::invalid("unknown_tool", format!("There is no tool `{}`.", call.name), cure)
        })?;
        let action = match &call.input {
            Value::Null => tool.action(&Map::new().into()),
            input @ Value::Object(_) => tool.action(input),
            _ => {
                let cause = format!("The arguments for {} are not a JSON object.", tool.name());
                Err(Error::invalid("bad_arguments", cause, "Send them as an object."))
            }
        };
        Ok((tool, action?))
    }
}

/// Keeps to the keywords that every model provider takes.
fn schema<T: JsonSchema>() -> Map<String, Value> {
    let generator = SchemaSettings::default().with(|it| it.meta_schema = None).into_generator();
    let mut schema = generator.into_root_schema_for::<T>().as_object().cloned().unwrap_or_default();
    schema.shift_remove("title");
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(Map::values_mut).flat_map(Value::as_object_mut)
    {
        property.shift_remove("format");
        if let Some(Value::Array(or_null)) = property.get("type") {
            property.insert("type".into(), or_null[0].clone());
        }
    }
    schema
}
