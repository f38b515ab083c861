//! Requests that are too large, too frequent, broken off or senseless.

use std::io::Write;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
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

#[rustfmt::skip]
const ROUTES: [&str; 19] = [
    "", "/", "/status", "/read", "/read", "/say", "/say", "/pass", "/vote", "/hand", "/search", "/moderate",
    "/moderate", "/fork", "/export", "/form", "/mcp", "/seat", "/../%2e%2e//read",
];
#[rustfmt::skip]
const NAMES: [&str; 26] = [
    "after", "through", "offset", "last", "decisions", "passes", "skip", "text", "text", "turn", "next", "rounds",
    "option", "options", "part", "of", "action", "to", "name", "cites", "time", "new", "at", "format", "call", "room",
];
#[rustfmt::skip]
const VALUES: [&str; 28] = [
    "", "0", "1", "2", "3", "-1", "1e999", "NaN", "18446744073709551615", "18446744073709551616", "4294967296",
    "yes", "api", "critic", "system", "..%2F..", "%00", "%FF", "%", "%E6%97%A5", "a,b", "[[]]", "html", "say",
    "redirect", "decide", "poll", "budget",
];

/// `SUBSTRATE_FAULTS` asks for a longer run.
#[test]
fn no_request_fails_the_server_or_damages_the_room() {
    let cases = std::env::var("SUBSTRATE_FAULTS").map_or(3000, |cases| cases.parse().unwrap());
    let room = Room::new();
    let _server = room.serve();
    room.speak(&"日本語".repeat(4000));
    let (mut random, mut url, mut answered) = (StdRng::seed_from_u64(1), String::new(), 0);
    for case in 0..cases {
        if case % 100 == 0 {
            url = room.invite(["chair", "builder", "critic"][case / 100 % 3]);
        }
        let route = ROUTES.choose(&mut random).unwrap();
        let turn = substrate_turns::Seat::status(&room.seat("chair")).unwrap().turn;
        let mut fields: Vec<_> = (0..random.random_range(0..4))
            .map(|_| {
                (
                    *NAMES.choose(&mut random).unwrap(),
                    VALUES.choose(&mut random).unwrap().to_string(),
                )
            })
            .collect();
        if ["/say", "/pass", "/vote", "/moderate", "/form"].contains(route) {
            fields.push(("turn", turn.to_string()));
        }
        let query: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let body: Vec<u8> = match random.random_range(0..6) {
            0 => (0..random.random_range(0..40)).map(|_| random.random()).collect(),
            1 => query.join("&").into(),
            2 => {
                let number = |(name, value): &(&str, String)| format!("\"{name}\":{value}");
                format!(
                    "{{\"read\":{{{}}}}}",
                    fields.iter().map(number).collect::<Vec<_>>().join(",")
                )
                .into()
            }
            _ => Vec::new(),
        };
        let method = ["GET", "GET", "GET", "POST", "POST", "POST", "HEAD", "PUT"]
            .choose(&mut random)
            .unwrap();
        let headers =
            [JSON, JSON, "", "Accept: text/html\r\n", "Content-Type: application/json\r\n"];
        let request = format!("{url}{route}?{}", query.join("&"));
        let answer = http::send(method, &request, headers.choose(&mut random).unwrap(), &body);
        assert!(
            answer.status < 500 && !answer.body.contains("(internal)"),
            "{method} {request}: {answer:?}"
        );
        answered += usize::from(answer.status == 200);

        // And what is not HTTP at all.
        if case % 50 == 0 {
            let _ = http::begin("", &request, "", b"").write_all(&body);
        }
    }
    assert!(answered > cases / 10 && room.story().len() > 3, "the requests got nowhere");
}
