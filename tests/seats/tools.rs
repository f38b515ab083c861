//! Seats that read and change the project, and the moderator's diff and revert.

use serde_json::{Value, json};
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::{Running, assert_has, eventually};

use crate::room::{Room, until};

/// A model that makes these calls, one after another, and then says the last result.
pub fn caller(calls: Vec<(&'static str, Value)>) -> Server {
    Server::start(move |request| match calls.get(request.tool_results()) {
        Some((name, input)) => Reply::Call(name, input.clone()),
        None => text(
            request.body["messages"].as_array().unwrap().last().unwrap()["content"]
                .as_str()
                .unwrap(),
        ),
    })
}

pub fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("Write", json!({"path": path, "content": content}))
}

#[test]
fn a_turn_lists_what_it_changed_and_the_moderator_reverts_and_restores_it() {
    let room = Room::new("a");
    room.write("old.txt", "before\n");
    let server = caller(vec![write("old.txt", "after\n"), write("src/new.txt", "new\n")]);
    room.add_model("a", "openai", &server, &["--tools", "write"]);
    let _driver = room.attend();
    assert_eq!(room.round("Go.")[0]["changed"], json!(["old.txt", "src/new.txt"]));
    assert!(room.run(&["changes", "r", "3"]).ok().contains("-before\n+after\n"));
    assert_eq!(room.error(&["changes", "r", "2"], 2)["code"], "no_changes");

    assert_eq!(room.error(&["revert", "r", "3", "--as", "a", "--yes"], 3)["code"], "not_moderator");
    let asked = room.run(&["revert", "r", "3", "--as", "chair"]);
    assert!(asked.status == Some(2) && asked.stdout.contains("-after\n+before\n"), "{asked:?}");
    assert_eq!(room.chair(&["revert", "3", "--yes"])["entry"]["reverts"], 3);
    assert!(room.read("old.txt") == "before\n" && !room.path().join("src").exists());

    assert_eq!(room.chair(&["revert", "3", "--yes", "--undo"])["entry"]["reverts"], 4);
    assert_eq!(room.read("src/new.txt"), "new\n");
    room.write("old.txt", "a person's edit\n");
    assert!(room.run(&["revert", "r", "3", "--as", "chair", "--yes"]).stderr.contains("old.txt"));
    assert_eq!(room.read("src/new.txt"), "new\n");
    room.assert_sound();
}

#[test]
fn a_model_gets_only_the_tools_that_it_was_granted_and_no_secret_file() {
    let room = Room::new("none,reader,spy");
    room.write(".env", "PELICAN=1");
    let servers = [
        caller(vec![write("x.txt", "x")]),
        caller(vec![write("x.txt", "x")]),
        caller(vec![
            ("Read", json!({"path": ".env"})),
            ("Grep", json!({"pattern": "PELI.AN|Drop XML"})),
        ]),
    ];
    room.add_model("none", "openai", &servers[0], &[]);
    room.add_model("reader", "openai", &servers[1], &["--tools", "read"]);
    room.add_model("spy", "openai", &servers[2], &["--tools", "write"]);
    let _driver = room.attend();
    room.round("Go.");
    assert!(!room.path().join("x.txt").exists());
    assert!(servers[0].requests()[0].body["tools"].is_null());
    assert!(!servers[1].requests()[0].text().contains("\"Write\""));
    assert!(
        servers[2]
            .requests()
            .iter()
            .all(|it| !it.text().contains("PELICAN") && !it.text().contains("room.yaml"))
    );
}

#[test]
fn a_blind_turn_changes_no_file() {
    let room = Room::new("model,topology");
    room.add_model("model", "openai", &caller(vec![write("x.txt", "x")]), &["--tools", "exec"]);
    let call = "{id: one, name: Write, input: {path: y.txt, content: '{{ run.input.briefing }}'}}";
    room.write(
        "t.yaml",
        format!("producers: {{tool: {{tool: write}}}}\nstart: [{{producer: tool, input: {call}}}]"),
    );
    room.add("topology", &["--topology", "t.yaml", "--tools", "write"]);
    let _driver = room.attend();
    room.chair(&["blind"]);
    assert_eq!(room.round("Go.").len(), 2);
    assert!(!room.path().join("x.txt").exists() && !room.path().join("y.txt").exists());
    let changed: Vec<_> =
        room.round("Now.").into_iter().map(|mut entry| entry["changed"].take()).collect();
    assert_eq!(changed, [json!(["x.txt"]), json!(["y.txt"])]);
}

#[test]
fn one_writing_turn_runs_in_a_workspace_at_a_time() {
    let room = Room::new("a");
    room.json(&["new", "other", "--topic", "More", "--moderator", "chair", "--seats", "b"]);
    let slow = format!("echo > a.txt; {}; echo > late.txt; echo Done.", until(".substrate/go"));
    room.add("a", &["--tools", "write", "--", "sh", "-c", &slow]);
    room.add("b", &["--tools", "write", "--", "sh", "-c", "ls late.txt > b.txt; cat b.txt"]);
    let _drivers = (room.attend(), Running::quiet(room.command(&["attend", "other"])));
    room.chair(&["say", "Go."]);
    room.file("a.txt");
    room.json(&["say", "other", "--as", "chair", "Go."]);
    eventually("b waits", || room.run(&["status", "other"]).ok().contains("queued").then_some(()));
    room.write(".substrate/go", "");
    assert_eq!(room.entry(3)["changed"], json!(["a.txt", "late.txt"]));
    let second = room.json(&["wait", "other", "--as", "chair"])["entries"][0].take();
    assert_eq!((&second["body"], &second["changed"]), (&json!("late.txt"), &json!(["b.txt"])));
}

#[test]
fn a_turn_that_was_stopped_can_be_reverted_by_its_run() {
    let room = Room::new("a");
    room.add("a", &["--tools", "write", "--", "sh", "-c", "echo > half.txt; sleep 600"]);
    let _driver = room.attend();
    room.chair(&["say", "Go."]);
    room.file("half.txt");
    room.chair(&["skip"]);
    let run = room.json(&["runs"])["run"].as_str().unwrap().to_owned();
    eventually("it is reverted", || {
        (room.run(&["revert", "r", &run, "--as", "chair", "--yes"]).status == Some(0)).then_some(())
    });
    assert!(!room.path().join("half.txt").exists());
    // With a letter in it, or it would be an entry's number.
    let start = if run[..11].parse::<u64>().is_ok() { &run } else { &run[..11] };
    assert_eq!(room.json(&["changes", "r", start])["reverted"], true);
}

#[test]
#[ignore = "needs a sandbox"]
fn a_tool_call_cut_by_a_crash_happens_once_needs_sandbox() {
    let server = caller(vec![("Bash", json!({"command": "echo once >> effect.txt; sleep 600"}))]);
    let room = Room::new("a");
    room.add_model("a", "openai", &server, &["--tools", "exec"]);
    let driver = room.attend();
    room.chair(&["say", "Go."]);
    room.file("effect.txt");
    crate::whose_change::noticed(&room, "effect.txt");
    drop(driver);

    let _driver = room.attend();
    let entry = room.entry(3);
    assert_has(&entry["body"], "interrupted");
    assert_eq!(entry["changed"], json!(["effect.txt"]));
    assert!(room.events(&entry["run"]).iter().any(|event| event["kind"] == "interrupted"));
    room.assert_sound();
    assert_eq!(room.read("effect.txt"), "once\n");
}

#[test]
#[ignore = "needs a sandbox"]
fn a_seat_that_loses_the_floor_stops_changing_files_needs_sandbox() {
    let room = Room::new("a,b");
    let endless = "while :; do echo more >> log.txt; sleep 0.01; done";
    room.add_model(
        "a",
        "openai",
        &caller(vec![("Bash", json!({"command": endless}))]),
        &["--tools", "exec"],
    );
    room.add("b", &["--tools", "write", "--", "sh", "-c", "sleep 0.3; echo Mine."]);
    let _driver = room.attend();
    room.chair(&["say", "Go."]);
    room.file("log.txt");
    let next = room.after(&["skip"]).remove(0);
    assert_eq!((&next["body"], &next["changed"]), (&json!("Mine."), &Value::Null));
}

#[test]
#[cfg(target_os = "linux")]
fn files_in_a_folder_that_cannot_be_read_are_neither_new_nor_deleted() {
    let room = Room::new("a");
    room.write(".gitignore", "data\n");
    for path in ["opened/f", "closed/f", "data/opened/f", "data/f"] {
        room.write(path, "mine");
    }
    let script = "chmod 700 opened data/opened; chmod 0 closed; echo new > new; echo Done";
    room.add("a", &["--tools", "write", "--", "sh", "-c", script]);
    // Root would read them all the same.
    let attend = "chmod 0 opened data/opened
        ((EUID)) || as_user='setpriv --bounding-set -dac_override,-dac_read_search'
        exec $as_user substrate attend r";
    let _driver = Running::quiet(room.shell(attend));
    assert_eq!(room.round("Go.")[0]["changed"], json!(["new"]));
    assert!(room.shell("chmod 700 closed").status().unwrap().success());
}
