//! What the kinds that start a program have in common.

use std::collections::BTreeMap;
use std::path::Path;

use substrate_bus::{Failure, Job};
use substrate_turns::MAX_BODY_BYTES;
use tokio::process::Command;

/// A child process in the job's folder, or in its scratch copy during a live replay.
pub(super) fn command(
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
pub(super) fn with_env(env: &BTreeMap<String, String>) -> String {
    let foreign = env.iter().filter(|(name, _)| !name.starts_with("SUBSTRATE_"));
    foreign.map(|(name, value)| format!(", with {name}={}", shell_words::quote(value))).collect()
}

pub(super) fn workspace(job: &Job) -> &Path {
    job.scratch().unwrap_or(job.folder())
}

/// Stops an agent whose answer has outgrown an entry.
pub(super) fn check_length(bytes: usize) -> Result<(), Failure> {
    if bytes <= MAX_BODY_BYTES {
        return Ok(());
    }
    let message = format!("The answer is longer than the limit of {MAX_BODY_BYTES} bytes.");
    Err(Failure::new("answer_too_long", message).hint("Have the agent write less."))
}
