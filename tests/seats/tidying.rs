//! Redacting, renaming, deleting and pruning, in rooms where agents have worked.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use substrate_test_support::mock_model::{Server, text};
use substrate_test_support::samples::PNG;
use substrate_test_support::tool_rig::Host;
use substrate_test_support::{Ran, Running, eventually};

use crate::coding_agents::{PRESETS, attend};
use crate::room::Room;

const SECRET: &str = "tulip-4711";

/// The files in the project and the home folder that hold `word`.
fn holding(room: &Room, word: &str) -> Vec<PathBuf> {
    let grep = Command::new("grep").args(["-rlF", word]).args([room.path(), room.home()]).output();
    String::from_utf8(grep.unwrap().stdout).unwrap().lines().map(PathBuf::from).collect()
}

fn runs(room: &Room) -> usize {
    room.json_lines(&["runs"]).len()
}

/// `a` keeps what it is told in a file, and `b` fails.
fn after_a_leak() -> Room {
    let room = Room::new("a,b");
    room.add("a", &["--tools", "write", "--", "sh", "-c", "cat > told.txt; echo Noted."]);
    room.add_script("b", "exit 1");
    let _driver = room.attend();
    room.round(&format!("The password is {SECRET}."));
    room
}

#[test]
fn a_redacted_copy_and_a_deletion_leave_the_secret_nowhere() {
    let room = after_a_leak();
    room.json(&["invite", "r", "a"]);
    room.run_with_input(&["say", "r", "--as", "a"], SECRET.as_bytes());
    std::fs::remove_file(room.path().join("told.txt")).unwrap();
    let before = room.entries();
    let told = room.run(&["fork", "r", "clean", "--redact", SECRET]).ok();
    assert!(told.contains("redacted in 1 place") && told.contains("sent to a"), "{told}");

    assert_eq!(room.error(&["room", "delete", "r"], 2)["code"], "not_confirmed");
    assert!(holding(&room, SECRET).len() > 4);
    room.json(&["room", "delete", "r", "--yes"]);
    assert_eq!(holding(&room, SECRET), [] as [PathBuf; 0]);
    assert_eq!((runs(&room), room.stored(".substrate/local/invites")), (0, String::new()));
    assert_eq!(room.error(&["repair", "r"], 2)["code"], "no_such_room");
    room.run(&["verify", "clean"]).ok();
    let after = room.json_lines(&["read", "clean", "--all"]);
    assert_eq!(
        (after.len(), &after[1]["body"]),
        (before.len(), &"The password is [redacted].".into())
    );
}

#[test]
fn several_rooms_are_deleted_together_or_not_at_all() {
    let room = Room::new("a");
    room.json(&["fork", "r", "s"]);
    room.json(&["fork", "r", "t"]);
    let names = |command: &[&str]| -> Vec<_> {
        room.json_lines(command).iter().map(|it| it["room"].clone()).collect()
    };
    assert_eq!(room.error(&["room", "delete", "r", "typo", "--yes"], 2)["code"], "no_such_room");
    assert_eq!(names(&["room", "delete", "r", "s", "R", "--yes"]), ["r", "s"]);
    assert_eq!(names(&["rooms"]), ["t"]);
}

#[test]
#[ignore = "needs the coding agents"]
fn a_deleted_room_is_in_no_session_needs_coding_agents() {
    for preset in PRESETS {
        let (room, server) = (Room::new("a"), Server::start(|_| text("Noted.")));
        room.add("a", &["--preset", preset, "--model", "mock"]);
        let driver = attend(&room, &server);
        assert_eq!(room.round(SECRET)[0]["body"], "Noted.");
        drop(driver);
        room.json(&["room", "rename", "r", "s"]);
        room.json(&["room", "delete", "s", "--yes"]);
        assert_eq!(holding(&room, SECRET), [] as [PathBuf; 0], "{preset}");
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn a_deletion_during_codexs_turn_in_another_room_leaves_that_session_needs_coding_agents() {
    let room = Room::new("a");
    room.add("a", &["--preset", "codex", "--model", "mock"]);
    let deletion = Mutex::new(Some(room.command(&["room", "delete", "old", "--yes"])));
    let server = Server::start(move |request| {
        if let Some(mut it) = deletion.lock().unwrap().take_if(|_| request.text().contains("Two."))
        {
            assert!(it.output().unwrap().status.success());
        }
        text("Noted.")
    });
    let driver = attend(&room, &server);
    room.round(SECRET);
    drop(driver);
    room.json(&["room", "rename", "r", "old"]);
    room.json(&["new", "r", "--topic", "Another", "--seats", "a", "--as", "chair"]);
    let _driver = attend(&room, &server);
    for said in ["One.", "Two.", "Three."] {
        assert_eq!(room.round(said)[0]["body"], "Noted.", "{said}");
    }
    assert_eq!(holding(&room, SECRET), [] as [PathBuf; 0]);
    let briefings = server.requests().last().unwrap().text().matches("It is your turn").count();
    assert_eq!(briefings, 3);
}

#[test]
fn a_key_is_redacted_and_its_refused_and_attached_copies_go_with_the_room() {
    let room = Room::new("a");
    let key = format!("sk-ant-api03-{}", "Zk3Jq8vN2mXw7Lp4Rt9Yb6Hc1Df5Gs0A".repeat(3));
    let refused = room.run_with_input(&["say", "r", "--as", "chair"], key.as_bytes());
    assert!(refused.stderr.contains("is kept in"), "{}", refused.stderr);
    let say = ["say", "r", "See.", "--attach", "-", "--allow-secret", "--as", "chair"];
    room.run_with_input(&say, key.as_bytes()).ok();
    room.json(&["fork", "r", "clean", "--redact", &key]);
    room.json(&["room", "rename", "r", "s"]);
    room.json(&["room", "delete", "s", "--yes"]);
    assert_eq!(holding(&room, &key), [] as [PathBuf; 0]);
    assert_eq!(room.run(&["attachment", "clean", "2"]).ok().trim(), "[redacted]");
}

#[test]
fn patches_and_what_a_revert_replaced_are_deleted_and_pruned() {
    for tidy in [&["room", "delete", "r", "--yes"][..], &["prune", "--all", "--yes"]] {
        let room = Room::new("a");
        // In capitals, the text is in the patch alone.
        let script = format!("echo {SECRET} | tr a-z A-Z > made.txt; echo Done.");
        room.add("a", &["--tools", "write", "--", "sh", "-c", &script]);
        let attempt = room.json(&["attempt", "Go.", "--room", "r", "--as", "chair"]);
        let adopted = room.chair(&["adopt", &attempt["best"].to_string(), "--yes"]);
        assert!(room.path().join("made.txt").exists(), "{adopted}");
        room.chair(&["revert", &room.status()["head"].to_string(), "--yes"]);
        assert!(!holding(&room, &SECRET.to_uppercase()).is_empty());
        room.json(tidy);
        assert_eq!(holding(&room, &SECRET.to_uppercase()), [] as [PathBuf; 0], "{tidy:?}");
    }
}

#[test]
fn the_room_of_a_question_is_retried_renamed_pruned_and_deleted() {
    let room = Room::new("a");
    room.add_script("a", "echo ANSWER: 7");
    let asked = room.json(&["ask", SECRET, "--with", "a", "--as", "chair"]);
    let name = asked["room"].as_str().unwrap();
    assert_eq!(room.json(&["retry", name, "3", "--as", "chair"])["replaces"], 3);
    room.json(&["room", "rename", name, "renamed"]);
    assert!(room.json(&["prune", "--all", "--yes"])["freed"]["runs"].as_u64() > Some(0));
    assert_eq!(room.json(&["ask", "--continue", "Why?"])["room"], "renamed");
    room.json(&["room", "delete", "renamed", "--yes"]);
    assert_eq!([SECRET, "renamed"].map(|word| holding(&room, word)), [[], []] as [[PathBuf; 0]; 2]);
    assert_eq!(room.error(&["ask", "--continue", "Why?"], 2)["code"], "no_room");
}

#[test]
fn a_run_and_its_diff_stay_as_long_as_any_fork_names_them() {
    for (first, second) in [("r", "fork"), ("fork", "r")] {
        let room = after_a_leak();
        room.json(&["fork", "r", "fork"]);
        room.json(&["room", "delete", first, "--yes"]);
        assert!(room.run(&["changes", second, "3"]).ok().contains(SECRET));
        let run = room.json_lines(&["read", second]).remove(2)["run"].take();
        room.run(&["replay", run.as_str().unwrap(), "--level", "1"]).ok();
        room.json(&["room", "delete", second, "--yes"]);
        assert_eq!(runs(&room), 0);
    }
}

#[test]
fn a_room_in_use_is_neither_renamed_nor_deleted() {
    let room = Room::new("a");
    room.add_script("a", "echo Here.");
    let driver = room.attend();
    room.round("Go.");
    for command in [&["room", "rename", "r", "s"], &["room", "delete", "r", "--yes"]] {
        assert_eq!(room.error(command, 1)["code"], "in_use");
    }
    drop(driver);
    room.json(&["room", "rename", "r", "s"]);
    assert_eq!(runs(&room), 1);
}

#[test]
fn pruning_frees_what_is_old_and_idle_and_the_next_turn_reverts() {
    let room = after_a_leak();
    let mut host = Host::start(&room, &[]);
    host.route
        .environment(serde_json::json!({}))
        .call("Write", serde_json::json!({"path": "x", "content": "x".repeat(99_000)}));
    let disk = || {
        let found = room.run(&["doctor", "--json"]).stdout;
        let last: serde_json::Value = serde_json::from_str(found.lines().last().unwrap()).unwrap();
        ["runs", "snapshots", "tool_environments"].map(|kind| last["bytes"][kind].as_u64().unwrap())
    };
    let (before, count) = (disk(), runs(&room));
    assert!(before.iter().all(|bytes| *bytes > 0) && before[2] > 99_000, "{before:?}");
    assert_eq!(room.error(&["prune"], 2)["code"], "not_confirmed");
    room.json(&["prune", "--yes"]);
    assert_eq!(runs(&room), count);
    assert!(room.run(&["changes", "r", "3"]).ok().contains(SECRET));

    room.json(&["prune", "--all", "--yes"]);
    assert!(runs(&room) == 0 && disk()[1] < before[1] && disk()[2] > 99_000);
    host.process.kill();
    room.json(&["prune", "--all", "--yes"]);
    assert_eq!(disk()[2], 0);
    room.run(&["verify", "r"]).ok();

    let (told, _driver) = (room.read("told.txt"), room.attend());
    let seq = room.round("Again.")[0]["seq"].to_string();
    room.chair(&["revert", &seq, "--yes"]);
    eventually("the file is back", || (room.read("told.txt") == told).then_some(()));
}

#[test]
fn an_attachments_temporary_copy_is_private_and_goes_with_its_room_after_a_kill() {
    let room = Room::new("a");
    room.write("red.png", PNG);
    let temporary = room.write("../tmp/other", "").parent().unwrap().to_owned();
    room.add_script("a", r"sed -n 's/.*is the file \(.*\)]/\1/p' > ~/given; sleep 60");
    let mut attend = room.command(&["attend", "r"]);
    attend.env("TMPDIR", &temporary);
    let mut driver = Running::quiet(attend);
    room.chair(&["say", "Look.", "--attach", "red.png"]);
    let copy = PathBuf::from(room.file("../home/given").trim());
    let top = copy.ancestors().find(|it| it.parent() == Some(&temporary)).unwrap();
    assert_eq!(top.metadata().unwrap().mode() & 0o777, 0o700);

    let run = |arguments: &[&str]| {
        Ran::from(room.command(arguments).env("TMPDIR", &temporary).output().unwrap()).ok()
    };
    run(&["prune", "--all", "--yes"]);
    assert!(copy.exists(), "it is in use");
    driver.0.kill().unwrap();
    driver.0.wait().unwrap();
    run(&["room", "delete", "r", "--yes"]);
    let left: Vec<_> = temporary.read_dir().unwrap().map(|it| it.unwrap().file_name()).collect();
    assert_eq!(left, ["other"]);
}
