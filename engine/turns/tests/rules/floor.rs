//! How the floor moves, and what a repeated act does.

use substrate_turns::{Act, Details, Kind, MAX_BODY_BYTES, Phase, Query};

use crate::{name, redirect, room, room_with};

#[test]
fn the_floor_goes_round_and_returns() {
    let room = room();
    assert_eq!((room.floor(), room.status().turn, room.status().round), ("chair".into(), 1, 1));
    assert_eq!(room.refused("a", Act::say("early")), "not_your_turn");
    assert_eq!(room.refused("stranger", Act::PASS), "not_seated");
    room.speak("chair a b c");
    assert_eq!((room.floor(), room.status().turn, room.status().round), ("chair".into(), 5, 2));
}

#[test]
fn a_name_in_another_case_is_the_same_seat() {
    assert_eq!(room().act("CHAIR", Act::say("Hello")).author.as_str(), "chair");
}

#[test]
fn a_repeat_gets_the_same_entry_even_after_the_end() {
    let room = room();
    let first = room.act("chair", Act::say("Hello").in_turn(1));
    assert_eq!(room.act("chair", Act::say("Hello\r\n").in_turn(1)), first);
    assert_eq!(room.refused("chair", Act::say("Other").in_turn(1)), "stale_turn");
    assert_eq!(room.refused("a", Act::say("Hello").in_turn(1)), "stale_turn");
    assert_eq!(room.refused("a", Act::PASS.in_turn(9)), "stale_turn");
    room.act("chair", Act::Pause);
    assert_eq!(room.act("chair", Act::say("Hello").in_turn(1)), first);
    room.act("chair", Act::End);
    assert_eq!(room.act("chair", Act::say("Hello").in_turn(1)), first);
    assert_eq!(room.refused("a", Act::say("Late").in_turn(2)), "room_ended");
    assert_eq!(room.status().head, 4);
}

#[test]
fn a_repeated_skip_takes_only_one_turn() {
    let room = room();
    room.speak("chair");
    let skip = room.act("chair", Act::Skip.in_turn(2));
    assert_eq!(room.act("chair", Act::Skip.in_turn(2)), skip);
    assert_eq!(
        (room.floor(), skip.details),
        ("b".into(), Details::Skip { seat: Some(name("a")), reason: None })
    );
}

#[test]
fn a_pause_keeps_the_holder_and_the_turn() {
    let room = room();
    room.speak("chair");
    assert_eq!(room.refused("a", Act::Pause), "not_moderator");
    room.act("chair", Act::Pause);
    assert_eq!(room.refused("a", Act::say("x")), "room_paused");
    room.act("chair", Act::Resume);
    assert_eq!(room.act("a", Act::say("x").in_turn(2)).seq, 5);
}

#[test]
fn the_moderator_moves_the_floor_in_a_paused_room_without_resuming() {
    let room = room();
    room.speak("chair");
    room.act("chair", Act::Pause);
    room.act("chair", Act::Skip);
    room.act("chair", redirect("c"));
    assert_eq!((room.floor(), room.status().status), ("c".into(), Phase::Paused));
}

#[test]
fn a_second_redirect_keeps_the_return_point() {
    let room = room();
    room.speak("chair");
    room.act("chair", redirect("c"));
    room.act("chair", Act::TAKE_FLOOR);
    room.speak("chair");
    assert_eq!(
        room.refused("a", Act::say("Written before the interruption").in_turn(2)),
        "stale_turn"
    );
    room.speak("a b c chair");
}

#[test]
fn a_new_topic_is_a_new_turn_for_the_same_holder() {
    let room = room();
    room.speak("chair");
    room.act("chair", Act::change_topic("New"));
    let status = room.status();
    assert_eq!((status.topic.as_str(), status.floor.as_str(), status.turn), ("New", "a", 3));
}

#[test]
fn a_removed_holder_or_return_point_gives_way_to_its_successor() {
    let room = room();
    room.speak("chair");
    room.act("chair", Act::SeatRemove { name: name("a") });
    assert_eq!(room.floor(), "b");
    room.act("chair", Act::TAKE_FLOOR);
    room.act("chair", Act::SeatRemove { name: name("b") });
    assert_eq!(room.refused("chair", Act::SeatRemove { name: name("c") }), "last_seat");
    assert_eq!(room.refused("chair", Act::SeatAdd { name: name("Chair") }), "already_seated");
    assert_eq!(room.refused("chair", Act::SeatAdd { name: name("System") }), "reserved_name");
    room.act("chair", Act::SeatAdd { name: name("d") });
    room.speak("chair c d chair");
}

#[test]
fn unattended_rounds_end_early_when_every_seat_passes() {
    let room = room_with(|setup| setup.rounds = Some(2));
    room.speak("chair a b c a b c");
    room.act("chair", Act::Say { text: "More".into(), rounds: Some(5), next: None, until: None });
    room.speak("a b c");
    room.pass("a b c");
    assert_eq!((room.floor(), room.status().status), ("chair".into(), Phase::Active));
}

#[test]
fn when_everyone_passes_the_room_pauses_without_a_second_write() {
    let room = room();
    room.pass("chair a b");
    room.act("chair", Act::Skip);
    let status = room.status();
    assert_eq!((status.status, status.floor.as_str(), status.head), (Phase::Paused, "chair", 5));
    assert!(status.reason.as_ref().unwrap().contains("Everyone passed"));
    assert_eq!(room.seqs("a", Query::default()), [1, 5]);
}

#[test]
fn blank_and_oversize_messages_are_refused() {
    let room = room();
    assert_eq!(room.refused("chair", Act::say(" \r\n\t")), "empty_message");
    assert_eq!(room.refused("chair", Act::say("x".repeat(MAX_BODY_BYTES + 1))), "too_large");
    assert_eq!(
        room.act("chair", Act::say("x".repeat(MAX_BODY_BYTES) + "\n")).body.len(),
        MAX_BODY_BYTES
    );
}

#[test]
fn only_the_holders_driver_can_speak_as_system() {
    let room = room();
    let give_up = || Act::GiveUp { reason: "It crashed.".into() };
    room.speak("chair");
    assert_eq!(room.refused("system", Act::Skip), "reserved_name");
    assert_eq!(room.refused("b", give_up()), "not_your_turn");
    let skip = room.act("a", give_up().in_turn(2));
    assert_eq!(
        (skip.kind(), skip.headline().unwrap()),
        (Kind::Skip, "system skipped a: It crashed".into())
    );
    room.act("b", Act::Halt { reason: "Log in.".into() });
    assert_eq!(room.status().reason.as_deref(), Some("Log in."));
}
