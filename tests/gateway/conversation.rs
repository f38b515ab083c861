//! The product's main job, with real parts: two people, a script and an agent in one room.

use std::process::Command;

use serde_json::json;
use substrate_test_support::Running;

use crate::clients::mcp::Client;
use crate::{Room, assert_has};

const SCRIPT: &str = r#"
export SUBSTRATE_AS=script
while missed=$("$0" wait api); do
    if [ -e counted ]; then "$0" pass api; else
        touch counted
        echo "XML was named on $(echo "$missed" | grep -c XML) lines." | "$0" say api
    fi
done
"#;

#[test]
#[ignore = "needs Python"]
fn two_people_a_script_and_an_agent_hold_one_conversation_needs_python() {
    let room = Room::with(&["--seats", "dana,script,agent"]);
    let mut chair = room.terminal(&["tui", "api", "--as", "chair"], (120, 40));
    let mut dana = room.terminal(&["tui", "api", "--as", "dana"], (100, 40));
    let mut shell = Command::new("sh");
    shell.args(["-c", SCRIPT]).arg(&room.binary).current_dir(room.path());
    let script = Running::start(shell.env_clear().envs(room.environment()));
    let mut agent = Client::official(&room, "agent", "auto");
    agent.begin("wait_for_turn", json!({"timeout_seconds": 600}));

    chair.wait_for("Your turn");
    chair.submit("Who still needs XML?");
    dana.wait_for("Who still needs XML?");
    dana.wait_for("Your turn");
    dana.submit("Billing does.");

    // The script answers by itself, and then the agent's wait returns with all that it missed.
    let missed = agent.finish();
    assert_has(&missed.text, "<entry seq=\"3\" author=\"dana\">\nBilling does.\n</entry>");
    assert_has(&missed.text, "<entry seq=\"4\" author=\"script\">\nXML was named on 2 lines.");
    let first_turn = json!({"text": "Give billing a year.", "turn": missed.data["turn"]});

    chair.wait_for("agent has the floor");
    chair.submit("/pause");
    dana.wait_for("Paused");
    agent.refused("say", first_turn.clone(), "room_paused");
    chair.submit("/resume");
    dana.wait_for("agent has the floor");

    chair.submit("/redirect dana How long does billing need?");
    dana.wait_for("How long does billing need?");
    agent.refused("say", first_turn, "stale_turn");
    dana.wait_for("Your turn");
    dana.submit("Six months.");
    let missed = agent.call("wait_for_turn", json!({"timeout_seconds": 600}));
    assert_has(&missed.text, "Six months.");
    agent.call("say", json!({"text": "Drop it in **July**.", "turn": missed.data["turn"]}));

    chair.wait_for("Drop it in July.");
    chair.wait_for("Your turn");
    chair.submit("Any objections?");
    dana.wait_for("Any objections?");
    dana.submit("/pass");
    let missed = agent.call("wait_for_turn", json!({"timeout_seconds": 600}));
    agent.call("pass", json!({"turn": missed.data["turn"]}));

    agent.begin("wait_for_turn", json!({"timeout_seconds": 600}));
    chair.wait_for("Your turn");
    chair.submit("/end");
    chair.press("y");
    dana.wait_for("This room has ended");
    assert_eq!(agent.finish().data["status"], "ended");
    assert_eq!(script.finish().0, Some(0));

    assert_eq!(
        room.story(),
        [
            "chair message Who still needs XML?",
            "dana message Billing does.",
            "script message XML was named on 2 lines.",
            "chair pause",
            "chair resume",
            "chair redirect How long does billing need?",
            "dana message Six months.",
            "agent message Drop it in **July**.",
            "chair message Any objections?",
            "dana pass",
            "script pass",
            "agent pass",
            "chair end",
        ]
    );
    assert!(
        room.read(".substrate/rooms/api/entries/000009.md").ends_with("\nDrop it in **July**.\n")
    );
}
