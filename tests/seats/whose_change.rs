//! A person goes on working in the project while an agent does.

use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};

use serde_json::{Value, json};
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::{Running, assert_has, eventually};

use crate::coding_agents::sign_in;
use crate::room::{Room, until};
use crate::tools::{caller, write};

#[track_caller]
fn sh(room: &Room, script: &str) -> String {
    let git = "git() { command git -c user.name=test -c user.email=test@invalid \"$@\"; }";
    substrate_test_support::Ran::from(room.shell(&format!("{git}; {script}")).output().unwrap())
        .ok()
}

fn repository(seats: &str, files: &[(&str, &str)]) -> Room {
    let room = Room::new(seats);
    files.iter().for_each(|(path, contents)| drop(room.write(path, contents)));
    sh(
        &room,
        "git init -q -b main; echo .substrate >> .git/info/exclude; git add -A; git commit -qm first --allow-empty",
    );
    room
}

/// A model that makes these calls and then answers. It thinks about each until it is told to go on.
fn thinker(calls: Vec<(&'static str, Value)>) -> (Server, Sender<()>) {
    let (go, told) = channel();
    let told = Mutex::new(told);
    let server = Server::start(move |request| {
        let _ = told.lock().unwrap().recv();
        match calls.get(request.tool_results()) {
            Some((name, input)) => Reply::Call(name, input.clone()),
            None => text("Finished."),
        }
    });
    (server, go)
}

fn asked(server: &Server, times: usize) {
    eventually("the model is asked", || (server.requests().len() >= times).then_some(()));
}

fn writer(room: &Room, name: &str, script: &str) {
    room.add(name, &["--tools", "write", "--", "sh", "-c", script]);
}

/// Until the driver has seen `path` change.
pub fn noticed(room: &Room, path: &str) {
    let seen = || room.stored("../home/.local/state").contains(&format!("\"changed\":[\"{path}\""));
    eventually("the change is noticed", || seen().then_some(()));
}

#[test]
fn what_is_saved_while_a_model_thinks_or_in_a_pause_is_the_persons() {
    let room = Room::new("a");
    let (server, go) = thinker(vec![write("one", "agent"), write("two", "agent")]);
    room.add_model("a", "openai", &server, &["--tools", "write"]);
    let _driver = room.attend();
    room.chair(&["say", "Go."]);
    asked(&server, 1);
    room.write("thinking", "mine");
    go.send(()).unwrap();
    asked(&server, 2);
    room.chair(&["pause"]);
    room.write("paused", "mine");
    room.chair(&["resume"]);
    drop(go);
    let entry = room.entry(5);
    assert_eq!((&entry["changed"], &entry["observed"]), (&json!(["one", "two"]), &Value::Null));
    room.chair(&["revert", "5", "--yes"]);
    assert_eq!(sh(&room, "ls"), "paused\nthinking\n");
}

#[test]
fn what_is_saved_after_a_crash_is_the_persons() {
    let room = Room::new("a");
    writer(
        &room,
        "a",
        "[ -e first ] || { echo > ~/first; mv ~/first .; sleep 600; }; echo > second; echo Done.",
    );
    let driver = room.attend();
    room.chair(&["say", "Go."]);
    noticed(&room, "first");
    drop(driver);
    room.write("mine", "mine");
    let _driver = room.attend();
    let entry = room.entry(3);
    assert_eq!(
        (&entry["changed"], &entry["changes"]),
        (&json!(["first", "second"]), &json!("incomplete"))
    );
    assert_has(&json!(room.run(&["changes", "r", "3"]).ok()), "not known");
    room.chair(&["revert", "3", "--yes"]);
    assert_eq!(sh(&room, "ls"), "mine\n");
}

#[test]
fn every_act_that_stops_a_turn_lists_its_changes_and_reverts_them() {
    for act in [
        &["redirect"][..],
        &["redirect", "--to", "b"],
        &["skip"],
        &["seat", "--remove", "a"],
        &["end"],
    ] {
        let room = Room::new("a,b");
        room.write("calc.py", "old");
        let (server, go) = thinker(vec![write("calc.py", "new")]);
        room.add_model("a", "openai", &server, &["--tools", "write"]);
        let _driver = room.attend();
        room.chair(&["say", "Go."]);
        go.send(()).unwrap();
        asked(&server, 2);
        let stop = match act {
            ["seat", ..] => room.json(&["seat", "remove", "r", "a", "--as", "chair"]),
            act => room.chair(act),
        };
        assert_eq!(
            (&stop["changed"], &stop["changes"]),
            (&json!(["calc.py"]), &Value::Null),
            "{act:?}"
        );
        room.chair(&["revert", "3", "--yes"]);
        assert_eq!(room.read("calc.py"), "old");
        room.assert_sound();
    }
}

#[test]
fn no_secret_and_no_ignored_name_leaves_its_place() {
    let room = repository("a,b", &[(".gitignore", ".env\nprivate\n")]);
    room.write(".env", "PASSWORD=Pelican");
    writer(&room, "a", &format!("echo > made; {}; echo Done.", until("private/plans.txt")));
    let next = caller(Vec::new());
    room.add_model("b", "openai", &next, &[]);
    let _driver = room.attend();
    room.chair(&["say", "Go."]);
    room.file("made");
    room.write("private/plans.txt", "Mine");
    room.settle();
    let entry = room.entry(3);
    assert_eq!(
        [&entry["changed"], &entry["observed"], &entry["ignored"]],
        [&json!(["made"]), &json!(["made"]), &json!(1)]
    );
    let told = room.stored(".substrate/rooms") + &next.requests()[0].text();
    assert!(!told.contains("plans") && !room.stored(".substrate").contains("Pelican"));
    assert!(room.run(&["changes", "r", "3"]).ok().contains("+++ b/private/plans.txt"));
}

#[test]
fn a_command_without_tools_is_not_tracked_and_says_so() {
    let room = Room::new("a");
    room.add_script("a", "echo > made; echo Done.");
    let _driver = room.attend();
    let entry = room.round("Go.").remove(0);
    assert_eq!((&entry["changed"], &entry["changes"]), (&Value::Null, &json!("untracked")));
    assert_has(&room.error(&["changes", "r", "3"], 2)["message"], "is not known");
    assert!(room.run(&["changes", "r"]).ok().contains("without `--tools write`"));
    assert!(sh(&room, "find ~ -name contents").is_empty());
}

#[test]
fn a_revert_that_someone_else_has_made_meanwhile_finds_nothing_to_do() {
    let room = Room::new("a");
    writer(&room, "a", "echo > made; echo Done.");
    let _driver = room.attend();
    room.round("Go.");
    let mut first = room.terminal(&["revert", "r", "3", "--as", "chair"], (100, 30));
    first.wait_for("[y/N]");
    room.chair(&["revert", "3", "--yes"]);
    first.send("y\r");
    first.wait_for("nothing to do");
    assert!(!room.path().join("made").exists() && room.entries().len() == 4);
}

#[test]
fn a_paused_room_lets_other_writers_and_a_revert_go_ahead() {
    let room = Room::new("a");
    room.json(&["new", "other", "--topic", "More", "--moderator", "chair", "--seats", "b"]);
    let (server, go) = thinker(vec![write("one", "a"), write("two", "a")]);
    room.add_model("a", "openai", &server, &["--tools", "write"]);
    writer(&room, "b", "echo > theirs; echo Done.");
    let _drivers = (room.attend(), Running::quiet(room.command(&["attend", "other"])));
    room.chair(&["say", "Go."]);
    go.send(()).unwrap();
    asked(&server, 2);
    room.json(&["say", "other", "--as", "chair", "Go."]);
    let says_why = || room.run(&["status", "other"]).ok().contains("changed by a in the room r");
    eventually("b says what it waits for", || says_why().then_some(()));

    room.chair(&["pause"]);
    drop(go);
    let theirs = room.json(&["wait", "other", "--as", "chair"])["entries"][0].take();
    assert_eq!(theirs["changed"], json!(["theirs"]));
    room.json(&["revert", "other", "3", "--as", "chair", "--yes"]);
    assert_eq!(room.after(&["resume"])[0]["changed"], json!(["one", "two"]));
}

#[test]
fn a_writer_that_has_to_wait_keeps_its_turn_past_the_deadline() {
    let room = Room::with(&["--seats", "b", "--deadline", "8s"]);
    room.json(&["new", "other", "--topic", "More", "--moderator", "chair", "--seats", "a"]);
    writer(&room, "a", "echo > started; sleep 600");
    writer(&room, "b", "echo Done.");
    let _drivers = (room.attend(), Running::quiet(room.command(&["attend", "other"])));
    room.json(&["say", "other", "--as", "chair", "Go."]);
    room.file("started");
    assert_has(&room.round("Go.")[0]["reason"], "changed by a in the room other");
    room.json(&["skip", "other", "--as", "chair"]);
    let is_free =
        || room.run(&["revert", "other", "3", "--as", "chair", "--yes"]).status == Some(0);
    eventually("the other turn has ended", || is_free().then_some(()));
    assert_eq!(room.after(&["resume"])[0]["body"], "Done.");
}

#[test]
#[ignore = "needs a sandbox"]
fn git_works_for_an_agent_in_a_linked_worktree_or_a_submodule_needs_sandbox() {
    let worktree = "git worktree add -q -b side ../inner";
    let submodule = "git init -q ../outer; cd ../outer; git -c protocol.file.allow=always submodule add -q ../project inner";
    let in_bare = "git clone -q --bare . ../bare; cd ../bare; git worktree add -q inner; git worktree add -q other; echo Pelican > other/.env";
    for (make, folder) in
        [(worktree, "../inner"), (in_bare, "../bare/inner"), (submodule, "../outer/inner")]
    {
        let room = repository("a", &[("code", "old")]);
        let command = "echo new > code; git status --short; git log --format=%s; git branch made 2>/dev/null || echo read-only; cat $(git rev-parse --git-common-dir)/other/.env; true";
        let server = caller(vec![("Bash", json!({"command": command}))]);
        sh(&room, make);
        let there = |line: &[&str]| room.json(&[&["-C", folder], line].concat());
        there(&["init"]);
        there(&["new", "r", "--topic", "T", "--moderator", "chair", "--seats", "a"]);
        there(&[
            "agent",
            "add",
            "a",
            "--model",
            "openai/mock",
            "--base-url",
            &server.url,
            "--tools",
            "exec",
        ]);
        let _driver = Running::quiet(room.command(&["-C", folder, "attend", "r"]));
        there(&["say", "r", "Go.", "--as", "chair"]);
        let said = there(&["wait", "r", "--as", "chair"])["entries"][0]["body"].take();
        ["M code", "first\nread-only"].iter().for_each(|it| assert_has(&said, it));
        assert!(!said.to_string().contains("Pelican"));
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn a_coding_agent_is_told_from_the_person_beside_it_needs_coding_agents() {
    for preset in ["claude", "codex", "gemini"] {
        let room = repository(preset, &[("notes", "old\n")]);
        let path = room.path().canonicalize().unwrap().join("named");
        let patch =
            "apply_patch <<'END'\n*** Begin Patch\n*** Add File: named\n+agent\n*** End Patch\nEND";
        let (server, go) = thinker(match preset {
            "claude" => vec![
                ("Write", json!({"file_path": path, "content": "agent"})),
                ("Bash", json!({"command": "echo > seen"})),
            ],
            "codex" => vec![
                ("exec_command", json!({"cmd": patch})),
                ("exec_command", json!({"cmd": "echo > seen"})),
            ],
            _ => vec![
                ("mcp_substrate-workspace_Write", json!({"path": "named", "content": "agent"})),
                ("mcp_substrate-workspace_Bash", json!({"command": "echo > seen"})),
            ],
        });
        room.add(preset, &["--preset", preset, "--model", "mock", "--tools", "exec"]);
        let mut attend = room.command(&["attend", "r"]);
        sign_in(&room, &server, &mut attend);
        let _driver = Running::quiet(attend);
        room.chair(&["say", "Go."]);
        for request in 1..=3 {
            asked(&server, request);
            // Clear of the report of the call before, and of the time in which the next may have begun.
            std::thread::sleep(std::time::Duration::from_millis(300));
            let is_running =
                || room.stored("../home/.local/state").contains(r#""is_running":true"#);
            eventually("no command runs", || (!is_running()).then_some(()));
            room.write("notes", request.to_string());
            std::thread::sleep(std::time::Duration::from_millis(200));
            go.send(()).unwrap();
        }
        let entry = room.entry(3);
        assert_eq!(
            (&entry["changed"], &entry["observed"]),
            (&json!(["named", "seen"]), &json!(["seen"])),
            "{preset}"
        );
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn a_command_in_the_background_counts_until_it_ends_needs_coding_agents() {
    let room = repository("claude", &[]);
    let command = format!("{}; rm go; echo > late", until("go"));
    let (server, go) =
        thinker(vec![("Bash", json!({"command": command, "run_in_background": true}))]);
    room.add("claude", &["--preset", "claude", "--model", "mock", "--tools", "exec"]);
    let mut attend = room.command(&["attend", "r"]);
    sign_in(&room, &server, &mut attend);
    let _driver = Running::quiet(attend);
    room.chair(&["say", "Go."]);
    go.send(()).unwrap();
    asked(&server, 2);
    room.write("go", "");
    let has_ended = || room.stored("../home/.local/state").contains(r#""observed":["late"]}"#);
    eventually("the command has ended", || has_ended().then_some(()));
    room.write("mine", "");
    drop(go);
    assert_eq!(room.entry(3)["changed"], json!(["late"]));
}

#[test]
#[ignore = "needs the coding agents"]
fn claude_code_leaves_a_clean_tree_however_it_is_stopped_needs_coding_agents() {
    let room = repository("claude", &[]);
    let server = caller(vec![("Bash", json!({"command": "echo > started; sleep 60"}))]);
    room.add("claude", &["--preset", "claude", "--model", "mock", "--tools", "exec", "--fresh"]);
    let mut attend = room.command(&["attend", "r"]);
    sign_in(&room, &server, &mut attend);
    let mut driver = Running::quiet(attend);
    for is_killed in [false, true] {
        room.chair(&["say", "Go."]);
        noticed(&room, "started");
        room.file("started");
        if is_killed {
            driver.kill();
        } else {
            assert_eq!(room.chair(&["skip"])["changed"], json!(["started"]));
        }
        // Only a driver that lives can also remove its empty folders.
        let left = format!(
            "find * .[!.]* -path .git -prune -o -path .substrate -prune -o {} -print || true",
            if is_killed { "-type f" } else { "" }
        );
        eventually("the tree is clean", || (sh(&room, &left) == "started\n").then_some(()));
        sh(&room, "rm started");
    }
}
