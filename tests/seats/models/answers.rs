//! What a model's words come to in a room: votes, nominations, and reasoning that stays out.

use serde_json::{Value, json};
use substrate_test_support::assert_has;
use substrate_test_support::mock_model::{Server, text};

use crate::room::Room;

/// The entry of a seat that gives these answers in turn, and all of them.
fn vote(options: &str, answers: &'static [&str]) -> Value {
    let server = Server::start(|request| text(answers[request.number]));
    let room = Room::new("a");
    room.add_model("a", "openai", &server, &[]);
    let _driver = room.attend();
    let entry = room.after(&["poll", "Which?", "--options", options]).remove(0);
    assert_eq!(server.requests().len(), answers.len(), "{entry}");
    entry
}

#[test]
fn a_vote_is_counted_when_it_is_clear_and_else_asked_for_again() {
    let weighed = &["**Postgres**: solid, but too heavy.\n\nMy vote: SQLite"];
    assert_eq!(vote("Postgres,SQLite", weighed)["option"], "SQLite");
    assert_eq!(vote("C,C#", &["**C#**"])["option"], "C#");
    assert_eq!(vote("A,B", &["<think>A\nNo, it is slow.</think>\nB"])["option"], "B");
    let fenced =
        &["A: slow.\nB: fast.", "```json\n{\"choice\": \"B\", \"reason\": \"Fast.\"}\n```"];
    let entry = vote("A,B", fenced);
    assert_eq!((&entry["option"], &entry["body"]), (&json!("B"), &json!("Fast.")));
    assert_has(&vote("A,B", &["A: too slow.", "A or B"])["reason"], "Asked twice");
}

#[test]
fn an_escaped_name_is_nominated() {
    let room = Room::with(&["--seats", "a,b,data_lead", "--order", "nominated"]);
    room.add_script("a", r"printf '%s\n' Over. 'NEXT: data\_lead'");
    ["b", "data_lead"].iter().for_each(|name| room.add_script(name, "echo $SUBSTRATE_AS"));
    let _driver = room.attend();
    let bodies: Vec<_> = room.round("Go.").iter().map(|entry| entry["body"].clone()).collect();
    assert_eq!(bodies, ["Over.", "data_lead", "b"]);
}

#[test]
fn reasoning_between_tags_is_in_the_run_and_not_in_the_room() {
    const ANSWERS: [&str; 3] = [
        "<think> I have no news.</think>\n\nPASS",
        "I have no news. The template opened this.\n</think>\n\nKeep it.",
        "<think> and </think> are the tags to strip.",
    ];
    let server = Server::start(|request| text(ANSWERS[request.number]));
    let room = Room::new("a,b,c,script");
    for (name, provider) in [("a", "ollama"), ("b", "openai"), ("c", "gemini")] {
        room.add_model(name, provider, &server, &[]);
    }
    room.add_script("script", "echo '<think>I have no news.</think>Drop it.'");
    let _driver = room.attend();
    let entries = room.round("Go.");
    assert_eq!(entries[0]["kind"], "pass");
    let bodies: Vec<_> = entries[1..].iter().map(|entry| &entry["body"]).collect();
    assert_eq!(bodies, ["Keep it.", ANSWERS[2], "Drop it."]);
    assert!(!room.stored(".substrate/rooms").contains("no news"));
    for entry in &entries[..2] {
        let events = room.events(&entry["run"]);
        let answer = events.iter().find(|event| event["kind"] == "answer").unwrap();
        let first = &answer["data"]["message"]["content"][0];
        assert_eq!(first["type"], "reasoning");
        assert_has(&first["text"], "I have no news.");
    }
    room.assert_sound();
}
