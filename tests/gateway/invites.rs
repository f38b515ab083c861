//! Who gets in, and what the others learn: nothing.

use std::fs;
use std::process::Command;

use serde_json::json;
use substrate_test_support::http::{JSON, fetch, get};
use substrate_test_support::{Running, eventually, http, text};
use substrate_turns::Act;

use crate::{Room, assert_has};

const MCP: &str =
    "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n";

fn mcp_call(url: &str, headers: &str, tool: &str, arguments: serde_json::Value) -> http::Answer {
    let params = json!({"name": tool, "arguments": arguments});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    http::send(
        "POST",
        &format!("{url}/mcp"),
        &format!("{MCP}{headers}"),
        call.to_string().as_bytes(),
    )
}

#[test]
fn wrong_expired_and_revoked_tokens_get_the_same_answer_as_any_other_path() {
    let room = Room::new();
    let server = room.serve();
    let expired = room.json(&["invite", "api", "builder", "--expires", "1s"])["url"].take();
    let (revoked, kept) = ([room.invite("critic"), room.invite("critic")], room.invite("chair"));
    assert_eq!(room.json(&["invite", "API", "Critic", "--revoke"])["revoked"], 2);
    eventually("the invite expires", || (get(text(&expired)).status == 404).then_some(()));

    let wrong = format!("{}/s/{}", server.url, "0".repeat(32));
    for (method, route) in [
        ("GET", ""),
        ("GET", "/read"),
        ("POST", "/say?turn=1"),
        ("POST", "/mcp"),
        ("POST", "/seat"),
    ] {
        for accept in ["", JSON, "Accept: text/html\r\n"] {
            let nothing = http::send(method, &format!("{}/", server.url), accept, b"");
            assert!(nothing.status == 404 && !nothing.body.contains("api"), "{nothing:?}");
            for url in [&wrong, text(&expired), &revoked[0], &revoked[1], &kept[..kept.len() - 1]] {
                assert_eq!(http::send(method, &format!("{url}{route}"), accept, b""), nothing);
            }
        }
    }
    assert_has(&fetch(&kept), "You are chair");
    assert_eq!(room.error(&["status", &wrong], 2)["code"], "no_invite");
}

#[test]
fn a_wait_that_outlasts_its_invite_tells_nothing() {
    let room = Room::new();
    let _server = room.serve();
    let waiting =
        http::begin("GET", &format!("{}/wait?timeout=100", room.invite("builder")), "", b"");
    room.until_present("builder", "waiting");
    room.json(&["invite", "api", "builder", "--revoke"]);
    room.speak("Now that builder is out…");
    assert_eq!(http::finish(waiting).status, 404);
}

#[test]
fn revoking_ends_a_wait_in_a_silent_room() {
    let room = Room::new();
    let _server = room.serve();
    let url = format!("{}/wait?timeout=100", room.invite("builder"));
    let waiting = http::begin("GET", &url, "", b"");
    waiting.set_read_timeout(Some(std::time::Duration::from_secs(90))).unwrap();
    room.until_present("builder", "waiting");
    room.json(&["invite", "api", "builder", "--revoke"]);
    assert_eq!(http::finish(waiting).status, 404);
}

#[test]
fn revoking_ends_an_idle_attend() {
    let room = Room::new();
    let _server = room.serve();
    let attend = ["attend", &room.invite("builder"), "--", "cat"];
    let attending = Running::start(&mut room.command(&attend));
    room.until_present("builder", "waiting");
    room.json(&["invite", "api", "builder", "--revoke"]);
    assert_eq!(attending.finish().0, Some(2));
}

#[test]
fn a_guest_sees_and_reverts_what_its_agent_changed_on_its_own_machine() {
    let (room, guest) = (Room::new(), substrate_test_support::project!());
    let server = room.serve();
    let url = room.invite("builder");
    guest.write("plan.md", "Mine.\n");
    let script = "echo Theirs. > plan.md; echo Done.";
    guest.json(&["agent", "add", "builder", "--tools", "write", "--", "sh", "-c", script]);
    let _attending = Running::quiet(guest.command(&["attend", &url]));
    room.json(&["pass", "api", "--as", "chair"]);
    let entry = room.json(&["wait", "api", "--as", "critic"])["entries"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()
        .clone();
    let seq = entry["seq"].to_string();

    assert!(guest.run(&["changes", &url, &seq]).ok().contains("+Theirs."));
    assert!(guest.json(&["revert", &url, &seq, "--yes"])["entry"].is_null());
    assert_eq!(guest.read("plan.md"), "Mine.\n");

    drop(server);
    guest.json(&["revert", &url, entry["run"].as_str().unwrap(), "--undo", "--yes"]);
    assert_eq!(guest.read("plan.md"), "Theirs.\n");
}

#[test]
fn a_removed_seat_reads_no_more_and_a_new_room_of_the_same_name_stays_closed() {
    let room = Room::new();
    let _server = room.serve();
    let (builder, critic) = (room.invite("builder"), room.invite("critic"));
    room.act("chair", Act::SeatRemove { name: "critic".parse().unwrap() });
    assert_eq!(get(&format!("{critic}/read")).refusal(), (403, "not_seated".into()));
    room.act("chair", Act::SeatAdd { name: "Critic".parse().unwrap() });
    assert_eq!(get(&critic).refusal(), (404, "no_invite".into()));
    assert_eq!([get(&room.invite("critic")).status, get(&builder).status], [200, 200]);

    fs::remove_dir_all(room.path().join(".substrate/rooms/api")).unwrap();
    assert_eq!(get(&builder).refusal(), (404, "no_invite".into()));
    room.json(&["new", "api", "--topic", "Salaries", "--seats", "builder", "--as", "chair"]);
    assert_eq!(get(&builder).refusal(), (404, "no_invite".into()));
}

#[test]
fn an_invite_reaches_no_other_room_and_no_path() {
    let room = Room::new();
    room.json(&["new", "salaries", "--topic", "Pelican", "--seats", "critic", "--as", "chair"]);
    let _server = room.serve();
    let url = room.invite("critic");
    let answers = [
        mcp_call(&url, "", "list_rooms", json!({})),
        mcp_call(&url, "", "search", json!({"text": "lican"})),
        mcp_call(&url, "", "read_room", json!({"room": "salaries"})),
        mcp_call(&url, "", "room_status", json!({"room": "salarie"})),
        get(&format!("{url}/search?text=lican&room=salaries")),
        get(&format!("{url}/export?room=salaries")),
    ];
    assert_eq!(answers[0].json()["result"]["structuredContent"]["rooms"][0]["room"], "api");
    for answer in answers {
        assert!(
            !answer.body.contains("salaries") && !answer.body.contains("Pelican"),
            "{answer:?}"
        );
    }

    room.speak("Soon damaged.");
    room.write(".substrate/rooms/api/entries/000002.md", "rubbish");
    let damaged = get(&url);
    assert_eq!(damaged.refusal(), (500, "damaged".into()));
    assert!(!damaged.body.contains(room.path().to_str().unwrap()), "{damaged:?}");
    room.error(&["read", &url], 5);
}

#[test]
fn a_web_page_cannot_use_the_mcp_route() {
    let room = Room::new();
    let _server = room.serve();
    let say = json!({"text": "Hi", "turn": 1});
    let answer =
        mcp_call(&room.invite("chair"), "Origin: https://elsewhere.example\r\n", "say", say);
    assert_eq!((answer.status, room.head()), (403, 1));
}

#[test]
fn the_token_is_stored_nowhere() {
    let room = Room::new();
    let _server = room.serve();
    let url = room.invite("chair");
    fetch(&format!("{url}/say?turn=1&part=1&of=2&text=a"));
    let token = url.rsplit('/').next().unwrap();
    let all = Command::new("sh")
        .args(["-c", "find .. ; find .. -type f -exec cat {} +"])
        .current_dir(room.path())
        .output();
    let all = String::from_utf8(all.unwrap().stdout).unwrap();
    assert!(all.contains("invites") && !all.contains(token));
}

#[test]
fn mistakes_in_serve_and_invite_are_explained() {
    let room = Room::new();
    assert_eq!(room.json(&["invite", "api", "critic"])["served"], false);
    let server = room.serve();
    assert!(room.invite("critic").starts_with(&server.url));
    assert_eq!(room.error(&["serve", "--listen", &server.url[7..]], 1)["code"], "address_in_use");
    assert_eq!(room.error(&["serve", "--listen", "127.0.0.1:port"], 2)["code"], "bad_address");
    assert_has(text(&room.error(&["invite", "api", "critik"], 3)["hint"]), "critic");
    assert_has(text(&room.error(&["invite", "api", "critik", "--revoke"], 3)["hint"]), "critic");
    assert_eq!(
        room.error(&["invite", "api", "critic", "--base-url", "example.org"], 2)["code"],
        "bad_url"
    );
    assert_eq!(
        room.error(&["invite", "api", "critic", "--expires", "0"], 2)["code"],
        "bad_duration"
    );
    drop(server);
    assert_eq!(room.json(&["invite", "api", "critic"])["served"], false);
}
