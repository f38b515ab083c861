//! `substrate mcp --tools`, with the official Python client.

use std::process::Command;

use substrate_test_support::tool_rig::succeeds;
use substrate_test_support::{project, python, source};

#[test]
#[ignore = "needs Python and bubblewrap"]
fn needs_python_needs_sandbox_the_official_client_uses_the_tools_in_every_protocol_era() {
    let project = project!();
    project.write(".env", "KEY=1");
    succeeds(
        &project,
        Command::new(python()).arg(source("tests/tools/mcp_client.py")).arg(&project.binary),
    );
    assert_eq!(project.read("legacy.txt"), "hello");
}

#[test]
fn a_missing_folder_is_named() {
    assert_eq!(project!().error(&["mcp", "--tools", "nowhere"], 2)["code"], "bad_workspace");
}

#[test]
fn a_client_that_leaves_without_a_word_is_no_error() {
    assert_eq!(project!().run(&["mcp", "--tools", "."]).ok(), "");
}
