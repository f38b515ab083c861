//! `repair` brings back the entries that git removed, and nothing else does.

use serde_json::json;
use substrate_test_support::{Running, assert_has};

use crate::{Repo, assert_contains};

const ALL: [&str; 5] = ["One", "Two", "Three", "Four", "Five"];

/// Of five messages, the first is in one commit, two more are in the next, and two are in none.
fn partly_committed() -> Repo {
    let repo = Repo::committed();
    for said in [&ALL[..1], &ALL[1..3]] {
        repo.say_all(said);
        repo.commit();
    }
    repo.say_all(&ALL[3..]);
    repo
}

#[test]
fn whichever_way_they_were_removed() {
    for (removal, rewritten) in [
        ("git clean -qfd", json!([5, 6])),
        ("git reset -q --hard; git clean -qfdx", json!([5, 6])),
        ("git stash -qu; git stash drop", json!([5, 6])),
        ("git reset -q --hard HEAD~", json!([3, 4])),
        ("git reset -q --hard before; git clean -qfdx", json!([1, 2, 3, 4, 5, 6])),
    ] {
        let repo = partly_committed();
        repo.sh(removal);
        let before = repo.sh("git status --porcelain -uall");
        repo.try_sh("substrate status r; substrate read r; substrate verify r; substrate rooms; :");
        assert_eq!(repo.sh("git status --porcelain -uall"), before, "{removal}");
        assert_eq!(repo.json(&["repair", "r"])["rewritten"], rewritten, "{removal}");
        assert_eq!(repo.bodies("r"), ALL);
        assert_eq!(repo.status()["status"], "active");
    }
}

#[test]
fn a_room_that_was_never_committed_says_how_to_get_it_back() {
    let repo = Repo::committed();
    repo.sh("substrate new Later --topic T --seats a --as chair; git clean -qfd");
    assert_has(&repo.error(&["status", "Later"], 2)["hint"], "substrate repair Later");
    repo.json(&["repair", "Later"]);
    assert_eq!(repo.json(&["status", "later"])["room"], "Later");
    assert_eq!(repo.error(&["repair", "never"], 2)["code"], "no_such_room");
}

#[test]
fn what_a_room_has_gone_on_without_becomes_a_fork_once() {
    let repo = partly_committed();
    repo.write("work.txt", "Mine\n");
    repo.sh("git stash -qu");
    repo.say("Otherwise");
    // Git has two files for one entry, and says so, but it gives the person's work back.
    repo.sh("! git stash pop");
    assert_eq!(repo.read("work.txt"), "Mine\n");
    assert_eq!(repo.json(&["repair", "r"])["forks"], json!(["r-fork"]));
    assert_eq!(repo.bodies("r"), ["One", "Two", "Three", "Otherwise"]);
    assert_eq!(repo.bodies("r-fork"), ALL);
    assert_eq!(repo.json(&["repair", "r"])["forks"], json!([]));
}

#[test]
fn another_branch_is_no_loss_until_it_is_deleted() {
    let repo = Repo::committed();
    for branch in ["one", "two"] {
        repo.sh(&format!("git checkout -qb {branch} main"));
        repo.say(branch);
        repo.commit();
    }
    assert_contains(repo.sh("substrate repair r"), "needed no repair");
    repo.sh("git branch -qD one; substrate repair r");
    assert_eq!(repo.bodies("r-fork"), ["one"]);
}

#[test]
fn mending_something_else_brings_nothing_back() {
    let repo = partly_committed();
    repo.sh("git stash -qu; sed -i.old 's/topic: .*/topic: New/' .substrate/rooms/r/room.yaml");
    assert_contains(repo.sh("substrate repair r"), "repair it again");
    assert_eq!(repo.bodies("r"), ALL[..3]);
    repo.json(&["repair", "r"]);
    assert_eq!(repo.bodies("r"), ALL);
}

#[test]
fn a_room_needs_no_state_folder() {
    let repo = Repo::committed();
    repo.sh("rm -r $HOME/.local; touch $HOME/.local");
    let attend = ["attend", "r", "--as", "a", "--", "echo", "Done."];
    let _driver = Running::quiet(repo.command(&attend));
    repo.say("Go.");
    repo.until_floor_is_back();
    assert_contains(repo.sh("substrate repair r"), "needed no repair");
    assert_eq!(repo.bodies("r"), ["Go.", "Done."]);
}
