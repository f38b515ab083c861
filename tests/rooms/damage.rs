//! Hand edits and lost files: what is mended without a word, what is refused, and the cure.

use serde_json::json;
use substrate_test_support::{Project, assert_has};

use crate::{
    ROOM_YAML, after_one_round, api, bodies, edit, entry_path, floor, remove, say, status,
};

fn remove_spares(project: &Project) {
    std::fs::remove_dir_all(project.home().join(".local/state")).unwrap();
}

#[test]
fn a_missing_torn_or_old_checkpoint_is_rebuilt_without_a_word() {
    let project = api(&[]);
    let old = project.read(ROOM_YAML);
    say(&project, "chair", "R&D");
    let (true_status, whole) = (status(&project), project.read(ROOM_YAML));
    let torn = (0..whole.len() - 1).step_by(13).map(|length| whole[..length].to_owned());
    for contents in torn.chain([old, "\0".repeat(300)]) {
        project.write(ROOM_YAML, &contents);
        assert_eq!(status(&project), true_status, "{contents:?}");
        assert_eq!(project.read(ROOM_YAML), whole);
    }
    remove(&project, ROOM_YAML);
    assert_eq!(say(&project, "a", "Two")["seq"], 3);
}

#[test]
fn an_edited_checkpoint_grants_nothing_and_names_the_proper_command() {
    for (from, to, command) in [
        ("floor: chair", "floor: b", "substrate redirect api --to b"),
        ("topic: XML?", "topic: JSON?", "substrate redirect api --topic"),
        ("status: active", "status: paused", "substrate pause api"),
        (r#"["a","b"]"#, "[a, b, c]", "substrate seat add api c"),
        ("moderator: chair", "moderator: b", "substrate repair api"),
    ] {
        let project = after_one_round();
        let true_status = status(&project);
        edit(&project, ROOM_YAML, from, to);
        assert_eq!(status(&project), true_status);
        for who in ["b", "chair"] {
            assert_has(&project.error(&["say", "api", "Mine", "--as", who], 5)["hint"], command);
        }
        project.error(&["verify"], 5);
        assert_eq!(project.json(&["repair", "api"])["restored"], true);
        say(&project, "chair", "Four");
    }
}

#[test]
fn a_checkpoint_of_aliases_or_brackets_is_refused() {
    let project = api(&[]);
    for hostile in [
        format!("a: &a [1]\nb: [{}]", "*a,".repeat(1_000_000)),
        format!("a: &a 1\nb: [{}]", "*a,".repeat(1000)),
        "[".repeat(1_000_000),
    ] {
        project.write(ROOM_YAML, hostile);
        assert_has(&project.error(&["status", "api"], 5)["hint"], "substrate repair api");
        project.json(&["repair", "api"]);
        assert_eq!(floor(&project), "chair");
    }
}

#[test]
fn a_checkpoint_that_links_elsewhere_is_replaced_not_followed() {
    let project = api(&[]);
    let precious = project.write("precious", "Mine");
    remove(&project, ROOM_YAML);
    std::os::unix::fs::symlink(precious, project.path().join(ROOM_YAML)).unwrap();
    say(&project, "chair", "One");
    assert_eq!((project.read("precious").as_str(), floor(&project).as_str()), ("Mine", "a"));
}

#[test]
fn presence_is_never_written_through_a_link() {
    let project = api(&[]);
    let precious = project.write("precious", "Mine");
    let link = project.write(".substrate/local/presence/api/chair+activity", "");
    std::fs::remove_file(&link).and_then(|()| std::os::unix::fs::symlink(precious, link)).unwrap();
    project.json(&["wait", "api", "--as", "chair"]);
    assert_eq!(project.read("precious"), "Mine");
}

#[test]
fn verify_names_the_first_entry_that_was_changed_removed_or_reordered() {
    let project = after_one_round();
    let [second, third] = [2, 3].map(|seq| project.read(&entry_path(seq)));
    let expect = |words: &str| {
        for command in [&["verify", "api"], &["read", "api"]] {
            let words = if command[0] == "read" { &words[..16] } else { words };
            assert_has(&project.error(command, 5)["message"], words);
        }
        project.json(&["repair", "api"]);
        assert_eq!([2, 3].map(|seq| project.read(&entry_path(seq))), [second.as_str(), &third]);
        project.json(&["verify"]);
    };
    edit(&project, &entry_path(2), "One", "Won");
    expect("Entry 2 of `api` was changed");
    edit(&project, &entry_path(3), "author: a", "author: b");
    expect("Entry 3 of `api` was changed");
    remove(&project, &entry_path(2));
    expect("Entry 2 of `api` is missing");
    project.write(&entry_path(2), &third);
    project.write(&entry_path(3), &second);
    expect("Entry 2 of `api` is out of order");
    project.write(&entry_path(2), b"\xff\x00");
    expect("Entry 2 of `api` cannot be read");
}

#[test]
fn lost_last_entries_are_damage_and_a_fork_goes_on_from_what_is_left() {
    let project = after_one_round();
    remove(&project, &entry_path(4));
    remove(&project, &entry_path(3));
    // With the spare copies, `repair` would bring them back.
    remove_spares(&project);
    for command in [
        &["status", "api"][..],
        &["say", "api", "Again", "--as", "a"],
        &["verify"],
        &["repair", "api"],
    ] {
        let error = project.error(command, 5);
        assert_has(&error["message"], "Entry 3 of `api` is missing");
        assert_has(&error["hint"], "substrate fork api NEW --at 2");
    }
    assert_eq!(project.json(&["fork", "api", "rest", "--at", "2"])["floor"], "a");
    assert_eq!(bodies(&project, "rest"), ["One"]);
    assert!(project.run(&["rooms"]).stdout.contains("rest"));
}

#[test]
fn a_gap_is_never_filled_with_another_history() {
    let project = api(&[]);
    let old = project.read(ROOM_YAML);
    say(&project, "chair", "One");
    say(&project, "a", "Two");
    remove(&project, &entry_path(2));
    project.write(ROOM_YAML, old);
    project.error(&["say", "api", "Other", "--as", "chair"], 5);
    remove(&project, ROOM_YAML);
    project.error(&["say", "api", "Other", "--as", "chair"], 5);
}

#[test]
fn a_newer_format_is_refused() {
    let project = api(&[]);
    project.write(".substrate/space.yaml", "format: 3\n");
    for command in
        [&["status", "api"][..], &["init"], &["new", "x", "--topic", "T", "--seats", "a"]]
    {
        assert_eq!(project.error(command, 1)["code"], json!("newer_format"));
    }
}
