//! An attempt or an adoption that is killed leaves the project whole, and loses no patch.

use std::process::Stdio;

use serde_json::Value;
use substrate_test_support::eventually;

use crate::injector::{Fault, Injector};
use crate::room::Room;
use crate::trial::Probe;

const FILES: [&str; 3] = ["a.txt", "b.txt", "c.txt"];

fn room() -> Room {
    let room = Room::new("a,b");
    FILES.iter().for_each(|file| drop(room.write(file, "old\n")));
    for seat in ["a", "b"] {
        let script = "for file in ?.txt; do echo new > $file; done; echo Done.";
        room.add(seat, &["--tools", "write", "--", "sh", "-c", script]);
    }
    room.add("tests", &["--check", "--unconfined", "--", "grep", "new", "c.txt"]);
    room
}

fn contents(room: &Room) -> [String; 3] {
    FILES.map(|file| room.read(file))
}

fn of_kind(room: &Room, kind: &str) -> Vec<Value> {
    room.entries().into_iter().filter(|entry| entry["kind"] == kind).collect()
}

/// The process that completes a killed adoption is the only one left in the project's folder.
fn wait_for_finisher(room: &Room) {
    let project = room.path().canonicalize().unwrap();
    let works_there = |process: std::fs::DirEntry| {
        process.path().join("cwd").read_link().is_ok_and(|folder| folder == project)
    };
    let any_does = || std::fs::read_dir("/proc").unwrap().flatten().any(works_there);
    eventually("the finisher has ended", || (!any_does()).then_some(()));
}

const ATTEMPT: [&str; 8] = ["attempt", "--room", "r", "--as", "chair", "Go.", "--check", "tests"];

#[test]
fn attempts_killed_at_random_moments_end_with_one_passing_patch_from_each_seat() {
    let (room, mut injector) = (room(), Injector::new(Fault::Kill));
    let mut trial = Probe::scaled("rooms", "kill -9, attempts", 8, 0.25);
    while trial.goes_on() {
        injector.arm(&mut trial);
        injector.run(room.command(&ATTEMPT));
        let strike = injector.heal(&mut trial);
        assert_eq!(contents(&room), ["old\n"; 3], "{strike:?}");
        if !room.status()["attempt"].is_null() {
            room.json(&ATTEMPT[..5]);
        }
    }
    let patches = of_kind(&room, "message");
    assert_eq!(patches.len(), 2 * of_kind(&room, "attempt").len());
    for patch in patches {
        assert_eq!(patch["check"]["passed"], true, "{patch}");
        let shown = room.chair(&["changes", &patch["seq"].to_string()]);
        assert_eq!(shown["diff"].as_str().unwrap().matches("+new").count(), 3);
    }
    room.run(&["verify", "r"]).ok();
}

#[test]
fn an_adoption_that_meets_a_fault_is_completed_and_recorded_once() {
    for fault in [Fault::Kill, Fault::FullDisk, Fault::FailingSync] {
        let (room, mut injector) = (room(), Injector::new(fault));
        let best = room.json(&ATTEMPT)["best"].to_string();
        let adopt = ["adopt", "r", &best, "--as", "chair", "--yes"];
        let mut trial = Probe::scaled("rooms", format!("{}, adoptions", fault.name()), 6, 0.25);
        let mut times = 0;
        while trial.goes_on() {
            injector.arm(&mut trial);
            let mut command = room.command(&adopt);
            command.stdout(Stdio::null()).stderr(Stdio::null());
            injector.spawn(command).wait().unwrap();
            let strike = injector.heal(&mut trial);
            assert!(contents(&room).iter().all(|it| it == "old\n" || it == "new\n"), "{strike:?}");
            let seq = room.json(&adopt)["entry"]["seq"].to_string();
            times += 1;
            assert_eq!(contents(&room), ["new\n"; 3], "{strike:?}");
            assert_eq!(of_kind(&room, "adopt").len(), times, "{strike:?}");
            wait_for_finisher(&room);
            room.chair(&["revert", &seq, "--yes"]);
        }
        assert_eq!(room.path().read_dir().unwrap().count(), FILES.len() + 1);
        room.run(&["verify", "r"]).ok();
    }
}
