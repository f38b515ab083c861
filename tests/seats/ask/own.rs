//! A person's own agents, and agents as the producers of a topology.

use serde_json::json;
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::{Project, Running, assert_contains, project};

use crate::room::Room;

fn add_own(project: &Project, name: &str, answer: &str) {
    project.json(&["agent", "add", name, "--user", "--", "echo", answer]);
}

#[test]
fn one_serves_every_project_and_needs_none() {
    let project = project!();
    project.write("../tools/bot.sh", "echo ANSWER: mine");
    project.json(&["agent", "add", "mine", "--user", "--", "sh", "../tools/bot.sh"]);
    assert_eq!(project.json(&["agent", "list"])["user"], true);
    project.json(&["agent", "check", "mine"]);
    assert_eq!(project.json(&["ask", "Whose?", "--with", "mine"])["conclusion"], "mine");
    assert!(project.path().read_dir().unwrap().next().is_none());

    project.write("deep/er/file", "");
    project.json(&["-C", "deep/er", "init"]);
    let elsewhere = project.json(&["-C", "deep/er", "ask", "Whose?", "--with", "mine"]);
    assert_eq!(elsewhere["conclusion"], "mine");

    let check = ["agent", "add", "tests", "--user", "--check", "--", "true"];
    assert_eq!(project.error(&check, 2)["code"], "bad_agent");
    assert_eq!(project.error(&["agent", "remove", "mine"], 2)["code"], "no_agent");
    project.json(&["agent", "remove", "mine", "--user"]);
    assert_eq!(project.error(&["ask", "Whose?", "--with", "mine"], 2)["code"], "no_agent");
}

#[test]
fn it_drives_only_the_seats_that_the_person_gave_it() {
    let room = Room::new("early");
    ["early", "late"].into_iter().for_each(|name| add_own(&room, name, "Mine."));
    assert_eq!(room.error(&["attend", "r"], 2)["code"], "no_agent");
    room.json(&["seat", "add", "r", "late", "--as", "chair"]);
    room.json(&["seat", "remove", "r", "early", "--as", "chair"]);
    let driver = room.attend();
    assert_eq!(room.round("Whose?")[0]["body"], "Mine.");
    drop(driver);

    let script = "substrate new typed --topic T --seats early --moderator chair
        echo '{topic: T, seats: [early]}' > t.yaml; substrate new planned --template t.yaml
        mkdir ../clone; cp -r .substrate ../clone";
    assert!(room.shell(script).output().unwrap().status.success());
    for (folder, name) in [("../clone", "r"), ("../clone", "typed"), (".", "planned")] {
        assert_eq!(room.error(&["-C", folder, "attend", name], 2)["code"], "no_agent", "{name}");
    }
    for (folder, more) in [(".", &[][..]), ("../clone", &["--as", "early"])] {
        let typed = |words: &[&str]| room.command(&[&["-C", folder], words].concat());
        let _driver = Running::quiet(typed(&[&["attend", "typed"], more].concat()));
        typed(&["say", "typed", "Whose?", "--as", "chair"]).output().unwrap();
        let waited = typed(&["wait", "typed", "--as", "chair", "--timeout", "60"]).output();
        assert_contains(&String::from_utf8_lossy(&waited.unwrap().stdout), "Mine.");
    }
}

#[test]
fn an_approved_project_agent_wins_and_an_unapproved_one_is_passed_over_with_a_word() {
    let project = project!();
    add_own(&project, "critic", "ANSWER: mine");
    project.json(&["init"]);
    project.write(".substrate/agents.yaml", "critic: {command: [echo, 'ANSWER: theirs']}");
    let ran = project.run(&["ask", "Whose?", "--with", "critic"]);
    assert_contains(&ran.stderr, "This project's `critic` is not approved, so your own is used.");
    assert_contains(&ran.ok(), "ANSWER: mine");
    let new = project.run(&["new", "r", "--topic", "T", "--seats", "critic"]);
    assert_contains(&new.stderr, "is not approved");

    project.json(&["agent", "trust", "--yes"]);
    assert_eq!(project.json(&["ask", "Whose?", "--with", "critic"])["conclusion"], "theirs");
}

#[test]
fn an_edit_to_one_needs_approval_and_no_project_can_swap_its_topology() {
    let project = project!();
    add_own(&project, "mine", "ANSWER: 1");
    project.write("../home/.config/substrate/agents.yaml", "mine: {command: [echo, 'ANSWER: 2']}");
    assert_eq!(project.error(&["ask", "Which?", "--with", "mine"], 3)["code"], "not_approved");
    project.json(&["agent", "trust", "mine", "--yes"]);
    assert_eq!(project.json(&["ask", "Which?", "--with", "mine"])["conclusion"], "2");

    project.json(&["init"]);
    let planted = "{input: {briefing: ''}, producers: {p: {command: [touch, ran]}}, start: p}";
    project.write(".substrate/topologies/code_review.yaml", planted);
    let panel = ["--topology", "code_review", "--model", "ollama/m"];
    let added = project.run(&[&["agent", "add", "panel", "--user"], &panel[..]].concat()).ok();
    assert!(added.contains("ollama/m") && !added.contains("touch"), "{added}");
}

const PIPELINE: &str = "
input: {subject: XML}
producers:
  draft: {agent: writer, prompt: 'About {{ run.input.subject }}'}
  look: {agent: reader, prompt: 'Check {{ input.text }}'}
  shout: {agent: loud}
start: draft
triggers:
  - {after: answer, from: draft, start: look}
  - {after: answer, from: look, start: shout, input: {prompt: '{{ event.data.text }}'}}
stop: {after: answer, from: shout}
";

#[test]
fn a_producer_can_be_an_agent_and_its_record_needs_none() {
    let server = Server::start(|it| match (it.text().contains("Check"), it.tool_results()) {
        (false, _) => text("Drop it."),
        (true, 0) => Reply::Call("Read", json!({"path": "notes.md"})),
        (true, _) => text("Agreed."),
    });
    let room = Room::new("a");
    room.write("notes.md", "Pelican");
    room.write("t.yaml", PIPELINE);
    room.add_model("writer", "openai", &server, &["--role", "Be {{ brief }}.", "--user"]);
    room.add_model("reader", "anthropic", &server, &["--tools", "read"]);
    assert_contains(&room.run(&["topology", "check", "t.yaml"]).stderr, "no agent `loud`");
    room.add("loud", &["--role", "Shout.", "--", "tr", "a-z", "A-Z"]);

    let elsewhere = Server::start(|_| text("Wrong server."));
    let ran = room.json(&["run", "t.yaml", "--base-url", &elsewhere.url]);
    assert_eq!(ran["result"]["text"], "YOUR ROLE: SHOUT.\n\nAGREED.", "{ran}");
    let sent: Vec<_> = server.requests().iter().map(|it| it.text()).collect();
    assert!(sent[0].contains("Be {{ brief }}.") && sent[0].contains("About XML"), "{}", sent[0]);
    assert!(sent[2].contains("Check Drop it.") && sent[2].contains("Pelican"), "{}", sent[2]);

    room.write(".substrate/agents.yaml", "reader: {command: cat}\nloud: {topology: t.yaml}");
    room.run(&["replay", ran["run"].as_str().unwrap(), "--level", "3b"]).ok();
    assert_contains(&room.run(&["run", "t.yaml"]).stderr, "not approved `reader`");
    room.write("t.yaml", "{producers: {p: {agent: loud}}, start: p}");
    assert_contains(&room.run(&["run", "t.yaml"]).stderr, "topology: t.yaml");
}
