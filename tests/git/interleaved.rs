//! Git operations at random, between turns and in the middle of them, with a driver running.
//!
//! Whatever their order: every operation succeeds, the person's file keeps its text, no turn is
//! answered twice, and in the end each message is in the room, once and in its place.

use std::fs;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use substrate_test_support::{Running, eventually, text};

use crate::Repo;

const COMMIT: &str = "git add -A; git commit -q --allow-empty -m work";
/// Lets the driver see a state, most of the time. Nothing depends on it.
const LINGER: &str = "substrate status r > /dev/null 2>&1 || true; sleep 0.05";

/// Each leaves the project as it found it, perhaps after `repair`. `AWAY` is the time between.
const OPERATIONS: [&str; 11] = [
    "COMMIT",
    "git stash -q; AWAY; git stash pop -q",
    "git stash -qu; AWAY; git stash pop -q",
    "COMMIT; git checkout -q before; AWAY; git checkout -q main",
    "COMMIT; git checkout -q EARLIER; AWAY; git checkout -q main",
    "COMMIT; git reset -q --hard EARLIER; AWAY; git reset -q --hard ORIG_HEAD",
    "git clean -qfdx; AWAY; substrate repair r",
    "cp work.txt ..; git reset -q --hard; git clean -qfd; AWAY; cp ../work.txt .; substrate repair r",
    "COMMIT; git -C ../linked commit -q --allow-empty -m side; git rebase -q side; AWAY",
    "COMMIT; git -C ../linked commit -q --allow-empty -m side; git merge -q --no-edit side",
    "mv ../project ../moved; AWAY; mv ../moved ../project",
];

/// It answers once the test lets it, with the last number that the moderator said.
const AGENT: &str = "said=$(grep -o 'Number [0-9]*' | tail -1); echo $said >> $HOME/turns
    while [ -d $HOME -a ! -e \"$HOME/$said\" ]; do sleep 0.01; done; echo \"Answer to ${said#Number }\"";

fn interleave(seed: u64) {
    let mut random = StdRng::seed_from_u64(seed);
    let repo = Repo::new(&["--seats", "a"]);
    repo.sh(&format!("{COMMIT}; git worktree add -qb side ../linked"));
    let attend =
        || Running::quiet(repo.command(&["attend", "r", "--as", "a", "--", "sh", "-c", AGENT]));
    let (mut driver, mut said, mut edits) = (attend(), Vec::new(), 0);
    let mut commits = vec![repo.sh("git rev-parse HEAD")];
    let mut operate = |random: &mut StdRng| {
        for _ in 0..random.random_range(0..3) {
            edits += 1;
            repo.write("work.txt", format!("Edit {edits}\n"));
            let earlier = commits.choose(random).unwrap().trim();
            let operation = OPERATIONS.choose(random).unwrap().replace("EARLIER", earlier);
            let ran = repo.try_sh(&operation.replace("COMMIT", COMMIT).replace("AWAY", LINGER));
            assert_eq!(ran.status, Some(0), "seed {seed}, {operation}: {ran:?}");
            assert_eq!(repo.read("work.txt"), format!("Edit {edits}\n"), "seed {seed}");
            commits.push(repo.sh("git rev-parse HEAD"));
        }
    };

    for round in 1..=6 {
        let number = format!("Number {round}");
        repo.say(&number);
        repo.until_told("turns", &number);
        operate(&mut random);
        if random.random_ratio(1, 4) {
            driver.kill();
            driver = attend();
        }
        fs::write(repo.home().join(&number), "").unwrap();
        repo.until_floor_is_back();
        let is_settled = || repo.read(".substrate/rooms/r/room.yaml").contains("floor: chair");
        eventually("the checkpoint is written", || is_settled().then_some(()));
        said.extend([number, format!("Answer to {round}")]);

        let begun = repo.turns_begun();
        operate(&mut random);
        assert_eq!(repo.turns_begun(), begun, "seed {seed}: an answered turn ran again");
        assert_eq!(repo.bodies("r"), said, "seed {seed}");
        assert_eq!(text(&repo.status()["status"]), "active", "seed {seed}");
    }
    assert_eq!(repo.json_lines(&["rooms"]).len(), 1, "seed {seed}");
    assert!(driver.0.try_wait().unwrap().is_none(), "seed {seed}: the driver has left");
}

/// `SUBSTRATE_FAULTS=N` tries N seeds.
#[test]
fn nothing_is_lost_or_answered_twice() {
    let seeds = std::env::var("SUBSTRATE_FAULTS").map_or(4, |count| count.parse().unwrap());
    (0..seeds).for_each(interleave);
}
