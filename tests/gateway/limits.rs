//! Requests that are too large, too frequent or broken off.

use substrate_test_support::eventually;

use crate::Room;
use crate::clients::http::{self, JSON, get, post};

#[test]
fn oversize_requests_are_refused_and_the_largest_text_is_not() {
    let room = Room::new();
    let _server = room.serve();
    let url = room.invite("chair");
    let (say, too_large) = (format!("{url}/say?turn=1"), (413, "too_large".to_owned()));
    for route in ["say?turn=1", "mcp", "seat", "form?call=say"] {
        // The body is never sent, so the answer cannot have waited for it.
        let promised = format!("{JSON}Content-Length: 10000000000\r\n");
        assert_eq!(http::send("POST", &format!("{url}/{route}"), &promised, b"").status, 413);
    }
    assert_eq!(post(&say, &"x".repeat((1 << 20) + 1)).refusal(), too_large);
    assert_eq!(
        http::send("GET", &format!("{say}&text={}", "x".repeat(70_000)), "", b"").status,
        414
    );
    let half = "x".repeat(600_000);
    assert_eq!(post(&format!("{say}&part=1&of=3"), &half).status, 200);
    assert_eq!(post(&format!("{say}&part=2&of=3"), &half).refusal(), too_large);
    assert_eq!(post(&format!("{say}&part=1&of=1001"), "x").status, 400);
    assert_eq!(room.head(), 1);

    // In JSON each of these takes six bytes.
    room.run_with_input(&["say", &url], &[1; 1 << 20]).ok();
    assert_eq!(room.last().body.len(), 1 << 20);
}

#[test]
fn an_invite_that_asks_too_often_is_refused_and_others_are_not() {
    let room = Room::new();
    let _server = room.serve();
    let (eager, calm) = (format!("{}/status", room.invite("critic")), room.invite("builder"));
    let refused = (0..5000).map(|_| get(&eager)).find(|answer| answer.status != 200).unwrap();
    assert_eq!(refused.refusal(), (429, "too_frequent".into()));
    assert!(refused.headers.contains(&"retry-after: 1".into()));
    assert_eq!(get(&calm).status, 200);
    eventually("it may ask again", || (get(&eager).status == 200).then_some(()));
}

#[test]
fn waits_that_were_broken_off_are_forgotten() {
    let room = Room::new();
    let _server = room.serve();
    let url = room.invite("critic");
    let is_refused = || get(&format!("{url}/status")).body.contains("open already");
    let mut waits = Vec::new();
    eventually("the invite has no request left", || {
        waits.push(http::begin("GET", &format!("{url}/wait?timeout=3000"), "", b""));
        is_refused().then_some(())
    });
    drop(waits);
    eventually("it has again", || (get(&url).status == 200).then_some(()));
}

#[test]
fn a_body_that_breaks_off_posts_nothing_and_a_lost_answer_doubles_nothing() {
    let room = Room::new();
    let _server = room.serve();
    let say = format!("{}/say?turn=1", room.invite("chair"));
    for sent in ["", "The whole", "The whole text"] {
        let stream = http::begin("POST", &say, "Content-Length: 15\r\n", sent.as_bytes());
        stream.shutdown(std::net::Shutdown::Write).unwrap();
        let _ = std::io::read_to_string(stream);
    }
    assert_eq!(room.head(), 1);
    (0..20).for_each(|_| drop(http::begin("POST", &say, "", b"The whole text.")));
    assert_eq!(post(&say, "The whole text.").json()["seq"], 2);
    assert_eq!(room.story(), ["chair message The whole text."]);
}
