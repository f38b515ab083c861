//! `agent: NAME` in a topology. It is written out as the producer that the agent is, so a record
//! stands alone, and a seat's approval and limits cover it like any other.

use std::path::Path;

use serde_json::{Map, Value, json};
use substrate_bus::Mistake;
use substrate_kernel::Problem;
use substrate_turns::parse_name;

use super::{Agent, Kind, Meant, Owner, Roster, space_around};
use crate::driver::{add_tools, program_settings};
use crate::models::{Endpoint, without_nulls};
use crate::{Error, Rights, rights};

/// The keys of the producer. Those `given` besides `agent` win. `folder` is where the run is.
pub(crate) fn as_producer(
    folder: &Path,
    mut given: Map<String, Value>,
) -> Result<Map<String, Value>, Mistake> {
    let name = given.remove("agent").unwrap_or_default();
    let is_asked = ["briefing", "messages"].iter().any(|key| given.contains_key(*key));
    let prompt = match given.remove("prompt") {
        Some(Value::String(prompt)) => Some(prompt),
        Some(_) => return Err(Mistake::new("it is not text", "Put it in quotes.").at("prompt")),
        None => (!is_asked).then(|| "{{ input.prompt }}".into()),
    };
    let name = name.as_str().map_or_else(|| name.to_string(), String::from);
    let keys = find(folder, &name).and_then(|agent| Ok(keys_of(&agent, prompt)?));
    let mut keys = keys.map_err(|it| Mistake::new(it.message, it.hint.to_string()).at("agent"))?;
    keys.extend(given);
    Ok(keys)
}

fn find(folder: &Path, name: &str) -> Result<Agent, Problem> {
    let (name, space) = (parse_name(name)?, space_around(folder)?);
    // Looked at first, since reading a topology that names itself would never end.
    for owner in [Owner::Project, Owner::User] {
        if let Some(file) =
            Roster::of(owner, &space)?.definition(&name).and_then(|it| it.topology.as_ref())
        {
            let hint = format!("Compose it with `topology: {file}`.");
            return Err(Error::definition(format!("`{name}` is a topology"), hint).into());
        }
    }
    Meant::by(&space, &name)?.agent.if_approved()
}

fn keys_of(agent: &Agent, prompt: Option<String>) -> Result<Map<String, Value>, Error> {
    let role = agent.definition.role.as_deref();
    let mut keys = match (&agent.kind, agent.rights()) {
        (Kind::Model(endpoint), None) => model(agent, endpoint, prompt),
        (Kind::Model(endpoint), Some(rights)) => {
            let mut file = json!({
                "producers": {"model": model(agent, endpoint, None)},
                "start": [{"producer": "model", "input": {"messages": []}}],
            });
            file["producers"]["model"]["briefing"] = "{{ run.input.prompt }}".into();
            file["producers"]["model"]["tools"] = json!(rights);
            add_tools(&mut file, rights, agent.definition.tool_call_limit());
            json!({"topology": file, "prompt": prompt})
        }
        (kind, level) => {
            let env = json!({"SUBSTRATE_AS": agent.name, "SUBSTRATE_TOOLS": rights::name(level)});
            let Some((_, mut keys)) = program_settings(agent, level, env) else {
                let cause = format!("`{}` takes no prompt", agent.name);
                return Err(Error::definition(cause, "Run it with `command`."));
            };
            let role = role.map(|role| literal(&format!("Your role: {role}\n\n")));
            keys["prompt"] = prompt.map(|prompt| role.unwrap_or_default() + &prompt).into();
            let is_reader = level == Some(Rights::Read) && agent.traits().is_confined;
            if matches!(kind, Kind::Command(_)) && is_reader {
                keys["tools"] = json!(Rights::Read);
            }
            keys
        }
    };
    keys["timeout"] = agent.time_limit.as_secs_f64().into();
    Ok(without_nulls(keys).as_object().cloned().unwrap_or_default())
}

/// Its server is always named, so that a run's `--base-url` can't draw its key elsewhere.
fn model(agent: &Agent, endpoint: &Endpoint, prompt: Option<String>) -> Value {
    let it = &agent.definition;
    let (base_url, key_env) = endpoint.server_and_key();
    without_nulls(json!({
        "model": endpoint.name.to_string(),
        "base_url": base_url,
        "key_env": key_env,
        "api": it.api,
        "effort": it.effort,
        "price": it.price,
        "system": it.role.as_deref().map(literal),
        "prompt": prompt,
        "context": agent.context(),
        "max_tokens": agent.max_tokens(agent.context()),
        "temperature": it.temperature,
    }))
}

/// A template that gives just this text.
fn literal(text: &str) -> String {
    text.replace('{', "{{ '{' }}")
}
