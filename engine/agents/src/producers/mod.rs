//! The producer kinds that this crate adds to the bus.
//!
//! Each streams its text as `delta` events and ends with one `answer`. All but `model` take their
//! prompt as `input.prompt`, and none of their settings is a template.

mod acp;
mod confinement;
mod meter;
mod model;
mod preset;
mod program;
mod recall;
mod tool;
mod tracker;
mod workplace;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

pub(crate) use confinement::Confinement;
use futures::FutureExt;
pub(crate) use meter::{BYTES_PER_TOKEN, Meter};
pub(crate) use preset::NO_SERVER;
pub use preset::Preset;
pub(crate) use recall::AFRESH;
use serde::Deserialize;
use substrate_bus::{Failure, Job, Registry};
use substrate_tools::Rights;
use substrate_turns::MAX_BODY_BYTES;
use tokio::process::Command;
pub(crate) use tracker::Tracker;
pub(crate) use workplace::Workplace;

/// What a coding agent gets when it is stopped, or has answered, before it is killed.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(2);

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
    let defaults = model::Defaults::new(options);
    let folder = folder.to_owned();
    let key_variables = crate::keys::of_run(options, &folder);
    // In a room, no part of a seat's topology may do more than the seat.
    let ceiling = options.get("tools").map_or(Some(Rights::Exec), |level| level.parse().ok());
    let (toolboxes, most) =
        (tool::Shared::new(ceiling, workplace.clone()), ceiling.unwrap_or(Rights::Read));
    let confinement = options.get(Confinement::OPTION).map(|name| Confinement::named(name));
    let mut registry = Registry::new()
        .kind("model", move |spec| model::build(spec, &defaults, &of_models))
        .kind("tool", move |spec| tool::build(spec, &toolboxes))
        .literal_kind("program", move |spec| program::build(spec, confinement, &for_programs))
        .literal_kind("preset", move |spec| preset::build(spec, &of_presets, &for_presets, most))
        .literal_kind("acp", move |spec| acp::build(spec, &of_acp, &for_acp, most))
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

#[derive(Deserialize)]
struct Prompt {
    prompt: String,
}

/// A child process in the job's folder, or in its scratch copy during a live replay.
fn command(
    job: &Job,
    words: &[String],
    env: &BTreeMap<String, String>,
) -> Result<Command, Failure> {
    let (program, arguments) = words.split_first().ok_or("The command is empty.")?;
    // A relative program is found from the project, wherever Substrate was started.
    let is_path = program.contains('/');
    let mut command =
        Command::new(if is_path { job.folder().join(program) } else { program.into() });
    command.args(arguments).envs(env).current_dir(workspace(job));
    Ok(command)
}

/// Variables can change what a command does, so whoever approves it must see them.
fn with_env(env: &BTreeMap<String, String>) -> String {
    let foreign = env.iter().filter(|(name, _)| !name.starts_with("SUBSTRATE_"));
    foreign.map(|(name, value)| format!(", with {name}={}", shell_words::quote(value))).collect()
}

fn workspace(job: &Job) -> &Path {
    job.scratch().unwrap_or(job.folder())
}

/// Stops an agent whose answer has outgrown an entry.
fn check_length(bytes: usize) -> Result<(), Failure> {
    if bytes <= MAX_BODY_BYTES {
        return Ok(());
    }
    let message = format!("The answer is longer than the limit of {MAX_BODY_BYTES} bytes.");
    Err(Failure::new("answer_too_long", message).hint("Have the agent write less."))
}
