//! What the moderator's acts do to a turn that is under way.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use substrate_test_support::mock_model::{Reply, Server};
use substrate_test_support::{Running, assert_has, eventually};

use crate::room::{Room, until, wait_for_death};

#[test]
fn a_redirect_a_skip_and_the_end_each_stop_the_whole_process_tree() {
    for act in ["redirect", "skip", "end"] {
        let room = Room::new("a");
        room.add_script("a", "sh -c 'sleep 600 & echo $! > grandchild; wait' & wait");
        let mut driver = room.attend();
        room.chair(&["say", "Go."]);
        let grandchild = room.file("grandchild");
        room.chair(&[act]);
        wait_for_death(&grandchild);
        assert_eq!(room.entries().len(), 3);
        assert!(act != "end" || driver.succeeds());
    }
}

#[test]
fn a_redirect_closes_the_models_request_and_its_question_is_briefed() {
    let server = Server::start(|request| match request.number {
        0 => Reply::Stall("Let me think "),
        _ => Reply::Text("In June.".into()),
    });
    let room = Room::new("a");
    room.add_model("a", "openai", &server, &[]);
    let _driver = room.attend();
    room.chair(&["say", "Go."]);
    eventually("it streams", || room.stored(".substrate/runs").contains("think").then_some(()));
    let entries = room.after(&["redirect", "--to", "a", "When?"]);
    eventually("it hangs up", || (server.hang_ups() == 1).then_some(()));
    assert_eq!((&entries[0]["body"], &entries[0]["turn"]), (&json!("In June."), &json!(3)));
    assert!(server.requests()[1].text().contains("moderator asks in entry 3"));
}

#[test]
fn a_pause_lets_the_answer_finish_and_it_is_posted_on_resume() {
    let room = Room::new("a,b");
    room.add_script("a", &format!("echo run >> runs; {}; echo Finished.", until("go")));
    room.add_script("b", "touch b-ran; echo Next.");
    let _driver = room.attend();
    room.hold_an_answer();
    assert_eq!(room.entries().len(), 3);
    assert!(!room.path().join("b-ran").exists());
    assert_eq!(room.after(&["resume"])[0]["body"], "Finished.");
    assert_eq!(room.read("runs"), "run\n");
}

#[test]
fn a_seat_has_one_driver() {
    let room = Room::new("a");
    room.add_script("a", "echo One.");
    let _driver = room.attend();
    room.round("Go.");
    assert_eq!(room.error(&["attend", "r", "--as", "a"], 3)["code"], "already_driven");
}

#[test]
fn a_seat_that_is_added_and_defined_later_is_driven() {
    let room = Room::new("a");
    room.add_script("a", "echo One.");
    let _driver = room.attend();
    room.round("Go.");
    room.json(&["seat", "add", "r", "Late", "--as", "chair"]);
    room.add_script("late", "echo Two.");
    assert_eq!(room.round("Again.")[1]["author"], "Late");
}

#[test]
fn a_command_given_to_attend_needs_no_definition_and_shows_its_presence() {
    let room = Room::new("a");
    assert_eq!(room.error(&["attend", "r"], 2)["code"], "no_agent");
    assert_eq!(room.error(&["attend", "r", "--as", "b", "--", "true"], 3)["code"], "not_seated");
    let script = format!("{}; echo Hello.", until("go"));
    let _driver =
        Running::quiet(room.command(&["attend", "r", "--as", "a", "--", "sh", "-c", &script]));
    let shows =
        |word| eventually(word, || room.run(&["status", "r"]).ok().contains(word).then_some(()));
    shows("waiting");
    room.chair(&["say", "Go."]);
    shows("writing");
    room.write("go", "");
    assert_eq!(room.entry(3)["body"], "Hello.");
}

#[test]
fn a_seat_can_nominate_the_next() {
    let room = Room::with(&["--seats", "a,b,c", "--order", "nominated"]);
    room.add_script("a", "grep -q 'one of: b, c' && printf 'Over to c.\\nNEXT: C'");
    room.add_script("b", "echo B.");
    room.add_script("c", "echo C.");
    let _driver = room.attend();
    let bodies: Vec<_> =
        room.round("Go.").into_iter().map(|mut entry| entry["body"].take()).collect();
    assert_eq!(bodies, ["Over to c.", "C.", "B."]);
}

#[test]
fn a_topology_holds_a_seat() {
    let room = Room::new("panel");
    room.write(".substrate/topologies/panel.yaml", PANEL);
    room.add("panel", &["--topology", "panel"]);
    let _driver = room.attend();
    assert_has(&room.round("Is pelican here?")[0]["body"], "2 of 2 readers saw it");
    room.assert_sound();
}

pub const PANEL: &str = r#"
producers:
  reader: {program: [grep, -c, pelican]}
  judge: {emit: {kind: verdict, data: {text: "{{ input.seen }} of 2 readers saw it."}}}
views:
  seen: {count: answer}
start:
  - {producer: reader, each: [1, 2], input: {prompt: "{{ run.input.briefing }}"}}
triggers:
  - {after: answer, when: views.seen == 2, start: judge, input: {seen: "{{ views.seen }}"}}
stop: {after: verdict}
"#;

#[test]
fn an_answer_that_came_in_time_is_posted_though_the_driver_was_suspended_past_the_limit() {
    let script = format!("echo $$ > started; {}; echo In time.", until("go"));
    let step = json!({"program": ["sh", "-c", script], "timeout": "2s"});
    let start = json!({"producer": "step", "input": {"prompt": "{{ run.input.briefing }}"}});
    // One limit is the driver's, and the other a producer's.
    let room = Room::new("a,b");
    room.add("a", &["--timeout", "2s", "--", "sh", "-c", &script]);
    room.write("t.yaml", json!({"producers": {"step": step}, "start": [start]}).to_string());
    room.add("b", &["--topology", "t.yaml"]);
    let driver = room.attend();
    let signal = |signal| kill_process(Pid::from_child(&driver.0), signal).unwrap();
    room.chair(&["say", "Go."]);
    for seq in [3, 4] {
        let agent = room.file("started");
        signal(Signal::STOP);
        room.write("go", "");
        wait_for_death(&agent);
        ["started", "go"].iter().for_each(|it| std::fs::remove_file(room.path().join(it)).unwrap());
        std::thread::sleep(Duration::from_millis(2200));
        signal(Signal::CONT);
        assert_eq!(room.entry(seq)["body"], "In time.");
    }
}
