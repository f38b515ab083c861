//! The model APIs, against a server that can be made to fail.

mod answers;
mod blocks;
mod providers;
mod streams;

use serde_json::json;
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::{Running, assert_has};

use crate::room::Room;

const PROVIDERS: [&str; 4] = ["openai", "anthropic", "gemini", "ollama"];

/// A room with a seat for each provider, all at one server.
fn four_seats(server: &Server, options: &[&str]) -> (Room, Running) {
    let room = Room::new(&PROVIDERS.join(","));
    PROVIDERS.iter().for_each(|provider| room.add_model(provider, provider, server, options));
    let driver = room.attend();
    (room, driver)
}

#[test]
fn each_api_streams_its_answer_and_counts_its_tokens() {
    let server = Server::start(|_| text("Keep it, für jetzt."));
    let (room, _driver) = four_seats(&server, &[]);
    let counts = [(5, 2), (5, 0), (5, 2), (0, 0)];
    let entries = room.round("Go.");
    assert_eq!(entries.len(), 4);
    for (entry, (cached, reasoning)) in entries.iter().zip(counts) {
        assert_eq!(entry["body"], "Keep it, für jetzt.");
        let counted =
            ["input", "cached", "output", "reasoning"].map(|it| entry["usage"][it].clone());
        assert_eq!(counted, [15, cached, 7, reasoning]);
        assert_eq!(
            room.events(&entry["run"]).iter().filter(|event| event["kind"] == "delta").count(),
            4
        );
    }
    let requests = server.requests();
    let paths: Vec<_> = requests.iter().map(|request| request.path.as_str()).collect();
    let gemini = "/v1beta/models/mock:streamGenerateContent?alt=sse";
    assert_eq!(paths, ["/v1/chat/completions", "/v1/messages", gemini, "/api/chat"]);
    assert_eq!(requests[3].body["truncate"], false);
    assert_eq!(requests[3].body["options"]["num_ctx"], 16_384);
    room.assert_sound();
}

#[test]
fn a_cut_or_broken_stream_is_tried_again_and_never_posted() {
    let server = Server::start(|request| match request.number % 3 {
        0 => Reply::Cut("Half of "),
        1 => Reply::Broken("Another half "),
        _ => text("The whole answer."),
    });
    let (room, _driver) = four_seats(&server, &[]);
    let bodies: Vec<_> =
        room.round("Go.").into_iter().map(|mut entry| entry["body"].take()).collect();
    assert_eq!(bodies, ["The whole answer."; 4]);
    room.assert_sound();
}

#[test]
fn a_rate_limit_is_retried_and_a_bad_request_is_not() {
    let room = Room::new("busy,wrong");
    let busy =
        Server::start(|_| Reply::Status(429, r#"{"error": {"message": "Slow down"}}"#.into()));
    let wrong = Server::start(|_| Reply::Status(400, "No such option".into()));
    room.add_model("busy", "openai", &busy, &[]);
    room.add_model("wrong", "openai", &wrong, &[]);
    let _driver = room.attend();
    let entries = room.round("Go.");
    assert_eq!((busy.requests().len(), wrong.requests().len()), (5, 1));
    assert_has(&entries[0]["reason"], "Slow down (HTTP 429)");
    assert_has(&entries[1]["reason"], "No such option");
    assert!(entries.iter().all(|entry| entry["kind"] == "skip" && entry["author"] == "system"));
}

#[test]
fn an_answer_that_fills_the_context_is_an_error_unless_its_own_limit_cut_it() {
    let server = Server::start(|_| Reply::OutOfRoom("It was going so"));
    let (room, _driver) = four_seats(&server, &[]);
    for entry in room.round("Go.") {
        assert_has(&entry["reason"], "does not fit the model's context");
        assert!(entry["usage"]["output"].as_u64() >= Some(7), "{entry}");
    }
    PROVIDERS.iter().for_each(|name| room.add_model(name, name, &server, &["--max-tokens", "7"]));
    for entry in room.round("Again.") {
        assert_eq!((&entry["body"], &entry["cut"]), (&json!("It was going so"), &json!(true)));
    }
}

#[test]
fn a_key_goes_only_where_it_is_named_and_reaches_no_file() {
    const KEY: &str = "sk-not-a-real-key-0123456789";
    let server = Server::start(|request| match request.headers.contains(KEY) {
        true => Reply::Status(
            401,
            json!({"error": {"message": format!("Wrong key {KEY}")}}).to_string(),
        ),
        false => text("No key here."),
    });
    let room = Room::new("plain,printer,keyed");
    room.add_model("plain", "openai", &server, &[]);
    room.add_script("printer", "echo $OPENAI_API_KEY");
    room.add_model("keyed", "anthropic", &server, &["--key-env", "OPENAI_API_KEY"]);
    let mut attend = room.command(&["attend", "r"]);
    attend.env("OPENAI_API_KEY", format!("{KEY}\r\n"));
    let _driver = Running::quiet(attend);

    let entries = room.round("Go.");
    assert_eq!(entries[0]["body"], "No key here.");
    assert_eq!(entries[2]["kind"], "pause");
    assert_has(&entries[2]["reason"], "Wrong key [key]");
    assert!(!room.stored(".").contains(KEY));
}

#[test]
fn a_missing_key_pauses_the_room_before_any_request() {
    let (room, server) = (Room::new("a"), Server::start(|_| text("Hello.")));
    room.add_model("a", "gemini", &server, &["--key-env", "UNSET_KEY"]);
    let _driver = room.attend();
    assert_has(&room.round("Go.")[0]["reason"], "export UNSET_KEY=");
    assert_eq!((room.status()["status"].as_str(), server.requests().len()), (Some("paused"), 0));

    room.add_model("a", "gemini", &server, &[]);
    assert_eq!(room.after(&["resume"])[0]["body"], "Hello.");
}

#[test]
fn each_api_calls_a_tool_and_gets_its_result_and_its_signature_back() {
    let server = Server::start(|request| match request.tool_results() {
        0 => Reply::Call("Read", json!({"path": "notes.txt"})),
        _ => text("Read it."),
    });
    let (room, _driver) = four_seats(&server, &["--tools", "read"]);
    room.write("notes.txt", "Two clients send XML.");
    for entry in room.round("Go.") {
        assert_eq!((&entry["body"], &entry["usage"]["input"]), (&json!("Read it."), &json!(30)));
    }
    let seconds: Vec<_> = server.requests().into_iter().skip(1).step_by(2).collect();
    assert!(seconds.iter().all(|request| request.text().contains("Two clients send XML.")));
    let thinking = json!({"type": "thinking", "thinking": "Hmm.", "signature": "signed"});
    assert_eq!(seconds[1].body["messages"][1]["content"][0], thinking);
    assert_eq!(seconds[2].body["contents"][1]["parts"][0]["thoughtSignature"], "signed");
    assert_eq!(seconds[2].body["contents"][2]["parts"][0]["functionResponse"]["name"], "Read");
    assert_eq!(seconds[3].body["messages"][3]["tool_name"], "Read");
    room.assert_sound();
}
