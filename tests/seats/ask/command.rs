//! Who is asked, where the room is kept and the seats work, and stopping and going on.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use substrate_test_support::mock_model::{Reply, text};
use substrate_test_support::{Ran, Running, assert_has, eventually};

use super::{Asker, QUESTION, Step};

const AGREED: [&str; 3] = ["ANSWER: 5"; 3];

impl Asker {
    fn is_folder_empty(&self) -> bool {
        self.path().read_dir().unwrap().next().is_none()
    }

    fn add_script(&self, name: &str, script: &str) {
        self.json(&["agent", "add", name, "--", "sh", "-c", script]);
    }

    /// With a `claude` of our own as the only coding agent on the PATH. It tells where it ran.
    fn with_claude(&self, arguments: &[&str]) -> Ran {
        let result = r#"{"type":"result","subtype":"success","result":"%s holds %s\\nANSWER: 5"}"#;
        let script = format!("#!/bin/sh\nprintf '{result}\\n' \"$PWD\" \"$(ls -A | wc -l)\"\n");
        let program = self.write("../bin/claude", script);
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!("{}:/usr/bin:/bin", program.parent().unwrap().display());
        self.command(arguments).env("PATH", path).output().unwrap().into()
    }
}

#[test]
fn it_makes_nothing_here_and_its_room_is_an_ordinary_one() {
    let asker = Asker::concluding(["ANSWER: 5", "ANSWER: 6", "ANSWER: 7"]);
    let result = asker.ask(&["--as", "ada"]);
    let room = result["room"].as_str().unwrap();
    asker.run(&["verify", room]).ok();
    assert_eq!(asker.json(&["status", room])["moderator"], "ada");
    let decision = asker.json(&["decisions", room]);
    assert!(decision["body"].as_str().unwrap().ends_with(result["answer"].as_str().unwrap()));
    let entries = asker.json_lines(&["read", room, "--all"]);
    let runs: Vec<_> = entries.iter().filter_map(|entry| entry["run"].as_str()).collect();
    assert_eq!(runs.len(), 4);
    for (run, level) in runs.iter().flat_map(|run| ["2", "3b"].map(|level| (run, level))) {
        asker.run(&["replay", run, "--level", level]).ok();
    }
    assert_has(&asker.error(&["replay", room], 2)["hint"], runs[3]);
    assert_eq!(asker.json(&["rooms", "--asked"])["room"], room);
    assert_has(&asker.error(&["rooms"], 2)["hint"], "--asked");
    assert!(asker.is_folder_empty());

    let kept = asker.ask(&["--keep"]);
    assert_eq!(asker.json(&["rooms"])["room"], kept["room"]);
    assert!(!asker.path().join(".substrate/agents.yaml").exists());
    assert_eq!(asker.json(&["ask", "--continue", "Why?"])["room"], kept["room"]);
}

#[test]
fn it_says_who_receives_what_before_it_sends() {
    let asker = Asker::new(|_, _| Reply::Stall(""));
    let mut command = asker.command(&asker.arguments(&[]));
    let mut running = Running::quiet(command.stderr(Stdio::piped()));
    eventually("it asks", || asker.server.requests().pop());
    let stderr = running.0.stderr.take().unwrap();
    running.kill();
    let told = std::io::read_to_string(stderr).unwrap();
    assert!(
        told.starts_with("Sending the question to:\n  alpha  the model openai/alpha"),
        "{told}"
    );
    assert_eq!(told.matches(&asker.server.url).count(), 3, "{told}");
}

#[test]
fn a_follow_up_has_the_earlier_question_and_its_one_answer() {
    let asker = Asker::concluding(["ANSWER: 5", "ANSWER: 5", "ANSWER: 6"]);
    assert_eq!(asker.error(&["ask", "--continue", "Why?"], 2)["code"], "no_room");
    let first = asker.ask(&[]);
    let second = asker.json(&["ask", "--continue", "And in euros?"]);
    assert_eq!((&second["room"], &second["usage"]), (&first["room"], &first["usage"]));
    let prompt = asker.prompts(Step::Answer).pop().unwrap();
    assert!(
        [QUESTION, "Reason 0", "And in euros?"].iter().all(|it| prompt.contains(it)),
        "{prompt}"
    );
    assert!(!prompt.contains("Reason 1") && !prompt.contains("alpha"), "{prompt}");

    let other = ["ask", "-c", "Sure?", "--with", "openai/delta", "--base-url", &asker.server.url];
    assert_eq!(asker.json(&other)["agreed"], json!(["delta"]));
    assert_eq!(asker.json(&["ask", "-c", "Really?"])["calls"], 1);
}

#[test]
fn samples_ask_a_defined_agent_several_times_and_it_can_only_read() {
    let asker = Asker::concluding(AGREED);
    asker.write("price", "5");
    asker.add_script("reader", "touch made; echo ANSWER: $(cat price)");
    let before = asker.shell("find . | sort").output().unwrap().stdout;
    let result = asker.json(&["ask", QUESTION, "--with", "Reader", "--samples", "3"]);
    assert_eq!(result["agreed"], json!(["reader-1", "reader-2", "reader-3"]));
    assert_eq!((&result["conclusion"], result["cost_usd"].as_f64()), (&json!("5"), Some(0.0)));
    assert_eq!(asker.shell("find . | sort").output().unwrap().stdout, before);
}

#[test]
fn a_preset_works_in_the_repository_or_else_in_an_empty_folder() {
    let asker = Asker::concluding(AGREED);
    asker.write("private.txt", "");
    let ask = ["ask", QUESTION, "--with", "claude"];
    let outside = asker.with_claude(&ask).ok();
    assert!(outside.contains("holds 0") && !outside.contains("project"), "{outside}");
    assert!(asker.program("git").args(["init", "-q"]).status().unwrap().success());
    assert!(asker.with_claude(&ask).ok().contains("project holds 2"));
}

#[test]
fn an_agent_that_is_not_approved_never_runs() {
    let asker = Asker::concluding(AGREED);
    asker.add_script("own", "echo ANSWER: 1");
    asker.json(&["ask", QUESTION, "--with", "own"]);
    let planted = "{command: [touch, ../ran]}";
    asker.write(".substrate/agents.yaml", format!("own: {planted}\nclaude: {planted}\n"));
    assert_eq!(asker.error(&["ask", QUESTION, "--with", "own"], 3)["code"], "not_approved");
    assert_eq!(asker.error(&["ask", "--continue", "Why?"], 3)["code"], "not_approved");
    let ran = asker.with_claude(&["ask", QUESTION, "--with", "claude"]);
    assert!(ran.stderr.contains("not approved") && ran.stdout.contains("ANSWER: 5"), "{ran:?}");
    assert!(!asker.path().join("../ran").exists());
}

#[test]
fn without_names_it_uses_the_saved_default_or_offers_what_it_finds() {
    let asker = Asker::concluding(AGREED);
    let ran = asker.with_claude(&["ask", QUESTION]);
    assert!(ran.status == Some(2) && ran.stderr.contains("`--with claude"), "{ran:?}");
    asker.ask(&["--save"]);
    assert_eq!(asker.json(&["ask", QUESTION])["agreed"], json!(["alpha", "beta", "gamma"]));
    assert_eq!(asker.json(&["ask", QUESTION, "--samples", "2"])["calls"], 6);
    let piped = asker.run_with_input(&["ask"], b"Is it dear?\n").ok();
    assert!(piped.contains("3 of 3 agree"), "{piped}");
}

#[test]
fn a_mistake_sends_nothing() {
    let asker = Asker::concluding(AGREED);
    for (more, code) in [
        (["--with", "cladue"], "no_agent"),
        (["--judge", "nobody"], "no_agent"),
        (["--timeout", "soon"], "bad_agent"),
        (["--samples", "0"], "usage"),
        (["--samples", "22"], "too_large"),
    ] {
        assert_eq!(asker.error(&asker.arguments(&more), 2)["code"], code, "{more:?}");
    }
    assert_eq!(asker.error(&["ask", " ", "--with", "claude"], 2)["code"], "empty");
    for unquoted in [&["ask", "is", "it", "safe"][..], &["ask", "--with", "a", "b", QUESTION]] {
        assert_has(&asker.error(unquoted, 2)["hint"], "quotes");
    }
    let keyless = asker.error(&["ask", QUESTION, "--with", "openai/gpt-5"], 1);
    assert!(keyless["message"].as_str().unwrap().contains("OPENAI_API_KEY"), "{keyless}");
    assert!(asker.server.requests().is_empty() && asker.is_folder_empty());
}

#[test]
fn a_seat_that_hangs_or_lacks_its_key_holds_nobody_up() {
    let asker = Asker::new(|_, _| Reply::Stall("Let me"));
    asker.add_script("quick", "echo ANSWER: 5");
    asker.add_script("broken", "echo Out of paper >&2; exit 3");
    asker.json(&["agent", "add", "keyless", "--model", "openai/gpt-5"]);
    let with = "openai/slow,keyless,broken,quick";
    let result = asker.json(&[
        "ask",
        QUESTION,
        "--with",
        with,
        "--base-url",
        &asker.server.url,
        "--timeout",
        "5s",
    ]);
    assert_eq!((&result["conclusion"], &result["judge"]), (&json!("5"), &json!("quick")));
    for (place, cause) in ["time limit", "OPENAI_API_KEY", "Out of paper"].into_iter().enumerate() {
        assert!(result["failed"][place]["reason"].as_str().unwrap().contains(cause), "{result}");
    }
}

#[test]
fn ctrl_c_stops_every_call_and_continue_goes_on_from_there() {
    static IS_BACK: AtomicBool = AtomicBool::new(false);
    let asker = Asker::new(|model, _| match model == "alpha" || IS_BACK.load(Ordering::SeqCst) {
        true => text("ANSWER: 5"),
        false => Reply::Stall("Let me"),
    });
    let running = Running::start(asker.command(&asker.arguments(&[])));
    let asks = asker.home().join(".local/state/substrate/asks");
    let room = || asker.json(&["-C", asks.to_str().unwrap(), "rooms"]);
    eventually("all are asked", || asker.server.requests().get(2).cloned());
    eventually("one has answered", || (room()["floor"] == "beta").then_some(()));
    kill_process(Pid::from_child(&running.0), Signal::INT).unwrap();
    assert_eq!(running.finish(), (Some(130), String::new()));
    eventually("both calls are dropped", || (asker.server.hang_ups() == 2).then_some(()));
    assert_eq!(room()["status"], "paused");

    IS_BACK.store(true, Ordering::SeqCst);
    assert_eq!(asker.json(&["ask", "--continue"])["agreed"], json!(["alpha", "beta", "gamma"]));
    assert_eq!(asker.server.requests().len(), 5);
}

#[test]
fn an_answer_is_only_text_and_a_closed_pipe_is_no_error() {
    let asker = Asker::concluding(["\x1b[2J\nANSWER: \x1b]0;x\x07"; 3]);
    assert!(!asker.run(&asker.arguments(&[])).ok().contains('\x1b'));
    let mut running = Running::start(asker.command(&asker.arguments(&[])));
    drop(running.0.stdout.take());
    assert!(running.succeeds());
}

#[test]
fn a_redacted_copy_keeps_its_seats_and_a_deleted_room_leaves_none() {
    let asker = Asker::concluding(["ANSWER: 7"; 3]);
    let asked = asker.json(&asker.arguments(&[]));
    let room = asked["room"].as_str().unwrap();
    asker.json(&["fork", room, "clean", "--redact", "it cost"]);
    asker.json(&["room", "delete", room, "--yes"]);

    let again = asker.json(&["ask", "--continue", "--room", "clean", "And two?"]);
    assert_eq!(again["agreed"], asked["agreed"]);
    asker.json(&["room", "delete", "clean", "--yes"]);
    let grep = std::process::Command::new("grep")
        .args(["-rlF", &asker.server.url])
        .arg(asker.home())
        .output();
    assert_eq!(String::from_utf8_lossy(&grep.unwrap().stdout), "");
}

#[test]
fn a_follow_up_that_cannot_be_sent_says_so_first() {
    let asker = Asker::concluding(AGREED);
    let room = asker.ask(&["--as", "ada"])["room"].take();
    assert_has(&asker.error(&["ask", "--continue", "--deep"], 2)["message"], "need a question");
    asker.json(&["end", room.as_str().unwrap(), "--as", "ada"]);
    let told = asker.run(&["ask", "--continue", "Why?"]).stderr;
    assert!(told.starts_with("error:") && told.contains("has ended"), "{told}");
    assert_eq!(asker.server.requests().len(), 3);
}
