//! Redacting, renaming, archiving and deleting rooms on the screen.

use crate::*;

fn rooms(project: &Project) -> Vec<Value> {
    project.json_lines(&["rooms"]).into_iter().map(|mut room| room["room"].take()).collect()
}

#[test]
fn redact_moves_to_a_clean_copy_and_offers_to_delete_the_original() {
    let project = meeting();
    project.json(&["agent", "add", "builder", "--", "sh", "-c", "echo Noted."]);
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("It is tulip-4711");
    chair.wait_for("critic has the floor");
    chair.submit("/redact tulip-4711");
    assert!(chair.wait_for("Delete api?").contains("sent to builder"), "{}", chair.text());
    chair.press("y");
    assert!(chair.wait_for("Deleted api.").contains("It is [redacted]"));
    assert_eq!(rooms(&project), ["api-redacted"]);
    let left = project.program("grep").args(["-rl", "tulip", "."]).arg(project.home()).output();
    assert_eq!(left.unwrap().stdout, b"");
}

#[test]
fn the_list_renames_archives_and_deletes_and_the_last_deletion_ends_at_the_welcome() {
    let project = meeting();
    project.json(&["new", "old", "--topic", "Ship?", "--seats", "qa", "--as", "chair"]);
    let mut chair = join(&project, "chair", MEDIUM);
    chair.wait_for("old");
    chair.paste("A draft");
    chair.press("shift+tab r");
    chair.submit("v2");
    chair.wait_for("Renamed api to v2.");
    chair.wait_for("▸ v2");
    assert_eq!(draft(&chair), "A draft");

    chair.press("shift+tab a esc");
    assert!(chair.wait_for("archived ").contains("▸ v2"));
    chair.press("shift+tab a esc");
    chair.wait_gone("archived");

    chair.press("shift+tab k a");
    chair.wait_for("archived");
    assert_eq!(rooms(&project), ["v2"]);
    chair.press("j a");
    chair.wait_for("old is listed again.");
    chair.wait_gone("archived");
    chair.press("k D");
    chair.wait_for("Delete old?");
    chair.press("y");
    chair.wait_for("Deleted old.");

    chair.press("esc ctrl+u");
    chair.submit("/delete");
    chair.wait_for("Delete v2?");
    chair.press("y");
    chair.wait_for("Try the demo");
    assert_eq!(project.path().join(".substrate/local/drafts").read_dir().unwrap().count(), 0);
}
