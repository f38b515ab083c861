//! Getting into a room and between rooms: the first run, the list, search, forks and exports.

use crate::*;

#[test]
fn a_newcomer_gets_from_nothing_to_a_conversation_by_what_the_screen_says() {
    let project = project!();
    let mut terminal = project.terminal(&[], SMALL);
    terminal.wait_for("New room");
    terminal.press("n");
    terminal.submit("Should v2 drop XML?");
    terminal.click_on("[ create ]");
    terminal.wait_for("You open the meeting");
    terminal.submit("What breaks?");
    terminal.wait_for("/as builder");
    terminal.submit("/as builder");
    terminal.wait_for("Your turn");
    terminal.submit("Two clients.");
    terminal.wait_for("critic has the floor");
    assert_eq!(project.json(&["read", "v2-drop-xml"])["author"], "builder");
    terminal.press("ctrl+q");
    project.terminal(&[], SMALL).wait_for("Two clients.");
}

#[test]
fn the_form_keeps_its_answers_after_a_mistake_and_offers_templates() {
    let project = project!();
    let mut terminal = project.terminal(&["--as", "chair"], SMALL);
    terminal.press("n");
    terminal.submit("Which database?");
    terminal.press("right enter");
    terminal.paste("a/b");
    terminal.click_on("[ create ]");
    terminal.wait_for("`a/b`");
    assert!(!project.path().join(".substrate").exists());
    terminal.click_on("Seats");
    terminal.press("ctrl+u");
    terminal.click_on("[ create ]");
    terminal.wait_for("Your turn");
    assert_eq!(project.json(&["status", "database"])["seats"][1], "skeptic");
}

fn two_rooms() -> Project {
    let project = meeting();
    project.json(&[
        "new",
        "release",
        "--topic",
        "Ship?",
        "--moderator",
        "ops",
        "--seats",
        "qa,chair",
    ]);
    project
}

#[test]
fn the_list_counts_news_and_each_room_keeps_its_own_draft() {
    let project = two_rooms();
    let mut chair = join(&project, "chair", MEDIUM);
    chair.wait_for("release");
    chair.paste("For api");
    project.json(&["say", "release", "Friday?", "--as", "ops"]);
    chair.wait_for("release    1");
    chair.click_on("release");
    assert!(!chair.wait_for("Friday?").contains("For api"));
    chair.press("ctrl+o");
    chair.submit("xml");
    chair.wait_for("For api");
}

#[test]
fn search_goes_to_the_matching_line_in_another_room() {
    let project = two_rooms();
    let filler = "filler\n".repeat(100);
    project.json(&["say", "release", &format!("{filler}The Café closes\n{filler}"), "--as", "ops"]);
    let mut chair = join(&project, "chair", SMALL);
    chair.press("ctrl+f c a f é");
    chair.wait_for("release #2 ops");
    chair.press("enter");
    assert!(chair.wait_gone("Search").contains("▌ The Café closes"), "{}", chair.text());
}

#[test]
fn a_fork_is_entered_and_an_export_never_replaces_a_file() {
    let project = meeting();
    speak(&project, "First");
    speak(&project, "Second");
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("/fork what-if 2");
    assert!(!chair.wait_for("Forked from api at #2.").contains("Second"));
    chair.submit("/export");
    chair.wait_for("Saved as what-if.html.");
    assert!(project.read("what-if.html").contains("First"));
    project.write("notes.md", "mine");
    chair.submit("/export notes.md");
    chair.wait_for("notes.md could not be written");
    assert_eq!(project.read("notes.md"), "mine");
}

#[test]
fn someone_without_a_seat_can_watch_and_is_told_so() {
    let project = meeting();
    let mut guest = join(&project, "guest", SMALL);
    guest.wait_for("watching as guest");
    speak(&project, "Welcome");
    guest.wait_for("Welcome");
    guest.submit("Hello");
    guest.wait_for("guest has no seat in api.");
}

#[test]
fn a_room_that_is_taken_away_is_reported_and_shown_again_when_it_is_back() {
    let project = meeting();
    let chair = join(&project, "chair", MEDIUM);
    let (room, away) = (project.path().join(".substrate/rooms/api"), project.path().join("away"));
    std::fs::rename(&room, &away).unwrap();
    chair.wait_for("cannot be read");
    std::fs::rename(&away, &room).unwrap();
    speak(&project, "Back again");
    assert!(!chair.wait_for("Back again").contains("cannot be read"));
}

#[test]
fn another_history_of_the_same_length_replaces_what_is_shown() {
    let project = meeting();
    project.json(&["fork", "api", "other"]);
    project.json(&["say", "other", "Their line", "--as", "chair"]);
    speak(&project, "Our line");
    let chair = join(&project, "critic", MEDIUM);
    chair.wait_for("Our line");
    let rooms = project.path().join(".substrate/rooms");
    std::fs::rename(rooms.join("api"), project.path().join("old")).unwrap();
    std::fs::rename(rooms.join("other"), rooms.join("api")).unwrap();
    assert!(!chair.wait_for("Their line").contains("Our line"));
}

#[test]
fn a_long_list_of_rooms_is_counted_and_paged() {
    let project = meeting();
    for room in 10..50 {
        project.json(&[
            "new",
            &format!("r{room}"),
            "--topic",
            "T",
            "--seats",
            "a",
            "--as",
            "chair",
        ]);
    }
    let mut chair = join(&project, "chair", MEDIUM);
    assert!(chair.wait_for("▶ 40 ╯").contains("Rooms · 41"));
    chair.press("shift+tab pagedown pagedown");
    chair.wait_for("r49");
}
