//! Topologies in Python. Most of the tests are themselves in Python, in `tests/python`.

use std::process::Command;

use serde_json::json;
use substrate_kernel::{
    Actor, Block, ChatMessage, Message, Payload, Role, ToolCall, ToolResult, Topic, Usage, Usd,
};
use substrate_test_support::{Project, Ran, project, python, source};

fn with_the_sdk(project: &Project) -> Command {
    let mut command = project.program(python());
    command.env("PYTHONPATH", source("engine/clients/python")).env("PYTHONDONTWRITEBYTECODE", "1");
    command.env("SUBSTRATE_RUNTIME_BIN", &project.binary);
    command
}

fn pytest(file: &str) {
    let project = project!();
    let mut command = with_the_sdk(&project);
    command.args(["-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp=tests"]);
    let ran = Ran::from(command.arg(source("tests/python").join(file)).output().unwrap());
    assert_eq!(ran.status, Some(0), "{}{}", ran.stdout, ran.stderr);
}

#[test]
#[ignore = "needs Python"]
fn needs_python_a_program_runs_its_own_topology() {
    pytest("test_in_process.py");
}

#[test]
#[ignore = "needs Python"]
fn needs_python_the_commands_take_a_python_file() {
    pytest("test_command_line.py");
}

#[test]
#[ignore = "needs Python"]
fn needs_python_the_kernels_values_are_the_same_in_both_languages() {
    let call = ToolCall { id: "1".into(), name: "Read".into(), input: json!({"path": ["a"]}) };
    let result = ToolResult { id: "1".into(), output: "no".into(), is_error: true };
    let content = vec![
        Block::text("é"),
        Block::Image { media_type: "image/png".into(), data: "AA==".into() },
        Block::ImageUrl { url: "https://example.com/a.png".into(), media_type: None },
        Block::ToolUse(call.clone()),
        Block::ToolResult(result.clone()),
        Block::Reasoning { text: "hm".into(), signature: Some("s".into()) },
        Block::RedactedReasoning { data: "zz".into() },
        Block::Data { data: json!([1]) },
        Block::Echo { api: "chat".into(), data: json!(1) },
        Block::Unknown(json!({"type": "hologram", "depth": {"z": 3}})),
    ];
    let data = Payload::Data(json!({"a": [null]}));
    let chat = Payload::Chat(ChatMessage { role: Role::Assistant, content });
    let (judge, news) = (Actor::singleton("judge").unwrap(), "news".parse::<Topic>().unwrap());
    let payloads = [chat, data.clone(), Payload::ToolCall(call), Payload::ToolResult(result)];
    let mut messages = payloads.map(|it| Message::new(Actor::user(), judge.clone(), it)).to_vec();
    let urgent = Message::new(Actor::system(), news.clone(), data).with_metadata("urgent", true);
    messages.push(Message { correlation: Some("q1".into()), ..urgent });
    // Every field is named, so that a new one is not forgotten in Python.
    let priced = Usage {
        input: 100,
        cached: 40,
        cache_write: 3,
        cache_write_1h: 2,
        output: 50,
        reasoning: 20,
        estimated: 1,
        cost_usd: Usd::from_dollars(0.1),
        partial_cost_usd: Usd::ZERO,
        notional: true,
    };
    let (plain, roles) =
        (Usage::new(100, 40, 50, 20), [Role::System, Role::User, Role::Assistant, Role::Tool]);
    let malformed = ["", "/key", "kind/", "a b", "a/\n", "a/\u{a0}", "a/\u{7f}"];
    assert!(malformed.iter().all(|text| text.parse::<Actor>().is_err()));
    let written = json!({
        "actors": [judge, Actor::new("desk", "a/b").unwrap(), Actor::system(), Actor::user()],
        "topics": [news, Topic::progress("7f").unwrap(), Topic::stream("7f").unwrap()],
        "chats": roles.map(|role| ChatMessage::new(role, "hi")),
        "usages": [Usage::ZERO, plain, priced, priced + priced + priced, plain + priced],
        "messages": messages,
        "malformed": malformed,
    });
    let project = project!();
    let mut command = with_the_sdk(&project);
    command.arg(source("tests/python/kernel_values.py")).arg(written.to_string());
    assert_eq!(Ran::from(command.output().unwrap()).ok(), "passed\n");
}
