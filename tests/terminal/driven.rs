//! Seats that the moderator's screen drives by itself, and seats behind an invite URL.

use std::os::unix::fs::PermissionsExt;

use substrate_test_support::{Ran, eventually};

use crate::*;

/// Streams a few words, and finishes once the file `~/go` is there.
const GATED: &str =
    "printf 'Thinking **aloud**'; until [ -e ~/go ]; do sleep 0.05; done; echo ' and done.'";

fn with_builder(flags: &[&str], script: &str) -> Project {
    let project = meeting();
    project.json(&[&["agent", "add", "builder"], flags, &["--", "sh", "-c", script]].concat());
    project
}

#[test]
fn an_answer_streams_in_and_its_run_is_one_key_away() {
    let project = with_builder(&[], GATED);
    let (mut chair, critic) = (join(&project, "chair", MEDIUM), join(&project, "critic", SMALL));
    chair.submit("Go.");
    chair.wait_for("Thinking aloud▍");
    chair.wait_for("builder writing");
    critic.wait_for("Thinking aloud▍");
    chair.press("ctrl+r");
    assert!(chair.wait_for("p prompt").contains("Thinking aloud"));
    chair.press("e");
    chair.wait_for("Lanes");
    chair.press("esc esc");

    project.write("../home/go", "");
    assert_eq!(chair.wait_for("⏎ run").matches("▎ Thinking aloud and done.").count(), 1);
    chair.press("tab enter");
    chair.wait_for(last_entry(&project)["run"].as_str().unwrap());
    chair.press("esc esc ctrl+r");
    chair.wait_for("Entries");
}

#[test]
fn quitting_during_a_driven_turn_asks_first() {
    let project = with_builder(&[], GATED);
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("Go.");
    chair.wait_for("Thinking aloud");
    chair.press("ctrl+q");
    chair.wait_for("builder is in the middle of a turn");
    chair.press("n");
    chair.wait_for("Thinking aloud");
    chair.press("ctrl+q y");
    assert_eq!(chair.finish(), 0);
    assert_eq!(project.json(&["status", "api"])["floor"], "builder");
}

#[test]
fn a_blind_answer_streams_to_no_other_seat() {
    let project = with_builder(&[], &format!("touch ~/started; {GATED}"));
    act(&project, "chair", Act::Blind);
    let (mut chair, mut critic) =
        (join(&project, "chair", MEDIUM), join(&project, "critic", MEDIUM));
    chair.submit("Go.");
    eventually("builder starts", || project.path().join("../home/started").exists().then_some(()));
    critic.wait_for("writing…");
    project.write("../home/go", "");
    chair.wait_for("Thinking aloud and done.");
    critic.wait_for("#4 is sealed");
    critic.submit("/run 4");
    critic.wait_for("Entry 4 is sealed.");
    assert!(!critic.output().contains("aloud"));
    critic.press("ctrl+u");
    critic.submit("Mine");
    critic.wait_for("Thinking aloud and done.");
}

#[test]
fn an_agent_that_came_with_the_project_runs_only_once_it_is_approved() {
    let project = meeting();
    project.write(
        ".substrate/agents.yaml",
        "builder:\n  command: [sh, -c, 'touch ran; echo Approved work']\n",
    );
    speak(&project, "Go.");
    let mut chair = join(&project, "chair", MEDIUM);
    chair.wait_for("/trust builder");
    chair.submit("/trust");
    assert!(chair.wait_for("Let builder run?").contains("touch ran"));
    chair.press("enter");
    assert!(!project.path().join("ran").exists());
    chair.press("y");
    chair.wait_for("critic has the floor");
    assert_eq!(last_entry(&project)["body"], "Approved work");
}

#[test]
fn a_turns_changes_are_shown_reverted_and_put_back() {
    let project = with_builder(&["--tools", "write"], "echo new > plan.txt; echo Rewrote it.");
    project.write("plan.txt", "old\n");
    let mut chair = join(&project, "chair", MEDIUM);
    chair.submit("Go.");
    chair.wait_for("± plan.txt");
    chair.press("tab d");
    assert!(chair.wait_for("+ new").contains("- old"));
    chair.press("esc U");
    assert!(chair.wait_for("Revert #3?").contains("+ old"));
    assert_eq!(project.read("plan.txt"), "new\n");
    chair.press("y");
    chair.wait_for("chair reverted the changes of #3");
    assert_eq!(project.read("plan.txt"), "old\n");

    chair.submit("/revert 3");
    chair.wait_for("Undo the revert of #3?");
    chair.press("y");
    chair.wait_for("changes are back");
    project.write("plan.txt", "my own edit\n");
    chair.submit("/revert 3");
    chair.wait_for("have changed since #3: plan.txt");
}

#[test]
fn comments_on_a_diff_go_as_one_message_and_the_rooms_changes_are_committed() {
    let project =
        with_builder(&["--tools", "write"], "printf 'a\\nB\\nC\\n' > plan.txt; echo Done.");
    project.write("plan.txt", "a\nb\n");
    project.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    let git = |script| Ran::from(project.shell(script).output().unwrap()).ok();
    git("git init -q; git add plan.txt; git commit -qm First");
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("Go.");
    chair.wait_for("± plan.txt");
    speak(&project, "Fine.");
    chair.wait_for("Your turn");
    chair.submit("/commit Capitals");
    assert!(chair.wait_for("Commit these changes?").contains("Substrate-Entry: 3"));
    chair.press("y");
    chair.wait_for("Committed 1 file");
    assert_eq!(git("git log -1 --format=%s; git show HEAD:plan.txt"), "Capitals\na\nB\nC\n");

    chair.submit("/changes");
    chair.wait_for("All changes of the room");
    chair.press("end v k enter");
    chair.wait_for("plan.txt:2-3");
    chair.submit("Why capitals?");
    chair.wait_for("✎ Why capitals?");
    chair.press("k k enter");
    chair.submit("Keep this.");
    chair.wait_for("2 comments");
    chair.press("s");
    let said = eventually("it is sent", || {
        project.json_lines(&["read", "api", "--after", "4"]).first().map(|it| it["body"].clone())
    });
    assert_eq!(
        said,
        "Comments on the room's changes:\n\n`plan.txt:2 (removed)`\n```diff\n-b\n```\nKeep this.\n\n\
         `plan.txt:2-3`\n```diff\n+B\n+C\n```\nWhy capitals?"
    );

    chair.submit("/changes 3");
    chair.press("end enter");
    chair.submit("Not sent.");
    chair.press("esc");
    chair.wait_for("The comments are in your draft.");
    assert!(draft(&chair).ends_with("Not sent."));
}

#[test]
fn the_form_offers_the_agents_that_are_installed() {
    let project = project!();
    let program = project.write("../home/bin/claude", "#!/bin/sh\n");
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = project.terminal_command(&["--as", "chair"]);
    command.env("PATH", program.parent().unwrap());
    let mut terminal = Terminal::start(command, SMALL);
    terminal.press("n");
    terminal.submit("Plans");
    terminal.click_on("[ ] claude");
    terminal.click_on("[ create ]");
    terminal.wait_for("Your turn");
    assert_eq!(project.json(&["status", "plans"])["seats"], serde_json::json!(["claude"]));
    assert!(project.read(".substrate/agents.yaml").contains("preset: claude"));
}

#[test]
fn an_agent_is_seated_from_a_list() {
    let project = meeting();
    project.json(&["agent", "add", "scout", "--", "echo", "Scout here"]);
    let mut chair = join(&project, "chair", MEDIUM);
    chair.submit("/agent");
    chair.submit("scout");
    chair.wait_for("gave scout a seat");
    chair.submit("/ask scout Anything?");
    chair.wait_for("▎ Scout here");
}

#[test]
fn the_demo_opens_from_the_welcome_screen_and_leaves_nothing_behind() {
    let project = project!();
    let mut command = project.terminal_command(&[]);
    command.env("TMPDIR", project.path());
    let mut terminal = Terminal::start(command, SMALL);
    terminal.press("enter");
    terminal.wait_for("Live: panel");
    terminal.wait_for("Your turn");
    terminal.press("ctrl+q y");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(project.path().read_dir().unwrap().count(), 0);
}

#[test]
fn an_invite_brings_in_someone_without_the_files_and_their_draft_outlives_the_server() {
    let (project, elsewhere) = (meeting(), project!());
    let mut chair = join(&project, "chair", MEDIUM);
    chair.submit("/invite builder");
    let shown = chair.wait_for("Invite for builder");
    let url = shown.split_whitespace().find(|word| word.starts_with("http://127.0.0.1:")).unwrap();
    chair.press("esc");

    let mut builder = elsewhere.terminal(&["tui", url], MEDIUM);
    builder.wait_for("chair has the floor · you are next");
    chair.submit("Anyone there?");
    builder.wait_for("Your turn");
    builder.submit("From afar");
    chair.wait_for("From afar");
    builder.press("ctrl+f");
    builder.paste("anyone");
    builder.wait_for("api #2 chair");
    builder.press("esc");

    chair.press("ctrl+q");
    chair.finish();
    builder.wait_for("The server has gone");
    builder.submit("Still typing");
    assert_eq!(draft(&builder), "Still typing");
    assert!(
        !builder.output().contains(url.rsplit('/').next().unwrap())
            && !builder.output().contains("Trying again…")
    );
}
