//! What the replay screen asks of a run, and can't do itself without the agents' producers.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde::Deserialize;
use substrate_bus::{Data, Record, Replay, Seq, Topology};
use substrate_kernel::Problem;

use super::setup::{self, Models};
use crate::context::Context;
use crate::output::Outcome;

pub fn input_of(context: &Context, record: &Record, start: Seq) -> Result<Data, Problem> {
    let registry = setup::registry_of(context, record);
    Ok(Replay::of(record).registry(&registry).input(start)?)
}

pub fn what_a_resume_uses(context: &Context, record: &Record) -> Result<Vec<String>, Problem> {
    let header = record.state()?.header;
    let registry = Models::default().registry_for(&header, context)?;
    Ok(Topology::recorded(&header.topology, &registry)?.touches())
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
