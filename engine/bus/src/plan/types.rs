//! The declared type of an event or an input: a JSON Schema, or the short form `{field: type}`.

use serde_json::{Map, Value, json};
use substrate_text::shortened;

use crate::{Data, Mistake};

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

/// The other keywords of a schema whose value may happen to be the name of a type.
const TEXT_KEYWORDS: [&str; 6] =
    ["title", "description", "$comment", "default", "format", "pattern"];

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

/// Refuses a short form with a field such as `type`, which would be read as a schema.
pub(super) fn unambiguous(declared: &Value) -> Result<(), Mistake> {
    let Value::Object(fields) = declared else { return Ok(()) };
    let Some(keyword) = keyword_among(fields) else {
        return fields
            .iter()
            .try_for_each(|(name, field)| unambiguous(field).map_err(|it| it.at(name)));
    };
    let is_field = |(name, value): &(&String, &Value)| {
        !KEYWORDS.iter().chain(&TEXT_KEYWORDS).any(|keyword| keyword == name)
            && value.as_str().is_some_and(|word| TYPES.contains(&word))
    };
    fields.iter().find(is_field).map_or(Ok(()), |(name, _)| {
        let message = format!("`{keyword}` makes this a JSON Schema, where `{name}` means nothing");
        let hint = format!("Write the whole schema, as in `{{type: object, properties: {{{name}: {{type: string}}}}}}`.");
        Err(Mistake::new(message, hint))
    })
}

fn keyword_among(fields: &Map<String, Value>) -> Option<&'static str> {
    KEYWORDS.into_iter().find(|keyword| fields.contains_key(*keyword))
}

fn schema(declared: &Value) -> Result<Value, Mistake> {
    match declared {
        Value::String(name) if TYPES.contains(&name.as_str()) => Ok(json!({"type": name})),
        // YAML reads the name of this type as its value.
        Value::Null => Ok(json!({"type": "null"})),
        Value::String(name) => Err(Mistake::unknown("type", name, TYPES)),
        Value::Object(fields) if keyword_among(fields).is_none() => {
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
