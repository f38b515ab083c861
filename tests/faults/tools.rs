//! Faults in a tool host, while it runs calls that each leave a mark in the workspace.

use std::collections::HashMap;

use rand::RngExt;
use serde_json::{Value, json};
use substrate_test_support::tool_rig::{Environment, Route};
use substrate_test_support::{Project, project, text};

use crate::injector::{Fault, Injector};
use crate::service::Service;
use crate::trial::{Probe, exactly_once};

/// A request, and the result that its first try got.
pub type Sent = (Value, Option<Value>);

pub fn workspace(project: &Project, route: &Route) -> Environment {
    project.write("edits", "END");
    route.environment_on(project.path())
}

/// A request whose every run shows in the files.
pub fn mark(environment: &Environment, tool: usize, id: &str) -> Value {
    let (name, input) = match tool {
        0 => ("Bash", json!({"command": format!("echo {id} >> commands")})),
        1 => (
            "Edit",
            json!({"path": "edits", "oldString": "END", "newString": format!("{id}\nEND")}),
        ),
        _ => ("Write", json!({"path": format!("written/{id}"), "content": id})),
    };
    environment.request(id, name, input)
}

/// Sends each request again, and holds the results against the files and the effects.
pub fn check_marks(project: &Project, environment: &Environment, fault: Fault, calls: &[Sent]) {
    let again = |(request, first): &Sent| {
        let result = environment.route.send("call", request.clone()).unwrap();
        // What failed before it was journalled may be tried anew.
        let is_final = |first: &&Value| first["isError"] == false || first["effects"].is_array();
        first.iter().filter(is_final).for_each(|first| assert_eq!(*first, result));
        let is_expected = match (result["error"]["code"].as_str(), fault) {
            (None, _) | (Some("interrupted"), Fault::Kill) => true,
            (_, Fault::Kill | Fault::ClockSetBack | Fault::DroppedConnection) => false,
            _ => true,
        };
        assert!(is_expected, "{result}");
        result
    };
    let results: Vec<_> = calls.iter().map(again).collect();

    let written = project.path().join("written").read_dir().into_iter().flatten().flatten();
    let shared = ["commands", "edits"].map(|name| project.path().join(name));
    let files = written.map(|entry| entry.path()).chain(shared);
    let files: Vec<_> =
        files.map(|path| std::fs::read_to_string(path).unwrap_or_default()).collect();
    let marks: Vec<_> = files.iter().flat_map(|it| it.lines()).filter(|it| *it != "END").collect();
    let effects = |result: &Value| result["effects"].as_array().cloned().unwrap_or_default();
    // Even a call that failed tells of each file that it changed, and of no other.
    let changed = |result: &&Value| {
        effects(result).iter().any(|it| it["kind"] == "created" || it["kind"] == "modified")
    };
    assert!(results.iter().all(|result| result["isError"] == true || changed(&result)));
    let (told, untold): (Vec<_>, Vec<_>) = results.iter().partition(changed);
    // A command can be cut short between making a file and writing to it.
    let is_command = |result: &&Value| result["effects"][0]["tool"] == "Bash";
    let is_cut = |result: &&Value| is_command(result) && result["isError"] == true;
    let (cut, sure): (Vec<_>, Vec<_>) = told.into_iter().partition(is_cut);
    // A failing disk can keep the host from learning what a command did.
    let unknown = untold.into_iter().filter(|it| is_command(it) && fault == Fault::IoError);
    let id = |result| text(Value::get(result, "id").unwrap());
    exactly_once(marks, sure.into_iter().map(id), cut.into_iter().chain(unknown).map(id));

    let mut listed = HashMap::<String, Vec<Value>>::new();
    for effect in environment.effects() {
        listed.entry(text(&effect["callId"]).into()).or_default().push(effect);
    }
    for result in &results {
        assert_eq!(listed.remove(id(result)).unwrap_or_default(), effects(result));
    }
    assert!(listed.is_empty(), "{listed:?}");
    let names = project.path().read_dir().unwrap().flatten().map(|it| it.file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().ends_with(".tmp")).count(), 0);
}

fn survive(fault: Fault, quick: usize) {
    let mut trial = Probe::new("tool calls", fault.name(), quick);
    let mut injector = Injector::new(fault);
    while trial.goes_on() {
        let (project, mut calls) = (project!(), Vec::new());
        let mut host = Service::start(&project, &injector, &["host"]);
        let environment = workspace(&project, &host.route());
        while trial.goes_on() && calls.len() < 100 {
            let id = format!("n{}e", calls.len());
            let request = mark(&environment, trial.random.random_range(0..3), &id);
            injector.arm(&mut trial);
            let first = environment.route.send_once("call", &request);
            let strike = injector.heal(&mut trial);
            println!("{id}: {strike:?}");
            assert!(strike.is_some() || matches!(first, Some(Ok(_))), "{first:?}");
            let may_be_silent = matches!(fault, Fault::Kill | Fault::DroppedConnection);
            assert!(first.is_some() || may_be_silent, "{strike:?}");
            host.restart_if_killed(&injector, &strike);
            // Whoever runs a host with a failing disk often restarts it.
            if trial.random.random_ratio(1, 8) {
                host.restart(&injector);
            }
            calls.push((request, first.and_then(Result::ok)));
        }
        check_marks(&project, &environment, fault, &calls);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn kill_needs_sandbox() {
    survive(Fault::Kill, 40);
}

#[test]
#[ignore = "needs bubblewrap"]
fn full_disk_needs_sandbox() {
    survive(Fault::FullDisk, 30);
}

#[test]
#[ignore = "needs bubblewrap"]
fn read_only_folder_needs_sandbox() {
    survive(Fault::ReadOnly, 30);
}

#[test]
#[ignore = "needs bubblewrap"]
fn failing_sync_needs_sandbox() {
    survive(Fault::FailingSync, 30);
}

#[test]
#[ignore = "needs bubblewrap"]
fn io_error_needs_sandbox() {
    survive(Fault::IoError, 40);
}

#[test]
#[ignore = "needs bubblewrap and faketime"]
fn clock_set_back_needs_sandbox_needs_faketime() {
    survive(Fault::ClockSetBack, 10);
}

#[test]
#[ignore = "needs bubblewrap"]
fn dropped_connection_needs_sandbox() {
    survive(Fault::DroppedConnection, 20);
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_an_interrupted_command_changed_is_among_its_effects_needs_sandbox() {
    let (project, injector) = (project!(), Injector::new(Fault::Kill));
    for name in ["kept", "changed", "removed", "by hand"] {
        project.write(name, "old");
    }
    let mut host = Service::start(&project, &injector, &["host"]);
    let environment = host.route().environment_on(project.path());
    environment.bash("echo earlier > earlier; rm kept");
    project.write("by hand", "between two commands");
    let command = "echo new > changed; rm removed; mkdir in; echo new > in/made; sleep 600";
    let request = environment.request("cut", "Bash", json!({"command": command}));
    std::thread::scope(|threads| {
        threads.spawn(|| environment.route.send_once("call", &request));
        let made = || project.path().join("in/made").metadata().ok().filter(|it| it.len() > 0);
        substrate_test_support::eventually("it has changed them", made);
        host.restart(&injector);
    });

    let result = environment.route.send("call", request).unwrap();
    assert_eq!(result["error"]["code"], "interrupted");
    let effects = result["effects"].as_array().unwrap();
    let brief = |it: &Value| json!([it["kind"], it["path"], it["before"].is_string()]);
    assert_eq!(
        Value::from_iter(effects.iter().map(brief)),
        json!([
            ["interrupted", null, false],
            ["modified", "changed", true],
            ["created", "in/made", false],
            ["deleted", "removed", true],
        ])
    );
    assert_eq!(effects[1]["after"], effects[2]["after"]);
    assert!(environment.effects().ends_with(effects));
}

/// The second call finds the first without an end in the journal, and a disk that fails it too.
#[test]
fn a_second_fault_changes_no_result_and_leaves_no_draft() {
    let mut trial = Probe::scaled("tool calls", "two faults in a row", 0, 0.0);
    for (fault, steps) in [(Fault::IoError, 18), (Fault::ReadOnly, 6)] {
        let (project, mut injector, mut calls) = (project!(), Injector::new(fault), Vec::new());
        let host = Service::start(&project, &injector, &["host"]);
        let environment = workspace(&project, &host.route());
        for (first, second) in
            (0..steps).flat_map(|first| (0..4).map(move |second| (first, second)))
        {
            for step in [first, second, usize::MAX] {
                let request = mark(&environment, 1, &format!("n{}e", calls.len()));
                injector.arm_when(&mut trial, move |passed| passed == step);
                let result = environment.route.send("call", request.clone());
                injector.heal(&mut trial);
                calls.push((request, result.ok()));
            }
        }
        check_marks(&project, &environment, fault, &calls);
    }
}
