//! The bundled topologies and their committed records.

use serde_json::json;
use substrate_test_support::{project, source, text};

use crate::{events, of_kind};

#[test]
fn every_committed_record_replays_with_no_model_and_leaves_nothing_behind() {
    let project = project!();
    let listed = project.json_lines(&["topology", "list"]);
    assert!(listed.len() >= 6);
    for name in listed.iter().map(|row| text(&row["name"])) {
        assert!(
            project
                .run(&["demo", "replay", name])
                .ok()
                .lines()
                .next()
                .unwrap()
                .contains("scripted")
        );
        for level in ["1", "2", "3b"] {
            assert_eq!(
                project.json(&["demo", "replay", name, "--level", level])["status"],
                "completed"
            );
        }
        assert!(
            project.json(&["inspect", name, "--usage"])["models"]["scripted"]["total"].as_u64()
                > Some(0)
        );
        assert!(
            project.run(&["topology", "show", name]).ok().starts_with(&format!("name: {name}\n"))
        );
    }
    assert_eq!(std::fs::read_dir(project.path()).unwrap().count(), 0);
}

#[test]
fn each_walkthrough_has_a_record_that_names_its_real_model_and_replays_without_it() {
    let project = project!();
    for name in ["code_review", "debate", "retry_pipeline"] {
        let record = source(format!("docs/records/{name}.jsonl")).display().to_string();
        let read = project.json(&["inspect", &record]);
        assert_eq!(
            [&read["topology"], &read["status"], &read["made_by"]].map(text),
            [name, "completed", "ollama/smollm2:1.7b"]
        );
        assert_eq!(project.json(&["replay", &record, "--level", "3b"])["identical"], true);
    }
}

#[test]
fn each_runs_on_its_stand_ins_and_has_its_shape() {
    let shapes = [
        ("code_review", json!({"reviewer": 5, "judge": 1})),
        ("debate", json!({"pro": 3, "con": 3, "referee": 3, "chair": 1})),
        ("adversarial_pair", json!({"drafter": 2, "hunter": 2})),
        ("planner_solver", json!({"planner": 4, "sorter": 4, "solver": 6, "writer": 1})),
        ("simulation", json!({"lake": 5, "fisher": 24, "warden": 7})),
        ("retry_pipeline", json!({"writer": 3, "expert": 1, "person": 1, "check": 5})),
    ];
    std::thread::scope(|scope| {
        for (name, starts) in shapes {
            scope.spawn(move || {
                let project = project!();
                let ran = project.json(&["demo", "run", name]);
                assert_eq!(
                    (text(&ran["status"]), text(&ran["made_by"])),
                    ("completed", "scripted stand-ins")
                );
                assert_eq!(
                    ran["result"],
                    project.json(&["demo", "replay", name, "--level", "1"])["result"]
                );
                let tallies = project.json(&["inspect", text(&ran["run"])]);
                let tallies = tallies["producers"].as_object().unwrap().iter();
                assert_eq!(
                    starts,
                    tallies
                        .map(|(name, tally)| (name, tally["started"].clone()))
                        .collect::<serde_json::Value>()
                );
                let cancelled = of_kind(&events(text(&ran["record"])), "cancelled").len();
                assert_eq!(cancelled, if name == "code_review" { 2 } else { 0 }, "{name}");
            });
        }
    });
}

#[test]
fn a_scripted_run_says_so_and_is_resumed_with_its_script() {
    let project = project!();
    let mut child = project
        .command(&["demo", "run", "adversarial_pair"])
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let streaming = |record: &std::path::PathBuf| !of_kind(&events(record), "delta").is_empty();
    let record = substrate_test_support::eventually("it streams", || {
        crate::only_record(&project).filter(streaming)
    });
    child.kill().unwrap();
    assert!(
        String::from_utf8(child.wait_with_output().unwrap().stderr)
            .unwrap()
            .contains("scripted stand-ins")
    );
    let record = record.to_str().unwrap();
    assert_eq!(project.json(&["run", "--resume", record])["status"], "completed");
    assert_eq!(of_kind(&events(record), "answer").len(), 4);
    assert_eq!(project.json(&["diff", record, "adversarial_pair"])["same"], true);
}
