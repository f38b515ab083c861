//! Pages, what a seat missed, and search.

use std::ops::ControlFlow;

use substrate_turns::{Act, Query, Search, Seat};

use crate::room;

#[test]
fn what_a_seat_missed_follows_its_own_last_answer() {
    let room = room();
    let missed = |who| room.seqs(who, Query::missed(&room.seat(who).status().unwrap()));
    room.speak("chair");
    room.pass("a");
    room.act("chair", Act::Skip);
    room.speak("c");
    assert_eq!((missed("a"), missed("b"), missed("c")), (vec![4, 5], vec![1, 2, 4, 5], vec![]));
}

#[test]
fn small_pages_add_up_to_the_same_transcript() {
    let room = room();
    room.speak("chair a");
    room.pass("b");
    room.speak("c chair a b");
    for max_bytes in [0, 600, 1 << 20] {
        let small = |query| room.seqs("a", Query { max_bytes, ..query });
        assert_eq!(small(Query::default()), [1, 2, 3, 5, 6, 7, 8]);
        assert_eq!(small(Query::last(5)), [3, 5, 6, 7, 8]);
        assert_eq!(small(Query::last(99)), [1, 2, 3, 5, 6, 7, 8]);
        assert_eq!(small(Query { last: Some(9), ..Query::after(6) }), [7, 8]);
        assert_eq!(small(Query::range(3, 5).with_passes(true)), [3, 4, 5]);
        assert_eq!(small(Query::last(3).with_passes(true)), [6, 7, 8]);
        assert!(
            !room
                .seat("a")
                .read(&Query { max_bytes, ..Query::range(4, 4).with_passes(true) })
                .unwrap()
                .more
        );
        assert!(small(Query::last(0)).is_empty() && small(Query::after(u64::MAX)).is_empty());
    }
}

#[test]
fn decisions_are_read_without_what_lies_between_them() {
    let room = room();
    for speaker in ["chair", "a", "b"] {
        room.act("chair", Act::Decide { text: "So be it.".into(), cites: Vec::new() });
        room.speak(speaker);
    }
    let all = Query::decisions(&room.seat("a").status().unwrap());
    assert_eq!(room.seqs("a", Query { max_bytes: 0, ..all.clone() }), [2, 4, 6]);
    assert_eq!(room.seqs("a", Query { last: Some(2), ..all.clone() }), [4, 6]);
    assert_eq!(room.seqs("a", Query { after: 2, through: Some(5), ..all }), [4]);
}

#[test]
fn search_and_verify_cross_from_one_thread_to_the_next_in_order() {
    let room = room();
    let padding = |seq: u64| " ".repeat(if seq.is_multiple_of(100) { 20_000 } else { 1 });
    for seq in 2..=600_u64 {
        let word = if seq % 7 < 2 { "Needle" } else { "Hay" };
        room.act(&room.floor(), Act::say(format!("{word}{}{seq}", padding(seq))));
    }
    let (search, mut found) = (Search { text: "needle".into(), ..Search::default() }, Vec::new());
    let each = |hit: substrate_turns::Found| {
        assert!(hit.entry.body.ends_with(&hit.entry.seq.to_string()));
        found.push(hit.entry.seq);
        if hit.entry.seq > 580 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    room.space.search(&search, each).unwrap();
    assert_eq!(found, (2..=581).filter(|seq| seq % 7 < 2).collect::<Vec<_>>());

    for seq in [520, 257] {
        let path = room.space.path().join(format!("rooms/r/entries/{seq:06}.md"));
        std::fs::write(&path, std::fs::read_to_string(&path).unwrap() + "More").unwrap();
        assert!(room.space.verify("r").unwrap_err().message.starts_with(&format!("Entry {seq} ")));
    }
}
