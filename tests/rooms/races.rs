//! Races between processes.

use std::process::Stdio;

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
