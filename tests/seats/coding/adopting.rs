//! Adopting a patch, taking that back, and committing it.

use serde_json::json;
use substrate_test_support::{Running, assert_has, eventually};

use super::{MEND, NUMBERS, add_writer, attempt, failing_project, sh};
use crate::room::Room;

const ADOPT: [&str; 6] = ["adopt", "r", "3", "--as", "chair", "--yes"];

/// Entry 3 has the patch.
fn with_patch(script: &str) -> Room {
    let room = failing_project("a");
    add_writer(&room, "a", script);
    assert_eq!(attempt(&room, &[])["best"], 3);
    room
}

#[test]
fn a_patch_merges_with_later_edits_and_can_be_reverted_adopted_again_and_committed() {
    let room = with_patch(&format!("{MEND}; echo new > new.txt"));
    let mine = NUMBERS.replace('9', "nine");
    room.write("n.txt", &mine);
    assert_eq!(room.error(&ADOPT[..5], 2)["code"], "not_confirmed");
    assert_eq!(room.read("n.txt"), mine);

    let entry = room.json(&ADOPT)["entry"].take();
    assert_eq!((&entry["seq"], &entry["adopts"]), (&json!(4), &json!(3)));
    assert_eq!(room.read("n.txt"), mine.replace('1', "one"));
    assert_eq!(room.json(&ADOPT)["entry"]["seq"], 4);
    room.chair(&["revert", "4", "--yes"]);
    assert!(room.read("n.txt") == mine && !room.path().join("new.txt").exists());
    assert_eq!(room.json(&["changes", "r"])["diff"], "");

    assert_eq!(room.json(&ADOPT)["entry"]["seq"], 6);
    assert_eq!(room.json(&["changes", "r"])["incomplete"], false);
    assert_has(&room.chair(&["commit", "--yes"])["message"], "Substrate-Entry: 6");
    assert_eq!(
        sh(&room, "git show HEAD:n.txt HEAD:new.txt"),
        NUMBERS.replace('1', "one") + "new\n"
    );
    assert_eq!(room.read("n.txt"), mine.replace('1', "one"));
    room.assert_sound();
}

#[test]
fn a_commit_of_nothing_says_why() {
    let room = with_patch(MEND);
    let why = || room.error(&["commit", "r", "--as", "chair", "--yes"], 3)["message"].take();
    assert_has(&why(), "no patch has been adopted");
    room.json(&ADOPT);
    room.json(&["prune", "--all", "--yes"]);
    assert_has(&why(), "what entry 4 changed is not known");
}

#[test]
fn on_a_conflict_nothing_changes_and_the_files_are_named() {
    let room = with_patch(&format!("{MEND}; echo new > a.txt"));
    let mine = NUMBERS.replace('1', "uno");
    room.write("n.txt", &mine);
    let ran = room.run(&ADOPT);
    assert!(ran.status != Some(0) && ran.stderr.contains("in n.txt."), "{ran:?}");
    assert!(room.read("n.txt") == mine && !room.path().join("a.txt").exists());
    assert_eq!(room.status()["head"], 3);
}

#[test]
fn an_adoption_that_is_killed_half_way_completes_by_itself() {
    let room = with_patch("mkdir many; for n in $(seq 100 399); do echo $n > many/$n; done");
    let adopting = Running::quiet(room.command(&ADOPT));
    eventually("it has begun", || room.path().join("many/100").exists().then_some(()));
    drop(adopting);
    assert_eq!(room.entry(4)["adopts"], 3);
    assert_eq!(room.json(&ADOPT)["entry"]["seq"], 4);
    assert_eq!(sh(&room, "ls -A many | wc -l").trim(), "300");
    room.run(&["verify", "r"]).ok();
}
