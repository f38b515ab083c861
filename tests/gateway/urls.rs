//! The routes for those who can only fetch a URL, and for real HTTP clients.

use std::collections::BTreeSet;

use substrate_test_support::http::{fetch, get, post};
use substrate_test_support::{http, text};
use substrate_turns::{Act, Seat};

use crate::{Room, assert_has, url_after};

#[test]
fn a_seat_takes_part_by_doing_what_each_page_says() {
    let room = Room::with(&["--seats", "builder"]);
    let _server = room.serve();
    let first = fetch(&room.invite("builder"));
    assert_has(&first, "chair has the floor");
    let waiting = http::begin("GET", &url_after(&first, "To wait").unwrap(), "", b"");
    room.until_present("builder", "waiting");
    room.speak("Views?");
    let page = http::finish(waiting);
    assert!(page.headers.contains(&"cache-control: no-store".into()));
    assert_has(&page.body, "Views?");
    room.until_present("builder", "writing");

    let say = url_after(&page.body, "To answer").unwrap() + "C%2B%2B+%26+caf%C3%A9%0D%0Anext";
    let posted = fetch(&say);
    assert_has(&fetch(&say), "Recorded as entry 3");
    assert_ne!(url_after(&posted, "To wait"), url_after(&first, "To wait"));
    room.speak("More?");
    let page = fetch(&url_after(&posted, "To wait").unwrap());
    fetch(&(url_after(&page, "To pass").unwrap() + "yes"));
    room.act(
        "chair",
        Act::Poll { question: "Drop?".into(), options: vec!["yes".into(), "no".into()] },
    );
    let page = fetch(&url_after(&posted, "To wait").unwrap());
    fetch(&(url_after(&page, "To vote").unwrap() + "no&text=Too+soon."));
    assert_eq!(
        room.story()[1..],
        [
            "builder message C++ & café\nnext",
            "chair message More?",
            "builder pass",
            "chair poll Drop?",
            "builder vote Too soon."
        ]
    );
}

#[test]
fn nothing_that_is_printed_posts_and_neither_does_head_or_a_prefetch() {
    let room = Room::new();
    let _server = room.serve();
    let crawl = |seat: &str| {
        let (url, head) = (room.invite(seat), room.head());
        let starts = [
            "",
            "/status",
            "/moderate?action=end",
            "/say?turn=1&text=x&part=1&of=2",
            "/vote?turn=1&option=x",
            "/form?call=pass",
        ];
        let (mut due, mut done) =
            (starts.map(|route| format!("{url}{route}")).to_vec(), BTreeSet::new());
        while let Some(next) = due.pop() {
            let next = next.replace("/wait?", "/wait?timeout=0&");
            let without_nonce = next.split(['?', '&']).filter(|part| !part.starts_with("fresh"));
            if done.insert(without_nonce.collect::<String>()) {
                due.extend(
                    fetch(&next)
                        .split_whitespace()
                        .filter(|word| word.starts_with("http"))
                        .map(String::from),
                );
            }
        }
        let turn = room.seat(seat).status().unwrap().turn;
        for posting in [format!("say?turn={turn}&text=Hi"), format!("pass?turn={turn}&confirm=yes")]
        {
            assert_eq!(http::send("HEAD", &format!("{url}/{posting}"), "", b"").status, 200);
            http::send("GET", &format!("{url}/{posting}"), "Sec-Purpose: prefetch\r\n", b"");
        }
        assert!(done.len() > starts.len());
        assert_eq!(room.head(), head, "{done:?}");
        assert!(room.seat(seat).presence().unwrap().iter().all(|one| !one.hand));
    };
    crawl("chair");
    room.act(
        "chair",
        Act::Poll { question: "Drop?".into(), options: vec!["yes".into(), "no".into()] },
    );
    crawl("builder");
    crawl("critic");
    room.act("chair", Act::Pause);
    crawl("chair");
}

#[test]
fn parts_join_in_any_order_across_a_restart_and_only_once() {
    let room = Room::new();
    let server = room.serve();
    let (address, url) = (server.url.clone(), room.invite("chair"));
    let part =
        |number, text: &str| fetch(&format!("{url}/say?turn=1&part={number}&of=3&text={text}"));
    assert_has(&part(3, "+three"), "Part 3 of 3 is kept");
    assert_has(&part(1, "one"), "part=2&of=3&text=");
    assert_has(&part(4, "four"), "bad_argument");
    drop(server);
    let _server = room.serve_at(&address);
    assert_eq!(room.head(), 1);
    for (number, text) in [(2, "+two"), (2, "+two"), (1, "one")] {
        assert_has(&part(number, text), "Recorded as entry 2");
    }
    assert_has(&part(1, "other"), "stale_turn");
    assert_eq!(room.story(), ["chair message one two three"]);
}

#[test]
fn a_text_that_the_url_would_spoil_is_refused() {
    let room = Room::new();
    let _server = room.serve();
    let url = room.invite("chair");
    for (text, cure) in [
        ("salt+&+pepper", "write & as %26"),
        ("caf%E9", "UTF-8"),
        ("", "empty_message"),
        (&format!("Join+me+at+{url}"), "holds_invite"),
    ] {
        assert_has(&fetch(&format!("{url}/say?turn=1&text={text}")), cure);
    }
    assert_has(&fetch(&format!("{url}/say?text=Hi")), "`turn` is missing");
    assert_eq!(room.head(), 1);
}

#[test]
fn programs_get_the_command_lines_json_and_real_status_codes() {
    let room = Room::new();
    let _server = room.serve();
    let (chair, critic) = (room.invite("chair"), room.invite("critic"));
    let long = "a=1&b=2+3 ".repeat(100_000) + "%41";
    assert_eq!(post(&format!("{chair}/say?turn=1"), &long).json(), room.json(&["read", "api"]));
    assert_eq!(get(&format!("{critic}/read?after=1")).json()["entries"][0]["body"], long);
    assert_eq!(
        get(&format!("{critic}/status")).json(),
        room.json(&["status", "api", "--as", "critic"])
    );

    for (url, status, code) in [
        (format!("{critic}/say?turn=2"), 409, "not_your_turn"),
        (format!("{critic}/say?turn=x"), 400, "bad_argument"),
        (format!("{critic}/moderate?action=decide"), 403, "not_moderator"),
        (format!("{chair}/moderate?action=redirect"), 400, "bad_argument"),
        (format!("{chair}/shout"), 404, "no_such_route"),
    ] {
        assert_eq!(post(&url, "Hi").refusal(), (status, code.into()));
        assert_eq!(http::send("POST", &url, "", b"Hi").status, status);
    }
    assert_eq!(get(&format!("{chair}/moderate?action=end")).status, 405);
    post(&format!("{chair}/moderate?action=redirect&to=critic&turn=2"), "And you?");
    assert_eq!(room.story()[1], "chair redirect And you?");
}

#[test]
fn fields_are_never_posted_as_the_text() {
    let room = Room::new();
    let _server = room.serve();
    let say = format!("{}/say?turn=1", room.invite("chair"));
    let send = |kind: &str, body: &str| {
        http::send(
            "POST",
            &say,
            &format!("{}Content-Type: {kind}\r\n", http::JSON),
            body.as_bytes(),
        )
    };
    let form = "application/x-www-form-urlencoded";
    for (kind, body) in [
        ("multipart/form-data; boundary=b", "--b\r\n\r\nhi\r\n--b--"),
        (form, "text=hello+there"),
        (form, "csrf=1&text=hi"),
        (form, r#"{"text": "hi"}"#),
    ] {
        assert_eq!(send(kind, body).refusal(), (400, "bad_body".into()), "{body}");
    }
    assert_eq!(send("text/plain", "text=hello+there").json()["body"], "text=hello+there");
}

#[test]
fn a_body_reads_the_same_however_it_was_saved() {
    let room = Room::new();
    let _server = room.serve();
    let say = format!("{}/say?turn=1", room.invite("chair"));
    assert_eq!(
        http::send("POST", &say, http::JSON, b"caf\xe9").refusal(),
        (400, "bad_encoding".into())
    );
    let utf16: Vec<u8> =
        "\u{feff}café\r\nb\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in ["café\nb".as_bytes(), "\u{feff}café\r\nb\r\n\r\n".as_bytes(), &utf16] {
        assert_eq!(http::send("POST", &say, http::JSON, saved).json()["seq"], 2);
    }
}

#[test]
fn links_lead_back_through_the_tunnel() {
    let room = Room::new();
    let server = room.serve();
    let forwarded = "X-Forwarded-Proto: https\r\nX-Forwarded-Host: tunnel.example\r\n";
    assert_has(
        &http::send("GET", &room.invite("critic"), forwarded, b"").body,
        "fetch https://tunnel.example/s/",
    );

    let invite =
        room.json(&["invite", "api", "critic", "--base-url", "https://example.org/rooms/"]);
    let (path, url) = (text(&invite["path"]), text(&invite["url"]));
    assert_eq!(url, format!("https://example.org/rooms{path}"));
    assert_has(&fetch(&format!("{}{path}", server.url)), &format!("{url}/wait?"));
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
