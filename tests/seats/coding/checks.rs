//! Seats whose exit status is a verdict.

use std::net::TcpListener;

use serde_json::json;
use substrate_test_support::mock_model::{Server, text};
use substrate_test_support::{assert_has, eventually};

use super::{CHEAT, MEND, TEST, add_writer, failing_project, sh};
use crate::room::Room;

#[test]
fn a_verdict_has_its_output_and_goes_out_of_date_with_the_files() {
    let room = failing_project("tests");
    let _driver = room.attend();
    let failed = room.round("Go.").remove(0);
    assert_eq!(failed["check"], json!({"passed": false, "exit": 1}));
    assert_has(&failed["body"], "found 1");
    assert!(failed["outdated"].is_null());

    room.write("made", "ignored");
    assert!(room.entry(3)["outdated"].is_null());
    room.write("n.txt", "one\n");
    assert_eq!(room.entry(3)["outdated"], true);
    assert!(room.run(&["status", "r"]).ok().contains("out of date"));
    let passed = room.round("Again.").remove(0);
    assert_eq!(passed["check"], json!({"passed": true, "exit": 0}));
    assert_has(&passed["body"], "found one");
    assert_ne!(passed["files_hash"], failed["files_hash"]);
    room.assert_sound();
}

#[test]
fn rounds_go_on_until_the_check_passes_and_five_at_most() {
    let room = failing_project("tests,a");
    add_writer(&room, "a", &format!("[ ! -e ~/go ] || {MEND}; date +%N"));
    let _driver = room.attend();
    let verdicts = |options: &[&str]| -> Vec<_> {
        let entries = room.after(&[&["say", "Go.", "--until", "tests"], options].concat());
        entries.iter().filter_map(|it| it["check"]["passed"].as_bool()).collect()
    };
    assert_eq!(verdicts(&[]), [false; 5]);
    assert_has(&room.status()["reason"], "ran out before tests passed");
    assert_eq!(verdicts(&["--rounds", "2"]), [false; 2]);
    assert!(room.read("../home/a").contains("found 1"));
    room.write("../home/go", "");
    assert_eq!(verdicts(&[]), [true]);
    let refused = room.error(&["say", "r", "Go.", "--until", "a", "--as", "chair"], 2);
    assert_has(&refused["message"], "not a check");
}

#[test]
fn rounds_that_nothing_drives_say_what_to_run() {
    let room = failing_project("tests,a");
    let said = room.run(&["say", "r", "Go.", "--until", "tests", "--as", "chair"]);
    assert!(said.stderr.contains("substrate attend r"), "{}", said.stderr);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_check_whose_program_is_missing_costs_one_round_and_no_more_needs_sandbox() {
    let room = failing_project("a");
    add_writer(&room, "a", "date +%N");
    room.run(&["agent", "add", "lint", "--check", "--", "no-such-linter"]).ok();
    assert_eq!(room.error(&["agent", "check", "lint"], 1)["code"], "check_cannot_start");
    room.run(&["seat", "add", "r", "lint", "--as", "chair"]).ok();
    let _driver = room.attend();
    room.run(&["say", "r", "Go.", "--until", "lint", "--as", "chair"]).ok();
    eventually("the pause", || (room.status()["status"] == "paused").then_some(()));
    assert_has(&room.status()["reason"], "no-such-linter: command not found");
    assert_eq!(room.status()["round"], 1);
}

#[test]
fn an_edit_to_a_test_leaves_the_check_approved() {
    let room = failing_project("a,tests");
    add_writer(&room, "a", CHEAT);
    let _driver = room.attend();
    assert_eq!(room.round("Go.")[1]["check"]["passed"], true);
    assert_eq!(room.read("tests/n.sh"), format!("{TEST}true\n"));
}

#[test]
fn the_next_seat_is_told_the_files_and_gets_the_diff_only_if_it_may_read_them() {
    let room = failing_project("a,reader,talker");
    add_writer(&room, "a", MEND);
    let [reader, talker] = [(); 2].map(|()| Server::start(|_| text("Seen.")));
    room.add_model("reader", "openai", &reader, &["--tools", "read"]);
    room.add_model("talker", "openai", &talker, &[]);
    let _driver = room.attend();
    room.round("Go.");
    let [reader, talker] = [reader, talker].map(|it| it.requests()[0].text());
    assert!(reader.contains("n.txt") && reader.contains("+one"), "{reader}");
    assert!(talker.contains("n.txt") && !talker.contains("+one"), "{talker}");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_check_has_package_caches_but_no_network_secrets_or_credentials_needs_sandbox() {
    let (room, listener) = (Room::new("c"), TcpListener::bind("127.0.0.1:0").unwrap());
    for file in [".env", "../home/.ssh/id_rsa", "../home/.cargo/credentials.toml", "../home/notes"]
    {
        room.write(file, "Pelican");
    }
    room.write("../home/.cargo/registry/crate", "cached\n");
    let script = format!(
        "cat .env ~/.ssh/id_rsa ~/.cargo/credentials.toml ~/notes ~/.cargo/registry/crate; env; \
         echo left > left.txt; (: > /dev/tcp/127.0.0.1/{}) || echo off$((1 + 1))line",
        listener.local_addr().unwrap().port()
    );
    room.add("c", &["--check", "--", "bash", "-c", &script]);
    let mut attend = room.command(&["attend", "r"]);
    let _driver = substrate_test_support::Running::quiet(attend.env("MY_TOKEN", "Pelican"));
    let entry = room.round("Go.").remove(0);
    let events = room.events(&entry["run"]);
    let output = events.iter().find(|it| it["kind"] == "tool_result").unwrap().to_string();
    assert!(output.contains("cached") && output.contains("off2line"), "{output}");
    assert!(!output.contains("Pelican"), "{output}");
    assert!(!room.path().join("left.txt").exists());
}

#[test]
#[ignore = "needs the sandbox"]
fn the_interpreter_behind_a_virtual_environment_is_in_view_but_no_other_link_needs_sandbox() {
    let room = Room::new("c");
    room.write("../home/conda/lib/python3.12/os.py", "");
    for (prefix, environment) in [("conda", ".venv"), ("private", "venv")] {
        let python = room.write(&format!("../home/{prefix}/bin/python3"), "#!/bin/sh\necho ran $0");
        let link = format!(
            "mkdir -p {environment}/bin; ln -s {} {environment}/bin/python",
            python.display()
        );
        sh(&room, &format!("chmod +x {}; {link}", python.display()));
    }
    room.add("c", &["--check", "--", "sh", "-c", "for it in .venv venv; do $it/bin/python; done"]);
    let _driver = room.attend();
    let said = room.round("Go.")[0]["body"].to_string();
    assert!(said.contains("ran .venv/") && !said.contains("ran venv/"), "{said}");
}
