//! One agent's key is blanked in what any other seat says, however that gets out.

use std::process::Command;

use substrate_test_support::mock_model::{Reply, Server};
use substrate_test_support::{Running, assert_has};

use crate::room::Room;

const KEY: &str = "or-v1-5f2e8c0b7d1a9364e2c8b05a7f13d946";

fn with_key(room: &Room, arguments: &[&str]) -> Command {
    let mut command = room.command(arguments);
    command.env("ROUTER", KEY);
    command
}

#[track_caller]
fn assert_nowhere(room: &Room) {
    let stored = room.stored(".substrate");
    assert!(!stored.contains(&KEY[..16]) && !stored.contains(&KEY[KEY.len() - 16..]), "{stored}");
}

#[test]
fn it_reaches_no_entry_record_export_or_request() {
    let server = Server::start(|_| Reply::Text("Noted.".into()));
    let room = Room::new("whole,pieces,fails,cut,reader");
    room.add_script("whole", "echo The key is $ROUTER.");
    room.add_script(
        "pieces",
        "for c in $(echo $ROUTER | fold -w9); do printf $c; sleep 0.05; done",
    );
    room.add_script(
        "fails",
        "echo $ROUTER | cut -c-30 | tr -d '\\n'; echo Bad $ROUTER >&2; exit 1",
    );
    // Only the end of standard error is kept, and that begins inside the key.
    room.add_script("cut", "printf \"$ROUTER%1970s\" . >&2; exit 1");
    room.add_model("reader", "anthropic", &server, &[]);
    let _driver = Running::quiet(with_key(&room, &["attend", "r"]));
    // Its owner has no seat here, and is defined by hand after the driver has started.
    let agents = room.read(".substrate/agents.yaml");
    let edited = room.write("new", format!("{agents}owner: {{model: openai/m, key-env: ROUTER}}"));
    std::fs::rename(edited, room.path().join(".substrate/agents.yaml")).unwrap();

    let entries = room.round("Go.");
    assert_eq!(entries[0]["body"], "The key is [API key].");
    assert_eq!(entries[1]["body"], "[API key]");
    assert_has(&entries[2]["reason"], "Bad [API key]");
    assert_has(&entries[3]["reason"], "[API key]");
    assert_nowhere(&room);
    let export = room.run(&["export", "r", "--with-runs"]).ok();
    for text in [export, server.requests()[0].text()] {
        assert!(text.contains("[API key]") && !text.contains(KEY));
    }
    room.assert_sound();
}

#[test]
fn a_variable_that_only_a_topology_or_a_command_line_names_counts_too() {
    let server = Server::start(|_| Reply::Text("Noted.".into()));
    let topology = format!(
        "producers: {{m: {{model: openai/m, base_url: '{}', key_env: ROUTER, \
         prompt: '{{{{ run.input.briefing }}}}'}}}}\nstart: [{{producer: m}}]",
        server.url
    );
    for is_topology in [true, false] {
        let room = Room::new("printer");
        room.add_script("printer", "echo $ROUTER");
        if is_topology {
            room.write("panel.yaml", &topology);
            room.add("owner", &["--topology", "panel.yaml"]);
        } else {
            room.write(
                "t.yaml",
                "producers: {m: {model: default, prompt: Hi}}\nstart: [{producer: m}]",
            );
            let model = ["--model", "openai/m", "--base-url", &server.url, "--key-env", "ROUTER"];
            let mut run = with_key(&room, &[&["run", "t.yaml"], &model[..]].concat());
            assert!(run.output().unwrap().status.success());
        }
        let _driver = Running::quiet(with_key(&room, &["attend", "r"]));
        assert_eq!(room.round("Go.")[0]["body"], "[API key]");
        assert_nowhere(&room);
    }
}

#[test]
fn a_script_that_posts_by_itself_is_refused_by_the_variables_name() {
    let room = Room::new("a");
    room.add("owner", &["--model", "openai/m", "--key-env", "ROUTER"]);
    let path = std::env::var("PATH").unwrap();
    let said = format!("{KEY} {path}");
    for command in [
        &["say", "r", &said, "--as", "chair", "--turn", "1"][..],
        &["decide", "r", &said, "--as", "chair"],
        &["new", "other", "--topic", &said, "--seats", "a"],
    ] {
        let refused = with_key(&room, command).output().unwrap();
        let told = String::from_utf8(refused.stderr).unwrap();
        assert!(told.contains("holds the value of ROUTER") && !told.contains(KEY), "{told}");
    }
    assert!(
        with_key(&room, &["say", "r", &path, "--as", "chair"]).output().unwrap().status.success()
    );
    assert_nowhere(&room);
}

#[test]
fn pieces_that_a_command_streams_itself_are_blanked_with_other_events_between() {
    let room = Room::new("a");
    room.add("owner", &["--model", "openai/m", "--key-env", "ROUTER"]);
    let script = r#"for piece in $(echo "$ROUTER." | fold -w9); do
        echo '{"kind": "delta", "data": {"text": "'$piece'"}}'; echo '{"kind": "tick"}'; done"#;
    room.write("pieces.sh", script);
    room.write("t.yaml", "producers: {p: {command: [sh, pieces.sh]}}\nstart: [{producer: p}]");
    assert!(with_key(&room, &["run", "t.yaml"]).output().unwrap().status.success());
    let events = room.events(&room.json(&["runs"])["run"]);
    let streamed: String = events.iter().filter_map(|it| it["data"]["text"].as_str()).collect();
    assert_eq!(streamed, "[API key].");
}
