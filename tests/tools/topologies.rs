//! The `tool` producer, and the bundled topologies that use it.

use std::path::Path;

use serde_json::Value;
use substrate_test_support::{Project, Ran, Running, eventually, project, python};

fn events(run: &Value, kind: &str) -> Vec<Value> {
    let record = std::fs::read_to_string(run["record"].as_str().unwrap()).unwrap();
    let frames = record.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    frames.map(|mut frame| frame["event"].take()).filter(|event| event["kind"] == kind).collect()
}

fn coding_flow(project: &Project, programs: &Path) -> Ran {
    let mut command = project.command(&["--json", "demo", "run", "coding_flow"]);
    command.env("PATH", format!("{}:/usr/bin:/bin", programs.display()));
    command.output().unwrap().into()
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_tool_loop_really_runs_its_tools_and_replays_live() {
    let project = project!();
    let run = project.json(&["demo", "run", "tool_loop"]);
    let results: Vec<_> =
        events(&run, "tool_result").into_iter().map(|mut it| it["data"].take()).collect();
    assert_eq!(
        (&results[0]["changed"][0]["path"], &results[1]["exit_code"]),
        (&"fridays.sh".into(), &1.into())
    );
    assert_eq!(results[3]["output"], "Friday February\nFriday March\nFriday November\n");
    project.run(&["replay", run["run"].as_str().unwrap(), "--level", "3a", "--yes"]).ok();
    assert!(!project.path().join("fridays.sh").exists());
}

#[test]
#[ignore = "needs Python and bubblewrap"]
fn needs_python_needs_sandbox_coding_flow_runs_the_real_checkers() {
    let project = project!();
    let ran = coding_flow(&project, Path::new(&python()).parent().unwrap());
    let run: Value = serde_json::from_str(&ran.ok()).unwrap();
    let outputs: Vec<_> =
        events(&run, "tool_result").into_iter().map(|mut it| it["data"]["output"].take()).collect();
    assert!(
        outputs.iter().any(|it| it.as_str().unwrap().contains("Incompatible return value type"))
    );
    let last = outputs.last().unwrap().as_str().unwrap();
    for report in ["All checks passed!", "Success: no issues", "2 passed"] {
        assert!(last.contains(report), "{last}");
    }
    assert!(run["result"]["text"].as_str().unwrap().contains("\"-\".join"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_coding_flow_stops_at_once_when_a_checker_is_missing() {
    let project = project!();
    let missing = project.write("bin/ruff", "#!/bin/sh\nexec no-such-checker");
    std::fs::set_permissions(&missing, std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let ran = coding_flow(&project, missing.parent().unwrap());
    assert!(ran.status == Some(1) && ran.stderr.contains("must be on PATH"), "{ran:?}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_a_call_killed_midway_is_interrupted_and_never_runs_again() {
    let project = project!();
    let call = "{name: Bash, input: {command: 'echo once >> log; sleep 600'}}";
    project.write("t.yaml", format!("name: t\nproducers: {{shell: {{tool: exec}}}}\nstart: [{{producer: shell, input: {call}}}]"));
    let mut running = Running::quiet(project.command(&["run", "t.yaml"]));
    eventually("it runs", || project.path().join("log").metadata().ok().filter(|it| it.len() > 0));
    running.kill();

    let id = project.json(&["runs"])["run"].take();
    let resumed = project.run(&["--json", "run", "--resume", id.as_str().unwrap()]);
    assert_eq!(events(&serde_json::from_str(&resumed.stdout).unwrap(), "interrupted").len(), 1);
    project.run(&["replay", id.as_str().unwrap(), "--level", "3b"]).ok();
    assert_eq!(project.read("log"), "once\n");
}

#[test]
fn an_own_workspace_lies_beside_the_record() {
    let project = project!();
    let call = "{name: Write, input: {path: f, content: x}}";
    project.write("t.yaml", format!("name: t\nproducers: {{save: {{tool: write, workspace: own}}}}\nstart: [{{producer: save, input: {call}}}]"));
    let run = project.json(&["run", "t.yaml"]);
    assert!(Path::new(run["record"].as_str().unwrap()).with_file_name("workspace/f").exists());
    assert!(!project.path().join("f").exists());
}
