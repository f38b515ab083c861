//! Attaching files, and what verify, repair, forks and exports do with them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use substrate_test_support::samples::{DIFF, PDF, PNG};
use substrate_test_support::{Project, assert_contains, assert_has, text};

use crate::{api, edit, remove, say, status};

/// Entry 2 attaches a diff, an image and a PDF.
fn with_files() -> (Project, Value) {
    let project = api(&[]);
    project.write("shots/red.png", PNG);
    project.write("spec.pdf", PDF);
    let say =
        "--json say api Safe? --as chair --attach - --attach ./shots/red.png --attach spec.pdf";
    let printed = project.run_with_input(&say.split(' ').collect::<Vec<_>>(), DIFF.as_bytes()).ok();
    (project, serde_json::from_str(&printed).unwrap())
}

fn stored(entry: &Value, index: usize, ending: &str) -> String {
    let hash = text(&entry["attachments"][index]["sha256"]);
    format!(".substrate/rooms/api/attachments/{hash}.{ending}")
}

fn content(project: &Project, room: &str, number: &str) -> Vec<u8> {
    project.command(&["attachment", room, "2", number]).output().unwrap().stdout
}

#[test]
fn they_come_back_as_they_were_also_from_a_fork_without_its_origin() {
    let (project, entry) = with_files();
    let kinds = entry["attachments"].as_array().unwrap().iter().map(|it| &it["media_type"]);
    assert_eq!(
        json!(kinds.collect::<Vec<_>>()),
        json!(["text/x-diff", "image/png", "application/pdf"])
    );
    let shown = project.run(&["read", "api"]).ok();
    assert_contains(&shown, "» Attachment 1: stdin.diff (diff, 7 lines)\n");
    assert_contains(&shown, "» Attachment 2: shots/red.png (PNG image, 69 bytes)\n");
    assert!(!shown.contains("limit = 2"));

    project.json(&["fork", "api", "copy"]);
    std::fs::remove_dir_all(project.path().join(".substrate/rooms/api")).unwrap();
    std::fs::remove_dir_all(project.home().join(".local")).unwrap();
    project.json(&["verify", "copy"]);
    for (number, wanted) in [("1", DIFF.as_bytes()), ("2", PNG), ("3", PDF)] {
        assert_eq!(content(&project, "copy", number), wanted);
    }
    assert_eq!(project.error(&["attachment", "copy", "2", "4"], 2)["code"], "no_such_attachment");
}

#[test]
fn verify_finds_a_changed_or_missing_one_and_repair_restores_it() {
    let (project, entry) = with_files();
    edit(&project, &stored(&entry, 0, "txt"), "limit = 2", "limit = 3");
    remove(&project, &stored(&entry, 1, "png"));
    assert_contains(
        project.error(&["verify", "api"], 5)["message"].as_str().unwrap(),
        "Entry 2 of `api` attaches stdin.diff",
    );
    assert_eq!(content(&project, "api", "1"), DIFF.as_bytes());
    assert_eq!(project.json(&["repair", "api"])["rewritten"], json!([2]));
    project.json(&["verify", "api"]);

    // Without a copy, the room goes on and says what is lost.
    remove(&project, &stored(&entry, 1, "png"));
    std::fs::remove_dir_all(project.home().join(".local")).unwrap();
    assert_has(&project.error(&["repair", "api"], 5)["hint"], &stored(&entry, 1, "png"));
    say(&project, "a", "Still here");
    assert_contains(&project.run(&["export", "api"]).ok(), "whose file is lost");
}

#[test]
fn a_clone_has_them_after_hooks_and_line_ends_have_been_at_them() {
    let (project, entry) = with_files();
    let (diff, image) = (stored(&entry, 0, "txt"), stored(&entry, 1, "png"));
    let script = format!(
        "sed -i 's/ *$//' {diff}; git init -q; git add -A
         git -c user.name=a -c user.email=a@b commit -qm Room
         git -c core.autocrlf=true clone -q . ../clone; cd ../clone
         substrate verify api; rm {image}; substrate repair api; substrate verify api"
    );
    assert!(project.shell(&script).output().unwrap().status.success());
    assert!(project.read(&format!("../clone/{diff}")).contains("\r\n"));
    assert_eq!(project.run(&["-C", "../clone", "attachment", "api", "2"]).ok(), DIFF);
}

#[test]
fn a_merge_of_two_histories_leaves_each_its_own() {
    let project = api(&[]);
    let script = "git init -q -b main; git config user.name a; git config user.email a@b
        git add -A; git commit -qm Room; git branch other
        echo ours | substrate say api --attach - --as chair; git add -A; git commit -qm Ours
        git checkout -q other; substrate resume api --as chair || true
        echo theirs | substrate say api --attach - --as chair; git add -A; git commit -qm Theirs
        git checkout -q main; git merge other || substrate repair api; substrate verify";
    let ran = project.shell(script).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    for (room, wanted) in [("api", "ours\n"), ("api-fork", "theirs\n")] {
        let last = project.json(&["export", room, "--format", "jsonl"]);
        assert_eq!(last["attachments"][0]["text"], wanted);
    }
}

#[test]
fn each_export_holds_them_whole_and_as_text() {
    let (project, _) = with_files();
    project.write("<b>.html", "<script>alert(1)</script>\n```\n# Heading");
    project.json(&["say", "api", "--attach", "<b>.html", "--as", "a"]);
    let export = |format| project.run(&["export", "api", "--format", format]).ok();
    for format in ["md", "html", "jsonl"] {
        for part in ["+limit = 2".into(), BASE64_STANDARD.encode(PNG), BASE64_STANDARD.encode(PDF)]
        {
            assert_contains(&export(format), &part);
        }
    }
    assert_contains(&export("md"), "\n    ```\n    # Heading");
    assert_contains(&export("html"), "<details><summary>Attached: &lt;b&gt;.html (text, 3 lines)");
    assert!(!export("html").contains("<script>"));
}

#[test]
fn a_refusal_stores_nothing_and_keeps_what_was_piped() {
    let project = api(&[]);
    project.write("a.zip", b"PK\x03\x04\0\0");
    project.write("empty", "");
    for (path, code) in [
        ("a.zip", "bad_attachment"),
        ("empty", "empty_attachment"),
        ("missing", "bad_file"),
        (".substrate", "bad_file"),
    ] {
        let error = project.error(&["say", "api", "Hi", "--as", "chair", "--attach", path], 2);
        assert_eq!(error["code"], code);
    }
    assert_eq!(
        project.error(&["say", "api", "-", "--attach", "-", "--as", "chair"], 2)["code"],
        "usage"
    );

    let early = project.run_with_input(&["say", "api", "Me", "--attach", "-", "--as", "b"], PNG);
    let kept = early.stderr.split("is kept in ").nth(1).unwrap().trim_end_matches(".\n");
    assert_eq!(std::fs::read(kept).unwrap(), PNG);
    assert!(!project.path().join(".substrate/rooms/api/attachments").exists());
    assert_eq!(status(&project)["head"], 1);
}

#[test]
fn a_text_leaves_piped_input_unread_and_says_so() {
    let project = api(&[]);
    project.write("waiting", "Pelican");
    let script =
        "{ substrate say api One --as chair; cat; } < waiting; substrate say api Two --as a";
    let ran = project.shell(script).output().unwrap();
    assert_contains(&String::from_utf8(ran.stdout).unwrap(), "Pelican");
    assert_eq!(String::from_utf8(ran.stderr).unwrap().matches("`--attach -`").count(), 1);
}

#[test]
fn a_new_room_takes_them_with_its_brief_and_a_turn_sent_twice_is_posted_once() {
    let project = api(&[]);
    project.write("notes.md", "Pelican\n");
    project.json(&["new", "other", "--topic", "T", "--seats", "a", "--attach", "notes.md"]);
    assert_eq!(project.run(&["attachment", "other", "1"]).ok(), "Pelican\n");
    let say = ["say", "api", "Hi", "--attach", "notes.md", "--as", "chair", "--turn", "1"];
    assert_eq!(project.json(&say), project.json(&say));
    project.write("notes.md", "Another\n");
    assert_eq!(project.error(&say, 3)["code"], "stale_turn");
}
