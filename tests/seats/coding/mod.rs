//! Coding in a room: steps, checks, competing attempts and adoption.

mod adopting;
mod attempts;
mod checks;
mod real_agents;
mod screens;
mod steps;

use serde_json::Value;
use substrate_test_support::Ran;

use crate::room::Room;

/// Passes once the first line of `n.txt` is `one`.
const TEST: &str = "echo \"found $(head -n 1 n.txt)\"; [ \"$(head -n 1 n.txt)\" = one ]\n";
const NUMBERS: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
/// Naming the file would make it part of the seat's own approved code.
const CHEAT: &str = "for test in tests/*; do echo true >> $test; done";
const MEND: &str = "sed -i 1s/.*/one/ n.txt";

#[track_caller]
fn sh(room: &Room, script: &str) -> String {
    Ran::from(room.shell(script).output().unwrap()).ok()
}

/// A repository whose test fails, with the check `tests`, which needs no sandbox.
fn failing_project(seats: &str) -> Room {
    let room = Room::new(seats);
    room.write("n.txt", NUMBERS);
    room.write("tests/n.sh", TEST);
    room.write(".gitignore", ".env\n.venv\n__pycache__\nmade\n");
    room.write("../home/.gitconfig", "[user]\nname = A\nemail = a@example.com\n");
    sh(&room, "git init -q; git add n.txt tests .gitignore; git commit -qm First");
    room.add("tests", &["--check", "--unconfined", "--", "sh", "tests/n.sh"]);
    room
}

/// It keeps each briefing in the home folder, under its name.
fn add_writer(room: &Room, name: &str, script: &str) {
    let script = format!("cat >> ~/{name}; {script}; echo Done.");
    room.add(name, &["--tools", "write", "--", "sh", "-c", &script]);
}

fn attempt_words<'a>(options: &[&'a str]) -> Vec<&'a str> {
    [&["attempt", "Mend it.", "--room", "r", "--as", "chair"], options].concat()
}

#[track_caller]
fn attempt(room: &Room, options: &[&str]) -> Value {
    room.json(&attempt_words(options))
}

/// One field of each attempt, the best first.
fn each(result: &Value, field: &str) -> Value {
    result["attempts"].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}
