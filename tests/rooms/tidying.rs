//! Redacting, renaming, archiving and deleting rooms.

use crate::*;

fn listed(project: &Project, flags: &[&str]) -> Vec<String> {
    let rooms = project.json_lines(&[&["rooms"], flags].concat());
    rooms.iter().map(|room| room["room"].as_str().unwrap().into()).collect()
}

#[test]
fn a_redaction_blanks_every_field_and_the_copy_goes_on() {
    let project = api(&[]);
    let chair =
        |act: &[&str]| project.json(&[&[act[0], "api", "--as", "chair"], &act[1..]].concat());
    chair(&["redirect", "--topic", "Is p$1.x safe?"]);
    chair(&["poll", "Keep p$1.x?", "--options", "keep p$1.x,drop"]);
    project.json(&["vote", "api", "keep p$1.x", "--as", "a"]);
    project.json(&["vote", "api", "drop", "--as", "b"]);
    say(&project, "chair", "-----BEGIN\nline two\n and p$1.xyz, but not p$1-x");

    let fork = ["fork", "api", "clean", "--json", "--redact", "p$1.x", "--redact", "p$1.xyz"];
    let fork = [&fork[..], &["--redact", "-"]].concat();
    project.run_with_input(&fork, b"\xef\xbb\xbf-----BEGIN\r\nline two\r\n").ok();
    project.run(&["verify", "clean"]).ok();
    assert!(!project.run(&["read", "clean", "--all", "--json"]).ok().contains("p$1.x"));
    assert_eq!(bodies(&project, "clean"), ["[redacted]\n and [redacted], but not p$1-x"]);
    assert!(project.run(&["read", "clean"]).ok().contains("with text redacted in"));
    assert_eq!(project.json(&["status", "clean"])["topic"], "Is [redacted] safe?");
    assert_eq!(project.json(&["say", "clean", "On.", "--as", "a"])["seq"], 7);
    assert!(bodies(&project, "api")[0].contains("p$1.xyz"));
}

#[test]
fn a_redaction_blanks_attached_texts() {
    let project = api(&[]);
    project.write("log.txt", "login with tulip-4711\n");
    project.json(&["say", "api", "See the log.", "--attach", "log.txt", "--as", "chair"]);
    project.json(&["fork", "api", "clean", "--redact", "tulip-4711"]);
    project.run(&["verify", "clean"]).ok();
    assert_eq!(project.run(&["attachment", "clean", "2"]).ok(), "login with [redacted]\n");
    assert_eq!(project.run(&["attachment", "api", "2"]).ok(), "login with tulip-4711\n");
}

#[test]
fn a_redaction_that_cannot_be_done_makes_no_room() {
    let project = after_one_round();
    for (text, code) in [("one", "no_match"), (" ", "empty_text"), ("hai", "cannot_redact")] {
        assert_eq!(project.error(&["fork", "api", "clean", "--redact", text], 2)["code"], code);
    }
    assert_eq!(listed(&project, &[]), ["api"]);
}

#[test]
fn a_renamed_room_keeps_its_record_its_hands_and_its_spare_copies() {
    let project = after_one_round();
    project.json(&["hand", "api", "--as", "b"]);
    project.json(&["new", "other", "--topic", "T", "--seats", "a"]);
    let before = project.json_lines(&["read", "api"]);
    assert_eq!(project.error(&["room", "rename", "api", "OTHER"], 2)["code"], "room_exists");
    assert_eq!(project.error(&["room", "rename", "api", "../x"], 2)["code"], "bad_name");
    project.json(&["room", "rename", "API", "v2"]);
    project.json(&["room", "rename", "v2", "V2"]);
    assert_eq!(listed(&project, &[]), ["other", "V2"]);
    assert_eq!(project.json(&["status", "v2"])["presence"][2]["hand"], true);
    assert_eq!(project.error(&["repair", "api"], 2)["code"], "no_such_room");

    std::fs::remove_dir_all(project.path().join(".substrate/rooms/V2")).unwrap();
    assert_eq!(project.error(&["room", "rename", "other", "v2"], 2)["code"], "room_exists");
    project.json(&["repair", "v2"]);
    assert_eq!(project.json_lines(&["read", "v2"]), before);
}

#[test]
fn a_renaming_that_was_cut_short_is_finished_with_only_some_spare_copies() {
    let project = after_one_round();
    let lose_the_first =
        "sed -i '/^1 /d' ~/.local/state/substrate/working-copies/*/rooms/api/spares/0";
    let cut_short = format!("{lose_the_first} && mv .substrate/rooms/api .substrate/rooms/v2");
    assert!(project.shell(&cut_short).status().unwrap().success());
    project.json(&["room", "rename", "api", "v2"]);
    project.json(&["room", "delete", "v2", "--yes"]);
    assert_eq!(project.shell("grep -rq three ~").status().unwrap().code(), Some(1));
}

#[test]
fn an_archived_room_is_out_of_lists_until_it_is_written_in() {
    let project = after_one_round();
    for undo in [&["room", "unarchive", "api"][..], &["say", "api", "Back.", "--as", "chair"]] {
        project.json(&["room", "archive", "api"]);
        assert_eq!(
            (listed(&project, &[]), listed(&project, &["--all"])),
            (vec![], vec!["api".into()])
        );
        assert_eq!(project.json(&["rooms", "--archived"])["archived"], true);
        assert_eq!(project.json(&["search", "three"])["room"], "api");
        project.run(&["verify", "api"]).ok();
        project.json(undo);
        assert_eq!(listed(&project, &[]), ["api"]);
    }
}

#[test]
fn a_damaged_room_and_one_that_left_only_spare_copies_can_be_deleted() {
    for lost in [entry_path(1), ".substrate/rooms/api".into()] {
        let project = after_one_round();
        assert!(project.program("rm").args(["-r", &lost]).status().unwrap().success());
        project.json(&["room", "delete", "api", "--yes"]);
        let left = project.program("grep").args(["-rl", "Three", "."]).arg(project.home()).output();
        assert_eq!(left.unwrap().stdout, b"");
        assert_eq!(project.error(&["room", "delete", "api", "--yes"], 2)["code"], "no_such_room");
    }
}
