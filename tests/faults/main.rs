//! Seeded faults in rooms, runs and tool calls, and fuzzed input for the parsers. docs/faults.md
//! says what is tried, and how to ask for a long run.

#![cfg(target_os = "linux")]

mod ask;
mod attempts;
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

#[allow(dead_code, reason = "the seats' tests use the rest")]
#[path = "../seats/room.rs"]
mod room;

use std::process::Command;

use substrate_test_support::Project;

/// Runs the binary behind another program.
fn behind(project: &Project, wrapper: &[&str], arguments: &[&str]) -> Command {
    let mut command = project.program(wrapper[0]);
    command.args(&wrapper[1..]).arg(&project.binary).args(arguments);
    command
}
