//! Driven seats in blind rounds and polls.

use serde_json::json;
use substrate_test_support::mock_model::{Server, text};
use substrate_test_support::{Running, assert_has, eventually};

use crate::room::{Room, until};

/// None can answer until all five have started, and they finish in reverse.
#[test]
fn seats_think_at_the_same_time_and_post_in_order() {
    let room = Room::new("s1,s2,s3,s4,s5");
    for seat in 1..=5 {
        let wait = if seat == 5 { "true".into() } else { until(&format!("~/done{}", seat + 1)) };
        room.add_script(
            &format!("s{seat}"),
            &format!("cat > ~/briefing{seat}; {wait}; echo Secret{seat}; touch ~/done{seat}"),
        );
    }
    let _driver = room.attend();
    room.chair(&["blind"]);
    let bodies: Vec<_> =
        room.round("Go.").into_iter().map(|mut entry| entry["body"].take()).collect();
    assert_eq!(bodies, ["Secret1", "Secret2", "Secret3", "Secret4", "Secret5"]);
    assert!((1..=5).all(|seat| !room.read(&format!("../home/briefing{seat}")).contains("Secret")));
    room.assert_sound();

    room.round("Now discuss.");
    assert!((1..=5).all(|seat| room.read("../home/briefing1").contains(&format!("Secret{seat}"))));
}

#[test]
fn no_briefing_presence_or_run_shows_a_blind_answer_early() {
    let room = Room::new("early,late,person");
    room.add_script("early", "printf 'Peli%s' can");
    room.chair(&["blind"]);
    room.chair(&["say", "Go."]);
    let mut attend = room.command(&["attend", "r", "--json"]);
    attend.stdout(std::fs::File::create(room.path().join("../printed")).unwrap());
    let driver = Running(attend.spawn().unwrap());
    let run = room.entry(4)["run"].as_str().unwrap().to_owned();

    // This seat is briefed only after the first answer is in the room.
    room.add_script(
        "late",
        &format!("cat > ~/briefing; echo > ~/started; {}; echo Heron", until("~/go")),
    );
    room.file("../home/started");
    assert!(!room.read("../home/briefing").contains("Pelican"));
    assert!(!room.stored(".substrate/local/presence").contains("\"run\":\""));
    assert!(!room.run(&["runs", "--as", "person"]).ok().contains(&run));
    assert_ne!(room.run(&["replay", &run, "--as", "person"]).status, Some(0));
    assert_ne!(room.run(&["replay", ".withheld", "--as", "person"]).status, Some(0));
    room.write("../home/go", "");
    room.entry(5);

    // The round ends while no driver is there to see it, and after a clean-up.
    drop(driver);
    std::fs::remove_dir_all(room.path().join(".substrate/local")).unwrap();
    assert!(
        room.read("../printed").contains("spoke") && !room.read("../printed").contains("Pelican")
    );
    room.json(&["say", "r", "--as", "person", "Stork"]);
    assert!(room.run(&["replay", &run]).ok().contains("Pelican"));
}

#[test]
fn the_moderators_word_in_a_blind_round_is_heard_by_those_still_thinking() {
    let room = Room::new("person,a");
    room.add_script("a", "echo run >> ~/runs; grep -c 'Think of cost' || true");
    let _driver = room.attend();
    room.chair(&["blind"]);
    room.chair(&["say", "Go."]);
    room.file("../home/runs");
    room.chair(&["redirect"]);
    room.chair(&["say", "Think of cost."]);
    eventually("it thinks again", || (room.read("../home/runs") == "run\nrun\n").then_some(()));
    room.json(&["say", "r", "--as", "person", "Mine."]);
    assert_eq!(room.entry(7)["body"], "1");
}

#[test]
fn seats_vote_abstain_or_are_asked_again() {
    let server = Server::start(|request| match request.body["response_format"].is_null() {
        true => text("No doubt both have merit."),
        false => text(r#"{"choice": "keep", "reason": "It is safer."}"#),
    });
    let room = Room::new("plain,silent,vague,model");
    room.add_script("plain", "grep -q 'Options: drop, keep' && printf '**Drop**\\nIt is old.'");
    room.add_script("silent", "echo PASS");
    room.add_script("vague", "echo 'I would not drop it, nor keep it.'");
    room.add_model("model", "openai", &server, &[]);
    let _driver = room.attend();
    let entries = room.after(&["poll", "XML?", "--options", "drop,keep"]);
    assert_eq!(
        (&entries[0]["option"], &entries[0]["body"]),
        (&json!("drop"), &json!("It is old."))
    );
    assert_has(&entries[2]["reason"], "one of the poll's options");
    assert_eq!(
        (&entries[3]["option"], &entries[3]["usage"]["input"]),
        (&json!("keep"), &json!(30))
    );
    assert_eq!(entries[3]["tally"]["abstained"], json!(["silent", "vague"]));
    room.assert_sound();
}

#[test]
fn a_failing_seats_last_words_wait_for_the_reveal() {
    let room = Room::new("a,person");
    room.add_script("a", "echo Pelican >&2; exit 1");
    let _driver = room.attend();
    room.chair(&["blind"]);
    room.chair(&["say", "Go."]);
    assert_has(&room.entry(4)["reason"], "After the reveal");
    assert!(!room.stored(".substrate/rooms").contains("Pelican"));
    assert!(!room.run(&["status", "r", "--as", "person"]).ok().contains("Pelican"));
}

#[test]
fn a_withheld_entry_is_told_from_one_that_does_not_exist() {
    let room = Room::new("a,b");
    room.chair(&["blind"]);
    room.chair(&["say", "Go."]);
    room.json(&["say", "r", "Mine.", "--as", "a"]);
    assert_eq!(room.error(&["changes", "r", "4", "--as", "b"], 3)["code"], "blind_round");
    assert_eq!(room.error(&["changes", "r", "5", "--as", "b"], 2)["code"], "no_such_entry");
}
