//! An `ask` that is killed goes on with `--continue`, and ends with one decision.

use std::process::Stdio;

use rand::RngExt;
use serde_json::json;
use substrate_test_support::mock_model::{Server, text};
use substrate_test_support::{Running, eventually, project};

use crate::injector::{Fault, Injector};
use crate::trial::Probe;

#[test]
fn an_ask_killed_at_a_random_moment_still_gets_one_answer_from_each_seat() {
    let server = Server::start(|request| text(format!("ANSWER: {}", request.body["model"])));
    let mut trial = Probe::scaled("rooms", "kill -9, ask", 8, 0.1);
    let mut injector = Injector::new(Fault::Kill);
    while trial.goes_on() {
        let project = project!();
        let ask = ["ask", "Which?", "--with", "openai/a,openai/b", "--base-url", &server.url];
        let (mut command, nth) = (project.command(&ask), trial.random.random_range(0..150));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        injector.arm_when(&mut trial, move |passed| passed >= nth);
        let mut asking = Running(injector.spawn(command));
        eventually("it ends", || asking.0.try_wait().unwrap());
        injector.heal(&mut trial);

        // Status 2 says that it was killed before the question was recorded.
        let result = match project.run(&["ask", "--continue"]).status {
            Some(2) => project.json(&ask),
            _ => project.json(&["ask", "--continue"]),
        };
        let room = result["room"].as_str().unwrap();
        let entries = project.json_lines(&["read", room, "--all"]);
        let kinds: Vec<_> = entries.iter().map(|entry| &entry["kind"]).collect();
        let wanted = ["open", "council", "message", "message", "message", "decision"];
        assert_eq!((json!(kinds), &result["conclusion"]), (json!(wanted), &json!("a")));
        project.run(&["verify", room]).ok();
    }
}
