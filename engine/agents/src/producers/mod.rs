//! The producer kinds that this crate adds to the bus.
//!
//! Each streams its text as `delta` events and ends with one `answer`. All but `model` take their
//! prompt as `input.prompt` or from the setting `prompt`, which is their only template.

mod acp;
mod child;
mod coding_agent;
mod confinement;
mod meter;
mod model;
pub(crate) mod moderator;
mod preset;
mod program;
mod recall;
mod recorded_check;
mod tool;
mod tracker;
mod workplace;

use std::collections::BTreeMap;
use std::path::Path;

pub(crate) use confinement::Confinement;
use futures::FutureExt;
pub(crate) use meter::{BYTES_PER_TOKEN, Meter};
pub(crate) use model::OUTDATED;
pub(crate) use recall::{AFRESH, NO_SERVER};
use substrate_bus::Registry;
use substrate_tools::Rights;
pub(crate) use tracker::Tracker;
pub(crate) use workplace::Workplace;

/// Every kind of producer. `options` are the run's defaults for models (`model`, `base_url`,
/// `key_env`), and a seat's limits (`tools`, `enclosure`). The briefings that records name are
/// looked up in the space at `folder`.
pub fn registry(options: &BTreeMap<String, String>, folder: &Path) -> Registry {
    metered_registry(options, folder, &Meter::default(), &Workplace::default())
}

pub(crate) fn metered_registry(
    options: &BTreeMap<String, String>,
    folder: &Path,
    meter: &Meter,
    workplace: &Workplace,
) -> Registry {
    let [of_models, of_presets, of_acp] = [meter; 3].map(Meter::clone);
    let [for_commands, for_programs, for_presets, for_acp] = [workplace; 4].map(Workplace::clone);
    let moderator = workplace.moderator.clone();
    let defaults = model::Defaults::new(options);
    let [folder, of_agents] = [folder; 2].map(Path::to_owned);
    let key_variables = crate::keys::of_run(options, &folder);
    // In a room, no part of a seat's topology may do more than the seat.
    let ceiling = options.get("tools").map_or(Some(Rights::Exec), |level| level.parse().ok());
    let (toolboxes, most) =
        (tool::Shared::new(ceiling, workplace.clone()), ceiling.unwrap_or(Rights::Read));
    let confinement = options.get(Confinement::OPTION).map(|name| Confinement::named(name));
    let mut registry = Registry::new()
        .kind("model", move |spec| model::build(spec, &defaults, &of_models, &moderator))
        .kind("tool", move |spec| tool::build(spec, &toolboxes))
        .literal_kind("program", move |spec| program::build(spec, confinement, &for_programs))
        .literal_kind("preset", move |spec| {
            coding_agent::build::<preset::CommandLine>(spec, &of_presets, &for_presets, most)
        })
        .literal_kind("acp", move |spec| {
            coding_agent::build::<acp::Acp>(spec, &of_acp, &for_acp, most)
        })
        .literal_kind("check", |_| Ok(std::sync::Arc::new(recorded_check::RecordedCheck)))
        .shorthand("agent", move |keys| crate::roster::as_producer(&of_agents, keys))
        .key_variables(key_variables)
        .library(crate::bundled::library)
        .resolver(move |reference| crate::briefing::resolve(&folder, reference));
    registry = registry.commands_inside(move |command| {
        let workplace = for_commands.clone();
        async move {
            let (command, step) = workplace.start(command, confinement).await?;
            Ok((command, Box::new(step) as _))
        }
        .boxed()
    });
    for (key, value) in options {
        registry = registry.option(key, value);
    }
    if let Some(model) = options.get("model") {
        registry = registry.made_by(model);
    }
    registry
}
