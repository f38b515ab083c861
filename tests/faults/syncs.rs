//! Each acknowledgement follows its sync, in the order in which the kernel saw the calls.

use serde_json::json;
use substrate_test_support::{Project, Ran, eventually, project, text};

use crate::behind;
use crate::injector::{Fault, Injector};
use crate::rooms::{Client, Interface, api, monologue};
use crate::service::Service;

const CALLS: &str = "--trace=fsync,fdatasync,write,writev,sendto,execve,/^rename,/^link";
/// With `-z` a call is printed whole, when it has succeeded.
const STRACE: [&str; 7] = ["strace", "-fyz", "-s9000", "-o", "../trace", CALLS, "--signal=none"];

fn trace_of(project: &Project, arguments: &[&str]) -> String {
    Ran::from(behind(project, &STRACE, arguments).output().unwrap()).ok();
    project.read("../trace")
}

/// `-D` keeps the server our own child, so that it ends with the test.
fn around_a_server() -> Vec<&'static str> {
    [&STRACE[..], &["-D"]].concat()
}

/// The trace of a server, once it holds so many answers with this text.
fn trace_until(project: &Project, answer: &str, count: usize) -> String {
    let has_all = |trace: &String| trace.lines().filter(|it| it.contains(answer)).count() >= count;
    eventually("the trace is written", || Some(project.read("../trace")).filter(has_all))
}

/// The syncs and renames of a room's files, and the answers, as one word each.
fn steps(trace: &str, answer: &str) -> Vec<&'static str> {
    let step = |line: &str| match line {
        _ if line.contains("sync(") && (line.contains("/entries>") || line.contains("/rooms>")) => {
            Some("sync folder")
        }
        _ if line.contains("sync(") && line.contains("/entries/") => Some("sync file"),
        _ if line.contains("/local/") || line.contains("/.local/state/") => None,
        _ if line.contains(" rename") || line.contains(" link") => Some("rename"),
        _ if line.contains(answer) => Some("answer"),
        _ => None,
    };
    let mut steps: Vec<_> = trace.lines().filter_map(step).collect();
    steps.dedup();
    steps
}

const WRITING: [&str; 4] = ["sync file", "rename", "sync folder", "answer"];
const ROOM_YAML: &str = ".substrate/rooms/api/room.yaml";

#[test]
#[ignore = "needs strace"]
fn rooms_by_command_needs_strace() {
    let project = api(&["--seats", "a,b"]);
    let steps =
        |line: &str| steps(&trace_of(&project, &line.split(' ').collect::<Vec<_>>()), "write(1<");
    for line in [
        "say api One",
        "pause api",
        "resume api",
        "skip api",
        "seat add api c",
        "decide api Done",
        "redirect api",
    ] {
        assert_eq!(steps(&format!("{line} --as chair")), WRITING, "{line}");
    }
    for line in ["new other --topic T --seats a", "fork api copy"] {
        let making = ["sync file", "sync folder", "rename", "sync folder", "answer"];
        assert_eq!(steps(line), making, "{line}");
    }
    // The first writer may have died before it synced, so a repeat and a reader sync for it.
    for line in ["say api One --as chair --turn 1 --json", "wait api --as chair"] {
        std::fs::remove_file(project.path().join(ROOM_YAML)).unwrap();
        assert_eq!(steps(line), ["sync folder", "answer"], "{line}");
        project.json(&["status", "api"]);
    }
}

#[test]
#[ignore = "needs strace"]
fn rooms_by_http_and_mcp_needs_strace() {
    for interface in [Interface::Http, Interface::Mcp, Interface::McpOverHttp] {
        let (project, idle) = (monologue(), Injector::new(Fault::FailingSync));
        let mut client = Client::new(&project, interface, &idle, &around_a_server());
        let mut say = |turn: usize| client.say(&idle, turn, &format!("Turn {turn}")).unwrap();
        assert_eq!([say(2), say(3)], [3, 4]);
        std::fs::remove_file(project.path().join(ROOM_YAML)).unwrap();
        assert_eq!(say(3), 4);
        let answer = r#"\"seq\":"#;
        let mut expected = [&WRITING[..], &WRITING, &["sync folder", "answer"]].concat();
        expected.dedup();
        assert_eq!(steps(&trace_until(&project, answer, 3), answer), expected, "{interface:?}");
    }
}

#[test]
#[ignore = "needs strace"]
fn runs_needs_strace() {
    let project = project!();
    project.write("t.yaml", "{producers: {p: {command: [/bin/echo, hi]}}, views: {n: {count: text}}, start: p, triggers: [{after: finished, when: views.n < 5, start: p}]}");
    let is_sync = |line: &str| line.contains("fdatasync(") && line.contains("record.jsonl>");
    let is_report = |line: &str| line.contains("write(1<") && line.contains("completed");
    let (mut written, mut synced, mut effects, mut reported) = ((0, 0), (0, 0), 0, false);
    for line in trace_of(&project, &["run", "t.yaml", "--json"]).lines() {
        if line.contains("write(") && line.contains("record.jsonl>") {
            let count = |kind| line.matches(&format!(r#"\"kind\":\"{kind}\""#)).count();
            written = (written.0 + count("started"), written.1 + count("run_ended"));
        } else if is_sync(line) {
            synced = written;
        } else if line.contains("execve(\"/bin/echo\"") {
            effects += 1;
            assert!(synced.0 >= effects, "a command ran before its start was synced");
        } else if is_report(line) {
            reported = synced.1 == 1;
        }
    }
    assert_eq!((effects, reported), (5, true));

    // The first writer may have died before its last sync.
    let run = project.json(&["runs"]);
    let trace = trace_of(&project, &["run", "--resume", text(&run["run"]), "--json"]);
    assert!(trace.lines().skip_while(|line| !is_sync(line)).any(is_report), "{trace}");
}

#[test]
#[ignore = "needs strace and bubblewrap"]
fn tool_calls_needs_strace_needs_sandbox() {
    let (project, idle) = (project!(), Injector::new(Fault::FailingSync));
    let host = Service::behind(&project, &idle, &around_a_server(), &["host"]);
    let environment = host.route().environment_on(project.path());
    environment.call("Write", json!({"path": "new/f", "content": "x"}));
    environment.call("Edit", json!({"path": "new/f", "oldString": "x", "newString": "y"}));
    environment.bash("/bin/cp new/f new/g");

    let trace = trace_until(&project, "200 OK", 5);
    let (journal, folder, top) = ("sync journal.jsonl>", "sync /project/new>", "sync /project>");
    let expected: [&[&str]; 5] = [
        &["sync .tmp", "rename environment.json", "sync /environments>"],
        &[journal],
        &[journal, "sync .tmp>", "rename .tmp", top, folder],
        &[journal, "sync .tmp>", "rename .tmp", folder],
        &[journal, "execve /bin/cp", "sync /new/g>", folder, journal],
    ];
    for (before_answer, steps) in trace.split("200 OK").zip(expected) {
        let mut lines = before_answer.lines();
        for (call, place) in steps.iter().map(|step| step.split_once(' ').unwrap()) {
            let is_step = |line: &str| {
                line.split_once('(').is_some_and(|it| it.0.contains(call) && it.1.contains(place))
            };
            assert!(lines.any(is_step), "no {call} of {place} in its place:\n{before_answer}");
        }
    }
}
