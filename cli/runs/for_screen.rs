//! What the replay screen asks of a run, and can't do itself without the agents' producers.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::Value;
use substrate_bus::{Data, Record, Replay, Seq, Topology};
use substrate_kernel::Problem;

use super::setup::{self, Models};
use crate::context::Context;
use crate::output::Outcome;

/// The room of a turn's run is in the same space as its record.
pub fn project_of(context: &Context, record: &Record) -> PathBuf {
    let space = record.path().ancestors().find(|folder| folder.ends_with(".substrate"));
    space.and_then(Path::parent).map_or_else(|| context.folder(), Into::into)
}

pub fn input_of(context: &Context, record: &Record, start: Seq) -> Result<Data, Problem> {
    let project = project_of(context, record);
    let registry = setup::registry_of(context, record);
    let data = Replay::of(record).registry(&registry).input(start)?;
    // A seat's model is sent its briefing before the messages of its input.
    let mut input =
        if data.json()?.starts_with(r#"{"messages":"#) { data.value()? } else { Value::Null };
    if let Some(Value::Array(messages)) = input.get_mut("messages")
        && let Some(Value::Array(briefing)) = substrate_agents::briefing_of(&project, record)?
    {
        messages.splice(0..0, briefing);
        return Ok(Data::new(&input).unwrap_or(data));
    }
    Ok(data)
}

pub fn what_a_resume_uses(context: &Context, record: &Record) -> Result<Vec<String>, Problem> {
    let header = record.state()?.header;
    let registry = Models::default().registry_for(&header, context)?;
    Ok(Topology::recorded(&header.topology, &registry)?.touches_with(&header.input))
}

/// In a process of its own, so that leaving the screen does not stop the run.
pub fn resume(context: &Context, record: &Record, answer: &str) -> Outcome {
    #[derive(Deserialize)]
    struct Printed {
        error: Problem,
    }
    let ran = std::env::current_exe().and_then(|program| {
        let mut command = Command::new(program);
        command
            .arg("-C")
            .arg(context.folder())
            .args(["--json", "run", "--resume"])
            .arg(record.path());
        command.arg(format!("--answer={answer}")).stdout(Stdio::null()).process_group(0).output()
    });
    let ran = ran.map_err(|error| {
        let hint = "Use `substrate run --resume RUN --answer TEXT`.";
        Problem::failed("io", format!("Could not resume the run: {error}."), hint)
    })?;
    serde_json::from_slice(&ran.stderr).map_or(Ok(()), |Printed { error }| Err(error))
}
