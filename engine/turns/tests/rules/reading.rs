use substrate_turns::{Act, Query, Seat};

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
        assert!(small(Query::last(0)).is_empty() && small(Query::after(u64::MAX)).is_empty());
    }
}
