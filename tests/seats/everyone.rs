//! Whole meetings, with the moderator at the real screen, which drives the agents.

use std::process::Command;

use serde_json::{Value, json};
use substrate_test_support::{Running, Terminal, assert_has, mock_model, project, python, source};

use crate::control::PANEL;
use crate::local_model::{add_local, assert_answered};
use crate::room::Room;
use crate::tools::{caller, write};

/// Follows only what the plain-text pages tell it.
const FETCHER: &str = r#"
while page=$(curl -sf "$0/wait"); do
    case $page in *"has ended"*) exit 0 ;; esac
    turn=$(echo "$page" | sed -n 's/.*say?turn=\([0-9]*\).*/\1/p' | head -n 1)
    [ -z "$turn" ] || curl -sf "$0/say?turn=$turn&text=Fetched%20turn%20$turn."
done
exit 1
"#;

fn screen(room: &Room, name: &str) -> Terminal {
    room.terminal(&["tui", "r", "--as", name], (120, 40))
}

#[test]
#[ignore = "needs the local model and Python"]
fn people_models_a_topology_an_mcp_agent_and_a_fetcher_meet_needs_model_needs_python() {
    let seats = ["dana", "one", "two", "panel", "agent", "fetcher"];
    let room = Room::new(&seats.join(","));
    add_local(&room, "one", "openai");
    add_local(&room, "two", "anthropic");
    let reader = "[sh, -c, 'while [ -e hold ]; do echo > held; sleep 0.02; done; grep -c pelican']";
    room.write("panel.yaml", PANEL.replace("[grep, -c, pelican]", reader));
    room.add("panel", &["--topology", "panel.yaml"]);

    let mut python = Command::new(python());
    python.arg(source("tests/seats/mcp_agent.py"));
    python.arg(&room.binary).args(["agent", "r"]).current_dir(room.path());
    let mut agent = Running::quiet(python);
    let (_server, base) =
        Running::ready(room.command(&["serve", "--listen", "127.0.0.1:0"])).unwrap();
    let invite = room.json(&["invite", "r", "fetcher", "--base-url", &base]);
    let mut shell = Command::new("sh");
    shell
        .args(["-c", FETCHER, invite["url"].as_str().unwrap()])
        .env_clear()
        .envs(room.environment());
    let mut fetcher = Running::quiet(shell);

    let (mut chair, mut dana) = (screen(&room, "chair"), screen(&room, "dana"));
    let mut expected = vec!["chair"];
    for round in 1..=3 {
        if round == 2 {
            room.write("hold", "");
        }
        chair.wait_for("Your turn");
        chair.submit(&format!("Question {round}: is a pelican a bird?"));
        dana.wait_for(&format!("Question {round}"));
        dana.wait_for("Your turn");
        dana.submit(&format!("Answer {round}."));
        expected.push("chair");
        for seat in seats {
            if (round, seat) == (2, "panel") {
                room.file("held");
                chair.wait_for("Live: panel");
                chair.press("ctrl+t");
                chair.wait_for("Your turn");
                std::fs::remove_file(room.path().join("hold")).unwrap();
                chair.submit("One moment. Go on.");
                expected.extend(["chair", "chair"]);
            }
            expected.push(seat);
            room.entry(expected.len() as u64);
        }
        chair.wait_for(room.entry(expected.len() as u64)["body"].as_str().unwrap());
    }
    chair.submit("/end");
    chair.press("y");
    expected.push("chair");
    assert!(agent.succeeds() && fetcher.succeeds());

    let entries = room.entries();
    assert_eq!(entries.iter().map(|entry| &entry["author"]).collect::<Vec<_>>(), expected);
    let by = |seat: &'static str| entries.iter().filter(move |entry| entry["author"] == seat);
    by("one").chain(by("two")).for_each(assert_answered);
    by("panel").for_each(|entry| assert_has(&entry["body"], "2 of 2 readers"));
    let runs = room.json_lines(&["runs"]);
    assert_eq!(runs.iter().filter(|run| run["status"] == "cancelled").count(), 1);
    room.assert_sound();
}

#[test]
#[ignore = "needs a sandbox"]
fn one_agent_writes_another_tests_and_the_moderator_reverts_needs_sandbox() {
    let room = Room::new("builder,tester");
    room.write("add.sh", "echo $(($1 - $2))\n");
    room.write("test.sh", "[ $(sh add.sh 2 3) = 5 ] && echo '1 passed' || echo '1 failed'\n");
    let builder = caller(vec![write("add.sh", "echo $(($1 + $2))\n")]);
    let tester = caller(vec![("Bash", json!({"command": "sh test.sh | tee report.txt"}))]);
    room.add_model("builder", "openai", &builder, &["--tools", "write"]);
    room.add_model("tester", "openai", &tester, &["--tools", "exec"]);

    let mut chair = screen(&room, "chair");
    chair.wait_for("Your turn");
    chair.submit("Mend the addition.");
    assert!(chair.wait_for("± report.txt").contains("± add.sh"));
    chair.wait_for("1 passed");
    chair.submit("/changes 3");
    chair.wait_for("+ echo $(($1 + $2))");
    chair.press("esc");
    chair.submit("/revert 3");
    chair.wait_for("Revert #3?");
    chair.press("y");
    chair.wait_for("chair reverted the changes of #3");
    chair.submit("/ask tester Again, please.");
    chair.wait_for("1 failed");
    room.assert_sound();
}

#[test]
fn the_demo_shows_the_floor_a_stream_a_topology_and_a_replay() {
    let project = project!();
    let mut user = project.terminal(&["demo"], (120, 36));
    user.wait_for("The floor is yours");
    user.wait_for("Your turn");
    // These have come and gone by now.
    let shown = user.output();
    for passing in ["▍", "Live:", "terms", "(scripted)", "PLAN.md"] {
        assert!(shown.contains(passing), "{passing} was never shown");
    }
    user.submit("/run 5");
    assert!(user.wait_for("Lanes").contains("judge"));
    user.press("esc");
    user.submit("/poll Drop it? | yes, no");
    user.wait_for("3  builder, panel, guide");
    user.press("ctrl+q y");
    assert_eq!(user.finish(), 0);
    assert_eq!(
        project.home().join(".local/state/substrate/approvals").read_dir().unwrap().count(),
        0
    );
}

#[test]
fn without_a_terminal_the_demo_prints_a_round_and_can_seat_a_model() {
    let server = mock_model::Server::start(|_| mock_model::text("From the model."));
    let entries =
        project!().json_lines(&["demo", "--model", "ollama/mock", "--base-url", &server.url]);
    let bodies: Vec<&Value> = entries[1..].iter().map(|entry| &entry["body"]).collect();
    assert_eq!(bodies[..3], ["From the model."; 3]);
    assert_has(bodies[3], "(scripted)");
    assert_eq!(server.requests().len(), 6);
}
