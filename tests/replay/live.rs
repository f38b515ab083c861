//! Following a run that is being written, and stepping in.

use std::process::Stdio;

use substrate_test_support::{Running, eventually};

use crate::*;

/// Prints one line, and then one more for each gate that the test opens.
const GATED: &str = r#"
name: gated
producers:
  worker:
    command:
      - sh
      - -c
      - |
        echo opening line
        for gate in one two; do
          until [ -e $gate ]; do sleep 0.02; done
          echo past gate $gate
        done
start: [{producer: worker}]
"#;

const ASKING: &str = r#"
name: asking
producers:
  person: {human: "Which colour?"}
  painter: {command: [echo, painted]}
start: [{producer: person}]
triggers: [{after: answer, start: painter}]
"#;

fn start(project: &Project) -> (Running, String) {
    project.write("it.yaml", GATED);
    let mut command = project.command(&["run", "it.yaml"]);
    let writer = Running::quiet(command.stderr(Stdio::null()));
    let listed = || project.json_lines(&["runs"]).pop().filter(|run| run["status"] == "running");
    (writer, eventually("the run starts", listed)["run"].as_str().unwrap().into())
}

fn status(project: &Project) -> serde_json::Value {
    project.json(&["runs"])["status"].take()
}

#[test]
fn a_live_run_is_followed_scrubbed_back_and_followed_again() {
    let project = project!();
    let (mut writer, run) = start(&project);
    let mut terminal = replay(&project, &run, SMALL);
    assert!(wait_on_row(&terminal, &["opening line"]).contains("following"));

    terminal.press("home");
    let (_, before) = place(&wait_on_row(&terminal, &["run_started"])).unwrap();
    project.write("one", "");
    let grown = terminal.wait_until("a further event", |text| place(text) == Some((1, before + 1)));
    assert!(grown.contains("○ worker") && !grown.contains("following"), "{grown}");

    terminal.press("f");
    assert!(wait_on_row(&terminal, &["past gate one"]).contains("● worker"));
    project.write("two", "");
    assert!(wait_on_row(&terminal, &["run_ended"]).contains("✓ worker"));
    assert!(writer.0.wait().unwrap().success());
}

#[test]
fn a_live_run_is_cancelled_only_after_a_yes() {
    let project = project!();
    let (_writer, run) = start(&project);
    let mut terminal = replay(&project, &run, SMALL);
    terminal.press("x n");
    assert_eq!(status(&project), "running");
    terminal.press("x y");
    assert!(wait_on_row(&terminal, &["run_ended", "cancelled"]).contains("⊘ worker"));
    assert_eq!(status(&project), "cancelled");
}

#[test]
fn a_writer_that_is_killed_shows_as_crashed() {
    let project = project!();
    let (writer, run) = start(&project);
    let terminal = replay(&project, &run, SMALL);
    terminal.wait_for("following");
    drop(writer);
    terminal.wait_for("crashed");
}

#[test]
fn a_run_at_rest_is_answered_once_its_commands_are_agreed_to() {
    let project = project!();
    let (run, _) = record(&project, ASKING, &[]);
    let mut terminal = replay(&project, &run, SMALL);
    terminal.wait_for("? person/1 asks: Which colour?");
    terminal.press("a");
    terminal.submit("--teal");
    assert!(terminal.wait_for("Resume the run?").contains("echo painted"));
    assert_eq!(status(&project), "waiting");
    terminal.press("y");
    wait_on_row(&terminal, &["run_ended", "completed"]);
    assert!(project.run(&["replay", &run]).ok().contains("answered \"--teal\""));
}

#[test]
fn watch_shows_the_run_takes_its_answer_and_then_reports() {
    let project = project!();
    project.write("it.yaml", ASKING);
    let mut terminal = project.terminal(&["run", "it.yaml", "--watch"], SMALL);
    terminal.wait_for("asks: Which colour?");
    terminal.press("a");
    terminal.submit("teal");
    wait_on_row(&terminal, &["run_ended", "completed"]);
    terminal.press("esc");
    assert_eq!(terminal.finish(), 0);
    assert!(terminal.is_restored() && terminal.text().contains(": completed"));
}

#[test]
fn leaving_a_watched_run_does_not_stop_it() {
    let project = project!();
    project.write("it.yaml", GATED);
    let mut terminal = project.terminal(&["run", "it.yaml", "--watch"], SMALL);
    wait_on_row(&terminal, &["opening line"]);
    terminal.send("q");
    terminal.wait_for("The run goes on");
    project.write("one", "");
    project.write("two", "");
    assert_eq!((terminal.finish(), status(&project)), (0, "completed".into()));

    project.write("it.yaml", ASKING);
    let mut terminal = project.terminal(&["run", "it.yaml", "--watch"], SMALL);
    terminal.wait_for("asks: Which colour?");
    terminal.send("q");
    assert_eq!(terminal.finish(), 0);
    terminal.wait_for("--answer");
}

#[test]
fn watch_without_a_terminal_starts_nothing() {
    let project = project!();
    project.write("it.yaml", GATED);
    assert_eq!(project.error(&["run", "it.yaml", "--watch"], 2)["code"], "no_terminal");
    assert!(project.json_lines(&["runs"]).is_empty());
}
