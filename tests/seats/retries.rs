//! Asking for a turn again, and correcting a message.

use substrate_test_support::Ran;
use substrate_test_support::mock_model::{Server, text};

use crate::briefing::KEEPER;
use crate::coding_agents::sign_in;
use crate::room::Room;

#[test]
fn a_retry_sees_the_room_as_it_was_and_later_briefings_hold_only_what_is_new() {
    let room = Room::new("a");
    room.add_script("a", KEEPER);
    let _driver = room.attend();
    room.round("Is it thre?");
    room.round("Another matter.");
    assert_eq!(room.chair(&["amend", "2", "Is it three?"])["replaces"], 2);
    let answer = room.chair(&["retry", "#3"]);
    assert_eq!((&answer["replaces"], &answer["body"]), (&3.into(), &"Answer 2.".into()));
    room.round("Go on.");

    let holds = |number: u8| {
        let briefing = room.read(&format!("../home/briefing.{number}"));
        ["thre?", "three?", "Answer 0.", "Another matter.", "Answer 2."]
            .map(|it| briefing.contains(it))
    };
    assert_eq!(holds(2), [false, true, false, false, false]);
    assert_eq!(holds(3), [false, true, false, true, true]);
    assert_eq!(room.entry(3)["body"], "Answer 0.");
    for command in ["read", "export"] {
        assert!(room.run(&[command, "r"]).ok().replace('\\', "").contains("replaced by #8"));
    }
    room.assert_sound();
}

#[test]
fn with_nobody_attending_the_command_runs_an_agent_that_has_no_seat() {
    let (room, server) = (Room::new("a"), Server::start(|_| text("Better.")));
    room.add_model("other", "openai", &server, &[]);
    room.chair(&["say", "Go."]);
    room.json(&["say", "r", "Poor.", "--as", "a"]);
    let answer = room.chair(&["retry", "3", "--with", "other"]);
    assert_eq!((&answer["author"], &answer["replaces"]), (&"other".into(), &3.into()));
    assert_eq!(room.status()["seats"], serde_json::json!(["a"]));
    assert!(!server.requests()[0].text().contains("Poor."));

    // A person's turn is only asked for.
    assert_eq!(room.chair(&["retry", "5", "--with", "a"])["kind"], "retry");
    assert_eq!(room.json(&["say", "r", "Best.", "--as", "a"])["replaces"], 5);
    let unknown = room.run(&["retry", "r", "7", "--with", "othr", "--as", "chair"]);
    assert!(unknown.stderr.contains("`other`") && room.status()["head"] == 7, "{}", unknown.stderr);
    room.assert_sound();
}

#[test]
fn a_model_or_an_own_agent_stands_in_and_takes_no_seat_from_its_namesake() {
    let (room, server) = (Room::new("a"), Server::start(|_| text("From the model.")));
    room.add_script("a", "echo From the script.");
    room.json(&["agent", "add", "mine", "--user", "--", "echo", "From my own."]);
    room.chair(&["say", "Go."]);
    room.json(&["say", "r", "Poor.", "--as", "a"]);
    let retry = |with: &[&str]| {
        let answer = room.chair(&[&["retry", "3", "--with"], with].concat());
        ["author", "body"].map(|field| answer[field].as_str().unwrap().to_owned())
    };
    assert_eq!(retry(&["openai/a", "--base-url", &server.url]), ["a-2", "From the model."]);
    assert_eq!(retry(&["mine"]), ["mine", "From my own."]);
    assert_eq!(retry(&["a-2"]), ["a-2", "From the model."]);
    assert_eq!(retry(&["a"]), ["a", "From the script."]);

    // One that can't run is refused before anything is written.
    let head = room.status()["head"].take();
    let model = ["openai/b", "--base-url", &server.url, "--key-env", "UNSET_KEY"];
    let ran = room.run(&[&["retry", "r", "3", "--as", "chair", "--with"], &model[..]].concat());
    assert!(ran.stderr.contains("UNSET_KEY") && room.status()["head"] == head, "{}", ran.stderr);
    room.assert_sound();
}

#[test]
#[ignore = "needs the coding agents"]
fn a_preset_stands_in_without_a_definition_needs_coding_agents() {
    let (room, server) = (Room::new("a"), Server::start(|_| text("Better.")));
    room.chair(&["say", "Go."]);
    room.json(&["say", "r", "Poor.", "--as", "a"]);
    for preset in ["claude", "codex"] {
        let mut retry = room.command(&["retry", "r", "3", "--with", preset, "--as", "chair"]);
        sign_in(&room, &server, &mut retry);
        let answer = Ran::from(retry.output().unwrap()).ok();
        assert!(answer.contains(preset) && answer.contains("Better."), "{answer}");
    }
    assert_eq!(room.status()["seats"], serde_json::json!(["a"]));
}

#[test]
fn a_retry_that_fails_says_why_and_the_old_answer_stands() {
    let room = Room::new("a");
    room.add_script("a", "echo Broken >&2; exit 1");
    room.chair(&["say", "Go."]);
    room.json(&["say", "r", "By hand.", "--as", "a"]);
    let ran = room.run(&["retry", "r", "3", "--as", "chair"]);
    assert!(ran.status == Some(1) && ran.stderr.contains("Broken"), "{}", ran.stderr);
    assert_eq!(room.status().get("replaced"), None);
}

#[test]
fn a_blind_answer_is_tried_again_without_the_others() {
    let room = Room::new("a,b");
    room.add_script("b", KEEPER);
    room.chair(&["blind"]);
    room.chair(&["say", "Go."]);
    room.json(&["say", "r", "An anchor.", "--as", "a"]);
    room.json(&["say", "r", "Mine.", "--as", "b"]);
    room.chair(&["retry", "5"]);
    let briefing = room.read("../home/briefing.0");
    assert!(briefing.contains("Go.") && !briefing.contains("anchor"), "{briefing}");
}
