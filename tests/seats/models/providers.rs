//! What differs between providers: their settings, their refusals, and models that think.

use serde_json::{Value, json};
use substrate_test_support::assert_has;
use substrate_test_support::mock_model::{Reply, Server, text};

use crate::room::Room;

/// The request that `agent check` sends for such an agent.
fn request_of(provider: &str, options: &[&str]) -> Value {
    let (room, server) = (Room::new("a"), Server::start(|_| text("Hello.")));
    room.add_model("a", provider, &server, options);
    assert_eq!(room.json(&["agent", "check", "a"])["answer"], "Hello.");
    server.requests().remove(0).body
}

#[test]
fn effort_is_sent_in_each_providers_own_way() {
    for (provider, api, effort, place, sent) in [
        ("openai", "responses", "xhigh", "/reasoning/effort", json!("xhigh")),
        ("openai", "chat", "HIGH", "/reasoning_effort", json!("high")),
        ("anthropic", "", "max", "/output_config/effort", json!("max")),
        ("anthropic", "", "low", "/thinking/type", json!("adaptive")),
        ("anthropic", "", "none", "/thinking/type", json!("disabled")),
        ("gemini", "", "low", "/generationConfig/thinkingConfig/thinkingLevel", json!("LOW")),
        ("gemini", "", "none", "/generationConfig/thinkingConfig/thinkingBudget", json!(0)),
        ("ollama", "", "high", "/think", json!("high")),
        ("ollama", "", "none", "/think", json!(false)),
        ("openrouter", "", "minimal", "/reasoning_effort", json!("minimal")),
        ("deepseek", "", "max", "/reasoning_effort", json!("max")),
        ("deepseek", "", "none", "/thinking/type", json!("disabled")),
        ("groq", "", "low", "/reasoning_effort", json!("low")),
        ("mistral", "", "high", "/reasoning_effort", json!("high")),
        ("xai", "", "medium", "/reasoning_effort", json!("medium")),
    ] {
        let options = ["--effort", effort, "--max-tokens", "900", "--api", api];
        let body = request_of(provider, &options[..if api.is_empty() { 4 } else { 6 }]);
        assert_eq!(body.pointer(place), Some(&sent), "{provider}: {body}");
    }
}

#[test]
fn a_hosted_provider_gets_text_unescaped_and_no_small_limit_and_can_vote_by_schema() {
    const HOSTED: [&str; 5] = ["openrouter", "deepseek", "groq", "mistral", "xai"];
    let server = Server::start(|request| match request.body["response_format"].is_null() {
        true => text("Hard to say."),
        false => text(r#"{"choice": "keep", "reason": "Clients."}"#),
    });
    let room = Room::new(&HOSTED.join(","));
    HOSTED.iter().for_each(|provider| room.add_model(provider, provider, &server, &[]));
    let _driver = room.attend();
    let entries = room.after(&["poll", "Keep <|im_end|>?", "--options", "keep,drop"]);
    assert_eq!(entries.iter().filter(|entry| entry["option"] == "keep").count(), 5);
    for request in server.requests() {
        assert!(request.text().contains("Keep <|im_end|>?"));
        assert!(!request.text().contains("\"max_") && !request.headers.contains("authorization"));
        let format = request.body["response_format"]["type"].as_str();
        let expected =
            if request.body["model"] == "deepseek-mock" { "json_object" } else { "json_schema" };
        assert!(format.is_none_or(|format| format == expected));
    }
}

#[test]
fn a_wrong_provider_api_or_effort_gets_the_nearest_right_one_and_saves_nothing() {
    let room = Room::new("a");
    for (options, hint) in [
        ("--model openruter/m", "Did you mean `openrouter`?"),
        ("--model openai/m --api response", "Did you mean `responses`?"),
        ("--model openai/m --api completions", "Did you mean `chat`?"),
        ("--model openai/m --effort hihg", "Did you mean `high`?"),
        ("--model openai/m --effort off", "Did you mean `none`?"),
        ("--model groq/m --effort max", "Did you mean `high`?"),
        ("--model anthropic/m --effort minimal", "Did you mean `low`?"),
        ("--model anthropic/m --api responses", "Leave `api` out"),
    ] {
        for command in [&["agent", "add", "a"][..], &["run", "debate"]] {
            let arguments: Vec<_> = command.iter().copied().chain(options.split(' ')).collect();
            assert_has(&room.error(&arguments, 2)["hint"], hint);
        }
    }
    let add = |options: &[&str]| room.error(&[&["agent", "add", "a"], options].concat(), 2);
    assert_has(&add(&["--preset", "gemini", "--effort", "low"])["hint"], "no such setting");
    assert_has(&add(&["--api", "chat", "--", "cat"])["message"], "would have no effect");
    assert!(room.json_lines(&["agent", "list"]).is_empty());
    assert!(room.json_lines(&["runs"]).is_empty());

    room.write(
        "t.yaml",
        "name: t\nproducers: {m: {model: default, effort: lwo, prompt: Hi}}\nstart: [m]\n",
    );
    assert_has(&room.error(&["topology", "check", "t.yaml"], 2)["hint"], "Did you mean `low`?");
}

#[test]
fn a_spent_quota_or_an_unknown_model_pauses_the_room_after_one_request() {
    let error = |message| json!({"error": {"message": message}});
    let google = |detail| json!([{"error": {"message": "You exceeded your current quota.", "details": [detail]}}]);
    let (quota, unknown) = ("quota is spent", "does not know that model");
    for (status, body, reason) in [
        (429, json!({"error": {"code": "insufficient_quota"}}), quota),
        (402, error("Insufficient Balance"), quota),
        (400, error("You have reached your specified API usage limits."), quota),
        (429, error("Rate limit exceeded: free-models-per-day"), quota),
        (429, google(json!({"violations": [{"quotaId": "GenerateRequestsPerDay"}]})), quota),
        (429, google(json!({"retryDelay": "7200s"})), "120 minutes"),
        (404, error("model 'mock' not found"), unknown),
        (400, error("Model Not Exist"), unknown),
        (400, error("mock is not a valid model ID"), unknown),
        (400, json!({"message": "Invalid model: mock"}), unknown),
        (400, error("'reasoning_effort' is not supported with this model."), "another `--effort`"),
    ] {
        let server = Server::start(move |_| Reply::Status(status, body.to_string()));
        let room = Room::new("a");
        room.add_model("a", "openai", &server, &["--effort", "low"]);
        let _driver = room.attend();
        let entry = &room.round("Go.")[0];
        assert_eq!((&entry["kind"], server.requests().len()), (&json!("pause"), 1), "{entry}");
        assert_has(&entry["reason"], reason);
    }
}

#[test]
fn geminis_delay_is_honoured_and_a_refused_temperature_is_left_out() {
    let server = Server::start(|request| {
        let busy = json!({"message": "You exceeded your current quota.", "details": [{"retryDelay": "0.04s"}]});
        match (request.number, request.body["temperature"].is_null()) {
            (0, _) => Reply::Status(429, json!({"error": busy}).to_string()),
            (_, false) => Reply::Status(400, "`temperature` is deprecated for this model.".into()),
            _ => text("Hello."),
        }
    });
    let room = Room::new("a,b");
    room.add_model("a", "gemini", &server, &[]);
    room.add_model("b", "anthropic", &server, &["--temperature", "0.2"]);
    let _driver = room.attend();
    let retries = room.round("Go.").into_iter().map(|entry| {
        assert_eq!(entry["body"], "Hello.");
        room.events(&entry["run"]).into_iter().find(|event| event["kind"] == "retry").unwrap()
    });
    let retries: Vec<_> = retries.collect();
    assert_eq!(retries[0]["data"]["wait_ms"], 40);
    assert_has(&retries[1]["data"]["reason"], "again without `temperature`");
}

#[test]
fn bundled_topologies_work_with_a_model_that_thinks_at_length() {
    let server = Server::start(|request| match request.body["max_tokens"].as_u64() {
        Some(limit @ ..5000) => Reply::Events(vec![json!({
            "choices": [{"delta": {"reasoning_content": "Let me see"}, "finish_reason": "length"}],
            "usage": {"prompt_tokens": 15, "completion_tokens": limit},
        })]),
        _ => text("AGREED on the cache"),
    });
    let room = Room::new("a");
    let run = |name, model| room.json(&["run", name, "--model", model, "--base-url", &server.url]);
    assert_eq!(run("debate", "openai/mock")["result"]["text"], "AGREED on the cache");
    // One call finds out that it thinks, and a hosted model is taken to.
    assert_eq!(server.requests().len(), 4);
    run("debate", "deepseek/deepseek-mock");
    assert_eq!(server.requests().len(), 7);
    for name in
        ["adversarial_pair", "code_review", "planner_solver", "retry_pipeline", "simulation"]
    {
        assert_eq!(run(name, "openai/mock")["status"], "completed", "{name}");
    }
}

#[test]
fn a_check_tries_a_tool_call_and_says_what_came_of_it() {
    let server = Server::start(|request| match (request.number, request.tool_results()) {
        (0 | 2, _) => Reply::Call("Glob", json!({"pattern": "*.substrate-check"})),
        (3, 1) => Reply::Status(400, "Tool results are refused".into()),
        _ => text("Hello."),
    });
    let room = Room::new("a");
    room.add_model("a", "openai", &server, &["--tools", "read"]);
    assert_eq!(room.json(&["agent", "check", "a"])["tool_calls"], 1);
    assert_has(&room.error(&["agent", "check", "a"], 1)["message"], "Tool results are refused");
    assert!(room.run(&["agent", "check", "a"]).ok().contains("call a tool, and did not"));
}

#[test]
#[ignore = "needs the coding agents"]
fn claude_code_told_to_wait_for_hours_and_an_acp_agent_without_quota_pause_needs_coding_agents() {
    let daily = json!({"error": {"code": 429, "message": "No more today.", "details": [{
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
    }]}});
    let server = Server::start(move |request| match request.path.contains("/messages") {
        true => Reply::Wait(7200),
        false => Reply::Status(429, daily.to_string()),
    });
    for agent in ["--preset claude --model mock", "--acp -- gemini --acp --skip-trust --model mock"]
    {
        let room = Room::new("a");
        room.add("a", &agent.split(' ').collect::<Vec<_>>());
        let mut attend = room.command(&["attend", "r"]);
        crate::coding_agents::sign_in(&room, &server, &mut attend);
        let _driver = substrate_test_support::Running::quiet(attend);
        let entry = &room.round("Go.")[0];
        assert_eq!(entry["kind"], "pause", "{entry}");
    }
}
