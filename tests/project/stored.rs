//! Rooms and runs that a release stored open, whole, in this build.

use std::path::Path;

use serde_json::{Value, json};
use substrate_test_support::{project, source, stored_formats};

/// Later builds may print more fields, but never fewer or other ones.
#[track_caller]
fn assert_covers(found: &[Value], format: &Path, name: &str) {
    let expected = std::fs::read_to_string(format.join(format!("expected/{name}.jsonl"))).unwrap();
    assert_eq!(found.len(), expected.lines().count(), "{name}");
    for (found, expected) in found.iter().zip(expected.lines()) {
        let expected: Value = serde_json::from_str(expected).unwrap();
        expected
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| assert_eq!(found[key], *value, "{name}: {key}"));
    }
}

#[test]
fn rooms_read_the_same_with_and_without_their_checkpoints_and_go_on() {
    for format in stored_formats() {
        let project = project!();
        project.copy_in(&format.join("space"), ".substrate");
        let rooms = project.json_lines(&["rooms"]);
        assert_covers(&rooms, &format, "rooms");
        assert_eq!(project.json_lines(&["verify"]).len(), rooms.len());

        for room in rooms.iter().map(|status| status["room"].as_str().unwrap()) {
            assert_covers(
                &project.json_lines(&["read", room, "--all", "--as", "chair"]),
                &format,
                room,
            );
            std::fs::remove_file(project.path().join(format!(".substrate/rooms/{room}/room.yaml")))
                .unwrap();
        }
        assert_covers(&project.json_lines(&["rooms"]), &format, "rooms");
        project.json(&["say", "council", "Still here.", "--as", "analyst"]);
        let agents = project.read(".substrate/agents.yaml");
        let defined = agents.lines().filter(|line| !line.starts_with(' ')).count();
        assert_eq!(project.json_lines(&["agent", "list"]).len(), defined);
    }
}

#[test]
fn runs_replay() {
    for format in stored_formats() {
        let project = project!();
        project.copy_in(&format.join("space"), ".substrate");
        let runs = project.json_lines(&["runs"]);
        assert_covers(&runs, &format, "runs");
        for run in runs.iter().map(|run| run["run"].as_str().unwrap()) {
            assert_eq!(project.json(&["replay", run, "--level", "2"])["ok"], true);
            assert_eq!(project.json(&["replay", run, "--level", "3b"])["identical"], true);
        }
        let export = project.json_lines(&["export", "driven", "--format", "jsonl", "--with-runs"]);
        assert!(export[2]["record"]["briefing"].as_str().unwrap().contains("Speak."));
        assert_eq!(export[2]["record"]["events"].as_array().unwrap().len(), 7);
    }
}

#[test]
fn a_record_opens_though_its_templates_are_now_refused() {
    let (project, record) = (project!(), source("tests/stored/format-1/macro-record.jsonl"));
    let replay = |level| project.run(&["replay", record.to_str().unwrap(), "--level", level]);
    assert!(
        project.run(&["inspect", record.to_str().unwrap(), "--narrate"]).ok().contains("Hello")
    );
    assert!(replay("1").ok().contains("views.loud = \"(not computed: a template can't have"));
    let refusal = replay("3b").stderr;
    assert!(refusal.contains("`macro`") && !refusal.contains("edited"), "{refusal}");
}

#[test]
fn half_finished_rounds_go_on_and_stored_entries_keep_their_rules() {
    for format in stored_formats() {
        let (project, is_first) = (project!(), format.ends_with("format-1"));
        project.copy_in(&format.join("halfway"), ".substrate");
        let stored = project.read(".substrate/space.yaml");
        let votes = |status: Value| status["tally"]["counts"][0]["votes"].clone();
        project.run(&["verify"]).ok();
        assert_eq!(votes(project.json(&["status", "polled"])), if is_first { 2 } else { 1 });
        assert_eq!(project.read(".substrate/space.yaml"), stored);

        project.json(&["fork", "polling", "copy", "--as", "chair"]);
        for room in ["polling", "copy"] {
            assert_eq!(votes(project.json(&["vote", room, "yes", "--as", "a"])), 1);
        }
        let poll = project.json(&["say", "council", "Mine is best.", "--as", "c"])["stage"].take();
        assert_eq!(poll["options"], json!(["a", if is_first { "b" } else { "c" }]));
        let until = |room| project.json(&["status", room])["budget"]["until"].take();
        assert_eq!(until("late") == until("timed"), is_first);

        // As after a checkout or a merge that brings the old file back.
        project.write(".substrate/space.yaml", &stored);
        project.run(&["verify"]).ok();
        project.json(&["say", "polled", "Go on.", "--as", "chair"]);
        assert_eq!(project.read(".substrate/space.yaml"), "format: 2\n");
    }
}
