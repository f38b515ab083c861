//! The forms in which servers stream an answer, and what they want back with a tool call.

use serde_json::{Value, json};
use substrate_test_support::assert_has;
use substrate_test_support::mock_model::{Reply, Request, Server, text};

use crate::room::Room;

/// A Chat Completions stream that ends after its reason for stopping, with no `[DONE]`.
fn chat(deltas: Value) -> Reply {
    let events = deltas.as_array().unwrap().iter().map(|it| json!({"choices": [{"delta": it}]}));
    let last = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
    Reply::Events(events.chain([last]).collect())
}

/// A seat's turn in which the first answer is `first`. Gives the request that follows the tools.
fn after_tools(
    provider: &str,
    options: &[&str],
    first: impl Fn() -> Reply + Send + Sync + 'static,
) -> Request {
    let server = Server::start(move |it| if it.number == 0 { first() } else { text("Read.") });
    let room = Room::new("a");
    room.write("a", "Alpha");
    room.write("b", "Beta");
    room.add_model("a", provider, &server, &[options, &["--tools", "read"]].concat());
    let _driver = room.attend();
    assert_eq!(room.round("Go.")[0]["body"], "Read.");
    assert_eq!(server.requests().len(), 2);
    server.requests().remove(1)
}

fn own_message(request: &Request) -> &Value {
    let mut messages = request.body["messages"].as_array().unwrap().iter();
    messages.find(|message| message["role"] == "assistant").unwrap()
}

#[test]
fn typed_parts_are_read_and_the_end_marker_may_be_missing() {
    let server = Server::start(|request| match request.number {
        0 => chat(json!([
            {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}]},
            {"content": [{"type": "text", "text": "Keep "}, {"type": "text", "text": "it"}]},
            {"content": "."},
        ])),
        _ => chat(json!([{"content": [{"type": "text", "text": "See"}, {"type": "hologram"}]}])),
    });
    let room = Room::new("a");
    room.add_model("a", "mistral", &server, &[]);
    let _driver = room.attend();
    assert_eq!(room.round("Go.")[0]["body"], "Keep it.");
    assert_eq!(server.requests().len(), 1);
    assert_has(&room.round("Again.")[0]["reason"], "of type `hologram`");
}

#[test]
fn two_calls_are_the_same_however_they_are_cut_and_numbered() {
    let piece = |index: Option<u64>, id: Option<&str>, name: Option<&str>, arguments: Value| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    let (read, none) = (Some("Read"), Value::Null);
    let (a, b, open) = (json!(r#"{"path":"a"}"#), json!(r#"{"path":"b"}"#), json!(r#"{"path":"#));
    let (a_end, b_end) = (json!(r#""a"}"#), json!(r#""b"}"#));
    let (first, second, x, y) = (Some(0), Some(1), Some("x"), Some("y"));
    let streams = [
        (
            "objects",
            vec![(first, x, read, json!({"path": "a"})), (second, y, read, json!({"path": "b"}))],
        ),
        (
            "encoded twice",
            vec![(first, x, read, a.to_string().into()), (second, y, read, b.clone())],
        ),
        ("one index", vec![(first, x, read, a.clone()), (first, y, read, b.clone())]),
        ("one id", vec![(first, x, read, a.clone()), (second, x, read, b.clone())]),
        (
            "neither",
            vec![
                (None, None, read, a.clone()),
                (None, None, read, none.clone()),
                (None, None, None, b.clone()),
            ],
        ),
        (
            "late names",
            vec![
                (first, x, None, none.clone()),
                (first, None, read, a.clone()),
                (second, y, Some(""), b.clone()),
                (second, None, read, none.clone()),
            ],
        ),
        (
            "names in pieces, and again",
            vec![
                (first, x, Some("Re"), none.clone()),
                (first, None, Some("ad"), a.clone()),
                (second, y, read, open.clone()),
                (second, y, read, b_end.clone()),
                (second, None, read, none),
            ],
        ),
        (
            "interleaved, by id",
            vec![
                (None, x, read, open.clone()),
                (None, y, read, open.clone()),
                (None, x, None, a_end.clone()),
                (None, y, None, b_end.clone()),
            ],
        ),
        (
            "a new id or index for each piece",
            vec![
                (first, x, read, open.clone()),
                (first, Some("z"), None, a_end),
                (second, y, read, open),
                (Some(2), None, None, b_end),
            ],
        ),
        (
            "empty first, and whole again",
            vec![
                (first, x, read, json!("{}")),
                (first, None, None, a),
                (second, y, read, b.clone()),
                (second, y, read, b),
            ],
        ),
    ];
    for (form, pieces) in streams {
        let deltas =
            pieces.into_iter().map(|it| json!({"tool_calls": [piece(it.0, it.1, it.2, it.3)]}));
        let deltas: Value = deltas.collect();
        let request = after_tools("openai", &[], move || chat(deltas.clone()));
        let calls = own_message(&request)["tool_calls"].as_array().unwrap();
        let functions: Vec<_> = calls.iter().map(|call| call["function"].clone()).collect();
        let expected = ["a", "b"]
            .map(|it| json!({"name": "Read", "arguments": json!({"path": it}).to_string()}));
        assert_eq!(functions, expected, "{form}");
        assert_ne!(calls[0]["id"], calls[1]["id"], "{form}");
        assert!(request.text().contains("Alpha") && request.text().contains("Beta"), "{form}");
    }
}

fn call() -> Value {
    json!({"index": 0, "id": "x", "function": {"name": "Read", "arguments": r#"{"path":"a"}"#}})
}

#[test]
fn what_came_with_a_chat_call_goes_back_unchanged() {
    let detail = |text, signature: Option<&str>| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let sealed = json!({"type": "reasoning.encrypted", "index": 1, "data": "c2VhbGVk"});
    let thinking = |text| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
    let cases = [
        (
            "openai",
            "reasoning_content",
            json!(["I <|im_end|> ", "look."]),
            json!("I <|im_end|> look."),
        ),
        ("groq", "reasoning", json!(["I ", "look."]), json!("I look.")),
        (
            "openai",
            "content",
            json!(["<think>I ", "look.</think>"]),
            json!("<think>I look.</think>"),
        ),
        (
            "mistral",
            "content",
            json!([[thinking("I ")], [thinking("look.")]]),
            json!([thinking("I look.")]),
        ),
        (
            "openrouter",
            "reasoning_details",
            json!([[detail("I ", None)], [detail("look.", Some("s"))], [sealed]]),
            json!([detail("I look.", Some("s")), sealed]),
        ),
    ];
    for (provider, field, pieces, whole) in cases {
        let deltas = pieces.as_array().unwrap().iter().map(|piece| json!({field: piece}));
        let deltas: Value = deltas.chain([json!({"tool_calls": [call()]})]).collect();
        let request = after_tools(provider, &[], move || chat(deltas.clone()));
        assert_eq!(own_message(&request)[field], whole);
    }
    let mut signed = call();
    signed["extra_content"] = json!({"google": {"thought_signature": "c2lnbmVk"}});
    let deltas = json!([{"tool_calls": [signed]}]);
    let request = after_tools("openai", &[], move || chat(deltas.clone()));
    assert_eq!(own_message(&request)["tool_calls"][0]["extra_content"], signed["extra_content"]);
}

#[test]
fn ollama_gets_its_thinking_back() {
    let request = after_tools("ollama", &[], || {
        let call = json!({"function": {"name": "Read", "arguments": {"path": "a"}}});
        let message = json!({"thinking": "I look.", "tool_calls": [call]});
        Reply::Events(vec![json!({"message": message, "done": true})])
    });
    assert_eq!(own_message(&request)["thinking"], "I look.");
}

#[test]
fn every_item_that_came_with_a_responses_call_goes_back_in_order() {
    let said = json!({"type": "output_text", "text": "I look.", "annotations": []});
    let items = [
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk"}),
        json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": "commentary", "content": [said]}),
        json!({"type": "function_call", "id": "fc_1", "call_id": "x", "name": "Read", "arguments": r#"{ "path": "a" }"#}),
    ];
    let mut events = items
        .each_ref()
        .map(|it| json!({"type": "response.output_item.done", "item": it}))
        .to_vec();
    events.insert(1, json!({"type": "response.output_text.delta", "delta": "I look."}));
    events.push(json!({"type": "response.completed", "response": {"output": items}}));
    let request =
        after_tools("openai", &["--api", "responses"], move || Reply::Events(events.clone()));
    let (result, before) = request.body["input"].as_array().unwrap().split_last().unwrap();
    assert_eq!(before[before.len() - 3..], items);
    assert_eq!(before[before.len() - 4]["role"], "user");
    assert_eq!((&result["call_id"], &request.body["store"]), (&json!("x"), &json!(false)));
    assert_has(&result["output"], "Alpha");
}

#[test]
fn deepseek_gets_reasoning_with_each_of_its_messages_over_many_turns() {
    let server = Server::start(|request| {
        let mut messages = request.body["messages"].as_array().unwrap().iter();
        if messages.any(|it| it["role"] == "assistant" && !it["reasoning_content"].is_string()) {
            return Reply::Status(400, "The reasoning_content must be passed back".into());
        }
        match request.tool_results() {
            0 => chat(json!([{"reasoning_content": "I look.", "tool_calls": [call()]}])),
            _ => text(format!("Point {}.", request.number)),
        }
    });
    let room = Room::new("a");
    room.add_model("a", "deepseek", &server, &["--tools", "read"]);
    let _driver = room.attend();
    assert_eq!(room.round("Go.")[0]["body"], "Point 1.");
    assert_eq!(room.round("Again.")[0]["body"], "Point 3.");
    room.assert_sound();
}

#[test]
fn gemini_is_asked_to_go_on_and_both_parts_are_counted() {
    let server = Server::start(|request| match request.body["continuationToken"].as_str() {
        Some("bW9yZQ==") => text("the second."),
        _ => Reply::Events(vec![json!({
            "candidates": [{
                "content": {"parts": [{"text": "The first half, and "}]},
                "finishReason": "CONTINUATION",
                "continuationToken": "bW9yZQ==",
            }],
            "usageMetadata": {"promptTokenCount": 15, "candidatesTokenCount": 3},
        })]),
    });
    let room = Room::new("a");
    room.add_model("a", "gemini", &server, &[]);
    let _driver = room.attend();
    let entry = &room.round("Go.")[0];
    assert_eq!(entry["body"], "The first half, and the second.");
    assert_eq!((&entry["usage"]["input"], &entry["usage"]["output"]), (&json!(30), &json!(10)));
}
