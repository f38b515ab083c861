//! A formatter does not end a meeting, and `verify` still finds what it did.

use serde_json::{Value, json};
use substrate_test_support::{assert_has, text};

use crate::{Repo, assert_contains, entry_path};

const SAID: [&str; 3] = ["One", "* a list\n* with a break  \nand __more__\n \nEnd", "Three"];

fn with_a_list() -> Repo {
    let repo = Repo::new(&["--seats", "a"]);
    repo.say_all(&SAID);
    repo
}

fn edit(repo: &Repo, seq: u64, change: impl Fn(String) -> String) {
    let before = repo.read(&entry_path(seq));
    assert_ne!(change(before.clone()), before);
    repo.write(&entry_path(seq), change(before));
}

fn forget_spares(repo: &Repo) {
    repo.sh("rm -r $HOME/.local/state");
}

/// `read` prints every entry, and then reports the damage.
#[track_caller]
fn read_damaged(repo: &Repo, room: &str) -> Vec<Value> {
    let ran = repo.run(&["read", room, "--json"]);
    assert_eq!(ran.status, Some(5), "{ran:?}");
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn having(entries: &[Value], mark: &str) -> Vec<u64> {
    let marked = entries.iter().filter(|entry| entry[mark] == true);
    marked.map(|entry| entry["seq"].as_u64().unwrap()).collect()
}

const ALTERATIONS: [fn(String) -> String; 6] = [
    |text| text.replace("* ", "- "),
    |text| text.replace("author: a", "author: chair"),
    |text| text.replace("hash: ", "hash: 0a"),
    // As by a formatter that knows no front matter.
    |text| text.replacen("---\n", "______\n\n## ", 1).replacen("\n---\n", "\n", 1),
    |_| String::new(),
    |text| text + "An afterthought.\n",
];

#[test]
fn an_altered_entry_reads_as_it_was_said_and_repair_restores_its_file() {
    for (alter, is_last) in ALTERATIONS.iter().flat_map(|it| [(it, false), (it, true)]) {
        let repo = Repo::new(&["--seats", "a"]);
        repo.say_all(&SAID[..if is_last { 2 } else { 3 }]);
        let written = repo.read(&entry_path(3));
        edit(&repo, 3, alter);
        if is_last {
            repo.say(SAID[2]);
        }
        let entries = read_damaged(&repo, "r");
        assert_eq!(
            (having(&entries, "altered"), having(&entries, "unverified")),
            (vec![3], vec![])
        );
        assert_eq!(entries[1..].iter().map(|it| text(&it["body"])).collect::<Vec<_>>(), SAID);
        assert_has(&repo.error(&["verify"], 5)["message"], "Entry 3 of `r`");
        repo.sh("rm .substrate/rooms/r/room.yaml");
        repo.say("Four");

        assert_eq!(repo.json(&["repair", "r"])["rewritten"], json!([3]));
        assert_eq!(repo.read(&entry_path(3)), written);
        assert_eq!(repo.bodies("r")[..3], SAID);
    }
}

#[test]
fn what_repair_replaces_is_kept() {
    let repo = with_a_list();
    edit(&repo, 3, ALTERATIONS[5]);
    repo.sh("substrate repair r; grep -rq afterthought $HOME/.local/state");
}

#[test]
fn git_has_a_copy_where_this_machine_has_none() {
    let repo = with_a_list();
    repo.commit();
    edit(&repo, 3, ALTERATIONS[0]);
    repo.commit();
    forget_spares(&repo);
    repo.json(&["repair", "r"]);
    assert_eq!(repo.bodies("r"), SAID);
}

#[test]
fn entries_from_elsewhere_get_a_copy_at_the_first_look() {
    let repo = with_a_list();
    forget_spares(&repo);
    repo.status();
    edit(&repo, 3, ALTERATIONS[0]);
    repo.json(&["repair", "r"]);
    assert_eq!(repo.bodies("r"), SAID);
}

#[test]
fn without_any_copy_the_entry_is_marked_for_good_and_the_room_goes_on() {
    for alter in [ALTERATIONS[0], ALTERATIONS[3]] {
        let repo = with_a_list();
        edit(&repo, 3, alter);
        forget_spares(&repo);
        repo.say("Four");
        assert_has(&repo.error(&["repair", "r"], 5)["message"], "there is no copy");
        repo.say("Five");
        let entries = read_damaged(&repo, "r");
        assert_eq!(
            (having(&entries, "altered"), having(&entries, "unverified")),
            (vec![3], vec![3])
        );
        assert_eq!(entries.len(), 6);
        assert_contains(repo.run(&["read", "r"]).stdout, "may not be what was said");
        assert_contains(repo.sh("substrate export r"), "may not be what was said");
        assert_contains(repo.sh("substrate search three"), "#4");
        repo.error(&["verify"], 5);
    }
}

#[test]
fn an_edit_without_a_copy_gives_no_state_unasked_and_a_fork_keeps_its_mark() {
    let repo = with_a_list();
    edit(&repo, 3, ALTERATIONS[0]);
    forget_spares(&repo);
    repo.sh("rm .substrate/rooms/r/room.yaml");
    assert_has(&repo.error(&["status", "r"], 5)["hint"], "substrate repair r");
    repo.error(&["repair", "r"], 5);
    repo.say("Four");
    repo.json(&["fork", "r", "copy"]);
    assert_eq!(having(&repo.json_lines(&["read", "copy"]), "unverified"), [3]);
}

#[test]
fn a_hook_finds_no_blank_space_to_strip_and_line_ends_do_not_count() {
    let repo = with_a_list();
    let strip = "git diff --cached --name-only | xargs perl -pi -e 's/[ \\t]+$//'; git add -u";
    repo.write(".git/hooks/pre-commit", format!("#!/bin/sh\n{strip}\n"));
    repo.sh("chmod +x .git/hooks/pre-commit");
    repo.commit();
    assert_eq!(repo.bodies("r"), SAID);
    repo.sh("git config core.autocrlf true; rm -r .substrate; git checkout -q .");
    assert_contains(repo.read(&entry_path(3)), "\r\n");
    repo.say("Four");
    assert_eq!(repo.bodies("r")[..3], SAID);
}

#[test]
fn blank_space_that_an_earlier_version_wrote_is_restored_out_of_a_hooks_reach() {
    let repo = with_a_list();
    edit(&repo, 3, |text| {
        let trail = text.lines().find(|line| line.starts_with("trail:")).unwrap();
        text.replace(&format!("{trail}\n"), "")
            .replace("break\n", "break  \n")
            .replace("__\n\n", "__\n \n")
    });
    assert_eq!(repo.bodies("r"), SAID);
    edit(&repo, 3, |text| text.replace("  \n", "\n"));
    repo.json(&["repair", "r"]);
    assert!(repo.read(&entry_path(3)).lines().all(|line| line == line.trim_end()));
    assert_eq!(repo.bodies("r"), SAID);
}

#[test]
#[ignore = "needs prettier and markdownlint-cli2"]
fn they_leave_entries_alone_needs_formatters() {
    let repo = with_a_list();
    let tools = std::env::var("SUBSTRATE_TEST_FORMATTERS")
        .expect("tests/run sets SUBSTRATE_TEST_FORMATTERS");
    repo.write("notes.md", "# Notes\n\n* a list\n");
    repo.write(".prettierrc", "{}\n");
    repo.sh(&format!(
        "{tools}/prettier --write . {}; {tools}/prettier --check .; {tools}/markdownlint-cli2 --fix '**/*.md'",
        entry_path(3)
    ));
    assert_contains(repo.read("notes.md"), "- a list");
    assert_eq!(repo.bodies("r"), SAID);

    // Told to pass over the space's settings, it does alter them.
    repo.sh(&format!("{tools}/prettier --no-config --write ."));
    assert_eq!(having(&read_damaged(&repo, "r"), "altered"), [3]);
    repo.json(&["repair", "r"]);
    assert_eq!(repo.bodies("r"), SAID);
}
