//! Environments and effects that a release stored open, whole, in this build.

use serde_json::json;
use substrate_test_support::tool_rig::Host;
use substrate_test_support::{project, stored_formats};

#[test]
fn a_stored_environment_keeps_its_effects_and_runs_no_call_twice() {
    for format in stored_formats() {
        let project = project!();
        project.copy_in(&format.join("host"), "state");
        let host = Host::start(&project, &["--state", "state"]);
        let call = |id: &str, name: &str, input| {
            let body = json!({"environmentId": "kept", "sessionId": "one", "id": id, "name": name, "input": input});
            host.route.send("call", body).unwrap()
        };
        assert_eq!(
            call("1", "Write", json!({"path": "note.txt", "content": "hello\n"}))["isError"],
            false
        );
        assert_eq!(call("4", "Read", json!({"path": "note.txt"}))["output"], "goodbye\n");

        let listed = host.route.send("listEffects", json!({"environmentId": "kept"})).unwrap();
        let effects = listed["effects"].as_array().unwrap();
        let tools: Vec<_> = effects.iter().map(|effect| &effect["tool"]).collect();
        assert_eq!(tools, ["Write", "Edit", "Bash", "Bash"]);
    }
}
