//! The declared type of an event or an input: a JSON Schema, or the short form `{field: type}`.

use serde_json::{Value, json};
use substrate_text::shortened;

use super::Mistake;
use crate::Data;

const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];
const KEYWORDS: [&str; 10] = [
    "$schema",
    "$ref",
    "type",
    "properties",
    "required",
    "enum",
    "const",
    "anyOf",
    "oneOf",
    "allOf",
];

pub(crate) struct Type(jsonschema::Validator);

impl Type {
    pub fn compile(declared: &Value) -> Result<Self, Mistake> {
        jsonschema::validator_for(&schema(declared)?).map(Self).map_err(|error| {
            Mistake::new(
                error.to_string(),
                "Give a JSON Schema, or fields as in `{value: integer}`.",
            )
        })
    }

    /// The error is a clause that names the field.
    pub fn check(&self, data: &Data) -> Result<(), String> {
        let value = data.value().map_err(|error| error.to_string())?;
        self.0.validate(&value).map_err(|error| {
            let cause = shortened(&error.to_string(), 300);
            match error.instance_path().as_str() {
                "" => cause,
                path => format!("at {path}, {cause}"),
            }
        })
    }
}

fn schema(declared: &Value) -> Result<Value, Mistake> {
    match declared {
        Value::String(name) if TYPES.contains(&name.as_str()) => Ok(json!({"type": name})),
        // YAML reads the name of this type as its value.
        Value::Null => Ok(json!({"type": "null"})),
        Value::String(name) => Err(Mistake::unknown("type", name, TYPES)),
        Value::Object(fields) if !KEYWORDS.iter().any(|keyword| fields.contains_key(*keyword)) => {
            let properties = fields.iter().map(|(name, field)| {
                Ok((name.clone(), schema(field).map_err(|mistake| mistake.at(name))?))
            });
            let properties: Value = properties.collect::<Result<_, Mistake>>()?;
            let required: Vec<&String> = fields.keys().collect();
            Ok(json!({"type": "object", "properties": properties, "required": required}))
        }
        whole => Ok(whole.clone()),
    }
}
