//! Notes to a seat at work, and its requests to the moderator.

use std::ops::ControlFlow;

use substrate_turns::{Act, Need, Search, Seat};

use crate::{name, room};

fn ask(needs: Need) -> Act {
    Act::Request { needs, text: "cat pelican.txt".into() }
}

#[test]
fn a_note_needs_a_seat_at_work_and_leaves_its_turn_alone() {
    let (room, note) = (room(), Act::Steer { text: "Mind the tests.".into() });
    assert_eq!(room.refused("chair", note.clone()), "nobody_at_work");
    room.speak("chair");
    assert_eq!(room.refused("b", note.clone()), "not_moderator");
    assert_eq!(room.refused("chair", Act::Steer { text: " \r\n".into() }), "empty");
    let sent = room.act("chair", note.clone().in_turn(2));
    assert_eq!(room.act("chair", note.in_turn(2)), sent);
    room.act("a", Act::say("Done.").in_turn(2));
}

#[test]
fn only_the_holder_asks_and_only_the_moderator_responds_once() {
    let room = room();
    assert_eq!(room.refused("chair", ask(Need::Reply)), "nobody_to_ask");
    room.speak("chair");
    assert_eq!(room.refused("b", ask(Need::Command)), "not_your_turn");
    let seq = room.act("a", ask(Need::Command)).seq;
    assert_eq!(room.refused("a", Act::Allow { seq }), "not_moderator");
    room.act("chair", Act::Allow { seq });
    assert_eq!(room.refused("chair", Act::Allow { seq }), "no_request");

    let question = room.act("a", ask(Need::Reply)).seq;
    assert_eq!(room.refused("chair", Act::Allow { seq }), "no_request");
    assert_eq!(room.refused("chair", Act::Allow { seq: question }), "nothing_to_allow");
    room.act("chair", Act::Skip);
    assert_eq!(room.refused("chair", Act::Refuse { seq: question }), "no_request");
}

#[test]
fn nothing_is_asked_in_a_blind_round() {
    let room = room();
    room.act("chair", Act::Blind);
    room.speak("chair");
    assert_eq!(room.refused("a", ask(Need::Reply)), "blind_round");
}

#[test]
fn other_seats_read_a_question_but_not_a_call() {
    let room = room();
    room.speak("chair");
    let (call, question) =
        (room.act("a", ask(Need::Edit)).seq, room.act("a", ask(Need::Reply)).seq);
    for (reader, seen) in
        [("chair", vec![call, question]), ("a", vec![call, question]), ("b", vec![question])]
    {
        let has_body = |seq: &u64| !room.seat(reader).entry(*seq).unwrap().unwrap().body.is_empty();
        assert_eq!(Vec::from_iter([call, question].into_iter().filter(has_body)), seen);
        let search =
            Search { text: "pelican".into(), room: None, author: None, reader: Some(name(reader)) };
        let mut found = Vec::new();
        let note = |it: substrate_turns::Found| {
            found.push(it.entry.seq);
            ControlFlow::Continue(())
        };
        room.space.search(&search, note).unwrap();
        found.sort_unstable();
        assert_eq!(found, seen);
    }
}

#[test]
fn requests_are_taken_only_while_the_moderator_offers() {
    let room = room();
    assert!(room.seat("b").take_requests().is_none());
    let offer = room.seat("chair").take_requests();
    assert!(room.seat("a").are_requests_taken());
    drop(offer);
    assert!(!room.seat("a").are_requests_taken());
}
