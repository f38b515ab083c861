//! A call's arguments, checked against the table.
//!
//! A URL has only strings, and models often quote numbers, so a string is read as whatever its
//! parameter needs. An argument that would be ignored is refused, since it was meant to do something.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use substrate_kernel::{Problem, Usd};
use substrate_text::did_you_mean;
use substrate_turns::{Request, parse_duration, parse_name};

use super::table::{ACTIONS, Call, Parameter, ROOM, Shape, Tool};

/// How much of a wrong name is quoted back.
const QUOTED_CHARACTERS: usize = 40;

pub struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn check(tool: &Tool, given: Map<String, Value>) -> Result<Self, Problem> {
        let mut checked = Map::new();
        for (name, value) in given {
            let parameter = tool.parameters.iter().chain([&ROOM]).find(|known| known.name == name);
            let parameter = parameter.ok_or_else(|| unknown(tool, &name))?;
            // Some models fill in every parameter, with blanks for those that they don't mean.
            let is_blank = value == "" || value.as_array().is_some_and(Vec::is_empty);
            if !(value.is_null() || is_blank && !parameter.required) {
                checked.insert(name, read(parameter, value)?);
            }
        }
        let arguments = Self(checked);
        let required = tool.parameters.iter().filter(|parameter| parameter.required);
        arguments.require(tool, required.map(|parameter| parameter.name))?;
        if tool.call == Call::Moderate {
            arguments.check_action(tool)?;
        }
        Ok(arguments)
    }

    fn require<'a>(
        &self,
        tool: &Tool,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<(), Problem> {
        let absent: Vec<_> = names.filter(|name| !self.0.contains_key(*name)).collect();
        let first = tool.parameters.iter().find(|parameter| absent.contains(&parameter.name));
        first.map_or(Ok(()), |parameter| Err(missing(parameter)))
    }

    fn check_action(&self, tool: &Tool) -> Result<(), Problem> {
        let action = ACTIONS.iter().find(|action| self.0["action"] == action.name);
        let action = action.expect("`action` is one of its choices");
        let applies = |name: &str| {
            [action.needs, action.allows, &["room", "action", "turn"]].concat().contains(&name)
        };
        if let Some(name) = self.0.keys().find(|name| !applies(name)) {
            let message = format!("The action {} takes no `{name}`.", action.name);
            return Err(bad(message, format!("It is used as {}.", action.signature())));
        }
        self.require(tool, action.needs.iter().copied())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    /// `T` must fit the parameter's shape.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.0.get(name)?).ok()
    }

    /// The parameters of the tools that act are named as a request's fields.
    pub fn into_request(mut self, tool: &Tool) -> Result<Request, Problem> {
        if let Some(length) = self.text("time").map(parse_duration).transpose()? {
            self.0.insert("time_ms".into(), (length.as_millis() as u64).into());
        }
        if let Some(amount) = self.text("usd").map(str::parse::<Usd>) {
            let wrong = |how| bad(format!("`usd` is wrong: {how}."), "Correct it.".into());
            self.0.insert("usd".into(), amount.map_err(wrong)?.dollars().into());
        }
        self.0.entry("action").or_insert(tool.name.into());
        serde_json::from_value(self.0.into())
            .map_err(|error| bad(format!("An argument is wrong: {error}."), "Correct it.".into()))
    }
}

fn read(parameter: &Parameter, value: Value) -> Result<Value, Problem> {
    let word = match &value {
        Value::String(_) if matches!(parameter.shape, Shape::Text) => return Ok(value),
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    let is_scalar = !value.is_array() && !value.is_object();
    let (read, wanted) = match parameter.shape {
        Shape::Text => (is_scalar.then(|| word.into()), "text".into()),
        Shape::Name => (Some(parse_name(&word)?.as_str().into()), "a name".into()),
        Shape::Number => (number(&word), "a whole number, from 0".into()),
        Shape::Seconds => (Some(parse_duration(&word)?.as_secs_f64().into()), "seconds".into()),
        Shape::Flag => (flag(&word).map(Value::from), "true or false".into()),
        Shape::Texts => (Some(items(value).into()), "a list".into()),
        Shape::Numbers => {
            (items(value).iter().map(|item| number(item)).collect(), "a list of numbers".into())
        }
        Shape::Choice(choices) => {
            let (word, choices) = (word.to_lowercase().replace([' ', '-'], "_"), choices());
            (
                choices.contains(&&*word).then(|| word.into()),
                format!("one of {}", choices.join(", ")),
            )
        }
    };
    read.ok_or_else(|| {
        bad(format!("`{}` must be {wanted}.", parameter.name), parameter.about.into())
    })
}

fn number(word: &str) -> Option<Value> {
    let digits = word.trim().trim_start_matches('#');
    digits.strip_suffix(".0").unwrap_or(digits).parse::<u64>().ok().map(Value::from)
}

pub fn flag(word: &str) -> Option<bool> {
    match word.trim().to_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// A list, a list written as JSON in a string, or words with commas between.
fn items(value: Value) -> Vec<String> {
    let word = |item: Value| item.as_str().map_or_else(|| item.to_string(), Into::into);
    match value {
        Value::Array(items) => items.into_iter().map(word).collect(),
        Value::String(text) => match serde_json::from_str(&text) {
            Ok(list @ Value::Array(_)) => items(list),
            _ => text.split(',').map(Into::into).collect(),
        },
        single => vec![word(single)],
    }
}

pub fn missing(parameter: &Parameter) -> Problem {
    bad(format!("`{}` is missing.", parameter.name), format!("Add it. {}", parameter.about))
}

fn unknown(tool: &Tool, name: &str) -> Problem {
    let name: String = name.chars().take(QUOTED_CHARACTERS).collect();
    let known: Vec<_> = tool.parameters.iter().map(|parameter| parameter.name).collect();
    let hint = match known.as_slice() {
        [] => "Leave it out.".into(),
        _ => format!("{}It takes {}.", did_you_mean(&name, known.clone()), known.join(", ")),
    };
    Problem::usage("unknown_argument", format!("This call takes no `{name}`."), hint)
}

pub fn bad(message: String, hint: String) -> Problem {
    Problem::usage("bad_argument", message, hint)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use substrate_turns::Act;

    use super::*;

    fn request(call: Call, given: Value) -> Result<Request, Problem> {
        let given = given.as_object().unwrap().clone();
        Arguments::check(call.tool(), given)?.into_request(call.tool())
    }

    #[test]
    fn strings_are_read_as_what_is_needed() {
        let decision = Act::Decide { text: "7".into(), cites: vec![11, 14] }.in_turn(5);
        for (turn, cites) in [
            (json!("5"), json!("11, #14")),
            (json!(5.0), json!([11, "14"])),
            (json!(5), json!("[11,14]")),
        ] {
            let given =
                json!({"action": "Decide", "text": 7, "turn": turn, "cites": cites, "to": ""});
            assert_eq!(request(Call::Moderate, given).unwrap(), decision);
        }
    }

    #[test]
    fn an_argument_that_would_be_ignored_is_refused() {
        let error = request(Call::Say, json!({"text": "a", "turn": 1, "author": "b"})).unwrap_err();
        assert_eq!(error.code, "unknown_argument");
        let redirect = json!({"action": "redirect", "turn": 1, "name": "critic"});
        let error = request(Call::Moderate, redirect).unwrap_err();
        assert_eq!(error.hint.to_string(), "It is used as redirect(turn, to?, topic?, text?).");
    }

    #[test]
    fn each_action_becomes_a_request_and_misses_what_it_needs() {
        for action in &ACTIONS {
            let mut given = json!({"action": action.name});
            for name in action.needs.iter().chain(action.allows) {
                given[name] = "1".into();
            }
            request(Call::Moderate, given.clone()).unwrap();
            for name in action.needs {
                let mut less = given.clone();
                less[name] = Value::Null;
                let error = request(Call::Moderate, less).unwrap_err();
                assert_eq!(error.message, format!("`{name}` is missing."));
            }
        }
    }
}
