//! No way in gives a seat another's blind answer early.

use serde_json::json;
use substrate_test_support::http::JSON;
use substrate_test_support::{http, text};
use substrate_turns::Act;

use crate::Room;
use crate::clients::mcp::Client;

const SECRET: &str = "Pelican";

/// All that critic can get out of the room, each with the name of the way that gave it.
fn everything(room: &Room, url: &str, fork: &str) -> Vec<(String, String)> {
    let (mut seen, mut client) = (Vec::new(), Client::bare(room, "critic"));
    for (tool, arguments) in [
        ("wait_for_turn", json!({"timeout_seconds": 0})),
        ("read_room", json!({})),
        ("read_room", json!({"last": 9, "passes": true})),
        ("read_room", json!({"after": 3, "through": 4, "offset": 1})),
        ("search", json!({"text": "lican"})),
    ] {
        client.begin(tool, arguments.clone());
        seen.push((format!("{tool} {arguments}"), format!("{:?}", client.finish())));
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
        let headers =
            "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n";
        let answer =
            http::send("POST", &format!("{url}/mcp"), headers, call.to_string().as_bytes());
        seen.push((format!("/mcp {tool} {arguments}"), answer.body));
    }
    let exported = client.call("export_room", json!({})).data;
    seen.push(("export_room".into(), room.read(text(&exported["path"]))));
    client.begin("fork_room", json!({"new": fork}));
    client.finish();
    client.begin("read_room", json!({"room": fork}));
    seen.push(("fork_room".into(), client.finish().text));

    let exports = ["export?format=md", "export?format=html", "export?format=jsonl"];
    for route in
        ["", "wait?timeout=0", "read", "read?last=9", "search?text=lican"].iter().chain(&exports)
    {
        for accept in ["", JSON, "Accept: text/html\r\n"] {
            let answer = http::send("GET", &format!("{url}/{route}"), accept, b"");
            seen.push((format!("/{route} {accept}"), answer.body));
        }
    }
    for command in
        [&["read", url][..], &["wait", url], &["export", url], &["search", "lican", "--room", url]]
    {
        seen.push((command[0].into(), room.run(command).stdout));
    }
    seen
}

#[test]
fn a_blind_answer_is_withheld_everywhere_and_then_given_everywhere() {
    let room = Room::new();
    let _server = room.serve();
    let url = room.invite("critic");
    room.act("chair", Act::Blind);
    room.speak("Your estimate?");
    room.speak(&format!("A {SECRET}."));

    for (way, given) in everything(&room, &url, "early") {
        assert!(!given.contains(SECRET), "{way} gave {given}");
    }
    let early = http::get(&format!("{url}/read")).json();
    assert_eq!((&early["cursor"], &early["withheld"]), (&json!(3), &json!(1)));
    for seat in ["builder", "chair"] {
        assert!(http::fetch(&format!("{}/read", room.invite(seat))).contains(SECRET));
    }

    room.speak("A heron.");
    room.act("chair", Act::ask("critic".parse(), ""));
    for (way, given) in everything(&room, &url, "late") {
        assert!(given.contains(SECRET), "{way} gave {given}");
    }
}

#[test]
fn a_vote_shows_in_no_status_until_the_poll_closes() {
    let room = Room::new();
    let _server = room.serve();
    let url = room.invite("critic");
    let look = || [http::get(&format!("{url}/status")).body, http::fetch(&format!("{url}/status"))];
    room.act(
        "chair",
        Act::Poll { question: "Which?".into(), options: vec![SECRET.into(), "Heron".into()] },
    );
    room.act("builder", Act::Vote { option: SECRET.into(), text: None });
    for status in look() {
        assert_eq!(status.matches(SECRET).count(), status.matches("Heron").count(), "{status}");
    }
    assert!(
        http::fetch(&format!("{url}/vote?turn=3&option=heron")).contains("Pelican 1 (builder)")
    );
}
