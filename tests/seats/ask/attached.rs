//! What goes with a question: piped input and files, but no secret.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use substrate_test_support::assert_contains;
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::samples::{DIFF, PNG, key};

use super::{Asker, QUESTION, Step};

#[test]
fn a_pipe_and_files_reach_every_step_and_a_follow_up_and_replay() {
    let asker = Asker::concluding(["ANSWER: 5", "ANSWER: 6", "ANSWER: 7"]);
    asker.write("DESIGN.md", "Pelicans first.");
    asker.write("red.png", PNG);
    let more = ["--deep", "--attach", "DESIGN.md", "--attach", "red.png"];
    let ran = asker.run_with_input(&asker.arguments(&more), DIFF.as_bytes());
    assert_contains(&ran.stderr, "the question, stdin.diff (diff, 7 lines), DESIGN.md (");
    ran.ok();
    let room = asker.json(&["ask", "--continue", "Sure?"])["room"].take();
    let requests = asker.server.requests();
    assert_eq!(requests.len(), 7 + 4);
    for (request, png) in requests.iter().zip(std::iter::repeat(BASE64_STANDARD.encode(PNG))) {
        for wanted in ["+limit = 2", "Pelicans first.", &png] {
            assert_eq!(request.text().matches(wanted).count(), 1, "{}", request.text());
        }
    }
    let room = room.as_str().unwrap();
    assert_eq!(asker.run(&["attachment", room, "2"]).ok(), DIFF);
    for entry in asker.json_lines(&["read", room, "--all"]) {
        entry["run"].as_str().map(|run| asker.run(&["replay", run, "--level", "3b"]).ok());
    }
    asker.run(&["verify", room]).ok();
}

#[test]
fn a_slow_pipe_is_waited_for_and_an_empty_one_is_told() {
    let asker = Asker::concluding(["ANSWER: 5"; 3]);
    let ask = shell_words::join(asker.arguments(&[]));
    let slow = asker.shell(&format!("(sleep 3; echo Pelican) | substrate {ask}")).output().unwrap();
    assert!(slow.status.success(), "{slow:?}");
    assert_contains(&asker.prompts(Step::Answer)[0], "Pelican");
    let empty = asker.run_with_input(&asker.arguments(&[]), b"");
    assert_contains(&empty.stderr, "The piped input is empty");
    empty.ok();
}

#[test]
fn a_command_gets_an_image_as_a_file() {
    let asker = Asker::concluding([""; 3]);
    asker.write("red.png", PNG);
    let script = r"echo ANSWER: $(wc -c < $(sed -n 's/.*is the file \(.*\)]/\1/p'))";
    asker.json(&["agent", "add", "measure", "--", "sh", "-c", script]);
    let result = asker.json(&["ask", QUESTION, "--with", "measure", "--attach", "red.png"]);
    assert_eq!(result["conclusion"], PNG.len().to_string());
}

#[test]
fn the_person_is_told_who_went_without_what() {
    let server = Server::start(|it| match it.text().contains("image_url") {
        true => Reply::Status(400, r#"{"error":{"message":"No image input here"}}"#.into()),
        false => text("ANSWER: 5"),
    });
    let asker = Asker::concluding([""; 3]);
    asker.write("red.png", PNG);
    asker.write("long.txt", "word ".repeat(20_000));
    let model = ["--model", "openai/m", "--context", "4096", "--base-url", &server.url];
    asker.json(&[&["agent", "add", "small"], &model[..]].concat());
    let ask = ["ask", QUESTION, "--with", "small", "--attach", "red.png", "--attach", "long.txt"];
    let unseen = json!([{"seat": "small", "attachments": ["all of long.txt", "red.png"]}]);
    assert_eq!(asker.json(&ask)["unseen"], unseen);
    assert_contains(&server.requests().pop().unwrap().text(), "can't be shown to you");
    assert_contains(&asker.run(&ask).ok(), "small could not be shown all of long.txt");
}

#[test]
fn a_secret_goes_nowhere_without_a_yes_and_the_pipe_is_kept() {
    let asker = Asker::concluding(["ANSWER: 5"; 3]);
    asker.write(".env", "password=plain");
    let piped = format!("+key = {}\n", key());
    let ran = asker.run_with_input(&asker.arguments(&["--keep"]), piped.as_bytes());
    let kept = ran.stderr.split_once("is kept in ").unwrap().1.trim().trim_end_matches('.');
    assert_eq!((ran.status, std::fs::read_to_string(kept).unwrap()), (Some(2), piped.clone()));
    assert_eq!(asker.error(&asker.arguments(&["--attach", ".env"]), 2)["code"], "holds_secret");

    let value = "or-v1-5f2e8c0b7d1a9364";
    let ask = ["ask", value, "--with", "openai/a", "--base-url", &asker.server.url];
    let mut own = asker.command(&[&ask[..], &["--key-env", "ROUTER"]].concat());
    let own = own.env("ROUTER", value).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&own.stderr), "the value of ROUTER");
    let rooms = asker.home().join(".local/state/substrate/asks/.substrate/rooms");
    assert!(rooms.read_dir().into_iter().flatten().next().is_none());
    assert!(asker.server.requests().is_empty() && !asker.path().join(".substrate").exists());

    asker.run_with_input(&asker.arguments(&["--allow-secret"]), piped.as_bytes()).ok();
    assert_contains(&asker.prompts(Step::Answer)[0], &key());
}
