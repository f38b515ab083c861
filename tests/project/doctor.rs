//! `substrate doctor`.

use serde_json::Value;
use substrate_test_support::{Project, project};

/// The exit status, and the hints of the checks that failed.
fn examine(project: &Project) -> (Option<i32>, String) {
    let ran = project.run(&["doctor", "--json"]);
    let findings = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    (
        ran.status,
        findings
            .filter(|finding| finding["status"] == "broken")
            .map(|finding| finding["hint"].to_string())
            .collect(),
    )
}

#[test]
fn doctor_names_the_cure_for_each_thing_that_is_broken() {
    let project = project!();
    assert_eq!(examine(&project), (Some(0), String::new()));
    project.json(&["new", "api", "--topic", "T", "--seats", "a"]);
    project.json(&["agent", "add", "a", "--", "cat"]);
    assert_eq!(examine(&project), (Some(0), String::new()));

    for (path, from, to) in [
        (".substrate/rooms/api/room.yaml", "round: 1", "round: 2"),
        (".substrate/agents.yaml", "cat", "date"),
    ] {
        project.write(path, project.read(path).replace(from, to));
    }
    let (status, hints) = examine(&project);
    assert!(
        status == Some(1)
            && hints.contains("substrate repair api")
            && hints.contains("substrate agent trust"),
        "{hints}"
    );
}

#[test]
fn doctor_finds_a_missing_theme_even_in_a_pipe() {
    let ran = project!().command(&["doctor"]).env("SUBSTRATE_THEME", "drak").output().unwrap();
    let printed = String::from_utf8_lossy(&ran.stdout);
    assert!(ran.status.code() == Some(1) && printed.contains("✗ settings"), "{printed}");
}
