//! Traces a host's system calls, and makes each of those in a call fail or be its last.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;
use substrate_test_support::{Project, eventually, project};

use crate::rig::{Host, Running};

fn trace(project: &Project, host: &Host, rules: &[String]) -> Running {
    let mut command = Command::new("strace");
    command
        .args(["-f", "-y", "-p", &host.process.0.id().to_string(), "-o"])
        .arg(project.home().join("trace"));
    let mut strace = Running(command.args(rules).stderr(Stdio::piped()).spawn().unwrap());
    let mut log = BufReader::new(strace.0.stderr.take().unwrap()).lines();
    assert!(log.next().unwrap().unwrap().contains("attached"));
    std::thread::spawn(move || log.count());
    strace
}

#[test]
#[ignore = "needs strace"]
fn needs_strace_a_write_is_acknowledged_only_after_its_syncs() {
    let project = project!();
    let host = Host::start(&project, &[]);
    let environment = host.route.environment_on(project.path());
    let _strace = trace(&project, &host, &["--trace=fsync,fdatasync,/^rename,writev".into()]);
    environment.call("Write", json!({"path": "new/f", "content": "x"}));
    let read = || {
        std::fs::read_to_string(project.home().join("trace"))
            .ok()
            .filter(|it| it.contains("200 OK"))
    };
    let trace = eventually("the trace is written", read);
    let mut lines = trace.lines();
    for step in ["journal.jsonl>", ".tmp>", "rename", "/project>", "/project/new>", "200 OK"] {
        assert!(lines.any(|line| line.contains(step)), "no {step} in its place:\n{trace}");
    }
}

#[test]
#[ignore = "needs strace"]
fn needs_strace_an_edit_happens_at_most_once_and_says_so_whatever_fails() {
    let project = project!();
    let mut host = Host::start(&project, &[]);
    let environment = host.route.environment_on(project.path());
    let steps = [
        ("pwrite64", 1),
        ("pwrite64", 2),
        ("write", 1),
        ("fchmod", 1),
        ("fdatasync", 1),
        ("fsync", 1),
        ("/^rename", 1),
        ("fsync", 2),
        ("writev", 1),
    ];
    for (call, nth) in steps {
        for fault in ["error=ENOSPC", "error=EIO", "error=EROFS", "signal=KILL"] {
            project.write("f", "x");
            let id = format!("{call} {nth} {fault}");
            let request = environment.request(
                &id,
                "Edit",
                json!({"path": "f", "oldString": "x", "newString": "xy"}),
            );
            let strace = trace(&project, &host, &[format!("--inject={call}:{fault}:when={nth}")]);
            let first = host.route.send_once("call", &request).map(Result::unwrap);
            drop(strace);
            if fault != "error=EIO" {
                host.restart(&project);
            }

            let again = host.route.send("call", request).unwrap();
            if let Some(acknowledged) = first.filter(|first| first["isError"] == false) {
                assert_eq!(again, acknowledged, "{id}");
            }
            // When only the last sync fails, the new text is there, but may not survive a power cut.
            let is_done = again["isError"] == false || (call, nth) == ("fsync", 2);
            assert_eq!(project.read("f"), if is_done { "xy" } else { "x" }, "{id}: {again}");
            assert_eq!(project.path().read_dir().unwrap().count(), 1, "{id}");
        }
    }
}
