//! Replay level 3a for one call, and what it lists before it asks.

use serde_json::json;
use substrate_test_support::mock_model::{Server, text as says};
use substrate_test_support::{project, text};

use crate::{events, of_kind};

#[test]
fn one_model_call_runs_again_alone_after_its_model_is_named() {
    let (project, server) = (project!(), Server::start(|request| says(request.text())));
    let judge = json!({"model": "{{ run.input.judge }}", "base_url": server.url, "prompt": "Judge {{ input }}."});
    let topology = json!({
        "input": {"judge": "openai/small"},
        "producers": {"judge": judge, "log": {"command": ["sh", "-c", "echo x >> ran"]}},
        "start": [{"producer": "judge", "each": ["apples", "pears"]}, "log"],
    });
    project.write("t.yaml", topology.to_string());
    let ran = project.json(&["run", "t.yaml", "--input", "judge=openai/large"]);
    let (id, recorded) = (text(&ran["run"]), events(text(&ran["record"])));
    let answer = of_kind(&recorded, "answer").into_iter().find(|it| it["sender"] == "judge/2");
    let seq = answer.unwrap()["seq"].to_string();

    for asked in [["--level", "3a"], ["--only", &seq]] {
        let refusal = project.error(&[&["replay", id], &asked[..]].concat(), 2);
        let uses = text(&refusal["message"]);
        assert!(uses.contains("openai/large") && !uses.contains("{{"), "{uses}");
    }
    let again = project.json(&["replay", id, "--only", &seq, "--yes"]);
    assert_eq!((&again["instance"], &again["same"]), (&json!("judge/2"), &json!(true)));
    let requests = server.requests();
    assert!(requests.len() == 3 && requests[2].text().contains("Judge pears."));
    assert_eq!(project.read("ran"), "x\n");
    assert_eq!(project.error(&["replay", id, "--only", "1"], 2)["code"], "no_instance");
}

#[test]
fn one_tool_call_reads_the_project_again_but_writes_elsewhere() {
    let project = project!();
    let calls = json!([
        {"name": "Read", "input": {"path": "note"}},
        {"name": "Write", "input": {"path": "made", "content": "x"}},
    ]);
    let topology = json!({
        "producers": {"files": {"tool": "write", "at_once": 1}},
        "start": {"producer": "files", "each": calls},
    });
    project.write("t.yaml", topology.to_string());
    project.write("note", "old");
    let ran = project.json(&["run", "t.yaml"]);
    project.write("note", "new");
    std::fs::remove_file(project.path().join("made")).unwrap();
    let recorded = events(text(&ran["record"]));
    let again = |call: usize| {
        let seq = of_kind(&recorded, "tool_result")[call]["seq"].to_string();
        project.run(&["replay", text(&ran["run"]), "--only", &seq, "--yes"]).ok()
    };
    let read = again(0);
    assert!(read.contains("it differs") && read.contains("old") && read.contains("new"), "{read}");
    assert!(again(1).contains("Ran files/2 again") && !project.path().join("made").exists());
}
