//! Races between processes.

use std::process::Stdio;

use substrate_rooms::{Damage, Error, Space};

use crate::{api, bodies};

const SPEAKERS: [&str; 3] = ["chair", "a", "b"];

#[test]
fn twelve_processes_racing_for_each_turn_give_one_entry_a_turn() {
    let project = api(&[]);
    let mut winners = Vec::new();
    for (turn, who) in (1..=30).zip(SPEAKERS.iter().cycle()) {
        let racer = |index| {
            let text = format!("Turn {turn}, racer {index}");
            let mut command = project.command(&["say", "api", &text, "--as", who]);
            if index % 2 == 0 {
                command.args(["--turn", &turn.to_string()]);
            }
            (command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(), text)
        };
        for (mut racer, text) in (0..12).map(racer).collect::<Vec<_>>() {
            match racer.wait().unwrap().code() {
                Some(0) => winners.push(text),
                other => assert_eq!(other, Some(3)),
            }
        }
        assert_eq!(winners.len(), turn);
    }
    assert_eq!(bodies(&project, "api"), winners);
    project.json(&["verify"]);
}

#[test]
fn entries_that_git_removes_before_a_scan_are_missing_and_no_disk_fault() {
    let project = api(&[]);
    let room = Space::find(&project.path()).unwrap().room(&"api".parse().unwrap()).unwrap();
    std::fs::remove_dir_all(room.entries_path()).unwrap();
    let error = room.scan(1, Ok, |_| Ok(())).unwrap_err();
    assert!(matches!(error, Error::Damaged { damage: Damage::Missing, .. }), "{error}");
}
