//! Dollars: where a cost comes from, where it is shown, and the budget.

use std::net::TcpListener;

use serde_json::{Value, json};
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::{Running, assert_has, eventually};

use crate::coding_agents;
use crate::room::Room;

fn cost(with_usage: &Value) -> Option<f64> {
    with_usage["usage"]["cost_usd"].as_f64()
}

/// A chat server whose answer took a million tokens in, with `more` among the counts.
fn counting(more: Value) -> Server {
    let mut usage = json!({
        "prompt_tokens": 1_000_000,
        "prompt_tokens_details": {"cached_tokens": 500_000, "cache_write_tokens": 200_000},
        "completion_tokens": 100_000,
    });
    usage.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let choice = json!({"delta": {"content": "Yes."}, "finish_reason": "stop"});
    Server::start(move |_| Reply::Events(vec![json!({"choices": [choice], "usage": usage})]))
}

fn add(room: &Room, name: &str, model: &str, server: &Server, options: &[&str]) {
    room.add(name, &[&["--model", model, "--base-url", &server.url], options].concat());
}

#[test]
fn a_reported_cost_comes_before_a_given_price_and_that_before_the_list() {
    let (plain, reporting) = (counting(json!({})), counting(json!({"cost": 0.75})));
    let ollama = Server::start(|_| text("Yes."));
    let room = Room::new("reported,given,listed,long,local,script");
    add(&room, "reported", "openai/gpt-4o", &reporting, &["--price", "1,2"]);
    add(&room, "given", "openai/gpt-4o", &plain, &["--price", "10,20"]);
    add(&room, "listed", "openai/gpt-4o", &plain, &[]);
    add(&room, "long", "openai/gpt-5.6", &plain, &[]);
    add(&room, "local", "ollama/any", &ollama, &[]);
    room.add_script("script", "echo Yes.");
    let _driver = room.attend();

    let entries = room.round("Go.");
    // Plain input, cache reads, cache writes and output: 0.3, 0.5, 0.2 and 0.1 million tokens.
    let given = 3.0 + 0.5 + 2.5 + 2.0;
    let listed = 0.75 + 0.625 + 0.5 + 1.0;
    let long = 3.0 + 0.5 + 2.5 + 4.5;
    let costs: Vec<_> = entries.iter().map(cost).collect();
    assert_eq!(costs, [Some(0.75), Some(given), Some(listed), Some(long), Some(0.0), None]);
    assert_eq!(cost(&room.status()), Some(22.125));
    let run = entries[1]["run"].as_str().unwrap();
    assert_eq!(cost(&room.json(&["inspect", run])), Some(given));
    for (command, shown) in [
        (&["status", "r"][..], "$22.12"),
        (&["read", "r"], "$8.00"),
        (&["budget", "r"], "$8.00"),
        (&["inspect", run], "$8.00"),
        (&["export", "r"], "1100000 tokens, $8.00"),
        (&["export", "r", "--format", "html"], "$22.12"),
        (&["runs"], "$10.50"),
        (&["inspect", run, "--usage"], "$8.00"),
        (&["agent", "check", "given"], "$8.00"),
    ] {
        assert_has(&room.run(command).ok().into(), shown);
    }
    room.assert_sound();
}

#[test]
fn an_unknown_price_is_never_zero_and_never_hides_in_a_sum() {
    let (room, server) = (Room::new("known,unknown"), counting(json!({})));
    add(&room, "known", "openai/mine", &server, &["--price", "10,20"]);
    add(&room, "unknown", "openai/gpt-4o-dearer", &server, &[]);
    let _driver = room.attend();
    assert_eq!(cost(&room.round("Go.")[1]), None);
    let status = room.status();
    assert_eq!((cost(&status), &status["usage"]["partial_cost_usd"]), (None, &json!(8.0)));
    let export = room.run(&["export", "r"]).ok();
    assert!(export.contains("at least $8.00") && export.contains("cost unknown"), "{export}");
}

#[test]
fn a_run_prices_its_own_model_and_a_producer_has_its_own_price() {
    let (room, server) = (Room::new("a"), counting(json!({})));
    let producers = json!({
        "runs": {"model": "default", "prompt": "Hi"},
        "own": {"model": "openai/other", "prompt": "Hi", "price": [1, 2]},
        "third": {"model": "openai/third", "prompt": "Hi"},
    });
    let start = ["runs", "own", "third"].map(|name| json!({"producer": name}));
    room.write("t.yaml", json!({"producers": producers, "start": start}).to_string());
    let model = ["--model", "openai/mine", "--base-url", &server.url, "--price", "10,20"];
    let run = room.json(&[&["run", "t.yaml"], &model[..]].concat())["run"].take();
    let used = room.json(&["inspect", run.as_str().unwrap(), "--usage"]);
    let costs = ["runs", "own", "third"].map(|name| cost(&used["producers"][name]));
    assert_eq!(costs, [Some(8.0), Some(0.8), None]);
}

#[test]
fn a_wrong_price_is_told_the_nearest_right_one_and_nothing_is_saved() {
    let room = Room::new("a");
    for typed in ["3/15", "-3,15", "0.000003,0.000015"] {
        let error = room.error(&["agent", "add", "a", "--model", "openai/m", "--price", typed], 2);
        assert_has(&error["message"], "Did you mean `3,15`?");
    }
    let error = room.error(&["agent", "add", "a", "--price", "3,15", "--", "true"], 2);
    assert_has(&error["message"], "no effect");
    assert!(!room.path().join(".substrate/agents.yaml").exists());
    room.write(".substrate/agents.yaml", "a:\r\n  model: openai/m\r\n  price: 3 15\r\n");
    assert_has(&room.error(&["agent", "list"], 2)["message"], "Did you mean `3,15`?");
}

#[test]
fn a_budget_in_dollars_pauses_the_room_like_any_other() {
    let (room, server) = (Room::new("a,script"), counting(json!({"cost": 0.4})));
    add(&room, "a", "openrouter/any/model", &server, &[]);
    room.add_script("script", "date +%N");
    assert_eq!(room.chair(&["budget", "--usd", "$1"])["usd"], 1.0);
    let _driver = room.attend();
    room.round("One.");
    assert_eq!(room.status()["budget"], json!({"usd": 0.6}));
    room.round("Two.");
    assert_has(&room.round("Three.")[0]["outcome"], "The budget of dollars is spent.");
    let status = room.status();
    assert_eq!((&status["status"], &status["budget"]), (&json!("paused"), &Value::Null));
    assert_eq!((cost(&status), server.requests().len()), (Some(1.2), 3));
    room.assert_sound();
    for typed in ["0", "-1", "1,50", "nan", "1e99"] {
        room.error(&["budget", "r", "--usd", typed, "--as", "chair"], 2);
    }
}

#[test]
fn a_budget_in_dollars_is_refused_for_an_unknown_price_and_pauses_at_one_that_joins() {
    let (room, server) = (Room::new("a,panel,coder,person"), counting(json!({})));
    let set = ["budget", "r", "--usd", "100", "--as", "chair"];
    let define = |price: &[&str]| {
        add(&room, "a", "openai/mine", &server, price);
        add(&room, "panel", "openai/mine", &server, &[&["--topology", "debate"], price].concat());
        room.add("coder", &[&["--preset", "codex"], price].concat());
    };
    define(&[]);
    let refusal = room.error(&set, 2);
    assert_eq!(refusal["code"], "unknown_price");
    assert_has(&refusal["message"], "a, panel, coder is unknown");
    assert_eq!(room.entries().len(), 1);

    define(&["--price", "0,0"]);
    room.json(&set);
    add(&room, "a", "openai/mine", &server, &[]);
    let _driver = room.attend();
    assert_has(&room.round("Go.")[0]["outcome"], "no known price");
    let status = room.status();
    assert_eq!((&status["status"], &status["budget"]["usd"]), (&json!("paused"), &json!(100.0)));
}

#[test]
fn a_turn_that_is_stopped_has_a_cost_too() {
    let (room, server) = (Room::new("a"), Server::start(|_| Reply::Stall("Hm ")));
    add(&room, "a", "openai/mine", &server, &["--price", "1000,1000"]);
    room.chair(&["budget", "--usd", "0.01"]);
    let _driver = room.attend();
    room.chair(&["say", "Go."]);
    eventually("it streams", || room.stored(".substrate/runs").contains("Hm").then_some(()));
    let skip = room.chair(&["skip"]);
    assert_eq!(cost(&skip), Some(skip["usage"]["estimated"].as_f64().unwrap() / 1000.0));
    assert_has(&skip["outcome"], "dollars");
}

#[test]
#[ignore = "needs the coding agents"]
fn each_turn_of_a_coding_agents_session_has_its_own_cost_needs_coding_agents() {
    let (room, server) = (Room::new("claude,guess,codex,gemini"), Server::start(|_| text("Yes.")));
    room.add("claude", &["--preset", "claude", "--model", "claude-opus-5", "--price", "1,1"]);
    room.add("guess", &["--preset", "claude", "--model", "mock", "--price", "1,1"]);
    room.add("codex", &["--preset", "codex", "--model", "gpt-5.5"]);
    room.add("gemini", &["--preset", "gemini", "--model", "gemini-4-carbon"]);
    room.chair(&["budget", "--usd", "5"]);
    let _driver = coding_agents::attend(&room, &server);
    // In millionths of a dollar: plain input, cache reads, cache writes and output.
    let expected: [f64; 4] = [
        7.0 * 5.0 + 5.0 * 0.5 + 3.0 * 6.25 + 7.0 * 25.0,
        7.0 + 5.0 * 0.1 + 3.0 * 1.25 + 7.0,
        10.0 * 5.0 + 5.0 * 0.5 + 7.0 * 30.0,
        10.0 * 4.0 + 5.0 * 0.2 + 7.0 * 20.0,
    ];
    for said in ["One.", "Two.", "Three."] {
        let entries = room.round(said);
        assert_eq!(entries.len(), 4);
        for (entry, millionths) in entries.iter().zip(expected) {
            assert!((cost(entry).unwrap() * 1e6 - millionths).abs() < 0.01, "{entry}");
            assert_eq!(entry["usage"]["notional"], Value::Null, "{entry}");
        }
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn a_subscriptions_figure_is_notional_needs_coding_agents() {
    let (room, server) = (Room::new("a"), Server::start(|_| text("Yes.")));
    room.add("a", &["--preset", "claude"]);
    let mut attend = room.command(&["attend", "r"]);
    coding_agents::sign_in(&room, &server, &mut attend);
    attend.env_remove("ANTHROPIC_API_KEY").env("CLAUDE_CODE_OAUTH_TOKEN", "made-up");
    // Whatever it asks about such a login ends here, and not at its maker's servers.
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    attend.env("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
    attend.env("NO_PROXY", "127.0.0.1");
    std::thread::spawn(move || proxy.incoming().for_each(drop));
    let _driver = Running::quiet(attend);
    let entry = &room.round("Go.")[0];
    assert!(cost(entry) > Some(0.0) && entry["usage"]["notional"] == true, "{entry}");
    assert_has(&room.run(&["status", "r"]).ok().into(), " notional");
}

#[test]
fn an_acp_agents_own_cost_is_used() {
    let script = r#"while read -r line; do
        reply() { echo "{\"jsonrpc\": \"2.0\", $(echo "$line" | grep -o '"id":[^,]*' | head -1), \"result\": $1}"; }
        update() { echo '{"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "s", "update": '"$1}}"; }
        case $line in
        *'"initialize"'*) reply '{"protocolVersion": 1}' ;;
        *'"session/new"'*) reply '{"sessionId": "s"}' ;;
        *) update '{"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Yes."}}'
           update '{"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"amount": 0.25, "currency": "USD"}}'
           reply '{"stopReason": "end_turn"}' ;;
        esac; done"#;
    let room = Room::new("a");
    room.write("agent.sh", script);
    room.add("a", &["--acp", "--unconfined", "--", "sh", "agent.sh"]);
    let set = ["budget", "r", "--usd", "5", "--as", "chair"];
    assert_eq!(room.error(&set, 2)["code"], "unknown_price");
    let _driver = room.attend();
    // It can't load a session, so each turn has a new one.
    assert_eq!(["One.", "Two."].map(|said| cost(&room.round(said)[0])), [Some(0.25); 2]);
    room.json(&set);
}
