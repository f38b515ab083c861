//! Blind rounds and polls: who sees an answer, and when.

use substrate_turns::{Act, Query, Seat};

use crate::{Fixture, name, redirect, room};

/// Entries 4 and 5 are the answers of `a` and `b`.
fn two_answers_in() -> Fixture {
    let room = room();
    room.act("chair", Act::Blind);
    room.speak("chair a b");
    room
}

fn vote(option: &str) -> Act {
    Act::Vote { option: option.into(), text: None }
}

#[test]
fn only_the_author_and_the_moderator_see_an_answer_early() {
    let room = two_answers_in();
    assert_eq!(room.seqs("chair", Query::default()), [1, 2, 3, 4, 5]);
    assert_eq!(room.seqs("b", Query::default()), [1, 2, 3, 5]);
    assert_eq!(room.seqs("c", Query::last(2)), [2, 3]);
    assert_eq!(room.seat("c").entry(4), Ok(None));
    room.speak("c");
    assert_eq!(room.seqs("c", Query::after(3)), [4, 5, 6]);
}

#[test]
fn a_cursor_stops_before_the_first_withheld_answer() {
    let room = two_answers_in();
    room.act("chair", redirect("b"));
    assert_eq!(room.seqs("b", Query::after(2)), [3]);
    assert_eq!(room.seat("b").read(&Query::default()).unwrap().cursor, 3);
}

#[test]
fn a_seat_is_later_given_the_answers_that_came_before_its_own() {
    let room = two_answers_in();
    room.speak("c chair a");
    let status = room.seat("b").status().unwrap();
    assert_eq!(room.seqs("b", Query::missed(&status)), [4, 5, 6, 7, 8]);
}

#[test]
fn a_round_under_way_stays_open_when_the_next_is_to_be_blind() {
    let room = room();
    room.speak("chair a");
    room.act("chair", Act::Blind);
    room.act("chair", Act::TAKE_FLOOR);
    room.speak("chair b c");
    assert_eq!(room.status().blind_since, None);
    room.speak("chair");
    assert_eq!(room.status().blind_since, Some(9));
}

#[test]
fn only_the_moderator_can_fork_withheld_answers() {
    let room = two_answers_in();
    let fork = |new, at, who| room.space.fork("r", &name(new), Some(at), Some(name(who)));
    assert_eq!(fork("x", 4, "c").unwrap_err().code, "blind_round");
    assert_eq!(fork("x", 3, "c").unwrap().head, 3);
    assert_eq!(fork("y", 5, "chair").unwrap().blind_since, Some(3));
}

#[test]
fn a_poll_ends_in_a_tally_that_shows_dissent() {
    let room = room();
    assert_eq!(room.refused("chair", vote("drop")), "no_poll");
    room.act(
        "chair",
        Act::Poll { question: "Drop it?".into(), options: vec!["keep".into(), " drop".into()] },
    );
    assert_eq!(room.refused("a", vote("maybe")), "unknown_option");
    assert_eq!(room.refused("a", Act::say("drop")), "poll_open");
    let cast = room.act("a", vote("DROP").in_turn(2));
    assert_eq!(room.act("a", vote("DROP").in_turn(2)), cast);
    room.act("b", vote("keep"));
    assert_eq!((room.seqs("c", Query::default()), room.status().tally.clone()), (vec![1, 2], None));

    let closing = room.act("c", Act::PASS);
    assert!(closing.is_visible());
    assert_eq!(closing.notes(), ["Tally: keep 1 (b); drop 1 (a). Abstained: c."]);
    assert_eq!(closing.derived.tally.unwrap().winner(), None);
}

#[test]
fn a_seat_that_last_looked_long_ago_is_given_no_more_and_no_less() {
    let room = room();
    let seat = room.seat("c");
    seat.status().unwrap();
    room.act("chair", Act::Blind);
    room.speak("chair a b");
    assert_eq!(seat.entry(4), Ok(None));
    room.speak("c");
    assert!(seat.entry(4).unwrap().is_some());
}
