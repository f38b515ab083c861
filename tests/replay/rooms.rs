//! A room's own history, and the runs behind its turns.

use std::process::Stdio;

use substrate_test_support::{Running, eventually};

use crate::*;

/// Runs a room command, given as words, in the room `api`.
fn act(project: &Project, name: &str, words: &[&str]) {
    project.json(&[&[words[0], "api", "--as", name], &words[1..]].concat());
}

fn meeting() -> Project {
    let project = project!();
    project.json(&[
        "new",
        "api",
        "--topic",
        "XML?",
        "--moderator",
        "chair",
        "--seats",
        "builder,critic",
    ]);
    project
}

fn history(project: &Project, name: &str) -> Terminal {
    let mut terminal = project.terminal(&["tui", "api", "--as", name], LARGE);
    terminal.press("ctrl+r");
    terminal.wait_until("the history", |text| text.contains("Entries") && place(text).is_some());
    terminal
}

#[test]
fn the_floor_moves_between_the_seats_and_passes_and_acts_are_shown() {
    let project = meeting();
    act(&project, "chair", &["say", "Can we drop it?"]);
    act(&project, "builder", &["pass"]);
    act(&project, "chair", &["redirect", "--to", "builder"]);
    let mut terminal = history(&project, "critic");
    let text = wait_on_row(&terminal, &["chair", "redirect", "gave the floor to builder"]);
    assert!(
        ["● builder", "⊘ critic", "✓ chair", "passed"].iter().all(|it| text.contains(it)),
        "{text}"
    );

    act(&project, "builder", &["say", "Two clients still send it."]);
    assert!(wait_on_row(&terminal, &["builder", "Two clients"]).contains("● critic"));
    terminal.wait_for("builder had been lent the floor");
    terminal.press("left left v");
    terminal.wait_until("the room as it was", |text| {
        text.contains("» builder") && text.contains("floor critic, then chair")
    });
    terminal.press("esc");
    terminal.wait_for("Transcript");
}

#[test]
fn a_blind_answer_and_its_run_show_to_a_seat_only_after_the_reveal() {
    let project = meeting();
    project.write("answer", "seventeen");
    project.json(&["agent", "add", "builder", "--", "cat", "answer"]);
    act(&project, "chair", &["blind"]);
    act(&project, "chair", &["say", "Pick a number."]);
    let mut attend = project.command(&["attend", "api"]);
    let mut driver = Running::quiet(attend.stderr(Stdio::null()));
    let answered = || {
        project.json(&["read", "api", "--last", "1", "--as", "chair"])["run"]
            .as_str()
            .map(String::from)
    };
    let run = eventually("builder answers", answered);
    driver.kill();

    let mut moderator = history(&project, "chair");
    wait_on_row(&moderator, &["builder", "seventeen"]);
    moderator.press("enter");
    moderator.wait_for(&format!("run {run}"));

    let mut seat = history(&project, "critic");
    assert_eq!(place(&seat.wait_for("A blind round is under way")), Some((3, 3)));
    seat.press("end right enter esc v w");
    command(&mut seat, "search seventeen");
    seat.wait_for("Nothing matches.");
    seat.press("esc esc");
    seat.submit("/runs");
    seat.wait_for("bundled");
    seat.press("esc");
    seat.submit("/run 4");
    seat.press("ctrl+r");
    seat.wait_for("A blind round is under way");
    let shown = seat.output();
    assert!(!shown.contains(&run[..8]), "{shown}");
    assert!(!seat.text().contains("seventeen"));

    act(&project, "critic", &["say", "Four."]);
    assert_eq!(place(&seat.wait_for("Four.")), Some((5, 5)));
    seat.press("left");
    wait_on_row(&seat, &["builder", "seventeen"]);
    seat.press("enter");
    seat.wait_for(&format!("run {run}"));
    seat.press("p");
    seat.wait_for("Pick a number.");
}

#[test]
fn the_windows_title_is_the_rooms_again_after_its_history() {
    let project = meeting();
    let mut terminal = history(&project, "chair");
    eventually("the replay's title", || (terminal.title() == "api · replay").then_some(()));
    terminal.press("esc");
    eventually("the room's title", || terminal.title().starts_with("Your turn").then_some(()));
}
