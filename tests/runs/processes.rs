//! Child processes: what they print, and that none outlives its run.

use std::process::{Child, Command, Stdio};

use serde_json::json;
use substrate_test_support::{Project, eventually, project, text};

use crate::{events, of_kind, only_record};

/// Its effect is a line in `ledger`. It and its child then hang.
const HANGS: &str = "
producers:
  pay: {command: [sh, -c, 'echo paid >> ledger; sleep 600 & echo $$ $! > pids; echo ready; wait']}
  review: {emit: {kind: flagged, data: '{{ input.instance }}'}}
start: pay
triggers: [{after: interrupted, start: review}]";

fn hanging(project: &Project, topology: &str) -> (Child, String) {
    project.write("t.yaml", topology);
    let child = project
        .command(&["run", "t.yaml"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let ready = |record: &std::path::PathBuf| !of_kind(&events(record), "text").is_empty();
    let record = eventually("the command is ready", || only_record(project).filter(ready));
    (child, record.display().to_string())
}

fn wait_until_gone(project: &Project) {
    for pid in project.read("pids").split_whitespace() {
        // A zombie that nobody has reaped yet is as good as gone.
        let is_gone = || {
            std::fs::read_to_string(format!("/proc/{pid}/stat"))
                .map_or(true, |stat| stat.contains(") Z "))
        };
        eventually("the command's processes are gone", || is_gone().then_some(()));
    }
}

#[test]
fn a_side_effect_killed_midway_happens_once_and_shows_as_interrupted() {
    let project = project!();
    let (mut child, record) = hanging(&project, HANGS);
    assert_eq!(project.json(&["runs"])["status"], "running");
    assert_eq!(project.error(&["run", "--resume", &record], 3)["code"], "run_busy");
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until_gone(&project);

    assert_eq!(project.json(&["run", "--resume", &record])["result"], "pay/1");
    for level in ["1", "2", "3b"] {
        project.json(&["replay", &record, "--level", level]);
    }
    assert!(project.run(&["replay", &record]).ok().contains("pay/1 was interrupted"));
    assert_eq!(project.read("ledger"), "paid\n");
}

#[test]
fn a_cancel_from_another_process_kills_even_what_left_the_group() {
    let project = project!();
    let escapes = HANGS.replace("sleep 600 &", "setsid sleep 600 &");
    let (mut child, record) = hanging(&project, &escapes);
    assert_eq!(project.json(&["run", "--cancel", &record])["status"], "cancelled");
    assert_eq!(child.wait().unwrap().code(), Some(1));
    wait_until_gone(&project);
}

#[test]
fn a_killed_run_takes_along_even_a_daemon() {
    let project = project!();
    let daemon = "(setsid sh -c \"echo \\$\\$ > pids; echo ready; exec sleep 600\" &); sleep 600";
    let (mut child, _) = hanging(
        &project,
        &format!("{{producers: {{p: {{command: [sh, -c, '{daemon}']}}}}, start: p}}"),
    );
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until_gone(&project);
}

#[test]
fn ctrl_c_pauses_a_run() {
    let project = project!();
    let (mut child, record) = hanging(&project, HANGS);
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -s INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(1));
    wait_until_gone(&project);
    assert_eq!(project.json(&["runs"])["status"], "paused");
    assert_eq!(project.json(&["run", "--resume", &record])["status"], "completed");
}

#[test]
fn what_a_command_leaves_running_ends_with_it() {
    let project = project!();
    project.write(
        "t.yaml",
        "{producers: {p: {command: [sh, -c, 'sleep 600 & echo $! > pids']}}, start: p}",
    );
    assert_eq!(project.json(&["run", "t.yaml"])["status"], "completed");
    wait_until_gone(&project);
}

#[test]
fn each_printed_line_is_an_event_or_text() {
    let project = project!();
    let printed: &[u8] =
        b"plain\r\n{\"kind\": \"a\"}\n{\"other\": 1}\n{\"kind\": \"b\", \"data\": null}\ncaf\xe9\n\
        {\"kind\": \"c\", \"data\": 12345678901234567890123}\n{\"kind\": \"started\"}\nno line end";
    project.write("sub/printed", printed);
    project.write("sub/t.yaml", "{producers: {p: {command: [cat, printed]}}, start: p}");
    project.run(&["init"]).ok();
    let ran = project
        .command(&["run", "t.yaml"])
        .current_dir(project.path().join("sub"))
        .output()
        .unwrap();
    assert_eq!(ran.status.code(), Some(1), "a refused event fails the run");
    let record = only_record(&project).unwrap();
    let recorded = events(&record);
    let kinds: Vec<&str> = recorded[2..10].iter().map(|event| text(&event["kind"])).collect();
    assert_eq!(kinds, ["text", "a", "text", "b", "text", "refused", "refused", "text"]);
    assert_eq!(
        [&recorded[2]["data"], &recorded[5]["data"]],
        [&json!({"text": "plain"}), &json!(null)]
    );
    // From any folder, it runs again where it ran.
    assert_eq!(
        project.json(&["replay", record.to_str().unwrap(), "--level", "3a", "--yes"])["same"],
        true
    );
}

#[test]
fn three_hundred_commands_fit_in_the_usual_limit_on_open_files() {
    let project = project!();
    project.write("t.yaml", "{producers: {p: {command: [cat]}}, views: {n: {count: text}}, start: {producer: p, each: range(300)}, stop: {result: '{{ views.n }}'}}");
    let mut limited = Command::new("sh");
    limited
        .args(["-c", "ulimit -n 1024; exec \"$0\" run t.yaml"])
        .arg(&project.binary)
        .current_dir(project.path());
    assert_eq!(limited.output().unwrap().stdout, b"300\n");
}
