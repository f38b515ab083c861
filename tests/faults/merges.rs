//! Two git branches that both went on with one room, or with one run.

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::Value;
use substrate_test_support::{Project, assert_has, project, text};

use crate::injector::{Fault, Injector};
use crate::rooms::{api, bodies};
use crate::trial::{Probe, exactly_once};

fn git(project: &Project, line: &str) -> bool {
    let mut git = project.program("git");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(line.split(' '));
    git.output().unwrap().status.success()
}

/// Does `work` on the common history, then on `theirs`, then on `ours`, and merges, which conflicts.
fn diverge<T>(project: &Project, style: &str, mut work: impl FnMut(&str) -> T) -> [T; 3] {
    let steps = [
        ("init --initial-branch ours", "common"),
        ("checkout -b theirs", "theirs"),
        ("checkout ours", "ours"),
    ];
    let done = steps.map(|(step, side)| {
        assert!(git(project, step));
        let done = work(side);
        assert!(git(project, "add --all") && git(project, &format!("commit -m {side}")));
        done
    });
    assert!(!git(project, &format!("-c merge.conflictStyle={style} merge theirs")));
    done
}

fn style(trial: &Probe) -> &'static str {
    ["merge", "diff3", "zdiff3"][trial.done() % 3]
}

/// Bodies share lines, and hold some that look like git's own markers.
fn speak(project: &Project, trial: &mut Probe, side: &str) -> String {
    const LINES: [&str; 9] = [
        "Heading",
        "=======",
        "",
        "<<<<<<< quoted",
        ">>>>>>> quoted",
        "|||||||",
        "---",
        "Same",
        "",
    ];
    let random = &mut trial.random;
    let mut lines: Vec<_> = (0..random.random_range(0..12))
        .map(|_| LINES.choose(random).unwrap().to_string())
        .collect();
    let own = format!("{side} {:x}", random.random::<u128>());
    lines.insert(random.random_range(0..=lines.len()), own);
    let status = project.json(&["status", "api"]);
    if status["status"] == "paused" {
        project.json(&["resume", "api", "--as", "chair"]);
    }
    let said =
        project.json(&["say", "api", "--as", text(&status["floor"]), "--", &lines.join("\n")]);
    text(&said["body"]).into()
}

#[test]
fn repair_keeps_our_history_and_moves_theirs_to_a_fork() {
    let mut trial = Probe::scaled("rooms", "git merge", 8, 0.25);
    let mut kills = Probe::scaled("rooms", "kill -9, repair after a merge", 0, 0.0);
    let mut injector = Injector::new(Fault::Kill);
    while trial.goes_on() {
        let project = api(&["--seats", "a,b"]);
        let [common, theirs, ours] = diverge(&project, style(&trial), |side| {
            let count = trial.random.random_range(1..=if side == "common" { 2 } else { 5 });
            (0..count).map(|_| speak(&project, &mut trial, side)).collect::<Vec<_>>()
        });
        let error = project.error(&["say", "api", "More", "--as", "a"], 5);
        let first = common.len() + 2;
        assert_has(&error["message"], &format!("Entry {first} of `api` holds a merge conflict"));
        assert_has(&error["hint"], "substrate repair api");
        // A repair that is killed can be begun again.
        injector.arm(&mut kills);
        let first = injector.run(project.command(&["repair", "api"]));
        match injector.heal(&mut kills) {
            Some(_) => _ = project.json(&["repair", "api"]),
            None => assert!(first.ok().contains("api-fork")),
        }
        assert_eq!(bodies(&project, "api"), [common.clone(), ours].concat());
        assert_eq!(bodies(&project, "api-fork"), [common, theirs].concat());
        assert_eq!(project.json_lines(&["verify"]).len(), 2);
        assert_eq!(project.json(&["repair", "api"])["fork"], Value::Null);
        speak(&project, &mut trial, "merged");
        trial.count();
    }
}

/// Git ignores records unless it is told otherwise, and two ends of one run cannot be joined.
#[test]
fn a_record_that_both_sides_resumed_is_refused_until_one_is_chosen() {
    const ASKS: &str = "
producers:
  owner: {human: Next?}
  pay: {command: [sh, -c, 'echo $SUBSTRATE_ACTOR >> ledger']}
start: owner
triggers: [{after: answer, start: pay}, {after: finished, from: pay, start: owner}]";
    let mut trial = Probe::scaled("runs", "git merge", 3, 0.1);
    while trial.goes_on() {
        let project = project!();
        project.write("t.yaml", ASKS);
        let started = project.json(&["run", "t.yaml"]);
        let (run, record) = (text(&started["run"]), text(&started["record"]));
        let answer = |with: &str| project.json(&["run", "--resume", run, "--answer", with]);
        let [common, theirs, ours] = diverge(&project, style(&trial), |side| {
            let count = trial.random.random_range(1..3);
            (0..count).for_each(|_| _ = answer(side));
            assert!(git(&project, &format!("add --force {record}")));
            count
        });
        let ledger = project.read("ledger");
        for command in [&["run", "--answer", "more", "--resume"][..], &["replay", "--level", "1"]] {
            assert_has(&project.error(&[command, &[run]].concat(), 5)["message"], "merge conflict");
        }
        assert_eq!(project.read("ledger"), ledger);

        let (side, count) =
            *[("ours", ours), ("theirs", theirs)].choose(&mut trial.random).unwrap();
        assert!(git(&project, &format!("checkout {side} -- .")));
        answer("merged");
        assert_eq!(project.json(&["replay", run, "--level", "3b"])["identical"], true);
        let paid: Vec<_> = (1..=common + count + 1).map(|nth| format!("pay/{nth}")).collect();
        exactly_once(project.read("ledger").lines(), paid.iter().map(String::as_str), []);
        trial.count();
    }
}
