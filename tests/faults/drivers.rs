//! A driver or a model server that dies in mid-turn loses nothing and doubles nothing.

use std::process::Stdio;

use rand::RngExt;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::{Running, eventually};

use crate::injector::{Fault, Injector};
use crate::room::{Room, until, wait_for_death};
use crate::trial::{Probe, exactly_once};

#[test]
fn an_answer_that_was_recorded_is_posted_without_asking_again() {
    let room = Room::new("a");
    room.add_script("a", &format!("echo run >> runs; {}; echo Kept.", until("go")));
    let driver = room.attend();
    room.hold_an_answer();
    drop(driver);

    let _driver = room.attend();
    assert_eq!(room.after(&["resume"])[0]["body"], "Kept.");
    assert_eq!(room.read("runs"), "run\n");
    room.assert_sound();
}

#[test]
fn a_killed_driver_takes_its_command_along_and_the_next_one_answers() {
    for signal in [Signal::KILL, Signal::TERM] {
        let room = Room::new("a");
        room.add_script("a", "[ -e pid ] || { echo $$ > pid; sleep 600; }; echo Second try.");
        let mut driver = room.attend();
        room.chair(&["say", "Go."]);
        let command = room.file("pid");
        kill_process(Pid::from_child(&driver.0), signal).unwrap();
        assert_eq!(driver.succeeds(), signal == Signal::TERM);
        wait_for_death(&command);

        let _driver = room.attend();
        assert_eq!(room.entry(3)["body"], "Second try.");
        room.assert_sound();
    }
}

#[test]
fn a_driver_killed_in_mid_stream_goes_on_in_the_same_run() {
    let server = Server::start(|request| match request.number {
        0 => Reply::Stall("Pelican "),
        _ => text("Whole."),
    });
    let room = Room::new("a");
    room.add_model("a", "anthropic", &server, &[]);
    let driver = room.attend();
    room.chair(&["say", "Go."]);
    eventually("it streams", || room.stored(".substrate/runs").contains("Pelican").then_some(()));
    drop(driver);

    let _driver = room.attend();
    let entry = room.entry(3);
    assert_eq!(entry["body"], "Whole.");
    assert!(room.events(&entry["run"]).iter().any(|event| event["kind"] == "resumed"));
    room.assert_sound();
}

fn answer(number: usize) -> String {
    format!("Answer {:x}", (number as u64 + 1) * 0x9e37_79b9)
}

/// A model and a command that answer each other for ever.
fn dialogue() -> (Server, Room) {
    let server = Server::start(|request| text(answer(request.number)));
    let room = Room::with(&["--seats", "a,b", "--rounds", "100000"]);
    room.add_model("a", "openai", &server, &[]);
    room.add_script("b", "cksum");
    room.chair(&["say", "Go."]);
    (server, room)
}

/// No answer of the model was posted twice, and none was made up.
fn check_answers(server: &Server, room: &Room) {
    let entries = room.entries();
    let answers = entries.iter().filter(|it| it["author"] == "a" && it["kind"] == "message");
    let given: Vec<_> = (0..server.requests().len()).map(answer).collect();
    exactly_once(
        answers.map(|it| it["body"].as_str().unwrap()),
        [],
        given.iter().map(String::as_str),
    );
    assert!(entries.len() > 4, "the room got nowhere");
    room.run(&["verify", "r"]).ok();
}

#[test]
fn drivers_killed_at_random_moments_leave_one_entry_for_each_turn() {
    let (server, room) = dialogue();
    let mut trial = Probe::scaled("rooms", "kill -9, driven seats", 25, 0.5);
    let mut injector = Injector::new(Fault::Kill);
    while trial.goes_on() {
        let (mut attend, nth) = (room.command(&["attend", "r"]), trial.random.random_range(0..80));
        attend.stdout(Stdio::null()).stderr(Stdio::null());
        injector.arm_when(&mut trial, move |passed| passed >= nth);
        let mut driver = Running(injector.spawn(attend));
        let ended = eventually("the driver is killed", || driver.0.try_wait().unwrap());
        assert!(injector.heal(&mut trial).is_some(), "{ended}");
    }
    let entries = room.entries().split_off(2);
    for (entry, author) in entries.iter().zip(["a", "b"].iter().cycle()) {
        assert_eq!((&entry["kind"], &entry["author"]), (&json!("message"), &json!(author)));
    }
    check_answers(&server, &room);
    // At most the last answer of the model is still on its way to the room.
    let answered =
        room.stored(".substrate/runs").matches("\"kind\":\"answer\",\"sender\":\"model").count();
    assert!(
        answered - entries.len().div_ceil(2) <= 1,
        "{answered} answers for {} turns",
        entries.len()
    );
}

/// A turn whose run cannot be recorded may be skipped, but the driver goes on.
#[test]
fn a_driver_outlasts_a_failing_disk() {
    for fault in [Fault::FullDisk, Fault::ReadOnly, Fault::FailingSync] {
        let (server, room) = dialogue();
        let mut trial = Probe::scaled("rooms", format!("{}, driven seats", fault.name()), 4, 0.1);
        let (mut injector, mut attend) = (Injector::new(fault), room.command(&["attend", "r"]));
        attend.stdout(Stdio::null());
        let mut driver = Running(injector.spawn(attend));
        let mut goes_on = || {
            let goal = room.status()["head"].as_u64().unwrap() + 2;
            eventually("the room goes on", || {
                assert_eq!(driver.0.try_wait().unwrap(), None);
                let status = room.status();
                if status["status"] == "paused" {
                    room.chair(&["resume"]);
                } else if status["floor"] == "chair" {
                    room.chair(&["say", "Go on."]);
                }
                (status["head"].as_u64() >= Some(goal)).then_some(())
            });
        };
        goes_on();
        while trial.goes_on() {
            let nth = trial.random.random_range(0..30);
            injector.arm_when(&mut trial, move |passed| passed >= nth);
            println!("{:?}", eventually("it strikes", || injector.strike()));
            injector.heal(&mut trial);
            goes_on();
        }
        drop(driver);
        check_answers(&server, &room);
    }
}
