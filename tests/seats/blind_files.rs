//! A blind turn changes no file of the project, with a sandbox or without one.

use serde_json::json;
use substrate_test_support::{Running, assert_has};

use crate::enclosure::ACP_AGENT;
use crate::room::{Room, until};

/// Leaves its answer in the project, and says whose answers it found there.
const SCRIBBLE: &str = "found=$(ls answers); echo Pelican > answers/$SUBSTRATE_AS; \
                        echo Pelican >> notes; echo Found ${found:-nothing}.";

/// A topology with a command in a topology in it, which answers when that has ended.
fn add_topology(room: &Room, name: &str, script: &str, options: &[&str]) {
    let script = format!("{script}; echo '{{\"kind\": \"done\"}}'");
    let inner = json!({
        "producers": {"command": {"command": ["sh", "-c", script]}},
        "start": [{"producer": "command"}],
        "stop": {"after": "done"},
    });
    room.write(".substrate/topologies/inner.yaml", inner.to_string());
    let outer = json!({
        "producers": {"inner": {"topology": "inner.yaml"}, "say": {"program": ["echo", "Done."]}},
        "start": [{"producer": "inner"}],
        "triggers": [{"after": "result", "start": "say", "input": {"prompt": "{{ run.input.briefing }}"}}],
        "stop": {"after": "answer"},
    });
    room.write(".substrate/topologies/outer.yaml", outer.to_string());
    room.add(name, &[&["--topology", "outer"], options].concat());
}

/// Every kind of seat that could write by itself.
fn scribblers() -> Room {
    let room = Room::new("plain,writer,given,topology,unconfined,acp");
    room.write("notes", "Mine\n");
    room.write("answers/.keep", "");
    room.add_script("plain", SCRIBBLE);
    room.add("writer", &["--tools", "write", "--", "sh", "-c", SCRIBBLE]);
    add_topology(&room, "topology", "echo Pelican > answers/topology", &["--tools", "write"]);
    room.add("unconfined", &["--unconfined", "--", "sh", "-c", SCRIBBLE]);
    room.add("acp", &["--acp", "--unconfined", "--", "sh", "-c", ACP_AGENT, "sh", SCRIBBLE]);
    room
}

const ATTENDS: [&[&str]; 2] =
    [&["attend", "r"], &["attend", "r", "--as", "given", "--", "sh", "-c", SCRIBBLE]];

fn only_the_open_round_changes_files(room: &Room) {
    room.chair(&["blind"]);
    let blind = room.round("Blind.");
    assert!(blind.len() == 6 && blind.iter().all(|it| it["kind"] == "message"), "{blind:?}");
    assert!(blind.iter().all(|entry| entry["changed"].is_null()));
    assert_eq!((room.read("notes"), room.stored("answers")), ("Mine\n".into(), String::new()));

    room.after(&["poll", "Which?", "--options", "a,b"]);
    assert_eq!((room.read("notes"), room.stored("answers")), ("Mine\n".into(), String::new()));

    let open = room.round("Open.");
    assert_eq!(open[0]["body"], "Found nothing.");
    assert_eq!(open[1]["changed"], json!(["answers/writer", "notes"]));
    assert_eq!(open[3]["changed"], json!(["answers/topology"]));
    room.chair(&["revert", &open[3]["seq"].to_string(), "--yes"]);
    assert!(!room.path().join("answers/topology").exists());
}

#[test]
#[ignore = "needs a sandbox"]
fn no_kind_of_seat_changes_files_in_a_blind_round_needs_sandbox() {
    let room = scribblers();
    let _drivers = ATTENDS.map(|attend| Running::quiet(room.command(attend)));
    only_the_open_round_changes_files(&room);
}

#[test]
fn no_kind_of_seat_leaves_changes_from_a_blind_round_without_a_sandbox() {
    let room = scribblers();
    let _drivers = ATTENDS.map(|attend| Running::quiet(room.without_sandbox(attend)));
    only_the_open_round_changes_files(&room);
}

#[test]
#[ignore = "needs a sandbox"]
fn an_enclosed_command_keeps_its_state_its_secrets_and_substrate_needs_sandbox() {
    let room = Room::new("a,strict");
    room.json(&["new", "log", "--topic", "Log", "--moderator", "a", "--seats", "b"]);
    room.write(".env", "Key");
    let binary = room.binary.display();
    let script = format!("cat .env > ~/state && {binary} say log Noted. >&2 && cat ~/state");
    room.add_script("a", &script);
    room.add_script("strict", "set -e; touch log; echo Done.");
    let _driver = room.attend();
    room.chair(&["blind"]);
    let entries = room.round("Go.");
    assert_eq!(entries[0]["body"], "Key");
    assert_eq!(room.json(&["read", "log"])["body"], "Noted.");
    assert_has(&entries[1]["reason"], "A blind turn can't change the project");
    room.assert_sound();
}

#[test]
#[ignore = "needs a sandbox"]
fn commands_that_may_only_read_see_no_secret_and_no_room_needs_sandbox() {
    let room = Room::new("a,topology");
    let files = ["code", "app/.env", ".substrate/note", "../home/.ssh/id_rsa"];
    files.iter().for_each(|path| drop(room.write(path, format!("{path}\n"))));
    let script = |name| format!("cat {} > ~/{name}; touch made; true", files.join(" "));
    room.add("a", &["--tools", "read", "--", "sh", "-c", &script("a")]);
    add_topology(&room, "topology", &script("topology"), &["--tools", "read"]);
    let _driver = room.attend();
    room.round("Go.");
    assert_eq!([room.read("../home/a"), room.read("../home/topology")], ["code\n", "code\n"]);
    assert!(!room.path().join("made").exists());
}

fn add_scribbler(room: &Room, script: &str) {
    let script =
        format!("echo Pelican > draft; rm gone; echo > ~/started; {}; {script}", until("~/go"));
    room.add("a", &["--unconfined", "--", "sh", "-c", &script]);
}

/// The person saves a file in the middle of the scribbler's blind turn. Returns what that said.
fn blind_beside_a_person(room: &Room) -> String {
    ["draft", "gone", "mine"].iter().for_each(|name| drop(room.write(name, "Before\n")));
    room.chair(&["blind"]);
    let seq = room.chair(&["say", "Go."])["seq"].as_u64().unwrap();
    room.file("../home/started");
    room.write("mine", "By hand\n");
    room.write("../home/go", "");
    let entry = room.entry(seq + 1);
    assert_eq!(
        ["draft", "gone", "mine"].map(|it| room.read(it)),
        ["Before\n", "Before\n", "By hand\n"]
    );
    ["started", "go"].iter().for_each(|it| std::fs::remove_file(room.home().join(it)).unwrap());
    entry["body"].as_str().unwrap().into()
}

#[test]
fn without_a_sandbox_a_blind_turn_has_a_checkout_as_its_folder() {
    let room = Room::new("a");
    [".env", "node_modules/lib"].iter().for_each(|name| drop(room.write(name, "Shared\n")));
    let script = format!(
        "cat draft mine node_modules/lib .env 2>/dev/null; {} status r | grep -o 'Drop XML'",
        room.binary.display()
    );
    add_scribbler(&room, &script);
    let _driver = Running::quiet(room.without_sandbox(&["attend", "r"]));
    assert_eq!(blind_beside_a_person(&room), "Pelican\nBefore\nShared\nDrop XML");
}

#[test]
#[ignore = "needs a sandbox"]
fn with_a_sandbox_the_checkout_is_at_the_projects_own_path_needs_sandbox() {
    let room = Room::new("a");
    let project = room.path().canonicalize().unwrap().display().to_string();
    room.write(".gitignore", "build\n");
    [".env", ".venv/.env", "build/out"]
        .iter()
        .for_each(|name| drop(room.write(name, "The project's\n")));
    // As an editable install does.
    room.write(".venv/run", format!("cat {project}/draft"));
    let script = "pwd; sh .venv/run; ls .env; cat .venv/.env; rm -rf .substrate; touch .venv/new 2>/dev/null || echo Read-only; \
                  mkdir -p build; echo Built >> build/out; cat build/out";
    add_scribbler(&room, script);
    let _driver = room.attend();
    let first = format!("{project}\nPelican\nRead-only\nBuilt");
    assert_eq!(blind_beside_a_person(&room), first);
    assert_eq!(blind_beside_a_person(&room), first + "\nBuilt");
    assert_eq!(room.read("build/out"), "The project's\n");
}

#[test]
fn without_a_sandbox_the_seats_of_several_drivers_still_think_at_once() {
    let room = Room::new("a,b");
    let _drivers = [("a", "b"), ("b", "a")].map(|(seat, other)| {
        let script = format!("touch {seat} ~/{seat}; {}; echo Done.", until(&format!("~/{other}")));
        Running::quiet(
            room.without_sandbox(&["attend", "r", "--as", seat, "--", "sh", "-c", &script]),
        )
    });
    room.chair(&["blind"]);
    assert!(room.round("Go.").iter().all(|entry| entry["body"] == "Done."));
    assert!(!room.path().join("a").exists() && !room.path().join("b").exists());
}

#[test]
fn a_plain_command_is_not_held_up_by_a_long_turn_in_another_room() {
    let room = Room::new("a");
    room.json(&["new", "other", "--topic", "More", "--moderator", "chair", "--seats", "b"]);
    room.add_script("a", "echo Quick.");
    room.add("b", &["--tools", "write", "--", "sh", "-c", "echo > ../started; sleep 600"]);
    let _drivers = (room.attend(), Running::quiet(room.command(&["attend", "other"])));
    room.json(&["say", "other", "--as", "chair", "Go."]);
    room.file("../started");
    assert_eq!(room.round("Go.")[0]["body"], "Quick.");
}
