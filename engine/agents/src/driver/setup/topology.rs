//! The topology behind one turn, for each kind of agent.

use serde_json::{Value, json};
use substrate_bus::Topology;
use substrate_kernel::Problem;
use substrate_turns::Name;

use super::inputs::{self, BRIEFING, briefing_input};
use crate::checks::Check;
use crate::models::{CacheLifetime, without_nulls};
use crate::producers::moderator::NOTE;
use crate::producers::{Confinement, Meter, OUTDATED, Workplace};
use crate::{Agent, Error, Kind, Rights, rights};

/// What differs between two turns of one agent.
#[derive(PartialEq)]
pub(in crate::driver) struct TurnSettings {
    /// None for a probe.
    pub room: Option<Name>,
    pub rights: Option<Rights>,
    pub confinement: Option<Confinement>,
    pub context: u64,
    pub schema: Option<Value>,
}

pub(in crate::driver) fn build(
    agent: &Agent,
    turn: &TurnSettings,
    meter: &Meter,
    workplace: &Workplace,
) -> Result<Topology, Problem> {
    let registry = &agent.registry(turn.rights, turn.confinement, meter, workplace);
    if let Some(file) = &agent.python {
        return Ok(agent.load_python(file, registry.clone())?);
    }
    let env = json!({
        "SUBSTRATE_AS": agent.name,
        "SUBSTRATE_ROOM": turn.room.as_ref().map_or("", Name::as_str),
        "SUBSTRATE_TOOLS": rights::name(turn.rights),
    });
    let mut file = match (&agent.topology, &agent.kind) {
        (Some(own), _) if turn.room.is_some() => {
            let spec =
                inputs::with_conversation(own.spec(), briefing_input(own).unwrap_or(BRIEFING));
            return Ok(Topology::recorded(&spec, registry)?);
        }
        (Some(own), _) => return Ok(Topology::recorded(own.spec(), registry)?),
        (_, Kind::Check(_)) => return Check::of(agent, agent.space())?.runner.topology(None),
        (_, Kind::Setup(_)) => return Err(Error::NotASeat(agent.name.clone()).into()),
        _ => match program_settings(agent, turn.rights, env) {
            Some((name, settings)) => alone(name, settings),
            None => model(agent, turn),
        },
    };
    if agent.keeps_session() {
        inputs::add_session(&mut file);
    }
    file["name"] =
        agent.name.as_str().replace(|c: char| !c.is_alphanumeric() && c != '-', "_").into();
    let text = substrate_text::yaml::to_string(&file).expect("a JSON value is YAML");
    Ok(Topology::parse(&text, registry).map_err(Error::from)?)
}

/// The name and settings of the producer for a command or a coding agent.
pub(crate) fn program_settings(
    agent: &Agent,
    rights: Option<Rights>,
    env: Value,
) -> Option<(&'static str, Value)> {
    let (it, tools) = (&agent.definition, rights.unwrap_or(Rights::Read));
    let (name, settings) = match &agent.kind {
        Kind::Command(words) => ("command", json!({"program": words, "env": env})),
        Kind::Acp(words) => {
            let settings = json!({
                "acp": words,
                "tools": tools,
                "unconfined": it.unconfined,
                "price": it.price,
                "env": env,
            });
            ("agent", settings)
        }
        Kind::Preset(preset) => {
            let settings = json!({
                "preset": preset,
                "preset_model": it.model,
                "effort": it.effort,
                "price": it.price,
                "mcp": it.mcp,
                "tools": tools,
                "env": env,
            });
            (preset.program(), settings)
        }
        _ => return None,
    };
    Some((name, without_nulls(settings)))
}

fn alone(name: &str, settings: Value) -> Value {
    let mut file = json!({
        "producers": {name: settings},
        "start": [{"producer": name, "input": {"prompt": "{{ run.input.briefing }}"}}],
        "stop": {"after": "answer"},
    });
    inputs::pass_on(&mut file, inputs::MEDIA, json!([]));
    file
}

fn model(agent: &Agent, turn: &TurnSettings) -> Value {
    let settings = without_nulls(json!({
        "model": "default",
        "moderated": turn.room.as_ref().map(|_| true),
        "briefing": "{{ run.input.briefing }}",
        // Ollama sizes its context by this, so it must not shrink along with a retried briefing.
        "context": agent.context(),
        "max_tokens": agent.max_tokens(turn.context),
        "temperature": agent.definition.temperature,
        "cache": agent.chooses_cache().then_some("{{ run.input.cache }}"),
        "schema": turn.schema.as_ref().map(|_| "{{ run.input.schema }}"),
    }));
    let mut file = json!({
        "producers": {"model": settings},
        "start": [{"producer": "model", "input": {"messages": []}}],
        "stop": {"after": "answer"},
    });
    if agent.chooses_cache() {
        file["input"]["cache"] = json!(CacheLifetime::default());
    }
    // A poll's options are the moderator's words, so they go in as data and not as a template.
    if let Some(schema) = &turn.schema {
        file["input"]["schema"] = schema.clone();
    } else if let Some(rights) = turn.rights {
        add_tools(&mut file, rights, agent.definition.tool_call_limit());
        // A blind turn may use fewer, but another list of tools would miss the whole prompt cache.
        file["producers"]["model"]["tools"] = json!(agent.rights().max(Some(rights)));
    }
    file
}

/// Makes each model call and each tool call a producer of its own. The run ends with the first
/// answer that asks for no tool, or for more than `limit` in all.
pub(crate) fn add_tools(file: &mut Value, rights: Rights, limit: u32) {
    let producers = &mut file["producers"];
    producers["model"]["messages"] = "{{ input.messages }}".into();
    producers["tool"] = json!({"tool": rights, "at_once": 1});
    producers["lost"] = json!({"emit": {"kind": "tool_result", "data": {
        "id": "{{ input.id }}",
        "output": "The call was interrupted, and may have done part of its work.",
        "is_error": true,
    }}});
    let as_message = "{{ event.data.message if event.kind != 'tool_result' else {'role': 'tool', 'content': \
        [{'type': 'tool_result', 'id': event.data.id, 'output': event.data.output, \
        'is_error': event.data.is_error}] } }}";
    let mut said = vec!["answer", "tool_result"];
    if producers["model"]["moderated"] == true {
        said.extend([NOTE, OUTDATED]);
        producers["tool"]["moderated"] = true.into();
    }
    file["views"] = json!({
        "said": {"collect": said, "value": as_message},
        "calls": {"sum": "answer", "value": "{{ event.data.tool_calls | length }}"},
        "results": {"count": "tool_result"},
    });
    file["triggers"] = json!([
        {
            "name": "asks_for_tools",
            "after": "answer",
            "when": format!("event.data.tool_calls and views.calls <= {limit}"),
            "start": "tool",
            "each": "{{ event.data.tool_calls }}",
            "input": "{{ item }}",
        },
        {"name": "call_was_lost", "after": "interrupted", "start": "lost", "input": "{{ event.input }}"},
        {
            "name": "results_are_in",
            "after": "tool_result",
            "when": "views.results == views.calls",
            "start": "model",
            "input": {"messages": "{{ views.said }}"},
        },
    ]);
    file["stop"] = json!({
        "after": "answer",
        "when": format!("not event.data.tool_calls or views.calls > {limit}"),
        "max_calls": u64::from(limit) + 2,
    });
}
