//! `agents.yaml`, and the approval that each definition needs.

use serde_json::json;
use substrate_test_support::{assert_has, eventually};

use crate::control::PANEL;
use crate::room::Room;

const FILE: &str = ".substrate/agents.yaml";

#[test]
fn a_definition_that_came_with_the_project_runs_only_once_approved() {
    let room = Room::new("ours,theirs");
    room.write(FILE, "theirs:\n  command: sh -c 'touch ran; echo Hello.'\n");
    assert_eq!(room.error(&["attend", "r"], 3)["code"], "not_approved");
    assert_eq!(room.error(&["agent", "check", "theirs"], 3)["code"], "not_approved");

    room.add_script("ours", "echo Mine.");
    let _driver = room.attend();
    room.chair(&["say", "Go."]);
    room.entry(3);
    eventually("it shows why", || {
        room.run(&["status", "r"]).ok().contains("not approved").then_some(())
    });
    let asked = room.run(&["agent", "trust"]);
    assert!(asked.status == Some(2) && asked.stdout.contains("touch ran"), "{asked:?}");
    assert!(!room.path().join("ran").exists());

    room.json(&["agent", "trust", "--yes"]);
    assert_eq!(room.entry(4)["body"], "Hello.");
}

#[test]
fn a_change_to_a_definition_or_its_topology_needs_a_new_approval() {
    let room = Room::new("a,panel");
    room.add_script("a", "echo One.");
    room.write("inner.yaml", PANEL);
    room.write("outer.yaml", "producers: {inner: {topology: inner.yaml}}\nstart: [{producer: inner, input: {briefing: '{{ run.input.briefing }}'}}]");
    room.add("panel", &["--topology", "outer.yaml"]);
    let approved = || {
        room.json_lines(&["agent", "list"])
            .iter()
            .map(|it| it["approved"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(approved(), [true, true]);

    room.write(FILE, room.read(FILE).replace("echo One.", "echo Two."));
    assert_eq!(approved(), [false, true]);
    room.write("inner.yaml", PANEL.replace("grep", "egrep"));
    assert_eq!(approved(), [false, false]);
    assert!(room.run(&["agent", "trust", "panel"]).stdout.contains("egrep"));
}

#[test]
fn a_change_to_a_script_needs_a_new_approval_and_one_to_data_does_not() {
    let room = Room::new("a");
    let topology = "producers: {p: {command: [node, lib/step.js]}}\n\
                    start: [{producer: p, input: '{{ run.input.briefing }}'}]";
    room.write("t.yaml", topology);
    for (options, script) in [
        (&["--", "./bot.sh", "notes.txt"][..], "bot.sh"),
        (&["--", "sh", "my bot"], "my bot"),
        (&["--", "sh", "-c", "cat notes.txt|python3 -u bots/a.py"], "bots/a.py"),
        (&["--", "python3", "-m", "bots.b"], "bots/b.py"),
        (&["--", "sh", "-c", "cd bots && sh c"], "bots/c"),
        (&["--", "sh", "-c", "(cd bots; ls); python3 d.py"], "d.py"),
        (&["--", "make", "test"], "Makefile"),
        (&["--", "make", "-C", "lib"], "lib/Makefile"),
        (&["--acp", "--", "npm", "start"], "package.json"),
        (&["--topology", "t.yaml"], "lib/step.js"),
    ] {
        let is_approved = || room.json(&["agent", "list"])["approved"] == true;
        room.write(script, "one");
        room.add("a", options);
        room.write("notes.txt", script);
        assert!(is_approved(), "{script}");
        room.write(script, "two");
        assert!(!is_approved(), "{script}");
        assert!(room.run(&["agent", "trust", "--yes"]).ok().contains(script) && is_approved());
    }
}

#[test]
fn a_script_that_changes_between_turns_does_not_run() {
    let room = Room::new("a");
    room.write("bot.sh", "echo One.");
    room.add("a", &["--", "sh", "bot.sh"]);
    let _driver = room.attend();
    assert_eq!(room.round("Go.")[0]["body"], "One.");
    room.write("bot.sh", "touch ran; echo Two.");
    room.chair(&["say", "Again."]);
    eventually("it shows why", || {
        room.run(&["status", "r"]).ok().contains("not approved").then_some(())
    });
    assert!(!room.path().join("ran").exists());
    room.json(&["agent", "trust", "--yes"]);
    assert_eq!(room.entry(5)["body"], "Two.");
}

#[test]
fn a_broken_definition_keeps_no_other_from_being_approved() {
    let room = Room::new("a");
    room.write(FILE, "a: {topology: gone.yaml}\nb: {command: cat}\n");
    assert_has(&room.error(&["agent", "trust", "--yes"], 2)["message"], "gone.yaml");
    assert_eq!(room.json(&["agent", "list"])["approved"], true);
}

#[test]
fn an_approval_holds_for_one_project() {
    let room = Room::new("a");
    room.add("a", &["--", "./bot.sh"]);
    room.write("clone/.substrate/agents.yaml", room.read(FILE));
    assert_eq!(room.json(&["-C", "clone", "agent", "list"])["approved"], false);
}

#[test]
fn the_file_means_the_same_however_it_is_saved() {
    let room = Room::new("a");
    room.add("Zoë", &["--role", "Première\nline", "--", "echo", "hi"]);
    let (clean, listed) = (room.read(FILE), room.json(&["agent", "list"]));
    let windows = format!("\u{feff}# Ours\n\n{clean}\n").replace('\n', "\r\n");
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.as_bytes(), &utf16] {
        room.write(FILE, saved);
        assert_eq!(room.json(&["agent", "list"]), listed);
    }
    room.write(FILE, "b: {preset: Claude, tools: WRITE}\nc: {model: ollama/m, max-tokens: 9}");
    let definitions =
        room.json_lines(&["agent", "list"]).into_iter().map(|mut it| it["definition"].take());
    let expected = [
        json!({"preset": "claude", "tools": "write"}),
        json!({"model": "ollama/m", "max_tokens": 9}),
    ];
    assert_eq!(definitions.collect::<Vec<_>>(), expected);

    room.write(FILE, windows);
    room.json(&["agent", "remove", "ZOE\u{308}"]);
    assert_eq!(room.read(FILE).trim(), "# Ours");
}

#[test]
fn a_wrong_definition_is_refused_with_its_cause_and_nothing_is_saved() {
    let room = Room::new("a");
    for (options, wanted) in [
        (&[][..], "exactly one kind"),
        (&["--model", "ollama/m", "--", "cat"], "exactly one kind"),
        (&["--model", "gpt"], "a provider and a model"),
        (&["--model", "ollama/m", "--base-url", "localhost:1"], "http://"),
        (
            &["--preset", "codex", "--base-url", "http://127.0.0.1:1"],
            "`base_url` would have no effect",
        ),
        (&["--timeout", "soon", "--", "cat"], "not a time limit"),
        (&["--context", "10", "--", "cat"], "no room"),
        (&["--topology", "code_review"], "needs a model"),
        (&["--topology", "nowhere.yaml"], "nowhere.yaml"),
    ] {
        assert_has(&room.error(&[&["agent", "add", "a"], options].concat(), 2)["message"], wanted);
    }
    assert!(!room.path().join(FILE).exists());

    room.write(FILE, "critic:\n  modle: ollama/m\n");
    assert_has(&room.error(&["agent", "list"], 2)["message"], "line 2");
    room.write(FILE, "critic:\n  model: ollama/m\n");
    assert_has(&room.error(&["agent", "remove", "critc"], 2)["hint"], "`critic`?");
}

#[test]
fn agents_added_at_the_same_moment_are_all_kept() {
    let room = Room::new("a");
    std::thread::scope(|scope| {
        for number in 0..8 {
            let room = &room;
            scope.spawn(move || room.add(&format!("a{number}"), &["--", "true"]));
        }
    });
    assert_eq!(room.json_lines(&["agent", "list"]).len(), 8);
}

#[test]
fn check_asks_the_agent_and_a_script_is_found_from_any_folder() {
    use std::os::unix::fs::PermissionsExt;
    let room = Room::new("a");
    let script = room.write("bots/bot.sh", "#!/bin/sh\nls\n");
    std::fs::set_permissions(script, PermissionsExt::from_mode(0o755)).unwrap();
    let mut add = room.command(&["agent", "add", "a", "--", "./bot.sh"]);
    assert!(add.current_dir(room.path().join("bots")).output().unwrap().status.success());
    assert_eq!(room.json(&["agent", "check", "a"])["answer"], json!("bots\n"));

    room.write("bot.sh", "echo The wrong one.");
    let mut add = room.command(&["agent", "add", "a", "--", "sh", "bot.sh"]);
    assert!(add.current_dir(room.path().join("bots")).output().unwrap().status.success());
    assert_eq!(room.json(&["agent", "check", "a"])["answer"], json!("bot.sh\nbots\n"));

    room.add("b", &["--", "false"]);
    assert_has(&room.error(&["agent", "check", "b"], 1)["message"], "status 1");
}

#[test]
fn an_approval_names_the_models_of_a_topology() {
    let room = Room::new("a");
    let server = ["--model", "openai/small", "--base-url", "http://127.0.0.1:1"];
    let shown =
        room.run(&[&["agent", "add", "a", "--topology", "code_review"], &server[..]].concat()).ok();
    assert!(
        shown.matches("the model openai/small at").count() == 1 && !shown.contains("{{"),
        "{shown}"
    );
}

#[test]
fn an_approval_calls_a_command_unconfined_only_when_it_is() {
    let room = Room::new("a");
    let shown = |options: &[&str]| {
        room.run(&[&["agent", "add", "a"], options, &["--", "true"]].concat()).ok().to_string()
    };
    assert!(shown(&["--tools", "read"]).contains("with the project read-only"));
    for options in [&[][..], &["--tools", "write"], &["--tools", "read", "--unconfined"]] {
        assert!(shown(options).contains("unconfined"), "{options:?}");
    }
}

#[test]
fn a_seat_shows_as_failed_each_time_that_its_script_needs_approval() {
    let room = Room::new("a");
    room.write("bot.sh", "echo 0");
    room.add("a", &["--", "sh", "bot.sh"]);
    let _driver = room.attend();
    room.round("Go.");
    for version in ["1", "2"] {
        room.write("bot.sh", format!("echo {version}"));
        room.chair(&["say", "Go."]);
        let has_failed = || room.run(&["status", "r"]).ok().contains("not approved").then_some(());
        eventually("it has failed", has_failed);
        room.json(&["agent", "trust", "--yes"]);
        room.settle();
        assert_eq!(room.entries().pop().unwrap()["body"], version);
    }
}
