//! Whether every seat's cost can be known, as a budget in dollars needs.

use serde::Deserialize;
use serde_json::Value;
use substrate_bus::Spec;
use substrate_kernel::Problem;
use substrate_turns::{Meeting, Name, Space};

use super::{Price, Pricing};
use crate::{Agent, Kind, Preset, Roster};

/// They give the cost with each answer.
const REPORTING_PROVIDERS: [&str; 2] = ["openrouter", "xai"];

/// A seat with no agent is a person's or a script's, and costs nothing.
pub fn check_prices(space: &Space, room: &Name, meeting: &Meeting) -> Result<(), Problem> {
    let roster = Roster::for_room(space, room)?;
    let is_unknown = |seat: &&Name| {
        // What it has cost so far may show that it reports a cost.
        roster.agent(seat).is_ok_and(|agent| !has_price(&agent))
            && meeting.usage_of(seat).cost_usd.is_none()
    };
    let unknown: Vec<_> = meeting.participants().filter(is_unknown).map(Name::as_str).collect();
    if unknown.is_empty() {
        return Ok(());
    }
    let message = format!(
        "The price of {} is unknown, so a budget in dollars could not be kept.",
        unknown.join(", ")
    );
    let hint = "Add the agent again with its price in dollars for a million tokens, as in \
                --price 3,15 or, if it is free, --price 0,0. Or set a budget of tokens.";
    Err(Problem::usage("unknown_price", message, hint))
}

fn has_price(agent: &Agent) -> bool {
    let (model, given) = (agent.definition.model.as_deref(), agent.definition.price);
    match &agent.kind {
        Kind::Command(_) | Kind::Check(_) | Kind::Setup(_) => true,
        Kind::Acp(_) => given.is_some(),
        Kind::Preset(preset) => preset_has_price(*preset, model, given),
        Kind::Model(_) => model_has_price(model, given),
        // Its producers are not known before it runs, so it goes by the seat's own model.
        Kind::Topology(..) if agent.python.is_some() => model_has_price(model, given),
        Kind::Topology(..) => agent.topology.iter().all(|it| all_have_prices(it.spec(), agent)),
    }
}

fn preset_has_price(preset: Preset, model: Option<&str>, given: Option<Price>) -> bool {
    preset == Preset::Claude || preset.pricing(model, given).price(0).is_some()
}

fn model_has_price(name: Option<&str>, given: Option<Price>) -> bool {
    let Some(Ok(name)) = name.map(str::parse) else { return given.is_some() };
    Pricing::of_model(&name, given).price(0).is_some()
        || REPORTING_PROVIDERS.contains(&name.provider.name)
}

fn all_have_prices(spec: &Spec, agent: &Agent) -> bool {
    spec.producers.iter().all(|producer| {
        let setting = |key| producer.settings.get(key).unwrap_or(&Value::Null);
        let own = Price::deserialize(setting("price")).ok();
        match producer.kind.as_str() {
            "model" => match default_value(spec, setting("model")).as_str() {
                Some("default") => model_has_price(
                    agent.definition.model.as_deref(),
                    own.or(agent.definition.price),
                ),
                name => {
                    let seats = agent.definition.price.filter(|_| agent.definition.model.is_none());
                    model_has_price(name, own.or(seats))
                }
            },
            "preset" => Preset::deserialize(setting("preset")).is_ok_and(|preset| {
                preset_has_price(preset, setting("preset_model").as_str(), own)
            }),
            "acp" => own.is_some(),
            "topology" => {
                Spec::deserialize(setting("topology")).is_ok_and(|it| all_have_prices(&it, agent))
            }
            _ => true,
        }
    })
}

/// A seat sets no input but the briefing, so `{{ run.input.NAME }}` has a known value.
fn default_value<'a>(spec: &'a Spec, setting: &'a Value) -> &'a Value {
    let inside = setting.as_str().map(|text| text.trim_matches(['{', '}', ' ']));
    let input = inside.and_then(|inside| inside.strip_prefix("run.input."));
    input.and_then(|name| spec.input.get(name)).unwrap_or(setting)
}
