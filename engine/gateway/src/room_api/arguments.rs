//! A call's arguments, checked against the table.
//!
//! An argument that would be ignored is refused, since it was meant to do something.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use substrate_kernel::Problem;
use substrate_text::did_you_mean;
use substrate_turns::parameter::Parameter;
use substrate_turns::{ActSpec, Request};

use super::table::{Call, ROOM, Tool, parameters, signature};

/// How much of a wrong name is quoted back.
const QUOTED_CHARACTERS: usize = 40;

pub struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn check(tool: &Tool, given: Map<String, Value>) -> Result<Self, Problem> {
        let mut checked = Map::new();
        let of_action = own_parameters(tool, &given);
        for (name, value) in given {
            let parameter = tool.parameters.iter().chain([&ROOM]).find(|known| known.name == name);
            let mut parameter = *parameter.ok_or_else(|| unknown(tool, &name))?;
            if let Some(own) = of_action.iter().find(|own| own.name == name) {
                parameter.shape = own.shape;
            }
            // Some models fill in every parameter, with blanks for those that they don't mean.
            let is_blank = value == "" || value.as_array().is_some_and(Vec::is_empty);
            if !(value.is_null() || is_blank && !parameter.required) {
                checked.insert(name, parameter.read(value)?);
            }
        }
        let arguments = Self(checked);
        arguments.require(&tool.parameters)?;
        if tool.call == Call::Moderate {
            arguments.check_action(arguments.act(tool))?;
        }
        Ok(arguments)
    }

    fn require(&self, parameters: &[Parameter]) -> Result<(), Problem> {
        let absent = |each: &&Parameter| each.required && !self.0.contains_key(each.name);
        parameters.iter().find(absent).map_or(Ok(()), |parameter| Err(parameter.missing()))
    }

    fn act(&self, tool: &Tool) -> &'static ActSpec {
        ActSpec::named(self.text("action").unwrap_or(tool.name)).expect("the tool acts")
    }

    fn check_action(&self, act: &ActSpec) -> Result<(), Problem> {
        let applies = |name: &str| {
            ["room", "action", "turn"].contains(&name)
                || act.parameters.iter().any(|parameter| parameter.name == name)
        };
        if let Some(name) = self.0.keys().find(|name| !applies(name)) {
            let message = format!("The action {} takes no `{name}`.", act.name);
            return Err(bad(message, format!("It is used as {}.", signature(act))));
        }
        self.require(&parameters(act))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    /// `T` must fit the parameter's shape.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.0.get(name)?).ok()
    }

    pub fn into_request(self, tool: &Tool) -> Result<Request, Problem> {
        self.act(tool).request(self.0)
    }
}

/// Two actions may give one name different shapes, as `with` is a name or a list.
fn own_parameters(tool: &Tool, given: &Map<String, Value>) -> &'static [Parameter] {
    let parameter = tool.parameters.iter().find(|known| known.name == "action");
    let action = parameter.zip(given.get("action")).and_then(|(it, to)| it.read(to.clone()).ok());
    action.and_then(|name| ActSpec::named(name.as_str()?)).map_or(&[], |act| act.parameters)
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
    use substrate_turns::parameter::Shape;
    use substrate_turns::{ACTS, Act, Remote, Who};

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
        assert_eq!(
            error.hint.to_string(),
            "It is used as redirect(turn, to?, also?, topic?, text?)."
        );
    }

    #[test]
    fn each_action_becomes_a_request_and_misses_what_it_needs() {
        for action in super::super::table::actions() {
            let mut given = json!({"action": action.name});
            for parameter in parameters(action) {
                given[parameter.name] = match parameter.shape {
                    Shape::Choice(choices) => choices()[0].into(),
                    _ => "1".into(),
                };
            }
            request(Call::Moderate, given.clone()).unwrap();
            for Parameter { name, .. } in parameters(action).iter().filter(|each| each.required) {
                let mut less = given.clone();
                less[name] = Value::Null;
                let error = request(Call::Moderate, less).unwrap_err();
                assert_eq!(error.message, format!("`{name}` is missing."));
            }
        }
    }

    #[test]
    fn every_answer_is_a_tool() {
        for act in ACTS.iter().filter(|act| act.by == Who::Holder && act.remote != Remote::No) {
            assert!(
                Tool::named(act.name).is_some() && Tool::at(act.name).is_some(),
                "{}",
                act.name
            );
        }
    }
}
