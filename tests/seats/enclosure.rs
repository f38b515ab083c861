//! Outside programs are held to their seat's rights, whether or not they ask.

use serde_json::json;
use substrate_test_support::{Running, assert_has};

use crate::room::Room;

/// An ACP agent that runs its argument for each prompt, asks nobody, and answers with the output.
pub const ACP_AGENT: &str = r#"
reply() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$1}"; }
while read -r line; do
    id=$(printf %s "$line" | sed 's/.*"id":\([^,}]*\).*/\1/')
    case $line in
    *session/prompt*)
        text=$(sh -c "$1" 2>/dev/null | tr '\n' ' ')
        update="{\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$text\"}}"
        echo "{\"jsonrpc\":\"2.0\",\"method\":\"session/update\",\"params\":{\"sessionId\":\"s\",\"update\":$update}}"
        reply '{"stopReason":"end_turn"}' ;;
    *session/new*) reply '{"sessionId":"s"}' ;;
    *initialize*) reply '{"protocolVersion":1}' ;;
    esac
done"#;

#[test]
#[ignore = "needs a sandbox"]
fn an_acp_agent_that_never_asks_keeps_to_its_rights_and_keeps_its_settings_needs_sandbox() {
    let room = Room::new("a");
    let home = ["~/.agent/settings", "~/.ssh/id_rsa", "~/.bashrc", "~/papers/draft"];
    let files = [&["code", "app/.env", ".git/config", ".substrate/note"][..], &home].concat();
    files.iter().for_each(|path| drop(room.write(&path.replace('~', "../home"), "x")));
    let script = format!(
        "for verb in 'cat <' 'true >>'; do for file in {}; do \
         (eval \"$verb $file\") >/dev/null && basename $file; done; echo /; done",
        files.join(" ")
    );
    for (options, reads_then_writes) in [
        (&[][..], "code config settings .bashrc draft / settings /"),
        (&["--tools", "exec"], "code config settings .bashrc draft / code settings /"),
    ] {
        room.add("a", &[options, &["--acp", "--", "sh", "-c", ACP_AGENT, "sh", &script]].concat());
        let _driver = room.attend();
        assert_eq!(room.round("Go.")[0]["body"], reads_then_writes);
    }
    room.assert_sound();
}

#[test]
#[ignore = "needs a sandbox"]
fn a_command_changes_nothing_while_it_may_only_read_needs_sandbox() {
    let room = Room::new("reader,writer");
    let script = "touch $SUBSTRATE_AS 2>/dev/null; echo Done.";
    room.add("reader", &["--tools", "read", "--", "sh", "-c", script]);
    room.add("writer", &["--tools", "write", "--", "sh", "-c", script]);
    let _driver = room.attend();
    room.chair(&["blind"]);
    assert!(room.round("Blind.").iter().all(|entry| entry["body"] == "Done."));
    assert!(!room.path().join("writer").exists());
    assert_eq!(room.round("Open.")[1]["changed"], json!(["writer"]));
    assert!(!room.path().join("reader").exists());
}

#[test]
#[ignore = "needs a sandbox"]
fn an_agent_inside_a_topology_may_do_no_more_than_the_seat_needs_sandbox() {
    let room = Room::new("a");
    let agent =
        json!({"acp": ["sh", "-c", ACP_AGENT, "sh", "touch made; echo Done."], "tools": "write"});
    let start = json!({"producer": "agent", "input": {"prompt": "{{ run.input.briefing }}"}});
    let topology =
        json!({"producers": {"agent": agent}, "start": [start], "stop": {"after": "answer"}});
    room.write("t.yaml", topology.to_string());
    room.add("a", &["--topology", "t.yaml"]);
    let _driver = room.attend();
    assert_eq!(room.round("Go.")[0]["body"], "Done.");
    assert!(!room.path().join("made").exists());
    room.add("a", &["--topology", "t.yaml", "--tools", "write"]);
    // It reported no call, so the file may as well be the person's.
    assert_eq!(room.round("Write.")[0]["changes"], "incomplete");
    assert!(room.path().join("made").exists());
}

#[test]
fn without_a_sandbox_the_room_pauses_and_the_agent_does_not_run() {
    let room = Room::new("a");
    room.add("a", &["--acp", "--", "/bin/sh", "-c", "echo > ran"]);
    let mut attend = room.command(&["attend", "r"]);
    attend.env("PATH", room.home());
    let _driver = Running::quiet(attend);
    let entry = room.round("Go.").remove(0);
    assert_eq!(entry["kind"], "pause");
    ["Install bubblewrap", "`unconfined`"].iter().for_each(|it| assert_has(&entry["reason"], it));
    assert!(!room.path().join("ran").exists());
}

#[test]
fn a_credential_that_an_agent_repeats_reaches_no_file() {
    let room = Room::new("a");
    room.add_script("a", "echo $FORGE_TOKEN $DB_PASSWORD");
    let mut attend = room.command(&["attend", "r"]);
    attend.envs([("FORGE_TOKEN", "Pelican0123456789abcdef"), ("DB_PASSWORD", "development")]);
    let _driver = Running::quiet(attend);
    assert_eq!(room.round("Go.")[0]["body"], "[API key] development");
    assert!(!room.stored(".substrate").contains("Pelican"));
}
