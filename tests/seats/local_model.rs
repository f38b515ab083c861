//! A real, very small model in the seats. What it says is not judged.

use std::process::{Command, Stdio};

use serde_json::Value;
use substrate_test_support::{Running, eventually, shared};

use crate::room::Room;

pub fn add_local(room: &Room, name: &str, provider: &str) {
    let url = std::env::var("SUBSTRATE_TEST_MODEL_URL").expect("tests/run sets it");
    let model = ["--model", &format!("{provider}/smollm2"), "--base-url", &url];
    room.add(name, &[&model[..], &["--max-tokens", "24", "--temperature", "0"]].concat());
}

#[track_caller]
pub fn assert_answered(entry: &Value) {
    assert_ne!(entry["author"], "system", "{entry}");
    assert!(
        entry["usage"]["input"].as_u64() > Some(50) && entry["usage"]["output"].as_u64() > Some(0),
        "{entry}"
    );
}

#[test]
#[ignore = "needs the local model"]
fn a_council_goes_from_a_question_to_a_decision_needs_model() {
    let room = Room::with(&["--template", "council"]);
    // This model votes only when a schema holds it to one, which its Anthropic route ignores.
    for seat in ["analyst", "skeptic", "pragmatist"] {
        add_local(&room, seat, "openai");
    }
    let _driver = room.attend();
    room.chair(&["say", "Should version 2 of our API stop supporting XML?"]);
    let entries: Vec<_> = (3..=11).map(|seq| room.entry(seq)).collect();
    entries.iter().for_each(assert_answered);
    let shape: Vec<_> =
        entries.iter().map(|it| (it["kind"].as_str().unwrap(), it["blind"] == true)).collect();
    assert_eq!(
        shape,
        [[("message", true); 3], [("message", false); 3], [("vote", true); 3]].concat()
    );

    let winner = entries[8]["tally"]["counts"][0]["option"].as_str().unwrap();
    room.chair(&["decide", &format!("We adopt the answer of {winner}."), "--cites", "11"]);
    let page = room.run(&["export", "r", "--format", "html", "--with-runs"]).ok();
    assert!(page.contains("We adopt the answer of"));
    room.assert_sound();
}

/// The shared server must stay up for the other tests, so this one has its own, with a small context.
#[test]
#[ignore = "needs the local model"]
fn a_model_server_that_is_killed_and_restarted_costs_no_turn_needs_model() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let serve = || {
        let mut serve = Command::new(shared("bin/local-model"));
        serve.args(["serve", "--threads", "1", "--ctx-size", "768", "--ignore-eos"]);
        serve.env("PORT", port.to_string()).stderr(Stdio::null());
        Running::quiet(serve)
    };
    let (room, server) = (Room::new("a"), serve());
    let url = format!("http://127.0.0.1:{port}");
    room.add("a", &["--model", "openai/smollm2", "--base-url", &url, "--max-tokens", "50"]);
    let is_up = || {
        Command::new("curl")
            .args(["-sfo", "/dev/null", &format!("{url}/health")])
            .status()
            .unwrap()
            .success()
    };
    eventually("the model is loaded", || is_up().then_some(()));
    let _driver = room.attend();

    // This is also more than its context holds, which the seat has to find out.
    room.chair(&["say", &"Tell a long story about a file format. ".repeat(150)]);
    eventually("it streams", || room.stored(".substrate/runs").contains("\"delta\"").then_some(()));
    drop(server);
    let _server = serve();
    let entry = room.entry(3);
    assert_answered(&entry);
    assert!(room.events(&entry["run"]).iter().any(|event| event["kind"] == "retry"));
    assert!(room.stored(".substrate/runs").contains("context_overflow"));
    assert_eq!(room.settle()["head"], 3);
    room.assert_sound();
}

#[test]
#[ignore = "needs Ollama"]
fn ollama_takes_tools_and_a_poll_and_drops_nothing_silently_needs_ollama() {
    let url = std::env::var("SUBSTRATE_TEST_OLLAMA_URL").expect("tests/run sets it");
    let room = Room::new("a");
    let model = ["--model", "ollama/smollm2", "--base-url", &url, "--temperature", "0"];
    room.add("a", &[&model[..], &["--max-tokens", "40", "--context", "1500"]].concat());
    let _driver = room.attend();

    // Each digit is a token, so this is more than the context holds although it seems to fit.
    room.chair(&["say", &"8613 40927, ".repeat(170)]);
    assert_answered(&room.entry(3));
    assert!(room.stored(".substrate/runs").contains("context_overflow"));

    room.chair(&["poll", "Drop XML?", "--options", "keep,drop"]);
    assert_eq!(room.entry(5)["kind"], "vote");

    let flags = ["--max-tokens", "8", "--tools", "write"];
    room.add("b", &[&model[..], &flags].concat());
    room.run(&["agent", "check", "b"]).ok();
    room.assert_sound();
}

#[test]
#[ignore = "needs Ollama"]
fn ollama_speaks_the_responses_api_over_turns_polls_and_tool_results_needs_ollama() {
    let url = std::env::var("SUBSTRATE_TEST_OLLAMA_URL").expect("tests/run sets it");
    let room = Room::new("a");
    let model = ["--model", "openai/smollm2", "--base-url", &url, "--api", "responses"];
    room.add("a", &[&model[..], &["--max-tokens", "40", "--temperature", "0"]].concat());
    let _driver = room.attend();
    for question in ["Tell a long story about XML.", "And then?"] {
        assert_answered(&room.round(question)[0]);
    }
    assert_eq!(room.after(&["poll", "Drop XML?", "--options", "keep,drop"])[0]["kind"], "vote");
    room.assert_sound();

    // This model is too small to call a tool, so it is given a call to go on from.
    room.write(
        "t.yaml",
        "name: t
producers:
  m:
    model: default
    tools: read
    max_tokens: 4
    messages:
      - {role: user, content: What is in a.txt?}
      - {role: assistant, content: [{type: tool_use, id: c, name: Read, input: {path: a.txt}}]}
      - {role: tool, content: [{type: tool_result, id: c, output: '{{ run.input.text }}'}]}
start: [m]
stop: {after: answer}
",
    );
    let run = |text: &str| {
        room.json(&[&["run", "t.yaml", "--input", &format!("text={text}")], &model[..]].concat())
    };
    let (short, long) = (run("Pelicans"), run(&"Pelicans fish here. ".repeat(20)));
    let input = |ran: &Value| ran["usage"]["input"].as_u64().unwrap();
    assert!(input(&long) > input(&short) + 50, "{short} {long}");
    assert_eq!(long["result"]["truncated"], true, "{long}");

    room.add("b", &["--model", "ollama/smollm2", "--base-url", &url, "--effort", "high"]);
    assert_eq!(room.error(&["agent", "check", "b"], 1)["code"], "effort_refused");
    room.add("c", &["--model", "ollama/none", "--base-url", &url, "--api", "responses"]);
    assert_eq!(room.error(&["agent", "check", "c"], 1)["code"], "model_not_found");
}
