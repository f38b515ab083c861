//! Seeded faults. A run is stopped by one, resumed into the next, and so on to its end; nothing that
//! was on record may be lost, and no side effect may happen twice. `SUBSTRATE_FAULTS=N` sets how
//! many faults each test injects.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use substrate_test_support::{Project, project};

use crate::{events, of_kind, only_record, text};

const STEPS: usize = 36;
/// Three lanes of side effects and pure steps, with a large payload and a composed run among them.
const LANES: &str = r#"
producers:
  effect: {command: [sh, -c, 'echo $SUBSTRATE_ACTOR >> ledger; echo done']}
  step:
    emit:
      - {kind: stepped, data: "{{ input + 1 }}"}
      - {kind: large, when: input == 5, data: "{{ 'x' * 70000 }}"}
  inner:
    topology:
      producers: {p: {emit: {kind: n, data: 1}}}
      views: {total: {sum: n}}
      start: {producer: p, each: range(20)}
      stop: {result: "{{ views.total }}"}
views: {steps: {count: stepped}, large: {count: large}, inner: {sum: result}}
start: {producer: effect, each: [0, 0, 0]}
triggers:
  - {after: [finished, interrupted], from: effect, start: step, input: "{{ event.input }}"}
  - {after: stepped, when: event.data < 12, start: effect}
  - {after: stepped, when: event.data == 3, start: inner, input: {}}
stop: {result: "{{ views }}"}"#;

fn faults(quick: usize) -> usize {
    std::env::var("SUBSTRATE_FAULTS").map_or(quick, |many| many.parse().unwrap())
}

/// `attempt` runs the given arguments under a fault, and returns whether the fault struck.
fn survive(count: usize, mut attempt: impl FnMut(&Project, &[&str], &mut StdRng) -> bool) {
    let mut random = StdRng::seed_from_u64(3);
    let mut struck = 0;
    while struck < count {
        let project = project!();
        project.write("lanes.yaml", LANES);
        project.run(&["init"]).ok();
        let mut before = Vec::new();
        while of_kind(&before, "run_ended").is_empty() && struck < count {
            let record = only_record(&project).map(|record| record.display().to_string());
            let arguments = record
                .as_deref()
                .map_or(vec!["run", "lanes.yaml"], |it| vec!["run", "--resume", it]);
            struck += usize::from(attempt(&project, &arguments, &mut random));
            let after = only_record(&project).map(events).unwrap_or_default();
            assert!(after.starts_with(&before), "an event was lost");
            before = after;
        }
        if let Some(record) = only_record(&project) {
            check_end(&project, record.to_str().unwrap());
        }
    }
}

fn check_end(project: &Project, record: &str) {
    let ended = project.json(&["run", "--resume", record]);
    assert_eq!(ended["result"], serde_json::json!({"inner": 60, "large": 3, "steps": STEPS}));
    assert_eq!(project.json(&["replay", record, "--level", "3b"])["identical"], true);

    let (recorded, ledger) = (events(record), project.read("ledger"));
    let happened: BTreeSet<&str> = ledger.lines().collect();
    assert_eq!(happened.len(), ledger.lines().count(), "a side effect happened twice");
    let finished = of_kind(&recorded, "finished").into_iter().map(|event| text(&event["sender"]));
    let finished: BTreeSet<&str> =
        finished.filter(|sender| sender.starts_with("effect/")).collect();
    let interrupted =
        of_kind(&recorded, "interrupted").into_iter().map(|it| text(&it["data"]["instance"]));
    let either: BTreeSet<&str> = interrupted.chain(finished.iter().copied()).collect();
    assert!(finished.is_subset(&happened) && happened.is_subset(&either));
    assert_eq!(either.len(), STEPS);
}

fn size(project: &Project) -> u64 {
    only_record(project).and_then(|record| record.metadata().ok()).map_or(0, |found| found.len())
}

/// Runs the binary behind another program, and requires a clean error if it does not succeed.
fn behind(project: &Project, wrapper: &[&str], arguments: &[&str]) -> bool {
    let mut command = Command::new(wrapper[0]);
    command.args(&wrapper[1..]).arg(&project.binary).args(arguments).current_dir(project.path());
    let ran = command.output().unwrap();
    let said = String::from_utf8_lossy(&ran.stderr);
    assert!(
        ran.status.success()
            || ran.status.code() == Some(1) && said.starts_with("error: Could not"),
        "{ran:?}"
    );
    !ran.status.success()
}

#[test]
fn a_run_killed_at_200_random_moments_resumes_each_time() {
    survive(faults(200), |project, arguments, random| {
        // Some kills come during the start or the resume itself, and the rest once it is under way.
        let target = if random.random_ratio(1, 5) {
            0
        } else {
            size(project) + random.random_range(1..5000)
        };
        let mut child =
            project.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while size(project) < target && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(Duration::from_micros(
            random.random_range(0..if target == 0 { 30_000 } else { 2000 }),
        ));
        child.kill().unwrap();
        let status = child.wait().unwrap();
        assert!(status.success() || status.signal() == Some(9), "{status:?}");
        !status.success()
    });
}

#[test]
fn a_full_disk_stops_a_run_where_it_can_be_resumed() {
    survive(faults(40), |project, arguments, random| {
        // In blocks of 512 bytes. Only now and then is there room for the large payload.
        let room = if random.random_ratio(1, 4) {
            140
        } else {
            size(project) / 512 + random.random_range(0..8)
        };
        behind(project, &["sh", "-c", &format!("ulimit -f {room}; exec \"$@\""), "sh"], arguments)
    });
}

#[test]
#[ignore = "needs strace"]
fn a_failing_sync_stops_a_run_where_it_can_be_resumed_needs_strace() {
    survive(faults(25), |project, arguments, random| {
        let inject = format!("inject=fdatasync:error=EIO:when={}", random.random_range(1..12));
        behind(
            project,
            &["strace", "-f", "-o", "/dev/null", "-e", "trace=fdatasync", "-e", &inject],
            arguments,
        )
    });
}

#[test]
#[ignore = "needs strace"]
fn each_side_effect_and_the_result_follow_their_sync_needs_strace() {
    let project = project!();
    project.write("t.yaml", "{producers: {p: {command: [/bin/echo, hi]}}, views: {n: {count: text}}, start: p, triggers: [{after: finished, when: views.n < 5, start: p}]}");
    let trace =
        ["strace", "-f", "-y", "-s", "9000", "-o", "trace", "-e", "trace=write,fdatasync,execve"];
    assert!(!behind(&project, &trace, &["run", "t.yaml", "--json"]));
    let (mut written, mut synced, mut effects, mut reported) = ((0, 0), (0, 0), 0, false);
    for line in project.read("trace").lines() {
        if line.contains("write(") && line.contains("record.jsonl>") {
            let count = |kind| line.matches(&format!(r#"\"kind\":\"{kind}\""#)).count();
            written = (written.0 + count("started"), written.1 + count("run_ended"));
        } else if line.contains("fdatasync") && line.ends_with("= 0") {
            synced = written;
        } else if line.contains("execve(\"/bin/echo\"") {
            effects += 1;
            assert!(synced.0 >= effects, "a command ran before its start was synced");
        } else if line.contains("write(1<") && line.contains("completed") {
            reported = synced.1 == 1;
        }
    }
    assert_eq!((effects, reported), (5, true));
}

#[test]
fn a_store_that_cannot_be_written_refuses_the_run_before_any_effect() {
    let project = project!();
    project.write("lanes.yaml", LANES);
    project.write(".substrate/runs", "a file is in the way");
    assert_eq!(project.error(&["run", "lanes.yaml"], 1)["code"], "io");
    assert!(!project.path().join("ledger").exists());
}

#[test]
#[ignore = "needs faketime"]
fn a_clock_set_back_never_puts_an_event_before_the_last_needs_faketime() {
    let project = project!();
    project.write("ask.yaml", "{producers: {owner: {human: Now?}}, start: owner}");
    let waiting = project.json(&["run", "ask.yaml"]);
    let resume = ["run", "--resume", text(&waiting["run"]), "--answer", "yes"];
    assert!(!behind(&project, &["faketime", "--exclude-monotonic", "2001-01-01"], &resume));
    let recorded = events(text(&waiting["record"]));
    assert!(recorded.is_sorted_by_key(|event| text(&event["at"]).to_owned()));
    assert_eq!(recorded.last().unwrap()["data"]["status"], "completed");
}
