//! Faults injected into single system calls, and the order of syncs as the kernel saw it.
//! SUBSTRATE_FAULTS sets how many faults the seeded test injects.

use std::process::Command;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use substrate_test_support::{Project, Ran};

use crate::{ROOM_YAML, api, bodies, floor, remove, say, status};

/// Returns what the command printed, and the trace.
fn traced(project: &Project, options: &[&str], arguments: &[&str]) -> (Ran, String) {
    let mut strace = Command::new("strace");
    strace.args(["-f", "-y", "-o", "trace"]).args(options).arg(&project.binary).args(arguments);
    let ran = strace
        .current_dir(project.path())
        .env_clear()
        .envs(project.environment())
        .output()
        .unwrap();
    (ran.into(), project.read("trace"))
}

/// The syncs, renames and prints of a command, as one word each.
fn steps(project: &Project, arguments: &[&str]) -> Vec<&'static str> {
    let (ran, trace) =
        traced(project, &["-e", "trace=fsync,fdatasync,write,/^rename,/^link"], arguments);
    ran.ok();
    let step = |line: &str| match line {
        _ if line.contains("sync(") && (line.contains("/entries>") || line.contains("/rooms>")) => {
            Some("sync folder")
        }
        _ if line.contains("sync(") && line.contains("/entries/") => Some("sync file"),
        _ if line.contains(" rename") || line.contains(" link") => Some("rename"),
        _ if line.contains("write(1<") => Some("print"),
        _ => None,
    };
    let mut steps: Vec<_> = trace.lines().filter_map(step).collect();
    steps.dedup();
    steps
}

#[test]
#[ignore = "needs strace"]
fn every_acknowledgement_follows_its_sync_needs_strace() {
    let project = api(&[]);
    for line in [
        "say api One",
        "pause api",
        "resume api",
        "skip api",
        "seat add api c",
        "decide api Done",
        "redirect api",
    ] {
        let arguments = [&line.split(' ').collect::<Vec<_>>()[..], &["--as", "chair"]].concat();
        assert_eq!(
            steps(&project, &arguments),
            ["sync file", "rename", "sync folder", "print"],
            "{line}"
        );
    }
    for line in ["new other --topic T --seats a", "fork api copy"] {
        let steps = steps(&project, &line.split(' ').collect::<Vec<_>>());
        assert_eq!(steps, ["sync file", "sync folder", "rename", "sync folder", "print"], "{line}");
    }
    // The first writer may have died before it synced, so a repeat and a reader sync for it.
    for line in ["say api One --as chair --turn 1 --json", "wait api --as chair"] {
        remove(&project, ROOM_YAML);
        assert_eq!(
            steps(&project, &line.split(' ').collect::<Vec<_>>()),
            ["sync folder", "print"],
            "{line}"
        );
        status(&project);
    }
}

#[test]
#[ignore = "needs strace"]
fn a_full_or_read_only_disk_gets_its_cure_needs_strace() {
    let project = api(&[]);
    for (fault, code) in [
        ("write:error=ENOSPC:when=1", "disk_full"),
        ("fsync:error=EDQUOT", "disk_full"),
        ("/^rename|^link:error=EROFS", "no_permission"),
    ] {
        let (ran, _) = traced(
            &project,
            &["-e", &format!("inject={fault}")],
            &["say", "api", "One", "--as", "chair", "--json"],
        );
        assert!(ran.status == Some(1) && ran.stderr.contains(code), "{fault}: {ran:?}");
        assert_eq!(
            std::fs::read_dir(project.path().join(".substrate/rooms/api/entries")).unwrap().count(),
            1
        );
    }
    assert_eq!(say(&project, "chair", "One")["seq"], 2);
}

#[test]
fn a_limit_on_file_size_is_an_error_not_a_death() {
    let project = api(&[]);
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -f 1; exec \"$@\"", "sh"]).arg(&project.binary);
    shell
        .args(["say", "api", &"x".repeat(9000), "--as", "chair", "--json"])
        .current_dir(project.path());
    let ran = Ran::from(shell.output().unwrap());
    assert!(ran.status == Some(1) && ran.stderr.contains("disk_full"), "{ran:?}");
    assert_eq!(status(&project)["head"], 1);
}

#[test]
#[ignore = "needs strace"]
fn no_fault_in_any_system_call_loses_or_doubles_an_entry_needs_strace() {
    // Each call, and at most how often a write makes it.
    const CALLS: [(&str, u32); 9] = [
        ("openat", 18),
        ("read", 14),
        ("write", 2),
        ("fsync", 2),
        ("renameat2", 1),
        ("pwrite64", 1),
        ("flock", 2),
        ("statx", 6),
        ("close", 16),
    ];
    const FAULTS: [&str; 5] =
        ["signal=KILL", "error=ENOSPC", "error=EIO", "error=EROFS", "error=EINTR"];
    let wanted = std::env::var("SUBSTRATE_FAULTS").map_or(300, |count| count.parse().unwrap());
    let (project, mut random) = (api(&[]), StdRng::seed_from_u64(5));
    let (mut said, mut injected) = (Vec::new(), 0);
    while injected < wanted {
        let (call, most) = CALLS.choose(&mut random).unwrap();
        let fault = format!(
            "inject={call}:{}:when={}",
            FAULTS.choose(&mut random).unwrap(),
            random.random_range(1..=*most)
        );
        let (turn, who) = (said.len() + 1, floor(&project));
        let text = format!("Turn {turn}");
        let arguments = ["say", "api", &text, "--as", &who, "--turn", &turn.to_string(), "--json"];
        let (ran, trace) = traced(&project, &["-e", &fault], &arguments);
        injected +=
            usize::from(trace.contains("(INJECTED)") || trace.contains("killed by SIGKILL"));

        assert!(!ran.stderr.contains("panicked"), "{fault}: {ran:?}");
        let landed = project.path().join(crate::entry_path(turn as u64 + 1)).exists();
        assert!(landed || ran.stdout.is_empty() && ran.status != Some(0), "{fault}: {ran:?}");
        assert_eq!(project.json(&arguments)["seq"], turn + 1, "{fault}");
        said.push(text);
    }
    assert_eq!(bodies(&project, "api"), said);
    project.json(&["verify"]);
}

#[test]
#[ignore = "needs faketime"]
fn a_clock_set_back_never_puts_an_entry_before_the_last_needs_faketime() {
    let project = api(&["--deadline", "1h"]);
    let first = say(&project, "chair", "One");
    let mut past = Command::new("faketime");
    past.arg("2001-01-01").arg(&project.binary).args(["say", "api", "Two", "--as", "a", "--json"]);
    let second = Ran::from(past.current_dir(project.path()).output().unwrap()).ok();
    assert_eq!(serde_json::from_str::<serde_json::Value>(&second).unwrap()["at"], first["at"]);
    assert_eq!(project.json(&["wait", "api", "--as", "b"])["head"], 3);
    project.json(&["verify"]);
}
