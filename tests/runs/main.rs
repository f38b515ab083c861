//! Runs, records and replay, through the real binary.

mod again;
mod bundled;
mod commands;
mod manual;
mod messages;
mod mistakes;
mod models;
mod processes;
mod python;

use std::path::{Path, PathBuf};

use serde_json::Value;
use substrate_test_support::Project;

const TALLY: &str = include_str!("../../engine/bus/tests/conformance/tally.yaml");

/// The whole events of a record, which may still be growing.
fn events(record: impl AsRef<Path>) -> Vec<Value> {
    let text = std::fs::read_to_string(record).unwrap_or_default();
    let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].take()).collect()
}

fn of_kind<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["kind"] == kind).collect()
}

/// The record of a project's only run, once it has started.
fn only_record(project: &Project) -> Option<PathBuf> {
    let runs = std::fs::read_dir(project.path().join(".substrate/runs")).ok()?.flatten();
    let mut started = runs.filter(|run| !run.file_name().to_string_lossy().starts_with('.'));
    Some(started.next()?.path().join("record.jsonl"))
}
