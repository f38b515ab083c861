//! Nothing of this machine's can be staged, and reading leaves git's files alone.

use substrate_test_support::{eventually, source};

use crate::Repo;

#[test]
fn nothing_local_is_staged_on_a_branch_from_before_the_space() {
    let repo = Repo::new(&["--seats", "a"]);
    repo.add_agent("a", "echo Done.");
    repo.write("../t.yaml", "{producers: {p: {command: [echo, hi]}}, start: p}");
    repo.commit();
    let writers = [
        "substrate wait r --as chair",
        "substrate invite r a",
        "echo Unsent | substrate say r --as a || true",
        "substrate run ../t.yaml",
        "substrate run ../t.yaml --bus kept",
    ];
    for writer in writers {
        repo.sh(&format!("git clean -qfdx; {writer}; git checkout -q before"));
        assert_ne!(repo.sh("find .substrate -type f"), "", "{writer}");
        assert_eq!(repo.sh("git add -A; git status --porcelain"), "", "{writer}");
        repo.sh("git checkout -q main");
    }

    let _driver = repo.attend("log");
    for round in ["git clean -qfdx", "git clean -qfdx; substrate blind r --as chair"] {
        repo.sh(round);
        repo.say("Go.");
        repo.until_floor_is_back();
        repo.commit();
        assert_eq!(repo.sh("git checkout -q before; git add -A; git status --porcelain"), "");
        repo.sh("git checkout -q main");
    }
}

#[test]
fn what_an_earlier_version_left_is_ignored_after_any_command() {
    let repo = Repo::new(&["--seats", "a"]);
    repo.sh("rm -r .substrate");
    repo.copy_in(&source("tests/stored/format-1/space"), ".substrate");
    repo.write(".substrate/.gitignore", "runs/\nbuses/\nlocal/\n.tmp*\n");
    repo.write(".substrate/local/snapshots/contents/ab12", "PASSWORD=hunter2\n");
    repo.write(".substrate/buses/kept/record.jsonl", "");
    repo.commit();
    repo.sh("substrate rooms; substrate verify");
    repo.assert_clean();
    assert_eq!(repo.sh("git checkout -q before; git add -A; git status --porcelain"), "");
}

#[test]
fn reading_writes_no_tracked_file() {
    let repo = Repo::committed();
    repo.say_all(&["One", "Two"]);
    let reads = "substrate status r; substrate read r; substrate rooms; substrate verify
        substrate search One; substrate export r; substrate wait r --as chair";
    repo.sh(&format!("git stash -q; {reads}; git diff --quiet; git stash pop -q"));
    repo.commit();
    repo.sh(&format!("rm .substrate/rooms/r/room.yaml; {reads}"));
    assert_eq!(repo.sh("git status --porcelain"), " D .substrate/rooms/r/room.yaml\n");
}

#[test]
fn a_stash_can_be_popped_though_the_meeting_went_on() {
    let repo = Repo::new(&["--seats", "a"]);
    repo.add_agent("a", "echo Done.");
    repo.commit();
    let _driver = repo.attend("log");
    let round = |said| {
        repo.say(said);
        repo.until_floor_is_back();
    };
    round("One");
    repo.write("work.txt", "Mine\n");
    repo.sh("git stash -q");
    round("Two");
    repo.sh("git stash pop -q");
    assert_eq!(repo.read("work.txt"), "Mine\n");
    round("Three");
    assert_eq!(repo.bodies("r"), ["One", "Done.", "Two", "Done.", "Three", "Done."]);
    let is_current = || repo.read(".substrate/rooms/r/room.yaml").contains("head: 7\n");
    eventually("the checkpoint is kept up again", || is_current().then_some(()));
}

#[test]
fn a_stash_that_holds_the_upgrade_can_be_popped() {
    let repo = Repo::new(&["--seats", "a"]);
    repo.write(".substrate/space.yaml", "format: 1\n");
    repo.commit();
    repo.say("One");
    repo.sh("git stash -q");
    repo.say("Two");
    repo.sh("git stash pop -q");
    assert_ne!(repo.read(".substrate/space.yaml"), "format: 1\n");
}

#[test]
fn what_is_kept_outside_the_project_is_private_and_goes_long_after_it() {
    let repo = Repo::committed();
    let kept = "$HOME/.local/state/substrate/working-copies";
    assert_eq!(repo.sh(&format!("find {kept} -perm /077 ! -name path ! -name .gitignore")), "");
    let count = || repo.sh(&format!("ls {kept}")).lines().count();
    let visit =
        |name| repo.sh(&format!("git clone -q . ../{name}; substrate -C ../{name} status r"));
    visit("old");
    repo.sh(&format!("find {kept} -exec touch -t 202001010000 {{}} +"));
    visit("recent");
    assert_eq!(count(), 3);
    repo.sh("rm -rf ../old ../recent");
    visit("new");
    assert_eq!(count(), 3);
}
