//! Rooms through the real binary.

mod attachments;
mod commands;
mod damage;
mod export;
mod races;
mod saved_files;
mod secrets;
mod tidying;

use serde_json::Value;
use substrate_test_support::{Project, project};

const ROOM_YAML: &str = ".substrate/rooms/api/room.yaml";

/// A project with the room `api`, which `chair` moderates for the seats `a` and `b`.
fn api(options: &[&str]) -> Project {
    let project = project!();
    project.json(
        &[&["new", "api", "--topic", "XML?", "--seats", "a,b", "--as", "chair"], options].concat(),
    );
    project
}

/// Entries 2 to 4 are `One`, `Two` and `Three`, and `chair` has the floor again.
fn after_one_round() -> Project {
    let project = api(&[]);
    for (who, text) in [("chair", "One"), ("a", "Two"), ("b", "Three")] {
        say(&project, who, text);
    }
    project
}

#[track_caller]
fn say(project: &Project, who: &str, text: &str) -> Value {
    project.json(&["say", "api", "--as", who, "--", text])
}

#[track_caller]
fn status(project: &Project) -> Value {
    project.json(&["status", "api"])
}

#[track_caller]
fn floor(project: &Project) -> String {
    status(project)["floor"].as_str().unwrap().into()
}

#[track_caller]
fn bodies(project: &Project, room: &str) -> Vec<String> {
    let entries =
        project.json_lines(&["read", room]).into_iter().filter(|entry| entry["kind"] == "message");
    entries.map(|entry| entry["body"].as_str().unwrap().into()).collect()
}

fn entry_path(seq: u64) -> String {
    format!(".substrate/rooms/api/entries/{seq:06}.md")
}

#[track_caller]
fn edit(project: &Project, path: &str, from: &str, to: &str) {
    let text = project.read(path);
    assert!(text.contains(from), "{text}");
    project.write(path, text.replacen(from, to, 1));
}

fn remove(project: &Project, path: &str) {
    std::fs::remove_file(project.path().join(path)).unwrap();
}
