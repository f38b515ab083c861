//! `/council`, its answers side by side, and filling seats with agents and models.

use substrate_test_support::mock_model::{Reply, Server, text};

use crate::*;

fn add_script(project: &Project, name: &str, script: &str) {
    project.json(&["agent", "add", name, "--", "sh", "-c", script]);
}

#[test]
fn a_council_takes_the_attachments_and_its_answers_stand_side_by_side() {
    let project = meeting();
    project.write("logs.txt", "Pelican");
    add_script(&project, "builder", "grep Pelican; echo ANSWER: drop it");
    add_script(&project, "critic", "echo Two clients.; echo ANSWER: keep it");
    let mut chair = join(&project, "chair", MEDIUM);
    chair.submit("/council --judge zed Can we?");
    chair.wait_for("/seat add zed");
    chair.send("\x15");
    chair.submit("/attach logs.txt");
    chair.submit("/council Can we?");
    chair.wait_for("the judge chose");
    chair.submit("/answers");
    let shown = chair.wait_for("judge (builder)");
    let is_beside = |row: &str| row.contains("✓ drop it") && row.contains("≠ keep it");
    assert!(shown.lines().any(is_beside) && shown.contains("Pelican"), "{shown}");
    chair.resize(SMALL.0, SMALL.1);
    let tabs = chair.wait_until("tabs", |it| it.contains("Pelican") && !it.contains("Two clients"));
    assert!(tabs.contains("drop it") && tabs.contains("keep it"), "{tabs}");
}

#[test]
fn the_moderator_sees_blind_answers_stream_unless_they_hold_a_seat() {
    let (project, server) = (meeting(), Server::start(|_| Reply::Stall("Pelican ")));
    project.json(&["agent", "add", "builder", "--model", "openai/m", "--base-url", &server.url]);
    let mut chair = join(&project, "chair", MEDIUM);
    chair.submit("/council Can we?");
    chair.wait_for("Pelican");
    chair.submit("/as critic");
    chair.wait_gone("Pelican");
    chair.submit("/as chair");
    chair.submit("/answers");
    assert!(!chair.wait_for("sealed until").contains("Pelican"));
}

#[test]
fn an_agent_that_is_picked_fills_the_seat_that_holds_the_room_up() {
    let project = meeting();
    project.json(&["agent", "add", "scout", "--user", "--", "echo", "Scout here"]);
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("Well?");
    chair.wait_for("nobody is in this seat");
    chair.submit("/agent");
    chair.wait_for("Fill the empty seat");
    chair.submit("scout");
    chair.wait_for("Scout here");
    assert_eq!(last_entry(&project)["author"], "builder");
    assert_eq!(project.json(&["status", "api"])["seats"], serde_json::json!(["builder", "critic"]));
}

#[test]
fn a_model_is_defined_in_a_form() {
    let (project, server) = (meeting(), Server::start(|_| text("Model here")));
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("Well?");
    chair.wait_for("nobody is in this seat");
    chair.submit("/agent");
    chair.submit("PROVIDER");
    chair.wait_for("New model");
    chair.paste("openai/mock");
    chair.press("tab tab");
    chair.paste(&server.url);
    chair.click_on("[ define and seat ]");
    chair.wait_for("Model here");
    assert!(project.read(".substrate/agents.yaml").contains("model: openai/mock"));
    chair.submit("/agent openai/other --name mock");
    chair.wait_for("There is another agent called `mock`.");
}

#[test]
fn keys_and_ctrl_c_leave_no_row_of_progress_behind() {
    let (project, server) = (project!(), Server::start(|_| Reply::Stall("Let me")));
    let ask = ["ask", "Why?", "--with", "openai/alpha,openai/beta", "--base-url", &server.url];
    let mut terminal = project.terminal(&ask, (80, 24));
    terminal.wait_for("beta   answering");
    terminal.send("¶");
    terminal.wait_until("a frame over the echo", |screen| {
        terminal.output().contains('¶') && !screen.contains('¶')
    });
    terminal.send("\x03");
    let screen = terminal.wait_for("error: Stopped");
    let rows: Vec<_> = screen.lines().collect();
    assert!(rows[2].contains("openai/beta") && rows[3].contains("error: Stopped"), "{screen}");
    assert_eq!(terminal.finish(), 130);
}
