//! The real coding agents join a room by themselves over MCP, set up as the manual says.

use std::process::{Command, Stdio};

use serde_json::json;
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::{Ran, Running};

use crate::coding_agents::sign_in;
use crate::room::Room;

const MANUAL: &str = include_str!("../../docs/mcp.md");

/// How each is run without a terminal, and what it calls `wait_for_turn` and `say`.
const AGENTS: [(&str, &str, [&str; 2]); 3] = [
    (
        "claude",
        "claude --print Join --model mock --allowedTools mcp__substrate",
        ["mcp__substrate__wait_for_turn", "mcp__substrate__say"],
    ),
    (
        "codex",
        "codex exec --skip-git-repo-check --model mock Join",
        ["mcp__substrate.wait_for_turn", "mcp__substrate.say"],
    ),
    (
        "gemini",
        "gemini --model mock --approval-mode yolo --prompt Join",
        ["mcp_substrate_wait_for_turn", "mcp_substrate_say"],
    ),
];

fn take_a_turn(by_url: bool) {
    for (agent, run, [wait, say]) in AGENTS {
        let room = Room::new(agent);
        let mut serve = room.command(&["--json", "serve", "--listen", "127.0.0.1:0"]);
        let _served = Running::ready(&mut serve).unwrap();
        room.write("notes.txt", "Pelican");
        room.chair(&["say", "Is @notes.txt a heron?"]);
        let model = Server::start(move |request| match request.tool_results() {
            0 => Reply::Call(wait, if by_url { json!({}) } else { json!({"room": "r"}) }),
            1 if by_url => Reply::Call(say, json!({"turn": 2, "text": "Yes."})),
            1 => Reply::Call(say, json!({"room": "r", "turn": 2, "text": "Yes."})),
            _ => text("Done."),
        });

        let is_set_up = |line: &&str| {
            line.starts_with(&format!("{agent} mcp add")) && line.contains("$URL") == by_url
        };
        let binaries = room.binary.parent().unwrap().display();
        let script =
            format!("PATH={binaries}:$PATH\n{}\n{run}", MANUAL.lines().find(is_set_up).unwrap());
        let mut bash = Command::new("bash");
        bash.args(["-ec", &script]).current_dir(room.path()).stdin(Stdio::null());
        bash.env_clear().envs(room.environment());
        bash.env("URL", room.json(&["invite", "r", agent])["url"].as_str().unwrap());
        sign_in(&room, &model, &mut bash);
        let printed = Ran::from(bash.output().unwrap()).ok();

        let told = model.requests().last().unwrap().text();
        for part in ["a heron?", "To answer, call say(", "To wait for your turn"] {
            assert!(told.contains(part), "{agent} did not tell its model `{part}`:\n{printed}");
        }
        assert!(!told.contains("Pelican"), "{agent} pulled a file in");
        assert_eq!([&room.entry(3)["author"], &room.entry(3)["body"]], [agent, "Yes."]);
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn each_takes_a_turn_on_standard_streams_needs_coding_agents() {
    take_a_turn(false);
}

#[test]
#[ignore = "needs the coding agents"]
fn each_takes_a_turn_through_an_invite_needs_coding_agents() {
    take_a_turn(true);
}
