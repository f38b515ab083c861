//! Races between processes, and `kill -9` at random moments.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::{api, bodies, status};

const SPEAKERS: [&str; 3] = ["chair", "a", "b"];

#[test]
fn twelve_processes_racing_for_each_turn_give_one_entry_a_turn() {
    let project = api(&[]);
    let mut winners = Vec::new();
    for (turn, who) in (1..=30).zip(SPEAKERS.iter().cycle()) {
        let racer = |index| {
            let text = format!("Turn {turn}, racer {index}");
            let mut command = project.command(&["say", "api", &text, "--as", who]);
            if index % 2 == 0 {
                command.args(["--turn", &turn.to_string()]);
            }
            (command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(), text)
        };
        for (mut racer, text) in (0..12).map(racer).collect::<Vec<_>>() {
            match racer.wait().unwrap().code() {
                Some(0) => winners.push(text),
                other => assert_eq!(other, Some(3)),
            }
        }
        assert_eq!(winners.len(), turn);
    }
    assert_eq!(bodies(&project, "api"), winners);
    project.json(&["verify"]);
}

#[test]
fn a_thousand_kills_during_writes_lose_and_double_nothing() {
    let project = api(&[]);
    let mut random = StdRng::seed_from_u64(9);
    let (mut said, mut kills, mut after_commit) = (Vec::new(), 0, 0);
    // It follows how long a write takes on this machine, so that kills fall on both sides of the commit.
    let mut aim = Duration::from_millis(2);
    while kills < 1000 {
        let turn = said.len() + 1;
        let text = format!("Turn {turn}");
        let arguments =
            ["say", "api", &text, "--as", SPEAKERS[said.len() % 3], "--turn", &turn.to_string()];
        let mut writer = project.command(&arguments).stdout(Stdio::null()).spawn().unwrap();
        let kill_at = Instant::now() + aim.mul_f64(random.random_range(0.6..1.4));
        std::thread::sleep(kill_at.saturating_duration_since(Instant::now()));
        writer.kill().unwrap();
        let ended = writer.wait().unwrap();

        let landed = project.path().join(crate::entry_path(turn as u64 + 1)).exists();
        assert!(ended.signal().is_some() || ended.success() && landed, "{ended}");
        kills += usize::from(!ended.success());
        after_commit += usize::from(!ended.success() && landed);
        aim = aim.mul_f64(if landed { 0.95 } else { 1.05 });
        if landed || kills % 2 == 0 {
            assert_eq!(project.json(&arguments)["seq"], turn + 1);
            said.push(text);
        }
    }
    assert!(after_commit > 0, "no kill fell between a commit and its answer");
    assert_eq!(bodies(&project, "api"), said);
    assert_eq!(status(&project)["head"], said.len() + 1);
    project.json(&["verify"]);
}
