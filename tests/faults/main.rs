//! Seeded faults in rooms, runs and tool calls, and fuzzed input for the parsers. docs/faults.md
//! says what is tried, and how to ask for a long run.

#![cfg(target_os = "linux")]

mod brokers;
mod drivers;
mod fuzz;
mod injector;
mod merges;
mod remote;
mod rooms;
mod runs;
mod service;
mod syncs;
mod tools;
mod trial;

// Other families' rigs, of which this one uses a part.
#[allow(dead_code)]
#[path = "../gateway/clients/http.rs"]
mod http;
#[allow(dead_code)]
#[path = "../tools/rig.rs"]
mod rig;
#[allow(dead_code)]
#[path = "../seats/room.rs"]
mod room;
#[allow(dead_code)]
#[path = "../seats/server.rs"]
mod server;

use std::process::Command;

use serde_json::Value;
use substrate_test_support::Project;

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// Runs the binary behind another program.
fn behind(project: &Project, wrapper: &[&str], arguments: &[&str]) -> Command {
    let mut command = project.program(wrapper[0]);
    command.args(&wrapper[1..]).arg(&project.binary).args(arguments);
    command
}
