//! `SUBSTRATE_LOG` tells what happened, and never what was said or what would let someone in.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use substrate_test_support::mock_model::{Reply, Server};
use substrate_test_support::{Project, Running, eventually, http, project, text};

/// In a variable whose name does not give it away, so that only leaving it out keeps it out.
const KEY: &str = "5f2e8c0b7d1a9364e2c8b05a7f13d946";
/// In the topic, in each message and answer, and in the complaint of the model's server.
const WORD: &str = "quetzal";

fn room(seats: &str) -> Project {
    let project = project!();
    project.json(&["new", "r", "--topic", WORD, "--moderator", "chair", "--seats", seats]);
    project
}

#[test]
fn the_log_tells_each_step_without_a_body_a_key_or_a_token() {
    let is_first = AtomicBool::new(true);
    let model = Server::start(move |_| match is_first.swap(false, Ordering::Relaxed) {
        true => Reply::Status(503, format!("Too busy for {WORD} with {KEY}")),
        false => Reply::Text(format!("A {WORD} it is.")),
    });
    let project = room("model,script,guest");
    let (url, script) = (&model.url, format!("echo {WORD}; echo {WORD} >&2"));
    let add = |words: &[&str]| project.json(&[&["agent", "add"], words].concat());
    add(&["model", "--model", "openai/m", "--base-url", url, "--key-env", "ROUTER"]);
    add(&["script", "--", "sh", "-c", &script]);
    let path = project.home().join("log");
    let logged = |arguments: &[&str]| {
        let log = File::options().create(true).append(true).open(&path).unwrap();
        let mut command = project.command(arguments);
        command.env("SUBSTRATE_LOG", "trace").env("ROUTER", KEY).stderr(log);
        command
    };
    let _server = Running::ready(logged(&["serve", "--listen", "127.0.0.1:0"])).unwrap();
    let _driver = Running::quiet(logged(&["attend", "r"]));
    let invite = text(&project.json(&["invite", "r", "guest"])["url"]).to_owned();

    assert!(logged(&["say", "r", WORD, "--as", "chair"]).output().unwrap().status.success());
    assert!(logged(&["wait", &invite]).output().unwrap().status.success());
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call",
        "params": {"name": "say", "arguments": {"text": WORD, "turn": 4}}});
    let headers =
        "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n";
    http::send("POST", &format!("{invite}/mcp"), headers, call.to_string().as_bytes());
    http::get(&format!("{invite}/say?text={WORD}+again&turn=5"));

    let log = std::fs::read_to_string(&path).unwrap();
    // The rest is what the commands always print there.
    let lines = log.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_digit()));
    let log = lines.collect::<Vec<_>>().join("\n");
    for event in [
        "act room=r seq=2 author=chair",
        "act room=r seq=5 author=guest",
        "act refused room=r code=not_your_turn",
        "model call failed model=openai/m attempt=1 code=model_busy",
        "model call will be retried",
        "model answered",
        "turn ends room=r seat=script how=\"message\"",
        "HTTP request method=POST status=200",
    ] {
        assert!(log.contains(event), "{event} is not in:\n{log}");
    }
    for private in [WORD, KEY, invite.rsplit('/').next().unwrap()] {
        assert!(!log.contains(private), "{private} is in:\n{log}");
    }
    let is_ours = |line: &str| line.split_whitespace().nth(2).unwrap().starts_with("substrate");
    assert!(log.lines().all(is_ours), "{log}");
}

#[test]
fn it_is_off_unless_asked_for() {
    let project = room("a");
    for (level, is_on) in [("", false), ("0", false), ("OFF", false), ("1", true), ("Debug", true)]
    {
        let ran = project.command(&["status", "r"]).env("SUBSTRATE_LOG", level).output().unwrap();
        assert_eq!(!ran.stderr.is_empty(), is_on, "{level}");
    }
}

#[test]
fn under_a_screen_it_goes_to_a_file() {
    let project = room("a");
    let mut command = project.terminal_command(&["tui", "r", "--as", "chair"]);
    command.env("SUBSTRATE_LOG", "info");
    let mut terminal = substrate_test_support::Terminal::start(command, (200, 24));
    terminal.wait_for(WORD);
    terminal.submit("Hello.");
    let path = project.home().join(".local/state/substrate/substrate.log");
    eventually("the act is logged", || {
        std::fs::read_to_string(&path).ok().filter(|log| log.contains("act room=r seq=2"))
    });
    terminal.submit("/quit");
    assert_eq!(terminal.finish(), 0);
    terminal.wait_for("The log is in");
    assert!(!terminal.output().contains("seq=2"));
}
