//! Agents and models that take, say or change too much. The room goes on, with the reason on record.

use serde_json::{Value, json};
use substrate_test_support::mock_model::{Reply, Server};
use substrate_test_support::samples::PNG;
use substrate_test_support::{Running, eventually, text};

use crate::case::{Case, MIB, endless_server, has};

impl Case {
    /// Defines `a` so, and returns the entry of its next turn.
    fn turn(&self, options: &[&str]) -> Value {
        self.json(&[&["agent", "add", "a"], options].concat());
        let mut driver = Running::quiet(self.command(&["attend", "r"]));
        let seq = self.chair(&["say", "Go."])["seq"].to_string();
        eventually("the turn has an entry", || {
            assert_eq!(driver.0.try_wait().unwrap(), None, "the driver died");
            self.json_lines(&["read", "r", "--all", "--after", &seq]).pop()
        })
    }

    #[track_caller]
    fn skips(&self, options: &[&str], cause: &str, cure: &str) -> Value {
        let entry = self.turn(options);
        assert_eq!(entry["kind"], "skip", "{entry}");
        [cause, cure].iter().for_each(|words| has(text(&entry["reason"]), words));
        entry
    }

    pub fn writing_turn(&self, script: &str) -> Value {
        self.turn(&["--tools", "write", "--", "sh", "-c", &format!("{script}; echo Done.")])
    }
}

fn model(url: &str) -> [&str; 4] {
    ["--model", "openai/mock", "--base-url", url]
}

#[test]
fn turn_time() {
    let case = Case::of("A turn", "10 minutes by default, a week at most");
    case.refuses(&["agent", "add", "a", "--timeout", "8d", "--", "cat"], "8d", "up to a week");
    case.skips(&["--timeout", "50ms", "--", "sleep", "600"], "time limit of 50ms", "`--timeout`");
}

#[test]
fn answer() {
    let case = Case::of("An answer", "1 MiB");
    case.skips(&["--", "yes"], "longer than the limit of 1048576", "write less");
    let piece = json!({"choices": [{"delta": {"content": "word ".repeat(200)}}]});
    let url = endless_server("content-type: text/event-stream", &format!("data: {piece}\n\n"));
    case.skips(&model(&url), "longer than the limit of 1048576", "write less");
    let full = case.turn(&["--", "sh", "-c", "head -c 1048576 /dev/zero | tr '\\0' x"]);
    assert_eq!(text(&full["body"]).len(), MIB);
}

#[test]
fn check_output() {
    let case = Case::of("A check's output", "1 MiB in its run, about 6,000 bytes on its entry");
    let script = "seq 3000000; echo 1 failed; exit 1";
    let entry = case.turn(&["--check", "--unconfined", "--", "sh", "-c", script]);
    ["lines are left out]", "\n1 failed\n"].iter().for_each(|it| has(text(&entry["body"]), it));
    assert!(text(&entry["body"]).len() < 7000);
    let run = case.run(&["inspect", text(&entry["run"]), "--events"]).ok();
    assert!(run.len() < 2 * MIB);
}

#[test]
fn tool_calls() {
    let case = Case::of("Tool calls in a turn", "50, or `--max-calls`");
    for (options, calls) in [(&[][..], "50"), (&["--max-calls", "3"], "3")] {
        let server = Server::start(|request| {
            Reply::Call("Write", json!({"path": "n", "content": (request.number + 1).to_string()}))
        });
        let options = [&model(&server.url)[..], &["--tools", "write"], options].concat();
        let entry = case.skips(&options, "limit of tool calls", "`--max-calls`");
        assert_eq!((&*case.read("n"), &entry["changed"]), (calls, &json!(["n"])));
        case.run(&["replay", text(&entry["run"]), "--level", "3b"]).ok();
    }
}

#[test]
fn briefing() {
    let case = Case::of("A briefing", "The agent's `context`");
    case.write("long", "word ".repeat(MIB / 5));
    for _ in 0..3 {
        case.chair(&["say", "--file", "long"]);
        case.chair(&["skip"]);
    }
    case.turn(&["--context", "2000", "--", "sh", "-c", "cat > briefing; echo Read."]);
    assert!(case.read("briefing").len() < 2000 * 3);
    has(&case.read("briefing"), "left out");
}

#[test]
fn acp_output() {
    let case = Case::of("An ACP agent's output", "128 MiB").with_heap(512);
    case.skips(&["--acp", "--unconfined", "--", "cat", "/dev/zero"], "128 MiB", "smaller task");
    case.skips(
        &["--acp", "--unconfined", "--", "yes", &"notice ".repeat(100)],
        "128 MiB",
        "smaller task",
    );
}

#[test]
fn changed_paths() {
    let case = Case::of("Changed paths listed on an entry", "64 KiB");
    let entry = case.writing_turn(&format!("seq -f '{}%g' 400 | xargs touch", "x".repeat(200)));
    assert!((300..400).contains(&entry["changed"].as_array().unwrap().len()));
    assert_eq!(case.json(&["changes", "r", "3"])["files"].as_array().unwrap().len(), 400);
}

#[test]
fn kept_files() {
    let case = Case::of(
        "A file kept for a revert; ignored files that one snapshot adds",
        "64 MiB; 256 MiB",
    );
    case.write(".gitignore", "*.bin");
    case.write("small.bin", "kept");
    case.sparse("large", 64 * MIB + 1);
    (1..=5).for_each(|number| case.sparse(&format!("{number}.bin"), 52 * MIB));
    let entry = case.writing_turn("rm large 5.bin small.bin");
    assert_eq!((&entry["changed"], &entry["ignored"]), (&json!(["large"]), &json!(2)));
    let shown = case.run(&["revert", "r", "3", "--as", "chair", "--yes"]).ok();
    ["too large to keep", "since: 5.bin, large"].iter().for_each(|it| has(&shown, it));
    assert_eq!(case.read("small.bin"), "kept");
}

#[test]
fn ignored_folder() {
    let case = Case::of("An ignored folder in a snapshot or a checkout", "10,000 entries; 256 MiB");
    case.write(".gitignore", "many\nlarge");
    case.fill(10_001, |number| format!("many/{number}"));
    case.sparse("large/1", 256 * MIB + 1);
    case.write("large/2", "");
    // Once it is small enough to look through, none of what was there may count as new.
    let entry = case.writing_turn("rm many/1 many/2 large/1; touch code");
    assert_eq!((&entry["changed"], &entry["ignored"]), (&json!(["code"]), &json!(null)));
}

#[test]
fn snapshots() {
    let case = Case::of("Snapshots", "1 GiB more than the project");
    case.write("code", "first");
    case.writing_turn("echo second > code");
    let mut histories =
        case.home().join(".local/state/substrate/working-copies").read_dir().unwrap();
    let contents = histories
        .find_map(|it| it.ok()?.path().join("snapshots/contents").canonicalize().ok())
        .unwrap();
    let file = std::fs::File::options().write(true).open(&contents).unwrap();
    file.set_len((1 << 30) + 100).unwrap();
    case.writing_turn("echo third > code");
    assert!(!contents.exists());
    ["5", "3"].iter().for_each(|seq| drop(case.chair(&["revert", seq, "--yes"])));
    assert_eq!(case.read("code"), "first");
}

#[test]
fn stream() {
    let case = Case::of("A stream", "128 MiB").with_heap(512);
    let url =
        endless_server("content-type: text/event-stream", &format!(": {}\n", "x".repeat(4000)));
    let entry = case.skips(&model(&url), "over 128 MiB", "`max_tokens`");
    let record = case.read(&format!(".substrate/runs/{}/record.jsonl", text(&entry["run"])));
    assert!(!record.contains(r#""kind":"retry""#), "it would be as long the next time");
}

#[test]
fn tries() {
    let case = Case::of(
        "Tries of a call",
        "5, or 8 after a broken connection; `Retry-After` up to 2 minutes",
    );
    let busy = || Reply::Status(429, "Slow down.".into());
    let steady = Server::start(move |_| busy());
    let broken = Server::start(move |it| if it.number == 0 { Reply::Cut("Half") } else { busy() });
    for (server, tries) in [(steady, 5), (broken, 8)] {
        case.skips(&model(&server.url), "busy", "later");
        assert_eq!(server.requests().len(), tries);
    }
}

#[test]
fn media() {
    let case = Case::of("Images and PDFs in a briefing", "20, of 20 MiB together");
    ["old.png", "new.png"].iter().for_each(|name| drop(case.write(name, PNG)));
    case.chair(&["say", "First", "--attach", "old.png"]);
    case.chair(&["skip"]);
    case.chair(&[vec!["say", "Second"], ["--attach", "new.png"].repeat(20)].concat());
    case.chair(&["skip"]);
    let entry =
        case.turn(&["--", "grep", "-c", "-e", " is the file ", "-e", "shown to you: old.png"]);
    assert_eq!((&entry["body"], &entry["unseen"]), (&json!("21"), &json!(["old.png"])));
}
