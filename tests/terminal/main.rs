//! The front end, tried through the real binary in a pseudo-terminal.

mod attachments;
mod chatting;
mod commonmark;
mod composer;
mod council;
mod driven;
mod manual;
mod moderating;
mod plain;
mod restoring;
mod rooms;
mod screens;
mod scrolling;
mod settings;
mod steering;
mod tidying;

use serde_json::Value;
use substrate_test_support::{Project, Terminal, project};
use substrate_turns::{Act, Seat, Space};

const SMALL: (u16, u16) = (80, 24);
const MEDIUM: (u16, u16) = (120, 36);

/// A project with the room `api`, in which chair has the floor and builder and critic follow.
fn meeting() -> Project {
    meeting_with(&[])
}

fn meeting_with(flags: &[&str]) -> Project {
    let project = project!();
    let new = ["new", "api", "--topic", "Should v2 drop XML?", "--moderator", "chair"];
    project.json(&[&new, &["--seats", "builder,critic"][..], flags].concat());
    project
}

fn join(project: &Project, name: &str, size: (u16, u16)) -> Terminal {
    let terminal = project.terminal(&["tui", "api", "--as", name], size);
    terminal.wait_until("the first frame", |_| terminal.frames() > 0);
    terminal
}

fn seat(project: &Project, name: &str) -> impl Seat + use<> {
    Space::find(&project.path()).unwrap().seat("api", name.parse().ok()).unwrap()
}

fn act(project: &Project, name: &str, act: Act) {
    seat(project, name).act(act.into()).unwrap();
}

/// Posts as whoever has the floor.
fn speak(project: &Project, text: &str) {
    let floor = seat(project, "chair").status().unwrap().floor.clone();
    act(project, floor.as_str(), Act::say(text));
}

fn last_entry(project: &Project) -> Value {
    project.json(&["read", "api", "--all", "--last", "1", "--as", "chair"])
}

/// The rows within the composer's frame.
fn draft(terminal: &Terminal) -> String {
    let text = terminal.text();
    let (_, composer) = text.rsplit_once("\n╭").unwrap();
    let rows = composer.lines().skip(1).take_while(|row| row.starts_with('│'));
    rows.map(|row| row.trim_matches(['│', ' '])).collect::<Vec<_>>().join("\n")
}

fn configure(project: &Project, file: &str, text: &str) {
    project.write(&format!("../home/.config/substrate/{file}"), text);
}
