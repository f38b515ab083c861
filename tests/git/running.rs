//! Drivers, waits and servers while git changes the room under them.

use std::fs;

use substrate_test_support::tool_rig::http;
use substrate_test_support::{Running, eventually, text};

use crate::{Repo, UNTIL_GO, assert_contains};

/// The tag `open` is where `a` had the floor. It has answered since, and changed a file.
fn answered(options: &[&str]) -> (Repo, Running) {
    let repo = Repo::new(&[&["--seats", "a"], options].concat());
    repo.add_agent("a", "echo Agent >> work.txt; echo Done.");
    repo.say("Go.");
    repo.sh("git add -A; git commit -qm open; git tag open");
    let driver = repo.attend("log");
    repo.until_floor_is_back();
    repo.commit();
    (repo, driver)
}

#[test]
fn an_answered_turn_waits_for_a_person_also_after_a_restart() {
    let (repo, driver) = answered(&[]);
    repo.sh("git checkout -q open");
    repo.until_told("log", "substrate resume r --as chair");
    drop(driver);
    repo.sh("git clean -qfdx");
    let _driver = repo.attend("log");
    repo.until_told("log", "substrate resume r --as chair");
    repo.error(&["wait", "r", "--as", "a", "--timeout", "10ms"], 4);
    repo.error(&["resume", "r", "--as", "a"], 3);
    repo.assert_clean();
    repo.sh("git checkout -q main; git checkout -qb again open");

    // An act that does not say who speaks is no leave to go on.
    repo.json(&["decide", "r", "Keep it.", "--as", "chair"]);
    assert_eq!((text(&repo.status()["status"]), repo.turns_begun()), ("paused", 1));
    repo.json(&["resume", "r", "--as", "chair"]);
    repo.until_floor_is_back();
    assert_eq!((repo.read("work.txt").as_str(), repo.turns_begun()), ("First\nAgent\n", 2));
}

#[test]
fn a_turn_that_is_resumed_is_taken_anew_by_the_same_driver() {
    let (repo, _driver) = answered(&[]);
    repo.sh("git reset -q --hard open; substrate resume r --as chair");
    repo.until_floor_is_back();
    assert_eq!((repo.read("work.txt").as_str(), repo.turns_begun()), ("First\nAgent\n", 2));
}

#[test]
fn no_clock_runs_out_in_an_old_commit() {
    let repo = Repo::new(&["--seats", "a", "--deadline", "1s"]);
    repo.say("Go.");
    repo.commit();
    repo.until_floor_is_back();
    repo.commit();
    repo.sh("git checkout -q HEAD~");
    repo.error(&["wait", "r", "--as", "chair", "--timeout", "10ms"], 4);
    repo.assert_clean();
}

#[test]
fn a_pulled_turn_is_taken_but_not_one_that_was_answered_elsewhere() {
    let repo = Repo::new(&["--seats", "a"]);
    repo.add_agent("a", "echo Done.");
    repo.commit();
    let _driver = repo.attend("log");
    let elsewhere = |said: &str| {
        repo.sh(&format!("cd ../other; substrate say r {said}; git add -A; git commit -qm more"))
    };
    repo.sh("git clone -q . ../other");
    elsewhere("One --as chair");
    elsewhere("Two --as a");
    repo.sh("git pull -q ../other; substrate status r; git checkout -q HEAD~");
    repo.until_told("log", "substrate resume");
    assert_eq!(repo.turns_begun(), 0);
    elsewhere("Three --as chair");
    repo.sh("git checkout -q main; git pull -q ../other");
    repo.until_floor_is_back();
    assert_eq!(repo.bodies("r"), ["One", "Two", "Three", "Done."]);
}

#[test]
fn a_briefing_has_the_history_that_is_checked_out() {
    let repo = Repo::new(&["--seats", "a"]);
    repo.add_agent("a", "echo Done.");
    repo.commit();
    let _driver = repo.attend("log");
    for (branch, said) in [("one", "Pelican"), ("two", "Stork")] {
        repo.sh(&format!("git checkout -qb {branch} main"));
        repo.say(said);
        repo.until_floor_is_back();
        repo.commit();
    }
    assert_contains(repo.in_home("briefing"), "Stork");
    assert!(!repo.in_home("briefing").contains("Pelican"));
}

#[test]
fn a_turn_that_a_stash_took_away_is_finished_when_it_is_back() {
    for stash in ["-u", "-a"] {
        let repo = Repo::new(&["--seats", "a"]);
        repo.add_agent("a", &format!("{UNTIL_GO}; echo Done."));
        let _driver = repo.attend("log");
        repo.say("Go.");
        repo.until_told("turns", "a");
        repo.write("work.txt", "Mine\n");
        repo.sh(&format!("git stash -q {stash}"));
        repo.until_told("log", "is not in the project");
        repo.sh("touch $HOME/go; git stash pop -q");
        repo.until_floor_is_back();
        assert_eq!(repo.bodies("r"), ["Go.", "Done."]);
        assert_eq!(repo.read("work.txt"), "Mine\n");
    }
}

#[test]
fn one_driver_has_a_seat_after_a_clean_and_a_turn_outlasts_one() {
    let repo = Repo::new(&["--seats", "a"]);
    repo.add_agent("a", &format!("{UNTIL_GO}; seq 100000"));
    repo.say("Go.");
    repo.commit();
    let _first = repo.attend("first");
    repo.until_told("turns", "a");
    repo.sh("git clean -qfdx");
    let _second = repo.attend("second");
    repo.until_told("second", "is driven by another process");
    assert_eq!(repo.error(&["attend", "r", "--as", "a"], 3)["code"], "already_driven");
    repo.sh("touch $HOME/go");
    repo.until_floor_is_back();
    assert_eq!((repo.bodies("r").len(), repo.turns_begun()), (2, 1));
}

#[test]
fn a_server_and_those_who_wait_are_still_known_after_a_clean() {
    let repo = Repo::new(&["--seats", "a,b"]);
    repo.add_agent("a", "echo Done.");
    repo.commit();
    let waiter = Running::quiet(repo.command(&["wait", "r", "--as", "b"]));
    let _running = (repo.attend("log"), serve(&repo, "b"), waiter);
    let until_both_wait = || {
        let waits = |seat: usize| repo.status()["presence"][seat]["activity"] == "waiting";
        eventually("both wait", || (waits(1) && waits(2)).then_some(()));
    };
    until_both_wait();
    repo.sh("git clean -qfdx");
    until_both_wait();
    assert_eq!(repo.json(&["invite", "r", "b"])["served"], true);
}

#[test]
fn a_linked_worktree_has_drivers_of_its_own() {
    let (repo, _driver) = answered(&[]);
    repo.sh("git worktree add -q ../linked; cd ../linked; substrate say r Here. --as chair");
    let linked = ["-C", "../linked", "attend", "r", "--as", "a", "--", "echo", "Linked."];
    let _linked = Running::quiet(repo.command(&linked));
    assert_contains(repo.sh("cd ../linked; substrate wait r --as chair --timeout 120s"), "Linked.");
    repo.say("Again.");
    repo.until_floor_is_back();
    assert_eq!(repo.bodies("r"), ["Go.", "Done.", "Again.", "Done."]);
}

#[test]
fn everything_follows_a_project_that_is_moved() {
    let repo = Repo::new(&["--seats", "a,b"]);
    let script = format!("echo a >> $HOME/turns; {UNTIL_GO}; echo Done.");
    let _driver =
        Running::quiet(repo.command(&["attend", "r", "--as", "a", "--", "sh", "-c", &script]));
    let (_server, say) = serve(&repo, "b");
    repo.say("Go.");
    repo.until_told("turns", "a");
    let moved = repo.path().with_file_name("moved");
    fs::rename(repo.path(), &moved).unwrap();
    let there = |script: &str| {
        substrate_test_support::Ran::from(repo.shell(script).current_dir(&moved).output().unwrap())
            .ok()
    };
    there(
        "! substrate attend r --as a -- true; touch $HOME/go; substrate wait r --as b --timeout 120s",
    );
    assert_eq!(say(3, "Served."), 200);
    there("substrate say r Again. --as chair; substrate wait r --as b --timeout 120s");
    assert!(!repo.path().exists());

    there("git clean -qfdx; substrate repair r");
    fs::rename(&moved, repo.path()).unwrap();
    assert_eq!(repo.bodies("r"), ["Go.", "Done.", "Served.", "Again.", "Done."]);
}

/// A server, and a way to speak through it that gives the HTTP status.
fn serve(repo: &Repo, seat: &str) -> (Running, impl Fn(u64, &str) -> u16 + use<>) {
    let (server, _) = Running::ready(repo.command(&["serve", "--listen", "127.0.0.1:0"])).unwrap();
    let invite = repo.json(&["invite", "r", seat]);
    let (url, path) = (text(&invite["url"]), text(&invite["path"]).to_owned());
    let port = url.strip_suffix(&path).unwrap().rsplit(':').next().unwrap().parse().unwrap();
    let say = move |turn, said: &str| {
        let headers = "Accept: application/json\r\nContent-Type: application/json\r\n";
        let body = serde_json::json!({"turn": turn, "text": said}).to_string();
        http(port, &format!("POST {path}/say"), headers, &body).unwrap().0
    };
    (server, say)
}

#[test]
fn a_remote_driver_waits_for_a_room_that_is_away_or_taken_back() {
    let repo = Repo::new(&["--seats", "a"]);
    repo.say("Go.");
    repo.sh("git add -A; git commit -qm open; git tag open; mkdir ../guest");
    let _server = serve(&repo, "a");
    let invite = repo.json(&["invite", "r", "a"]);
    let script = "echo a >> $HOME/turns; echo Done.";
    let attend = ["-C", "../guest", "attend", text(&invite["url"]), "--", "sh", "-c", script];
    let log = fs::File::create(repo.home().join("log")).unwrap();
    let _driver = Running(repo.command(&attend).stdout(log).spawn().unwrap());
    repo.until_floor_is_back();
    repo.until_told("log", "spoke");
    repo.commit();
    repo.sh("git checkout -q open");
    repo.until_told("log", "substrate resume");
    repo.sh("git checkout -q before");
    repo.until_told("log", "is not in the project");
    repo.sh("git checkout -q main");
    repo.say("Again.");
    repo.until_floor_is_back();
    assert_eq!(repo.bodies("r"), ["Go.", "Done.", "Again.", "Done."]);
    assert_eq!(repo.turns_begun(), 2);
}

#[test]
fn guests_waits_and_followers_outlast_a_branch_without_the_room() {
    let repo = Repo::new(&["--seats", "a,b"]);
    repo.say("Go.");
    repo.commit();
    let (_server, say) = serve(&repo, "a");
    let waiter = Running::start(repo.command(&["wait", "r", "--as", "b"]));
    let log = fs::File::create(repo.home().join("log")).unwrap();
    let _follower = Running(repo.command(&["read", "r", "--follow"]).stdout(log).spawn().unwrap());
    repo.until_told("log", "Go.");
    let is_waiting = || repo.status()["presence"][2]["activity"] == "waiting";
    eventually("b waits", || is_waiting().then_some(()));

    repo.sh("git checkout -q before");
    assert_eq!(say(2, "Served."), 500);
    repo.assert_clean();
    repo.sh("git checkout -q main");
    assert_eq!(say(2, "Served."), 200);
    let (status, printed) = waiter.finish();
    assert_eq!((status, printed.contains("Served.")), (Some(0), true));

    repo.until_told("log", "Served.");
    repo.sh("git reset -q --hard; git clean -qfd");
    repo.say("Otherwise.");
    repo.until_told("log", "Otherwise.");
    assert_eq!(repo.in_home("log").matches("Go.").count(), 1);
}

#[test]
fn an_answered_turn_is_held_in_a_working_copy_that_has_not_seen_the_room() {
    let (repo, driver) = answered(&[]);
    drop(driver);
    repo.sh("rm -r $HOME/.local/state/substrate/working-copies; git checkout -q open");
    let _driver = repo.attend("log");
    repo.until_told("log", "substrate resume r --as chair");
    repo.assert_clean();
    repo.sh("git checkout -q main");
    assert_eq!((text(&repo.status()["status"]), repo.turns_begun()), ("active", 1));
}

#[test]
fn a_new_worktree_holds_a_turn_that_was_answered_whether_committed_or_not() {
    let repo = Repo::committed();
    repo.say("Go.");
    repo.sh("git add -A; git commit -qm open; git tag open");
    let status_in = |folder: &str| {
        repo.sh(&format!("git worktree add -q --detach {folder} open"));
        repo.json(&["-C", folder, "status", "r"])["status"].clone()
    };
    assert_eq!(status_in("../unanswered"), "active");
    repo.say("Done.");
    assert_eq!(status_in("../uncommitted"), "paused");
    repo.sh("git add -A; git commit -qm answered; git checkout -q before");
    assert_eq!(status_in("../committed"), "paused");
    repo.json(&["-C", "../committed", "resume", "r", "--as", "chair"]);
    assert_eq!(repo.json(&["-C", "../committed", "status", "r"])["status"], "active");
}

#[test]
fn a_driver_makes_nothing_in_a_project_that_is_being_deleted() {
    let (repo, _driver) = answered(&[]);
    let waits = || repo.status()["presence"][1]["activity"] == "waiting";
    eventually("a waits", || waits().then_some(()));
    // A slow deletion, of which each step wakes the driver.
    repo.sh("cd .substrate; rm -r local
        for step in $(seq 20); do touch rooms/r/room.yaml runs; sleep 0.02; done
        test ! -e local; rm -rf ../.git rooms/r/room.yaml; sleep 0.3
        test ! -e rooms/r/room.yaml; rm -r rooms; test ! -e local");
}

#[test]
fn a_key_in_the_name_of_a_changed_file_is_on_no_entry() {
    const KEY: &str = "rk-9f8e7d6c5b4a39281706aabb";
    let repo = Repo::new(&["--seats", "a"]);
    let script = format!(
        "touch f-$ROUTER_API_KEY-$$ f-a$$; echo a >> $HOME/turns; {UNTIL_GO}; rm $HOME/go; echo Done."
    );
    repo.json(&["agent", "add", "a", "--tools", "write", "--", "sh", "-c", &script]);
    let mut attend = repo.command(&["attend", "r"]);
    attend.env("ROUTER_API_KEY", KEY);
    let _driver = Running::quiet(attend);
    repo.sh("touch $HOME/go");
    repo.say("Go.");
    repo.until_floor_is_back();
    assert_contains(repo.read(&crate::entry_path(3)), "f-[API key]");

    // Neither the revert nor the skip has the key in its environment.
    repo.json(&["revert", "r", "3", "--as", "chair", "--yes"]);
    repo.say("Again.");
    eventually("the files are noted", || {
        (repo
            .try_sh("grep -qs '\\[5,.*f-a' $HOME/.local/state/substrate/*/*/rooms/r/a+work")
            .status
            == Some(0))
        .then_some(())
    });
    repo.json(&["skip", "r", "--as", "chair"]);
    assert_contains(repo.read(&crate::entry_path(6)), "f-[API key]");
    repo.sh(&format!("! grep -r {KEY} .substrate"));
}
