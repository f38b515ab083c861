//! Competing attempts by small scripts.

use serde_json::json;
use substrate_test_support::{Ran, Running, assert_has, eventually, http, text};

use super::{CHEAT, MEND, NUMBERS, add_writer, attempt, attempt_words, each, failing_project, sh};
use crate::room::until;

#[test]
fn passing_patches_rank_first_then_those_that_leave_the_tests_then_the_smaller() {
    let room = failing_project("wrong");
    add_writer(&room, "wrong", "echo x >> n.txt");
    add_writer(&room, "cheat", CHEAT);
    add_writer(&room, "long", &format!("{MEND}; echo new > new.txt"));
    add_writer(&room, "short", MEND);
    add_writer(&room, "idle", "true");
    let before = sh(&room, "git status --short");
    let result = attempt(&room, &["--with", "idle,wrong,cheat,long,short", "--check", "tests"]);
    assert_eq!(each(&result, "seat"), json!(["short", "long", "cheat", "wrong", "idle"]));
    assert_eq!(each(&result, "passed"), json!([true, true, true, false, false]));
    assert_eq!(each(&result, "changes_tests"), json!([false, false, true, false, false]));
    assert_eq!(result["attempts"][1]["changed"], json!(["n.txt", "new.txt"]));
    assert_eq!((&result["room"], &result["best"]), (&json!("r"), &result["attempts"][0]["seq"]));
    assert_eq!(sh(&room, "git status --short"), before);
    assert_eq!(
        room.json(&["changes", "r"]),
        json!({"files": [], "diff": "", "incomplete": false, "unknown": []})
    );
    room.assert_sound();
}

#[test]
fn test_settings_count_as_tests_and_adopting_such_a_patch_says_so() {
    let room = failing_project("a,b");
    room.write("setup.cfg", "[tool:pytest]\naddopts = -q\n[metadata]\nversion = 1\n");
    add_writer(&room, "a", "sed -i s/-q/--collect-only/ *.cfg");
    add_writer(&room, "b", "sed -i s/1/2/ *.cfg; echo more > more.txt");
    let result = attempt(&room, &[]);
    assert_eq!(each(&result, "seat"), json!(["b", "a"]));
    assert_eq!(each(&result, "changes_tests"), json!([false, true]));
    let flagged = result["attempts"][1]["seq"].to_string();
    let ran = room.run(&["adopt", "r", &flagged, "--as", "chair"]);
    assert!(ran.stderr.contains("This patch changes the tests."), "{ran:?}");
}

#[test]
fn seats_work_at_once_and_blind_and_one_that_fails_gets_the_output_and_one_more_try() {
    let room = failing_project("a,b");
    add_writer(
        &room,
        "a",
        &format!("touch ~/a-began; {}; {MEND}; echo Pelican", until("~/b-began")),
    );
    let b = format!(
        "touch ~/b-began; {}; if grep -q uno n.txt; then {MEND}; else sed -i 1s/.*/uno/ n.txt; fi",
        until("~/a-began")
    );
    add_writer(&room, "b", &b);
    let result = attempt(&room, &["--check", "tests"]);
    assert_eq!(
        (each(&result, "tries"), each(&result, "passed")),
        (json!([1, 2]), json!([true, true]))
    );
    let briefed = room.read("../home/b");
    assert!(briefed.contains("found uno") && !briefed.contains("Pelican"), "{briefed}");
}

#[test]
fn a_judge_sees_only_passing_patches_and_no_names() {
    let room = failing_project("anna");
    add_writer(&room, "anna", MEND);
    add_writer(&room, "bert", &format!("{MEND}; echo clear > why.txt"));
    add_writer(&room, "carl", "echo Pelican >> n.txt");
    let choose = "tee ~/j | awk '/^Patch/ { p = $2 } /^.clear/ { print \"BEST: \" p }'";
    room.add_script("j", choose);
    let result = attempt(&room, &["--with", "anna,bert,carl", "--check", "tests", "--judge", "j"]);
    assert_eq!(each(&result, "seat"), json!(["bert", "anna", "carl"]));
    let briefed = room.read("../home/j");
    assert!(
        !["anna", "bert", "carl", "Pelican"].iter().any(|it| briefed.contains(it)),
        "{briefed}"
    );
}

#[test]
fn without_a_passing_patch_there_is_no_best_and_nothing_is_adopted() {
    let room = failing_project("a");
    add_writer(&room, "a", "echo x >> n.txt");
    let ran = room.run(&attempt_words(&["--check", "tests", "--adopt", "--json"]));
    let result: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((ran.status, &result["best"]), (Some(1), &json!(null)));
    assert_eq!(room.read("n.txt"), NUMBERS);
    add_writer(&room, "b", MEND);
    attempt(&room, &["--with", "b", "--check", "tests", "--adopt"]);
    assert!(room.read("n.txt").starts_with("one\n"));
}

#[test]
#[ignore = "needs the sandbox"]
fn a_typed_check_needs_no_approval_and_one_that_cannot_start_stops_it_all_needs_sandbox() {
    let room = failing_project("a");
    add_writer(&room, "a", MEND);
    let ran = room.run(&["attempt", "Mend it.", "--with", "a", "--check", "no-such-runner -q"]);
    assert!(ran.status != Some(0) && ran.stderr.contains("can't start"), "{ran:?}");
    assert_eq!(
        room.error(&["attempt", "Mend it.", "--with", "a", "--check", " "], 2)["code"],
        "empty"
    );
    assert!(!room.home().join("a").exists());
    assert_eq!(room.json_lines(&["rooms"]).len(), 1);

    add_writer(&room, "b", "exit 3");
    let ran = room.run(&["--json", "attempt", "Go.", "--with", "a,b", "--check", "sh tests/n.sh"]);
    assert!(ran.stderr.contains("the check fails (exit 1): found 1"), "{ran:?}");
    let result = serde_json::from_str(&ran.ok()).unwrap();
    assert_eq!(each(&result, "passed"), json!([true, false]));
    assert_has(&result["attempts"][1]["failure"], "`sh` exited with status 3");
    assert_ne!(result["room"], "r");
}

#[test]
fn a_python_project_without_mounts_is_warned_of_its_editable_install() {
    let room = failing_project("a");
    add_writer(&room, "a", MEND);
    room.write("pyproject.toml", "");
    let warns = || {
        let mut attempt = room.without_sandbox(&attempt_words(&["--check", "tests"]));
        Ran::from(attempt.output().unwrap()).stderr.contains("editable install")
    };
    assert!(warns());
    room.add("install", &["--setup", "--", "true"]);
    assert!(!warns());
}

#[test]
fn a_set_up_command_runs_in_each_checkout_once_it_is_approved() {
    let room = failing_project("a");
    add_writer(&room, "a", &format!("[ -e made ] && {MEND}"));
    room.write("set-up.sh", "touch made\n");
    room.add("install", &["--setup", "--", "sh", "set-up.sh"]);
    let words = attempt_words(&["--check", "tests", "--json"]);
    let ran = Ran::from(room.without_sandbox(&words).output().unwrap()).ok();
    assert_eq!(each(&serde_json::from_str(&ran).unwrap(), "changed"), json!([["n.txt"]]));
    assert!(!room.path().join("made").exists());

    room.write("set-up.sh", "touch made ~/unapproved\n");
    let ran = room.run(&words);
    assert!(ran.status != Some(0) && ran.stderr.contains("agent trust install"), "{ran:?}");
    assert!(!room.home().join("unapproved").exists());
}

#[test]
fn a_killed_attempt_keeps_its_finished_patches_and_goes_on() {
    let room = failing_project("quick,slow");
    add_writer(&room, "quick", MEND);
    add_writer(
        &room,
        "slow",
        &format!("echo 10 >> n.txt; touch ~/began; {}; {MEND}", until("~/go")),
    );
    let driver = Running::quiet(room.command(&attempt_words(&["--check", "tests"])));
    assert_eq!(room.entry(3)["author"], "quick");
    eventually("the slow one is at work", || room.home().join("began").exists().then_some(()));
    drop(driver);
    assert_eq!(room.read("n.txt"), NUMBERS);
    assert_has(&room.json(&["changes", "r", "3", "--as", "chair"])["diff"], "+one");

    room.write("../home/go", "");
    let result = room.json(&["attempt", "--room", "r", "--as", "chair"]);
    assert_eq!((each(&result, "seq"), each(&result, "added")), (json!([3, 4]), json!([1, 2])));
    assert_eq!(room.read("../home/quick").matches("becomes your patch").count(), 1);
    room.assert_sound();
}

#[test]
fn from_afar_it_takes_control_and_a_check_is_only_a_name() {
    let room = failing_project("a,guest");
    add_writer(&room, "a", MEND);
    let _server = Running::ready(&mut room.command(&["serve", "--listen", "127.0.0.1:0"])).unwrap();
    let invite =
        |words: &[&str]| text(&room.json(&[&["invite", "r"], words].concat())["url"]).to_owned();
    let (guest, chair, control) =
        (invite(&["guest"]), invite(&["chair"]), invite(&["chair", "--control"]));
    let moderate = |url: &str, fields: serde_json::Value| {
        let headers = format!("{}Content-Type: application/json\r\n", http::JSON);
        http::send("POST", &format!("{url}/moderate"), &headers, fields.to_string().as_bytes())
    };
    let asked = |check| json!({"action": "attempt", "text": "Go.", "with": ["a"], "check": check});
    assert_eq!(moderate(&chair, asked("tests")).refusal(), (403, "no_control".into()));
    for command in ["touch ~/ran", "true"] {
        assert_eq!(moderate(&control, asked(command)).status, 400);
    }
    assert_eq!(room.status()["head"], 1);

    let _driver = room.attend();
    let result =
        room.json(&["attempt", "Go.", "--room", &control, "--with", "a", "--check", "tests"]);
    let best = result["best"].to_string();
    let read = room.run(&["read", &guest]).ok();
    assert!(read.contains("found one") && !read.contains("+one"), "{read}");
    assert_eq!(http::get(&format!("{guest}/changes?seq={best}")).status, 403);
    assert_has(&room.json(&["changes", &chair, &best])["diff"], "+one");
    assert_eq!(room.error(&["adopt", &chair, &best, "--yes"], 3)["code"], "no_control");
    assert_eq!(room.read("n.txt"), NUMBERS);
    let said = room.run(&["adopt", &control, &best, "--yes"]).ok();
    assert!(said.contains("+one") && said.contains("machine: substrate revert r 4 "), "{said}");
    assert!(room.read("n.txt").starts_with("one\n") && !room.home().join("ran").exists());
}
