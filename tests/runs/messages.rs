//! A message arrives, or is refused.

use serde_json::{Value, json};
use substrate_test_support::mock_model::{Server, text as says};
use substrate_test_support::{Project, Running, eventually, project, text};

use crate::{events, of_kind, only_record};

/// Prints the first message that it gets.
fn desk() -> Value {
    json!({"command": ["sh", "-c", "read input; head -n 1"], "follows": []})
}

fn sending(target: Value, data: &str) -> Value {
    json!({"emit": {"kind": "message", "data": {"target": target, "payload": {"data": data}}}})
}

fn printing(event: Value) -> Value {
    json!({"producers": {"p": {"command": ["echo", event.to_string()]}}, "start": "p"})
}

fn message_printed(result: &Value) -> Value {
    serde_json::from_str(text(&result["text"])).unwrap()
}

fn replays(project: &Project, run: &Value) {
    assert_eq!(project.json(&["replay", text(run), "--level", "3b"])["identical"], true);
}

/// The message of the error that a run of this topology ends with.
fn failure(topology: Value, status: i32) -> String {
    let project = project!();
    project.write("t.yaml", topology.to_string());
    let ran = project.run(&["run", "t.yaml"]);
    assert_eq!(ran.status, Some(status), "{ran:?}");
    if status == 1 {
        replays(&project, &project.json(&["runs"])["run"]);
    }
    ran.stderr
}

#[test]
fn a_mailbox_holds_a_message_until_its_instance_starts() {
    for address in ["desk/analyst", "desk"] {
        let project = project!();
        let topology = json!({
            "producers": {"early": sending(json!({"actor": address}), "hello"), "desk": desk()},
            "start": "early",
            "triggers": [{"after": "finished", "from": "early", "start": "desk", "key": "analyst"}],
        });
        project.write("t.yaml", topology.to_string());
        let ran = project.json(&["run", "t.yaml"]);
        let message = message_printed(&ran["result"]);
        assert_eq!(message["sender"], "early/1");
        assert_eq!(message["payload"], json!({"data": "hello"}));
        assert_eq!(of_kind(&events(text(&ran["record"])), "text")[0]["sender"], "desk/analyst");
        replays(&project, &ran["run"]);
    }
}

#[test]
fn instances_with_one_key_take_turns() {
    let project = project!();
    let topology = json!({
        "producers": {"p": {"command": ["cat"]}},
        "start": {"producer": "p", "each": [1, 2, 3], "key": "only"},
    });
    project.write("t.yaml", topology.to_string());
    let recorded = events(text(&project.json(&["run", "t.yaml"])["record"]));
    let kinds: Vec<_> = recorded[1..10].iter().map(|event| text(&event["kind"])).collect();
    assert_eq!(kinds, ["started", "text", "finished"].repeat(3));
}

#[test]
fn a_message_that_cannot_arrive_is_refused_with_the_reason() {
    for (target, reason) in [
        (json!({"actor": "dessk"}), "Did you mean `desk`"),
        (json!({"actor": "desk/editor"}), "nothing starts `desk` with `key: editor`"),
        (json!({"actor": "deaf"}), "give it `follows: []`"),
        (json!({"topic": "news"}), "no producer has `news` among its `follows`"),
        (json!({"actor": "desk/analyst"}), "did not start before the run ended"),
    ] {
        let topology = json!({
            "producers": {"p": sending(target, "x"), "desk": desk(), "deaf": {"command": ["true"]}},
            "start": ["p", "deaf"],
            "triggers": [{"after": "cancelled", "start": "desk", "key": "analyst"}],
        });
        let said = failure(topology, 1);
        assert!(said.contains(reason), "{said}");
    }
}

#[test]
fn a_model_reads_its_mailbox_as_it_starts_and_cannot_follow_the_stream() {
    let (project, server) = (project!(), Server::start(|_| says("Noted.")));
    let topology = |follows: &str| {
        let model = json!({"model": "openai/m", "base_url": server.url, "prompt": "Sum up.", "follows": [follows]});
        json!({
            "producers": {"p": sending(json!({"topic": "news"}), "Rates rose."), "reader": model},
            "start": "p",
            "triggers": [{"after": "finished", "from": "p", "start": "reader"}],
        })
    };
    project.write("t.yaml", topology("news").to_string());
    replays(&project, &project.json(&["run", "t.yaml"])["run"]);
    assert!(server.requests()[0].text().contains("Message from p/1: Rates rose."));
    assert!(failure(topology("stream"), 2).contains("a model reads its messages as it starts"));
}

#[test]
fn a_misspelt_field_is_named() {
    let to_user = |field: &str, value: Value| {
        let mut data = json!({"target": {"actor": "user/ada"}, "payload": {"data": 1}});
        data[field] = value;
        json!({"kind": "message", "data": data})
    };
    let result = json!({"tool_result": {"id": "1", "output": "", "failed": true}});
    for (event, field) in [
        (json!({"kind": "usage", "data": {"input_tokens": 100}}), "`input_tokens`"),
        (json!({"kind": "usage", "data": {"output": "many"}}), "`output`"),
        (to_user("correlation_id", json!("q")), "`correlation_id`"),
        (to_user("payload", result), "failed`"),
    ] {
        let said = failure(printing(event), 1);
        assert!(said.contains(field), "{said}");
    }
}

#[test]
fn a_command_gets_the_answer_to_its_own_question() {
    let question = json!({"kind": "question", "data": {"text": "Go on?"}});
    let script = format!("read input; echo '{question}'; head -n 1");
    for effect in ["side_effect", "pure"] {
        let project = project!();
        let asker = json!({"command": ["sh", "-c", script], "follows": [], "effect": effect});
        project.write("t.yaml", json!({"producers": {"p": asker}, "start": "p"}).to_string());
        let mut first = Running::quiet(project.command(&["run", "t.yaml"]));
        let has_asked = |record: &_| !of_kind(&events(record), "question").is_empty();
        let record = eventually("it asks", || only_record(&project).filter(has_asked));
        // Only a command that can start over lets the process exit while the run waits.
        assert!(effect != "pure" || first.succeeds());
        project.json(&["run", "--resume", record.to_str().unwrap(), "--answer", "yes"]);
        assert!(first.succeeds());
        let ended = project.json(&["inspect", record.to_str().unwrap()]);
        let answer = message_printed(&ended["result"]);
        assert_eq!(answer["payload"]["chat"]["content"][0]["text"], "yes");
        replays(&project, &ended["run"]);
    }
    assert!(failure(printing(question), 1).contains("no answer could reach it"));
}

#[test]
fn a_person_sends_a_message_into_a_live_run() {
    let project = project!();
    project.write("t.yaml", json!({"producers": {"desk": desk()}, "start": "desk"}).to_string());
    let mut running = Running::quiet(project.command(&["run", "t.yaml"]));
    let has_started = |record: &_| !of_kind(&events(record), "started").is_empty();
    let record = eventually("it starts", || only_record(&project).filter(has_started));
    let run = record.to_str().unwrap();
    let refusal = |to| project.error(&["send", run, "--to", to, "Hello."], 3);
    assert!(text(&refusal("nobody")["message"]).contains("no producer `nobody`"));
    project.json(&["send", run, "--to", "desk", "--as", "ada", "--data", "[1]"]);
    assert!(running.succeeds());
    assert!(text(&refusal("desk")["message"]).contains("has ended"));
    let ended = project.json(&["inspect", run]);
    let message = message_printed(&ended["result"]);
    assert_eq!(message["sender"], "user/ada");
    assert_eq!(message["payload"], json!({"data": [1]}));
    replays(&project, &ended["run"]);
    let again = project.json(&["replay", run, "--level", "3a", "--yes"]);
    assert_eq!(project.json(&["inspect", text(&again["run"])])["result"], ended["result"]);
    replays(&project, &again["run"]);
}

#[test]
fn a_pure_command_starts_over_after_a_crash_with_the_messages_that_it_had() {
    let project = project!();
    let script = "read input; read message; echo got; until [ -e go ]; do sleep 0.05; done; echo \"$message\"";
    let desk = json!({"command": ["sh", "-c", script], "follows": [], "effect": "pure"});
    let producers = json!({"p": sending(json!({"actor": "desk"}), "kept"), "desk": desk});
    project.write("t.yaml", json!({"producers": producers, "start": ["p", "desk"]}).to_string());
    let mut running = Running::quiet(project.command(&["run", "t.yaml"]));
    let has_it = |record: &_| !of_kind(&events(record), "text").is_empty();
    let record = eventually("it has the message", || only_record(&project).filter(has_it));
    running.kill();
    project.write("go", "");
    let ended = project.json(&["run", "--resume", record.to_str().unwrap()]);
    assert_eq!(message_printed(&ended["result"])["payload"], json!({"data": "kept"}));
    assert_eq!(of_kind(&events(&record), "text").len(), 2);
}
