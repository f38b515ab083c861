//! Tool calls and requests to a host. After each refusal, the same environment serves on.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use substrate_test_support::tool_rig::{Environment, Host, Route, http};
use substrate_test_support::{Running, http, text};

use crate::case::{Case, MIB, endless_server, explains, has};

impl Case {
    /// A host, with an environment on the project that may run commands.
    fn tools(&self, mut policy: Value) -> (Host, Environment) {
        let host = Host::start(self, &[]);
        policy["process"]["allowExec"] = true.into();
        let workspace = json!({"kind": "existing", "root": self.path()});
        let environment = host.route.environment(json!({"workspace": workspace, "policy": policy}));
        (host, environment)
    }
}

#[track_caller]
fn refuses(tools: &Environment, (tool, input): (&str, Value), cause: &str, cure: &str) {
    explains(&tools.call(tool, input)["error"], cause, cure);
    assert_eq!(tools.call("Glob", json!({"pattern": "none"}))["isError"], false);
}

#[track_caller]
fn refuses_to_create(host: &Host, options: Value, cause: &str, cure: &str) {
    explains(&host.route.send("createEnvironment", options).unwrap_err(), cause, cure);
}

fn bash(command: &str) -> (&'static str, Value) {
    ("Bash", json!({"command": command}))
}

#[test]
fn file() {
    let case = Case::of("A written or edited file", "64 MiB").with_heap(512);
    let (host, tools) = case.tools(json!({}));
    case.sparse("huge", 1 << 40);
    case.write("small", "x".repeat(100_000));
    let edit = |path, new: &str| {
        ("Edit", json!({"path": path, "oldString": "x", "newString": new, "replaceAll": true}))
    };
    refuses(&tools, edit("huge", ""), "64 MiB", "smaller parts");
    refuses(&tools, edit("small", &"y".repeat(100_000)), "64 MiB", "smaller parts");
    let write = tools.request("1", "Write", json!({"path": "small", "content": "LONG"}));
    let write = write.to_string().replace("LONG", &"y".repeat(64 * MIB + 1));
    let (_, answer) =
        http(host.port, "POST /v1/call", &host.route.authorization(), &write).unwrap();
    explains(&answer["error"], "64 MiB", "smaller parts");
    assert_eq!(case.read("small"), "x".repeat(100_000));
    assert_eq!(tools.call("Read", json!({"path": "huge"}))["truncated"], true);
}

#[test]
fn command() {
    let case = Case::of("A command; its nesting under `allowedCommands`", "1 MiB; 32 levels");
    let (_host, tools) = case.tools(json!({"process": {"allowedCommands": ["echo"]}}));
    refuses(&tools, bash(&":".repeat(MIB + 1)), "1 MiB", "smaller parts");
    let nested = "echo $(".repeat(100_000) + &")".repeat(100_000);
    refuses(&tools, bash(&nested), "nest", "echo");
}

#[test]
#[ignore = "needs a sandbox"]
fn output_needs_sandbox() {
    let case = Case::of(
        "`maxOutputBytes`",
        "1 MiB by default, 40,000 bytes for seats and MCP, 64 MiB at most",
    );
    let (host, tools) = case.tools(json!({}));
    let policy = json!({"policy": {"maxOutputBytes": 64 * MIB + 1}});
    refuses_to_create(&host, policy, "`maxOutputBytes`", "1 to 67108864");
    let cut = tools.bash("yes | head -c 2000000; echo last");
    assert!(cut["truncated"] == true && text(&cut["output"]).len() < MIB + 100);
    ["[Output cut: ", "last"].iter().for_each(|words| has(text(&cut["output"]), words));
    refuses(&tools, bash("yes"), "far past the output limit", "to a file");

    case.write("long", "line\n".repeat(10_000));
    let read = json!({"producer": "p", "input": {"name": "Read", "input": {"path": "long"}}});
    case.write(
        "t.yaml",
        json!({"producers": {"p": {"tool": "read"}}, "start": [read]}).to_string(),
    );
    has(&text(&case.json(&["run", "t.yaml"])["result"]["output"])[39_990..], "offset");
}

#[test]
#[ignore = "needs a sandbox"]
fn duration_needs_sandbox() {
    let case = Case::of("`maxDurationMs`", "5 minutes by default, 24 hours at most");
    let (host, tools) = case.tools(json!({"maxDurationMs": 100}));
    let policy = json!({"policy": {"maxDurationMs": 86_400_001}});
    refuses_to_create(&host, policy, "`maxDurationMs`", "1 to 86400000");
    refuses(&tools, bash("sleep 600"), "timed out after 100 ms", "`maxDurationMs`");
    assert_eq!(
        host.route.send("createEnvironment", json!({})).unwrap()["policy"]["maxDurationMs"],
        300_000
    );
}

#[test]
#[ignore = "needs a sandbox"]
fn memory_needs_sandbox() {
    let case = Case::of("`process.maxMemoryBytes`", "Half the machine's memory by default");
    let (_host, tools) = case.tools(json!({"process": {"maxMemoryBytes": 48 * MIB}}));
    // Each is well below the cap by itself.
    let hold = "(head -c 20M /dev/zero; sleep 600) | tail";
    let several = format!("echo kept > made; for n in 1 2 3 4; do {hold} & done; wait");
    refuses(&tools, bash(&several), "more than 48 MiB of memory", "`process.maxMemoryBytes`");
    assert_eq!(tools.bash("cat made")["output"], "kept\n");
}

#[test]
#[ignore = "needs a sandbox"]
fn processes_needs_sandbox() {
    let case = Case::of("`process.maxProcesses`", "2,048 by default, 16,384 at most");
    let (host, tools) = case.tools(json!({"process": {"maxProcesses": 50}}));
    let policy = json!({"policy": {"process": {"maxProcesses": 16_385}}});
    refuses_to_create(&host, policy, "`process.maxProcesses`", "1 to 16384");
    let start =
        |count, seconds| format!("for n in $(seq {count}); do sleep {seconds} & done; wait");
    refuses(&tools, bash(&start(60, 600.0)), "more than 50 processes", "`process.maxProcesses`");
    assert_eq!(tools.bash(&start(40, 0.3))["isError"], false);
}

#[test]
#[ignore = "needs a sandbox"]
fn covered_files_needs_sandbox() {
    let case = Case::of("Secret files and `.git` folders that a sandbox covers", "About 2,500");
    case.fill(3000, |number| format!("{number}/.git"));
    let (_host, tools) = case.tools(json!({}));
    refuses(&tools, bash("touch ran"), "no sandbox", "over 2,500");
    assert!(!case.path().join("ran").exists());
}

#[test]
fn path() {
    let case = Case::of("A path; links followed", "4,096 bytes; 40");
    let (_host, tools) = case.tools(json!({}));
    let read = |path: &str| ("Read", json!({"path": path}));
    refuses(&tools, read(&"a/".repeat(2049)), "at most 4096 bytes", "Correct the path");
    case.write("0", "found");
    (1..=41).for_each(|n| symlink((n - 1).to_string(), case.path().join(n.to_string())).unwrap());
    refuses(&tools, read("41"), "symbolic links", "Check the path");
    assert_eq!(tools.call("Read", read("40").1)["output"], "found");
}

#[test]
fn pattern() {
    let case = Case::of("A search's pattern", "10,000 bytes, 100 braces");
    let (_host, tools) = case.tools(json!({}));
    for (tool, pattern) in [("Glob", "{".repeat(101)), ("Grep", "x".repeat(10_001))] {
        refuses(
            &tools,
            (tool, json!({"pattern": pattern})),
            "10000 bytes or 100 braces",
            "several",
        );
    }
    let nested = "(".repeat(4000) + &")".repeat(4000);
    refuses(&tools, ("Grep", json!({"pattern": nested})), "not valid", "backslash");
}

#[test]
fn results() {
    let case = Case::of("A search's results; a line from `Grep`", "10,000; 500 bytes");
    let (_host, tools) = case.tools(json!({}));
    case.write("f", format!("{}\n{}", "x".repeat(501), "x\n".repeat(10_000)));
    let found = tools.call("Grep", json!({"pattern": "x"}));
    has(text(&found["output"]), &format!("f:1:{} […]\n", "x".repeat(500)));
    has(text(&found["output"]), "Cut after 10000 results. Narrow the search.");
}

#[test]
#[ignore = "needs a sandbox"]
fn effects_needs_sandbox() {
    let case = Case::of("File effects of one call; bytes hashed for them", "10,000; 256 MiB");
    let (_host, tools) = case.tools(json!({}));
    let large = tools.bash("truncate -s 1T large; echo > small");
    let hashed = |place: usize| large["effects"][place]["after"].is_string();
    assert_eq!([hashed(1), hashed(2)], [false, true], "{large}");
    let replaced = tools.call("Write", json!({"path": "large", "content": ""}));
    assert!(replaced["isError"] == false && replaced["effects"][0]["before"].is_null());
    let many = tools.bash("seq 10001 | xargs touch");
    has(text(&many["output"]), "10001 files changed; the effects list 10000");
    assert!(case.path().join("10001").exists());
}

#[test]
fn artifact_and_request() {
    let case = Case::of("An artifact; a request to the host", "256 MiB; 384 MiB");
    let (host, tools) = case.tools(json!({}));
    case.sparse("large", 256 * MIB + 1);
    explains(&tools.send("exportWorkspace", json!({})).unwrap_err(), "256 MiB", "smaller parts");
    let promised = format!("{}Content-Length: {}\r\n", host.route.authorization(), 384 * MIB + 1);
    let answer = http::send("POST", &format!("{}/v1/call", host.url()), &promised, b"");
    explains(&answer.json()["error"], "384 MiB", "smaller parts");
}

/// It is larger than all the memory that its host may have.
#[test]
fn artifact_in_little_memory() {
    let case = Case::of("An artifact; a request to the host", "256 MiB; 384 MiB").with_heap(32);
    let (_host, tools) = case.tools(json!({}));
    case.sparse("large", 32 * MIB);
    let artifact = tools.send("exportWorkspace", json!({})).unwrap();
    let copy = case.home().join("copy");
    tools.send("materializeArtifact", json!({"artifact": artifact, "directory": copy})).unwrap();
    assert_eq!(copy.join("large").metadata().unwrap().len(), 32 * MIB as u64);
}

#[test]
fn hosts_answer() {
    let case = Case::of("What a host answers a worker", "1 GiB");
    let (host, broker) =
        (endless_server("content-length: 1073741825", " "), case.home().join("calls"));
    let worker = case.command(&["worker", "--broker", broker.to_str().unwrap(), "--host", &host]);
    let _worker = Running::ready(worker).unwrap();
    let refusal = Route::Directory(broker).send("listEnvironments", json!({})).unwrap_err();
    explains(&refusal, "over 1 GiB", "`--host`");
}

#[test]
fn ids() {
    let case = Case::of("An environment's or session's id; a call's id", "128 bytes; 256 bytes");
    let (host, tools) = case.tools(json!({}));
    let id = "x".repeat(257);
    refuses_to_create(&host, json!({"environmentId": id[..129]}), "environment's id", "up to 128");
    let session = tools.send("createSession", json!({"sessionId": id[..129]}));
    explains(&session.unwrap_err(), "session's id", "up to 128");
    let write = |id| tools.call_as(id, "Write", json!({"path": "f", "content": ""}));
    explains(&write(&id)["error"], "1 to 256 bytes", "short id");
    assert!(!case.path().join("f").exists() && write(&id[1..])["isError"] == false);
}

#[test]
fn time_to_live() {
    let case = Case::of("An environment's time to live", "10 years");
    let (host, most) = (Host::start(&case, &[]), 3650 * 86_400_000_u64);
    refuses_to_create(&host, json!({"ttlMs": most + 1}), "`ttlMs`", &most.to_string());
    host.route.send("createEnvironment", json!({"ttlMs": most})).unwrap();
}
