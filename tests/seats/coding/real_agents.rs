//! An attempt by the real Claude Code and Codex, on a package with a `src` layout that is installed
//! as editable. Its environment names the project's own path, so a careless checkout would test the
//! person's files and not the patch.

use serde_json::{Value, json};
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::{Ran, Running, eventually, python};

use super::{MEND, each, failing_project, sh};
use crate::coding_agents::{attend, calling, sign_in};
use crate::room::Room;

const WRONG: &str = "def median(xs):\n    return xs[len(xs) // 2]\n";
const RIGHT: &str = "(xs[len(xs) // 2] + xs[(len(xs) - 1) // 2]) / 2";
const CHECK: &str = ".venv/bin/python -m unittest discover -s tests";

fn package() -> Room {
    let room = failing_project("a");
    room.write("src/calc/__init__.py", WRONG);
    room.write(
        "tests/test_calc.py",
        "import unittest\nfrom calc import median\n\nclass Median(unittest.TestCase):\n    \
         def test_even(self):\n        self.assertEqual(median([1, 2, 3, 4]), 2.5)\n",
    );
    room.write(
        "pyproject.toml",
        "[project]\nname = 'calc'\nversion = '1'\n[build-system]\nrequires = ['hatchling']\n\
         build-backend = 'hatchling.build'\n[tool.hatch.build]\ndev-mode-dirs = ['src']\n",
    );
    let script = format!(
        "git add src tests pyproject.toml; git commit -qm Package; {0} -m venv --without-pip .venv
        PYTHONPATH=$({0} -c 'import site; print(site.getsitepackages()[0])') \
        .venv/bin/python -m pip install --quiet --no-index --no-deps --no-build-isolation --editable .",
        python()
    );
    sh(&room, &script);
    room
}

/// Claude Code mends it at once. Codex waits for the file `go`, is wrong, and then mends it too.
fn model(room: &Room) -> Server {
    let file = room.path().canonicalize().unwrap().join("src/calc/__init__.py");
    let go = room.home().join("go");
    Server::start(move |request| {
        let shell = |line: String| Reply::Call("exec_command", json!({"cmd": line}));
        let returns = |value| format!("sed -i '2s|.*|    return {value}|' src/calc/__init__.py");
        let has_called = |mark: &str| request.text().contains(mark);
        match request.tool_results() {
            _ if !request.path.contains("/responses") => match request.tool_results() {
                0 => Reply::Call("Read", json!({"file_path": file})),
                1 => Reply::Call(
                    "Edit",
                    json!({"file_path": file, "old_string": "xs[len(xs) // 2]", "new_string": RIGHT}),
                ),
                2 => Reply::Call("Bash", json!({"command": CHECK})),
                _ => text("It averages the two in the middle."),
            },
            0 if !has_called("second and last try") => shell(returns("xs[0]")),
            _ if !go.exists() => Reply::Stall(""),
            _ if has_called("second and last try") && !has_called("# Even") => {
                shell(format!("{}; echo '# Even' >> src/calc/__init__.py; {CHECK}", returns(RIGHT)))
            }
            _ => text("Done."),
        }
    })
}

#[test]
#[ignore = "needs the coding agents"]
fn claude_code_and_codex_compete_through_a_kill_needs_coding_agents_needs_python() {
    let room = package();
    let server = model(&room);
    let command = |words: &[&str]| {
        let mut command =
            room.command(&[&["--json", "attempt", "--room", "r", "--as", "chair"], words].concat());
        sign_in(&room, &server, &mut command);
        command
    };
    let driver = Running::quiet(command(&["Fix it", "--with", "claude,codex", "--check", CHECK]));
    let first = room.entry(5);
    assert_eq!((&first["author"], &first["check"]["passed"]), (&json!("claude"), &json!(true)));
    eventually("Codex has edited its copy", || {
        server
            .requests()
            .into_iter()
            .find(|it| it.path.contains("/responses") && it.tool_results() > 0)
    });
    drop(driver);
    assert_eq!(room.read("src/calc/__init__.py"), WRONG);

    room.write("../home/go", "");
    let result: Value =
        serde_json::from_str(&Ran::from(command(&[]).output().unwrap()).ok()).unwrap();
    assert_eq!(each(&result, "seat"), json!(["claude", "codex"]));
    assert_eq!(
        (each(&result, "passed"), each(&result, "tries")),
        (json!([true, true]), json!([1, 2]))
    );
    assert_eq!(
        each(&result, "changed"),
        json!([["src/calc/__init__.py"], ["src/calc/__init__.py"]])
    );
    assert_eq!((&result["best"], room.read("src/calc/__init__.py")), (&json!(5), WRONG.into()));
    // Each agent's own test run saw its own edit.
    for attempt in result["attempts"].as_array().unwrap() {
        let events = room.events(&room.entry(attempt["seq"].as_u64().unwrap())["run"]);
        let ran = events.iter().rfind(|it| it["kind"] == "tool_result").unwrap().to_string();
        assert!(ran.contains("Ran 1 test") && ran.contains("OK"), "{ran}");
    }

    room.chair(&["adopt", "5", "--yes"]);
    sh(&room, CHECK);
    room.chair(&["commit", "--yes"]);
    assert_eq!(sh(&room, "git status --short"), "?? .substrate/\n");
    room.assert_sound();
}

#[test]
#[ignore = "needs the coding agents"]
fn a_command_that_outlives_claude_code_leaves_no_mount_points_needs_coding_agents() {
    let room = failing_project("claude");
    let server = calling(vec![
        ("Bash", json!({"command": "sleep 600", "run_in_background": true})),
        ("Bash", json!({"command": MEND})),
    ]);
    room.add("claude", &["--preset", "claude", "--model", "mock", "--tools", "exec"]);
    sh(&room, "touch mine; chmod a-w mine");
    let before = sh(&room, "ls -A");
    let _driver = attend(&room, &server);
    assert_eq!(room.round("Go.")[0]["changed"], json!(["n.txt"]));
    assert_eq!(sh(&room, "ls -A"), before);

    room.chair(&["revert", "3", "--yes"]);
    let mut command = room.command(&["--json", "attempt", "Go.", "--with", "claude"]);
    sign_in(&room, &server, &mut command);
    let result = serde_json::from_str(&Ran::from(command.output().unwrap()).ok()).unwrap();
    assert_eq!(each(&result, "changed"), json!([["n.txt"]]));
}

#[test]
#[ignore = "needs the coding agents"]
fn codex_finds_the_programs_of_the_environment_that_is_active_needs_coding_agents() {
    let room = failing_project("codex");
    let server = calling(vec![("exec_command", json!({"cmd": "mend"}))]);
    room.write(".venv/bin/mend", format!("#!/bin/sh\n{MEND}"));
    sh(&room, "chmod +x .venv/bin/mend");
    room.write("../home/.bash_profile", "PATH=/usr/bin:/bin");
    let mut command = room.command(&["--json", "attempt", "Go.", "--with", "codex"]);
    sign_in(&room, &server, &mut command);
    let path = command.get_envs().find(|it| it.0 == "PATH").unwrap().1.unwrap().display();
    command.env("PATH", format!("{}/.venv/bin:{path}", room.path().display()));
    let result = serde_json::from_str(&Ran::from(command.output().unwrap()).ok()).unwrap();
    assert_eq!(each(&result, "changed"), json!([["n.txt"]]));
}
