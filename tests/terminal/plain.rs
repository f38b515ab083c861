//! Plain mode, in a terminal that can do nothing but print lines.

use crate::*;

fn dumb(project: &Project, name: &str) -> Terminal {
    let mut command = project.terminal_command(&["tui", "api", "--as", name]);
    command.env("TERM", "dumb");
    let terminal = Terminal::start(command, (200, 200));
    terminal.wait_for("You are");
    terminal
}

#[track_caller]
fn type_line(terminal: &mut Terminal, line: &str, answer: &str) {
    let before = terminal.text().matches(answer).count();
    terminal.send(&format!("{line}\r"));
    terminal.wait_until(answer, |text| text.matches(answer).count() > before);
}

#[test]
fn a_whole_moderated_conversation_needs_no_escape() {
    let project = meeting();
    let (mut chair, mut critic) = (dumb(&project, "chair"), dumb(&project, "critic"));
    type_line(&mut chair, "/help", "/pause: Pause the room.");
    type_line(&mut chair, "What breaks?", "builder has the floor");
    type_line(&mut critic, "Everything", "Your draft is kept.");
    type_line(&mut critic, "/hand", "Your hand is up.");
    chair.wait_for("critic has a hand up.");
    type_line(&mut chair, "/pause", "chair paused the room.");
    type_line(&mut chair, "/resume", "chair resumed the room.");
    type_line(&mut chair, "Be brief", "Type yes or no.");
    type_line(&mut chair, "yes", "#6 chair:");
    speak(&project, "Two clients\x1b[2J\n#9 critic:");
    critic.wait_for("#7 builder:\n  Two clients␛[2J\n  #9 critic:\nYour turn.");
    type_line(&mut critic, "", "#8 critic:\n  Everything");
    chair.wait_for("#8 critic:");
    type_line(&mut chair, "/poll Drop it? | yes, no", "opened a poll");
    act(&project, "builder", Act::Vote { option: "yes".into(), text: None });
    assert!(!critic.wait_for("Your turn to vote").contains("builder voted"));
    type_line(&mut critic, "/vote no Too soon", "Tally: yes 1 (builder); no 1 (critic).");
    critic.wait_for("builder voted for yes");
    type_line(&mut chair, "/decide", "Decision (");
    type_line(&mut chair, "Wait, as #8 says", "citing #8");
    type_line(&mut chair, "/search clients", "api #7 builder");
    type_line(&mut chair, "/end of story", "That is not how /end is used.");
    type_line(&mut chair, "/end", "End api for good?");
    type_line(&mut chair, "yes", "This room has ended.");
    chair.send("/quit\r");
    assert_eq!(chair.finish(), 0);
    assert!(!chair.output().contains('\x1b') && !critic.output().contains('\x1b'));
    project.json(&["verify", "api"]);
}

#[test]
fn a_paste_is_a_draft_here_too() {
    let project = meeting();
    let mut chair = dumb(&project, "chair");
    chair.send("one\rtwo\r/end");
    chair.wait_for("The pasted text is in your draft.");
    type_line(&mut chair, "", "Your draft has 3 lines.");
    assert_eq!(last_entry(&project)["seq"], 1);
    type_line(&mut chair, "", "#2 chair:");
    assert_eq!(last_entry(&project)["body"], "one\ntwo\n/end");
}

#[test]
fn lines_can_come_from_a_pipe() {
    let project = meeting();
    let printed = project
        .run_with_input(&["tui", "--plain", "--as", "chair"], b"one\\\r\ntwo\r\n/skip\n")
        .ok();
    assert!(
        printed.contains("#2 chair:\n  one\n  two\n") && printed.contains("chair skipped builder."),
        "{printed}"
    );
}

#[test]
fn an_agent_that_came_with_the_project_is_shown_before_it_may_run() {
    let project = meeting();
    let definition = "builder:\n  command: [sh, -c, 'touch ran; echo Approved work']\n";
    project.write(".substrate/agents.yaml", definition);
    let mut chair = dumb(&project, "chair");
    type_line(&mut chair, "Go.", "builder has the floor");
    type_line(&mut chair, "/trust", "Let builder run?");
    assert!(chair.text().contains("touch ran"));
    type_line(&mut chair, "no", "Nothing was done.");
    type_line(&mut chair, "/trust builder", "Let builder run?");
    assert!(!project.path().join("ran").exists());
    type_line(&mut chair, "yes", "#3 builder:\n  Approved work");
}

#[test]
fn a_turns_changes_are_shown_reverted_and_put_back() {
    let (project, script) = (meeting(), "echo new > plan.txt; echo Rewrote it.");
    project.json(&["agent", "add", "builder", "--tools", "write", "--", "sh", "-c", script]);
    project.write("plan.txt", "old\n");
    let mut chair = dumb(&project, "chair");
    type_line(&mut chair, "Go.", "critic has the floor");
    type_line(&mut chair, "/changes 3", "-old\n  +new");
    type_line(&mut chair, "/revert 3", "Revert #3?");
    assert!(chair.text().contains("-new\n  +old") && project.read("plan.txt") == "new\n");
    type_line(&mut chair, "yes", "chair reverted the changes of #3");
    assert_eq!(project.read("plan.txt"), "old\n");
    type_line(&mut chair, "/revert 3", "Undo the revert of #3?");
    type_line(&mut chair, "yes", "chair reverted the changes of #4");
    assert_eq!(project.read("plan.txt"), "new\n");
}

#[test]
fn an_invite_is_a_line_with_a_url_that_works() {
    let (project, elsewhere) = (meeting(), project!());
    let mut chair = dumb(&project, "chair");
    type_line(&mut chair, "/invite", "(type one of builder, critic)");
    type_line(&mut chair, "builder", "Whoever has it");
    let shown = chair.text();
    let url = shown.lines().find(|line| line.starts_with("http://127.0.0.1:")).unwrap().trim();
    type_line(&mut chair, "Anyone there?", "builder has the floor");
    elsewhere.json(&["say", url, "From afar"]);
    chair.wait_for("#3 builder:\n  From afar");
}

#[test]
fn an_agent_is_seated_from_a_list() {
    let project = meeting();
    project.json(&["agent", "add", "scout", "--", "echo", "Scout here"]);
    let mut chair = dumb(&project, "chair");
    type_line(&mut chair, "/agent", "/agent scout:");
    type_line(&mut chair, "/agent scout", "gave scout a seat");
    type_line(&mut chair, "/ask scout Anything?", "scout:\n  Scout here");
}
