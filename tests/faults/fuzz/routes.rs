//! Requests to the routes of an invite URL, on a real server.

use std::io::Write;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use substrate_test_support::http::JSON;
use substrate_test_support::{http, text};
use substrate_turns::{Act, Query, Request, Seat, Space};

use super::{fuzz, mutate};
use crate::injector::{Fault, Injector};
use crate::rooms::api;
use crate::service::Service;

#[rustfmt::skip]
const ROUTES: [&str; 23] = [
    "", "/", "/status", "/read", "/read", "/say", "/say", "/pass", "/vote", "/hand", "/search", "/moderate",
    "/moderate", "/fork", "/export", "/form", "/mcp", "/seat", "/../%2e%2e//read", "/form", "/live",
    "/diff", "/steps",
];
#[rustfmt::skip]
const NAMES: [&str; 31] = [
    "after", "through", "offset", "last", "decisions", "passes", "skip", "text", "text", "turn", "next", "rounds",
    "option", "options", "part", "of", "action", "to", "name", "cites", "time", "new", "at", "format", "call", "room",
    "cursor", "seq", "seen", "draft", "round",
];
#[rustfmt::skip]
const VALUES: [&str; 28] = [
    "", "0", "1", "2", "3", "-1", "1e999", "NaN", "18446744073709551615", "18446744073709551616", "4294967296",
    "yes", "api", "critic", "system", "..%2F..", "%00", "%FF", "%", "%E6%97%A5", "a,b", "[[]]", "html", "say",
    "redirect", "decide", "poll", "budget",
];

const SENDS_JSON: &str =
    "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n";
/// Stands for the room's current turn.
const TURN: u64 = 7_777_777;

#[derive(Debug)]
struct Case {
    method: &'static str,
    target: String,
    headers: &'static str,
    body: Vec<u8>,
}

fn with_random_fields(random: &mut StdRng) -> Case {
    let route = ROUTES.choose(random).unwrap();
    let field = |_| (*NAMES.choose(random).unwrap(), VALUES.choose(random).unwrap().to_string());
    let mut fields: Vec<_> = (0..4).map(field).collect();
    fields.truncate(random.random_range(0..4));
    if ["/say", "/pass", "/vote", "/moderate", "/form"].contains(route) {
        fields.push(("turn", TURN.to_string()));
    }
    let joined = |join: fn(&(&str, String)) -> String, between| {
        fields.iter().map(join).collect::<Vec<_>>().join(between)
    };
    let query = joined(|(name, value)| format!("{name}={value}"), "&");
    let body = match random.random_range(0..6) {
        0 => (0..random.random_range(0..40)).map(|_| random.random()).collect(),
        1 => query.clone().into(),
        2 => {
            let members = joined(|(name, value)| format!("\"{name}\":{value}"), ",");
            format!("{{\"read\":{{{members}}}}}").into()
        }
        _ => Vec::new(),
    };
    let methods = ["GET", "GET", "GET", "POST", "POST", "POST", "HEAD", "PUT"];
    let headers = [JSON, JSON, "", "Accept: text/html\r\n", "Content-Type: application/json\r\n"];
    let (method, headers) = (methods.choose(random).unwrap(), headers.choose(random).unwrap());
    Case { method, target: format!("{route}?{query}"), headers, body }
}

/// A sound request in JSON, changed a little, by each of the three ways to send one.
fn from_a_sound_one(random: &mut StdRng) -> Case {
    let moderating = [
        json!({"action": "poll", "question": "Which?", "options": ["yes", "no"]}),
        json!({"action": "redirect", "to": "critic", "topic": "New", "text": "Why?"}),
        json!({"action": "decide", "text": "It goes.", "cites": [1, 2]}),
        json!({"action": "budget", "turns": 900, "tokens": 900, "time": "30m"}),
        json!({"action": "resume"}),
        json!({"action": "skip"}),
    ];
    let calls = [
        ("say", "say", json!({"text": "Two *clients*", "turn": TURN, "rounds": 2})),
        ("vote", "vote", json!({"option": "yes", "text": "Since", "turn": TURN})),
        ("read", "read_room", json!({"after": 1, "offset": 5, "through": 9, "passes": true})),
        ("search", "search", json!({"text": "本", "author": "chair", "skip": 0})),
        ("moderate", "moderate", moderating.choose(random).unwrap().clone()),
    ];
    let (route, tool, arguments) = calls.choose(random).unwrap().clone();
    let asks = [
        json!({"act": Act::say("Hello").in_turn(TURN)}),
        json!({"act": Request::from(Act::Decide { text: "So.".into(), cites: vec![2] })}),
        json!({"read": Query::range(1, 3)}),
        json!({"search": {"text": "本", "author": "chair", "after": 1}}),
    ];
    let (route, mut body, changed) = match random.random_range(0..3) {
        0 => (route, arguments, ""),
        1 => ("seat", asks.choose(random).unwrap().clone(), ""),
        _ => {
            let params = json!({"name": tool, "arguments": arguments});
            let ask = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
            ("mcp", ask, "/params/arguments")
        }
    };
    mutate::value(random, body.pointer_mut(changed).unwrap_or(&mut Value::Null));
    let body = body.to_string().into();
    Case { method: "POST", target: format!("/{route}"), headers: SENDS_JSON, body }
}

/// What the invite page's script sends to follow a room, changed a little.
fn from_a_page(random: &mut StdRng) -> Case {
    let mut cursor = json!({
        "last": 2, "hash": "", "blind_since": 1, "seen": 0, "lost_turn": "Passed", "is_bare": true
    });
    mutate::value(random, &mut cursor);
    let cursor: String = cursor.to_string().bytes().map(|byte| format!("{byte:02x}")).collect();
    Case { method: "GET", target: format!("/live?cursor={cursor}"), headers: JSON, body: vec![] }
}

#[test]
fn no_request_fails_the_server_or_damages_the_room() {
    let (project, idle) = (api(&["--seats", "a"]), Injector::new(Fault::FailingSync));
    let _server = Service::start(&project, &idle, &["serve"]);
    let space = Space::find(&project.path()).unwrap();
    let (mut room, mut url, mut sent) = (String::new(), String::new(), 0);
    let make = |random: &mut StdRng| match random.random_range(0..16) {
        0 => from_a_page(random),
        1..5 => from_a_sound_one(random),
        _ => with_random_fields(random),
    };
    fuzz("URL routes", (4000, 200.0), make, |Case { method, target, headers, body }| {
        if sent % 900 == 0 {
            room = format!("room{sent}");
            project.json(&[
                "new",
                &room,
                "--topic",
                "T",
                "--seats",
                "builder,critic",
                "--as",
                "chair",
            ]);
            project.json(&["say", &room, &"日本語".repeat(4000), "--as", "chair"]);
        }
        // One invite would reach its limit on requests.
        if sent % 100 == 0 {
            let seat = ["chair", "builder", "critic"][sent / 100 % 3];
            url = text(&project.json(&["invite", &room, seat])["url"]).into();
        }
        let turn = space.seat(&room, None).unwrap().status().unwrap().turn;
        let in_turn = |text: &str| text.replace(&TURN.to_string(), &turn.to_string());
        let request = url.clone() + &in_turn(target);
        let body = str::from_utf8(body).map_or(body.clone(), |text| in_turn(text).into());
        let answer = http::send(method, &request, headers, &body);
        assert!(answer.status < 500 && !answer.body.contains("(internal)"), "{answer:?}");
        // And what is not HTTP at all.
        if sent % 50 == 0 {
            let _ = http::begin("", &request, "", b"").write_all(&body);
        }
        sent += 1;
        answer.status == 200
    });
    let entries = |room: &Value| room["entries"].as_u64().unwrap();
    assert!(project.json_lines(&["verify"]).iter().map(entries).max() > Some(4));
}
