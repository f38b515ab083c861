//! Asking some seats, handing the floor back, retries and corrections.

use substrate_turns::{Act, Query};

use crate::{name, room};

fn retry(seq: u64, with: Option<&str>) -> Act {
    Act::Retry { seq, with: with.map(name) }
}

fn amend(seq: u64, text: &str) -> Act {
    Act::Amend { seq, text: text.into() }
}

fn question() -> Act {
    Act::Say { text: "Which one?".into(), rounds: None, next: Some(name("CHAIR")), until: None }
}

#[test]
fn the_seats_that_are_asked_answer_in_that_order_and_no_other_does() {
    let room = room();
    room.act("chair", Act::ask([name("C"), name("a")], "Why?"));
    assert_eq!(room.status().next, name("a"));
    room.speak("c");
    assert_eq!(room.status().question, Some(2));
    room.speak("a");
    assert_eq!((room.floor(), room.status().round), ("chair".into(), 1));
    assert_eq!(room.refused("chair", Act::ask([name("a"), name("z")], "")), "not_seated");
}

#[test]
fn a_seat_hands_the_floor_back_and_the_round_then_goes_on() {
    let room = room();
    room.speak("chair");
    room.act("a", question());
    room.speak("chair b");
    room.act("c", question());
    assert!(room.floor() == "chair" && !room.status().extra);
    room.act("chair", Act::Blind);
    room.speak("chair");
    assert_eq!(room.refused("a", question()), "blind_round");
}

#[test]
fn a_retry_replaces_the_latest_version_and_leaves_the_round_where_it_was() {
    let room = room();
    room.speak("chair a");
    room.act("chair", retry(3, None));
    assert_eq!(room.act("a", Act::say("Better")).derived.replaces, Some(3));
    room.act("chair", retry(3, Some("c")));
    assert_eq!(room.act("c", Act::say("Best")).derived.replaces, Some(5));
    room.act("chair", retry(7, None));
    assert_eq!(room.act("c", Act::PASS).derived.replaces, None);
    assert_eq!(room.floor(), "b");
    assert_eq!(room.seqs("b", Query::missed(&room.status())), [1, 2, 4, 6, 7, 8]);
}

#[test]
fn a_stand_in_has_its_seat_for_one_turn() {
    let room = room();
    room.speak("chair");
    room.act("chair", Act::Skip);
    room.act("chair", retry(3, Some("guest")));
    assert_eq!(room.act("guest", Act::say("Here")).derived.replaces, Some(3));
    assert_eq!(room.status().seats, ["a", "b", "c"].map(name));
    room.speak("b c chair");
}

#[test]
fn only_a_seats_turn_is_retried_and_only_ones_own_message_amended() {
    let room = room();
    room.speak("chair a");
    for (who, act, code) in [
        ("chair", retry(1, None), "cannot_retry"),
        ("chair", retry(2, Some("a")), "cannot_retry"),
        ("chair", retry(3, Some("chair")), "cannot_retry"),
        ("chair", retry(9, None), "no_such_entry"),
        ("b", retry(3, None), "not_moderator"),
        ("chair", amend(3, "Mine"), "cannot_amend"),
        ("chair", amend(1, "Mine"), "cannot_amend"),
        ("a", amend(0, "Mine"), "no_such_entry"),
    ] {
        assert_eq!(room.refused(who, act), code);
    }
    let turn = room.status().turn;
    assert_eq!(room.act("a", amend(3, "Once")).derived.replaces, Some(3));
    assert_eq!(room.act("a", amend(3, "Twice")).derived.replaces, Some(4));
    assert_eq!((room.floor(), room.status().turn), ("b".into(), turn));
}

#[test]
fn the_state_remembers_the_latest_200_replacements() {
    let room = room();
    room.speak("chair");
    (2..203).for_each(|seq| _ = room.act("chair", amend(seq, "Again")));
    let status = room.status();
    assert_eq!((status.replacement_of(2), status.latest_version(3)), (None, 203));
}
