//! An agent's requests, for a moderator on another machine.

use serde_json::json;
use substrate_test_support::mock_model::{self, Reply};
use substrate_test_support::{Running, eventually, http, text};
use substrate_turns::{Act, Need, Seat};

use crate::clients::mcp::Client;
use crate::{Room, assert_has};

#[test]
fn only_a_moderator_with_control_is_asked_and_can_allow() {
    let room = Room::new();
    let _server = room.serve();
    let invite =
        |more: &[&str]| text(&room.json(&[&["invite", "api"], more].concat())["url"]).to_owned();
    let (plain, control) = (invite(&["chair"]), invite(&["chair", "--control"]));
    room.speak("Go.");
    room.json(&["steer", &plain, "Mind the tests."]);
    assert!(!room.seat("builder").are_requests_taken());

    room.act("builder", Act::Request { needs: Need::Command, text: "cat pelican".into() });
    for others in [invite(&["critic"]), invite(&["--watch"])] {
        let page = http::fetch(&format!("{others}/read"));
        assert!(page.contains("asks to run a command") && !page.contains("pelican"), "{page}");
    }
    let waited = http::fetch(&format!("{control}/wait"));
    assert_has(&waited, "cat pelican");
    assert_has(&waited, "action=refuse&seq=4");
    assert!(room.seat("builder").are_requests_taken());

    assert_eq!(room.error(&["allow", &plain, "4"], 3)["code"], "no_control");
    let refused = http::post(&format!("{plain}/moderate?action=allow&seq=4"), "");
    assert_eq!(refused.json()["error"]["code"], "no_control");
    assert_eq!(room.json(&["allow", &control, "4"])["ruling"], "allow");
}

#[test]
fn following_requests_by_url_is_being_there() {
    let room = Room::new();
    let _server = room.serve();
    let url = text(&room.json(&["invite", "api", "chair"])["url"]).to_owned();
    assert!(!room.seat("builder").are_requests_taken());
    let _there = Running::quiet(room.command(&["requests", &url, "--follow"]));
    eventually("agents may ask", || room.seat("builder").are_requests_taken().then_some(()));
}

#[test]
fn an_mcp_client_with_control_steers_a_model_and_allows_its_edit() {
    let room = Room::with(&["--seats", "builder"]);
    let server = mock_model::Server::start(|request| match request.number {
        0 => Reply::Call("Write", json!({"path": "new.txt", "content": "pelican\n"})),
        _ => mock_model::text("Written."),
    });
    let model = ["--model", "openai/mock", "--base-url", &server.url, "--tools", "read"];
    room.json(&[&["agent", "add", "builder"], &model[..]].concat());
    let _driver = Running::quiet(room.command(&["attend", "api"]));
    let mut chair = Client::start(&mut room.command(&["mcp", "--as", "chair", "--control"]));

    chair.call("say", json!({"text": "Go.", "turn": 1}));
    assert_has(&chair.call("wait_for_turn", json!({})).text, "+pelican");
    chair.call("moderate", json!({"action": "steer", "text": "Mind the herons.", "turn": 2}));
    let allow = json!({"action": "allow", "seq": 3});
    Client::bare(&room, "chair").refused("moderate", allow.clone(), "no_control");
    chair.call("moderate", allow);
    assert_has(&chair.call("wait_for_turn", json!({})).text, "Written.");
    assert_eq!(room.read("new.txt"), "pelican\n");
    assert_has(&server.requests()[1].text(), "Mind the herons.");
}
