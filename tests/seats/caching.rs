//! A model's requests are shaped so that its provider's prompt cache hits.

use serde_json::{Value, json};
use substrate_test_support::mock_model::{Reply, Server, text};

use crate::room::Room;

/// Passes now and then, votes when asked to, and never repeats itself.
fn speaker() -> Server {
    Server::start(|request| {
        let cue = request.body["messages"].as_array().unwrap().last().unwrap().to_string();
        match request.number {
            _ if cue.contains("Put one option alone") => text("yes\nIt is time."),
            number if number % 3 == 1 => text("PASS"),
            number => text(format!("Point {number}.")),
        }
    })
}

fn messages(server: &Server) -> Vec<Vec<Value>> {
    server.requests().iter().map(|it| it.body["messages"].as_array().unwrap().clone()).collect()
}

/// The requests that are not the one before with more messages after it.
fn misses(server: &Server) -> Vec<usize> {
    let sent = messages(server);
    (1..sent.len()).filter(|number| !sent[*number].starts_with(&sent[number - 1])).collect()
}

#[test]
fn each_request_is_the_last_one_and_more_whatever_the_round() {
    let room = Room::with(&["--seats", "a,b,c", "--order", "nominated"]);
    let servers = ["a", "b", "c"].map(|seat| {
        let server = speaker();
        room.add_model(seat, "openai", &server, &[]);
        server
    });
    let driver = room.attend();
    room.round("Go.");
    room.round("Again.");
    room.chair(&["blind"]);
    room.round("Apart.");
    room.after(&["poll", "Drop it?", "--options", "yes,no"]);
    room.chair(&["decide", "Drop it."]);
    room.chair(&["redirect", "--topic", "When?"]);
    room.round("Say when.");
    room.after(&["redirect", "--to", "b", "And you?"]);
    room.round("More.");

    for server in &servers {
        assert_eq!(misses(server), [0; 0]);
    }
    let last = messages(&servers[2]).pop().unwrap();
    let said = |role: &str| -> Vec<_> {
        last.iter().filter(|it| it["role"] == role).map(|it| it["content"].clone()).collect()
    };
    assert_eq!(said("assistant"), ["Point 0.", "PASS", "Point 2.", "yes\nIt is time.", "PASS"]);
    // It learns of the others' blind answers and of the tally only after it has answered.
    let told: Vec<_> = said("user").iter().map(Value::to_string).collect();
    assert!(!told[2].contains("Point 2.") && told[3].matches("Point 2.").count() == 2);
    assert!(told[4].contains("Tally: yes 3") && told[4].contains("This has changed. Topic: When?"));
    assert!(!told[5].contains("This has changed"));
    drop(driver);
    room.assert_sound();
}

#[test]
fn a_new_driver_goes_on_with_the_same_conversation() {
    let (room, server) = (Room::new("a"), speaker());
    room.add_model("a", "openai", &server, &["--context", "4000"]);
    for round in 0..24 {
        let _driver = room.attend();
        if round % 5 == 2 {
            room.chair(&["blind"]);
        }
        room.round(&format!("Round {round}. {}", "word ".repeat(100)));
    }
    // Only where the start of the transcript jumps.
    let (misses, sent) = (misses(&server), messages(&server));
    assert!((1..=5).contains(&misses.len()), "{misses:?}");
    assert!(misses.iter().all(|miss| sent[*miss][1] != sent[miss - 1][1]));
    assert!(sent.iter().all(|messages| json!(messages).to_string().len() < 10_500));
    room.assert_sound();
}

#[test]
fn a_turn_without_an_answer_costs_only_its_own_part() {
    let server = Server::start(|request| match request.number {
        2 => Reply::Status(400, json!({"error": {"message": "No."}}).to_string()),
        number => text(format!("Point {number}.")),
    });
    let room = Room::new("a");
    room.add_model("a", "openai", &server, &[]);
    let _driver = room.attend();
    (0..5).for_each(|round| drop(room.round(&format!("Round {round}."))));
    let sent = messages(&server);
    assert_eq!(misses(&server), [3]);
    assert!(sent[3].starts_with(&sent[1]));
    assert_eq!(json!(sent[3]).to_string().matches("It is your turn").count(), 3);
}

#[test]
fn a_topologys_model_gets_the_conversation_and_its_command_the_text() {
    let (room, server) = (Room::new("a"), speaker());
    room.write(
        "pair.yaml",
        "name: pair
producers:
  count: {program: [wc, -l]}
  speak: {model: default, briefing: '{{ run.input.briefing }}', seat: a}
start: [{producer: count, input: {prompt: '{{ run.input.briefing }}'}}]
triggers: [{after: answer, from: count, start: speak}]
stop: {after: answer, from: speak}
",
    );
    room.add_model("a", "openai", &server, &["--topology", "pair.yaml"]);
    let _driver = room.attend();
    assert_eq!(room.round("Go.")[0]["body"], "Point 0.");
    room.round("Again.");
    let roles: Vec<_> = messages(&server)[1].iter().map(|it| it["role"].clone()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "user"]);
    assert_eq!(misses(&server), [0; 0]);
    room.run(&["agent", "check", "a"]).ok();
    room.assert_sound();
}

#[test]
fn a_blind_turn_is_offered_the_same_tools_and_cannot_write_with_them() {
    let server = Server::start(|request| match (request.number, request.tool_results()) {
        (1, 0) => Reply::Call("Write", json!({"path": "new.txt", "content": "x"})),
        _ => text("Done."),
    });
    let room = Room::new("a");
    room.add_model("a", "openai", &server, &["--tools", "write"]);
    let _driver = room.attend();
    room.round("Go.");
    room.chair(&["blind"]);
    assert_eq!(room.round("Apart.")[0]["body"], "Done.");
    let requests = server.requests();
    assert_eq!(requests[0].body["tools"], requests[1].body["tools"]);
    assert!(requests[2].tool_results() == 1 && !room.path().join("new.txt").exists());
}

/// The message, block and lifetime of each cache mark in a request to Anthropic.
fn marks(messages: &[Value]) -> Vec<(usize, usize, &str)> {
    let mut marks = Vec::new();
    for (at, message) in messages.iter().enumerate() {
        for (place, block) in message["content"].as_array().unwrap().iter().enumerate() {
            let mark = block.get("cache_control");
            marks.extend(mark.map(|mark| (at, place, mark["ttl"].as_str().unwrap_or("5m"))));
        }
    }
    marks
}

#[test]
fn anthropic_is_asked_to_cache_where_requests_end_and_tool_results_only_briefly() {
    let server = Server::start(|request| match request.number {
        1..=3 => Reply::Call("List", json!({})),
        number => text(format!("Point {number}.")),
    });
    let room = Room::new("a");
    room.add_model("a", "anthropic", &server, &["--tools", "read"]);
    let _driver = room.attend();
    room.round("Go.");
    room.round("Look.");
    let sent = messages(&server);
    assert_eq!(marks(&sent[1]), [(0, 1, "5m"), (2, 0, "5m"), (2, 1, "5m")]);
    assert_eq!(marks(&sent[4]), [(2, 1, "5m"), (6, 0, "5m"), (8, 0, "5m")]);
}

#[test]
fn a_topology_says_how_long_a_prompt_is_cached() {
    let (room, server) = (Room::new("a"), Server::start(|_| text("Yes.")));
    room.write(
        "t.yaml",
        "producers: {ask: {model: default, prompt: Well?, cache: '{{ run.input.cache }}'}}
start: [{producer: ask}]
stop: {after: answer}
",
    );
    let run = |model: &str, cache: &str| {
        let input = format!("cache={cache}");
        let options = ["--model", model, "--base-url", &server.url, "--input", &input];
        room.run(&[&["run", "t.yaml"], &options[..]].concat())
    };
    run("anthropic/mock", "1h").ok();
    run("anthropic/mock", "off").ok();
    let sent = messages(&server);
    assert_eq!((marks(&sent[0]), marks(&sent[1])), (vec![(0, 0, "1h")], vec![]));
    assert!(run("anthropic/mock", "2h").stderr.contains("`1h`"));

    // OpenRouter's other models cache unasked.
    run("openrouter/anthropic/mock", "1h").ok();
    run("openrouter/openai/mock", "1h").ok();
    let asked = server.requests()[2..].iter().map(|it| it.body["cache_control"].clone()).collect();
    assert_eq!(Value::Array(asked), json!([{"type": "ephemeral", "ttl": "1h"}, null]));
}
