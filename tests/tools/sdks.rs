//! Builds each SDK as a package, installs it outside the checkout, and runs the same scenario
//! over every transport.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use substrate_test_support::tool_rig::{Host, Nats, succeeds, worker};
use substrate_test_support::{Project, project, python, source};

fn build(project: &Project, packages: &[&str]) -> Vec<PathBuf> {
    let folder = project.home().join("packages");
    let mut command = Command::new(source("engine/clients/build"));
    command.env("PYTHON", python()).env("SUBSTRATE_RUNTIME_BIN", &project.binary);
    succeeds(project, command.arg(&folder).args(packages));
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Runs `script` with the options for each way to a host.
fn over_every_transport(project: &Project, script: impl Fn() -> Command) {
    let host = Host::start(project, &[]);
    let nats = Nats::start(project.home().join("nats"));
    let folder = project.home().join("broker").display().to_string();
    let _workers = [&folder, &nats.url].map(|broker| worker(project, broker, &host));
    for options in [
        json!({}),
        json!({"host": {"kind": "http", "baseUrl": host.url()}}),
        json!({"broker": folder}),
        json!({"broker": "fresh", "worker": {"kind": "managed", "id": "mine"}}),
        json!({"broker": nats.url}),
    ] {
        assert_eq!(succeeds(project, script().arg(options.to_string())), "passed\n", "{options}");
    }
    assert_eq!(
        host.route.send("listEnvironments", json!({})).unwrap()["environmentIds"],
        json!([])
    );
}

fn copy_script(project: &Project, name: &str) -> PathBuf {
    project.write(name, std::fs::read(source("tests/tools").join(name)).unwrap())
}

#[test]
#[ignore = "needs Python, nats-server and bubblewrap"]
fn needs_python_needs_nats_needs_sandbox_the_python_sdk_passes_the_scenario() {
    let project = project!();
    let wheels = build(&project, &["python", "runtime"]);
    succeeds(&project, Command::new(python()).args(["-m", "venv", "--without-pip", "venv"]));
    let installed = project.path().join("venv/bin/python");
    let mut pip = Command::new(python());
    pip.args(["-m", "pip", "--python"])
        .arg(&installed)
        .args(["install", "--no-index"])
        .args(wheels);
    succeeds(&project, &mut pip);

    // No variable names the binary, so it can only come from the wheel.
    let scenario = copy_script(&project, "scenario.py");
    over_every_transport(&project, || {
        let mut command = Command::new(&installed);
        command.args(["-W", "error"]).arg(&scenario).env_remove("SUBSTRATE_RUNTIME_BIN");
        command
    });
    let version = succeeds(
        &project,
        Command::new(project.path().join("venv/bin/substrate")).arg("--version"),
    );
    assert!(version.starts_with("substrate "));

    project.json(&["topology", "new", "plan.py"]);
    let mut plan = Command::new(&installed);
    plan.args(["-W", "error", "plan.py"]).env_remove("SUBSTRATE_RUNTIME_BIN");
    assert_eq!(succeeds(&project, &mut plan), "RECORD\n");
}

#[test]
#[ignore = "needs Python, Node.js, nats-server and bubblewrap"]
fn needs_python_needs_node_needs_nats_needs_sandbox_the_typescript_sdk_passes_the_scenario() {
    let project = project!();
    let package = build(&project, &["typescript"]);
    project.write("package.json", "{}");
    succeeds(
        &project,
        Command::new("npm").args(["install", "--offline", "--no-audit"]).args(package),
    );
    let scenario = copy_script(&project, "scenario.mjs");
    over_every_transport(&project, || {
        let mut command = Command::new("node");
        command.arg(&scenario).env("SUBSTRATE_RUNTIME_BIN", &project.binary);
        command
    });
}

fn run_with_the_sdks_source(project: &Project, script: &str) -> String {
    let mut command = Command::new(python());
    command.arg("-B").arg(source("tests/tools").join(Path::new(script)));
    command
        .env("PYTHONPATH", source("engine/clients/python"))
        .env("SUBSTRATE_RUNTIME_BIN", &project.binary);
    succeeds(project, &mut command)
}

#[test]
#[ignore = "needs Python and bubblewrap"]
fn needs_python_needs_sandbox_the_anthropic_client_drives_the_tools() {
    assert_eq!(run_with_the_sdks_source(&project!(), "anthropic_loop.py"), "It prints 42.\n");
}

#[test]
#[ignore = "needs Python"]
fn needs_python_an_environment_outlives_its_handle_its_owner_and_its_host() {
    assert_eq!(run_with_the_sdks_source(&project!(), "lifetimes.py"), "passed\n");
}
