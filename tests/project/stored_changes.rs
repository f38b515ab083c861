//! The snapshots that format 1 kept inside the project open, revert, and move out of it.

use serde_json::json;
use substrate_test_support::{Running, project, source};

#[test]
fn a_turn_of_format_1_reverts_and_one_that_was_cut_short_goes_on() {
    let (project, stored) = (project!(), source("tests/stored/format-1/with-snapshots"));
    project.copy_in(&stored.join("files/."), ".");
    project.copy_in(&stored.join("space"), ".substrate");
    let snapshots = project.path().join(".substrate/local/snapshots");
    assert!(
        project.run(&["changes", "r", "3"]).ok().contains(" two\n+three\n") && snapshots.exists()
    );

    project.json(&[
        "agent",
        "add",
        "a",
        "--tools",
        "write",
        "--",
        "sh",
        "-c",
        "echo > late.txt; echo Done.",
    ]);
    let _driver = Running::quiet(project.command(&["attend", "r"]));
    let entry = project.json(&["wait", "r", "--as", "chair"])["entries"][0].take();
    assert_eq!(
        (&entry["changed"], &entry["changes"]),
        (&json!(["late.txt"]), &json!("incomplete"))
    );
    assert!(!snapshots.exists(), "it holds a copy of a secret file");

    project.json(&["revert", "r", "3", "--as", "chair", "--yes"]);
    assert!(project.read("code.txt") == "one\ntwo\n" && !project.path().join("made.txt").exists());
    project.json(&["revert", "r", "3", "--as", "chair", "--yes", "--undo"]);
    assert_eq!([project.read("made.txt"), project.read("half.txt")], ["new\n", "half\n"]);
}
