//! An agent's steps on the moderator's screen: while it works, once it has posted, and in its run.

use serde_json::{Value, json};
use substrate_test_support::Terminal;
use substrate_test_support::mock_model::{Reply, Server, text};

use crate::coding_agents::sign_in;
use crate::room::Room;

const TEST: &str = "echo 'assert 1 == 2'; echo '2 failed, 1 passed in 0.1s'; exit 1";

/// It runs the tests, edits `calc.py`, is told to wait, and answers once the file `go` is there.
fn model(room: &Room, calls: [(&'static str, Value); 2]) -> Server {
    room.write("calc.py", "def median(xs):\n    return xs[0]\n");
    room.write("check", TEST);
    let (go, has_waited) = (room.home().join("go"), std::sync::atomic::AtomicBool::new(false));
    Server::start(move |request| match (request.tool_results(), &calls) {
        (0, [(name, input), _]) => Reply::Step("First the tests.", name, input.clone()),
        (1, [_, (name, input)]) => Reply::Step("Now the fix.", name, input.clone()),
        _ if !has_waited.swap(true, std::sync::atomic::Ordering::SeqCst) => Reply::Wait(1),
        _ => {
            substrate_test_support::eventually("it may answer", || go.exists().then_some(()));
            text("It is mended.")
        }
    })
}

fn watch(room: &Room) {
    let mut chair: Terminal = room.terminal(&["tui", "r", "--as", "chair"], (80, 24));
    chair.wait_for("Your turn");
    chair.submit("Mend the median.");
    let shown = chair.wait_for("for the rate limit");
    let steps = [
        "First the tests.",
        "✗ Bash sh check → 2 failed",
        "Now the fix.",
        "✓ Edit calc.py +2 −1",
        "○ waiting",
    ];
    let places =
        steps.map(|step| shown.find(step).unwrap_or_else(|| panic!("no {step} in\n{shown}")));
    assert!(places.is_sorted(), "{shown}");

    room.write("../home/go", "");
    let posted = chair.wait_for("▸ 2 steps");
    assert!(posted.contains("It is mended.") && !posted.contains("Bash"), "{posted}");
    assert_eq!(room.entry(3)["steps"], 2);
    chair.press("tab o");
    chair.wait_for("✓ Edit calc.py +2 −1");

    chair.press("enter");
    let run = chair.wait_for("│ assert 1 == 2");
    for part in [
        "First the tests.",
        "- ",
        "return xs[0]",
        "+     xs.sort()",
        "model ",
        " · tools ",
        " · waiting ",
    ] {
        assert!(run.contains(part), "no {part} in\n{run}");
    }
    chair.press("p");
    chair.wait_for("The prompt of");
    chair.press("end");
    chair.wait_for("Mend the median.");
    chair.press("esc e");
    chair.wait_for("First the tests.");
}

const NEW: &str = "    xs.sort()\n    return xs[len(xs) // 2]";

#[test]
#[ignore = "needs the sandbox"]
fn a_models_steps_show_needs_sandbox() {
    let room = Room::new("a");
    let edit = json!({"path": "calc.py", "oldString": "    return xs[0]", "newString": NEW});
    let server = model(&room, [("Bash", json!({"command": "sh check"})), ("Edit", edit)]);
    room.add_model("a", "anthropic", &server, &["--tools", "exec"]);
    watch(&room);
}

#[test]
#[ignore = "needs the coding agents"]
fn the_steps_of_claude_code_and_codex_show_needs_coding_agents() {
    for preset in ["claude", "codex"] {
        let room = Room::new(preset);
        let file = room.path().canonicalize().unwrap().join("calc.py");
        let edit = json!({"file_path": file, "old_string": "    return xs[0]", "new_string": NEW});
        let added = NEW.replace('\n', "\n+");
        let patch = format!(
            "*** Begin Patch\n*** Update File: calc.py\n@@\n-    return xs[0]\n+{added}\n*** End Patch"
        );
        let calls = match preset {
            "claude" => [("Bash", json!({"command": "sh check"})), ("Edit", edit)],
            _ => ["sh check".into(), format!("apply_patch <<'END'\n{patch}\nEND")]
                .map(|command: String| ("exec_command", json!({"cmd": command}))),
        };
        let server = model(&room, calls);
        room.add(preset, &["--preset", preset, "--model", "mock", "--tools", "exec"]);
        let mut command = room.command(&["attend", "r"]);
        sign_in(&room, &server, &mut command);
        let codex = room.read("../home/.codex/config.toml");
        room.write("../home/.codex/config.toml", codex.replace("retries = 0", "retries = 2"));
        let _driver = substrate_test_support::Running::quiet(command);
        substrate_test_support::eventually("the driver is there", || {
            (room.status()["presence"][1]["activity"] == "waiting").then_some(())
        });
        watch(&room);
    }
}
