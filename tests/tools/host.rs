//! `substrate host`: who may use it, and how long environments live.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use substrate_test_support::tool_rig::{Environment, Host, Route, http};
use substrate_test_support::{eventually, project, source};

#[test]
fn only_health_is_open_and_web_pages_are_refused() {
    let project = project!();
    let host = Host::start(&project, &[]);
    let (token, status) = (host.route.authorization(), |line, headers: &str| {
        http(host.port, line, headers, "{}").unwrap().0
    });
    assert_eq!(status("GET /health", ""), 200);
    for line in ["GET /openapi.json", "POST /v1/listEnvironments", "GET /nothing"] {
        assert_eq!(status(line, ""), 401);
        assert_eq!(status(line, "Authorization: Bearer wrong\r\n"), 401);
        assert_eq!(status(line, &format!("{token}Origin: http://localhost\r\n")), 403);
    }
    assert_eq!(status("POST /v1/listEnvironments", &token), 200);
    let Route::Http { token, .. } = &host.route else { unreachable!() };
    assert_eq!(token.metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn every_reference_in_the_openapi_document_resolves() {
    let project = project!();
    let host = Host::start(&project, &[]);
    let (_, document) =
        http(host.port, "GET /openapi.json", &host.route.authorization(), "").unwrap();
    assert!(document["paths"]["/v1/call"]["post"].is_object());
    let text = document.to_string();
    let references: Vec<_> =
        text.split(r##""$ref":"#"##).skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(references.len() > 20);
    references.iter().for_each(|it| assert!(document.pointer(it).is_some(), "{it}"));
}

#[test]
fn a_bad_request_names_its_cause_and_makes_nothing() {
    let project = project!();
    let host = Host::start(&project, &[]);
    for (request, words) in [
        (json!({"policy": {"proces": {}}}), "Did you mean `process`?"),
        (json!({"policy": {"process": {"allowExec": "yes"}}}), "policy.process.allowExec"),
        (json!({"policy": {"readRoots": ["/workspace/../etc"]}}), "not inside /workspace"),
        (json!({"policy": {"maxOutputBytes": 0}}), "maxOutputBytes"),
        (json!({"workspace": {"kind": "new", "root": "x"}}), "unknown field `root`"),
        (
            json!({"workspace": {"kind": "existing", "root": project.path().join("no")}}),
            "can't be a workspace",
        ),
        (json!({"environmentId": "../up"}), "can't be the environment's id"),
        (json!({"ttlMs": u64::MAX}), "out of range"),
    ] {
        let error = host.route.send("createEnvironment", request).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    let folder = project.home().join(".local/state/substrate/host/environments");
    assert_eq!(folder.read_dir().unwrap().count(), 0);
    let deep = format!(r#"{{"input":{}"#, "[".repeat(100_000));
    assert_eq!(
        http(host.port, "POST /v1/call", &host.route.authorization(), &deep).unwrap().0,
        400
    );
}

#[test]
fn environments_sessions_and_results_survive_a_restart() {
    let project = project!();
    let mut host = Host::start(&project, &[]);
    let environment = host.route.environment(json!({"environmentId": "kept"}));
    environment.send("createSession", json!({"sessionId": "closed"})).unwrap();
    environment.send("closeSession", json!({"sessionId": "closed"})).unwrap();
    environment.call("Write", json!({"path": "f", "content": "x"}));
    let grow = || {
        environment.call_as("1", "Edit", json!({"path": "f", "oldString": "x", "newString": "xy"}))
    };
    let (first, effects) = (grow(), environment.effects());

    let other = Host::start(&project, &[]);
    let ask = |host: &Host| host.route.send("getEnvironment", json!({"environmentId": "kept"}));
    assert_eq!(ask(&other).unwrap_err()["code"], "environment_elsewhere");
    host.restart(&project);

    assert_eq!((grow(), environment.effects()), (first, effects));
    assert_eq!(environment.call("Read", json!({"path": "f"}))["output"], "xy");
    let sessions = environment.send("listSessions", json!({})).unwrap();
    assert_eq!(sessions["sessions"].as_array().unwrap().len(), 1);
    assert_eq!(
        environment.send("createEnvironment", json!({})).unwrap_err()["code"],
        "environment_exists"
    );
    drop(host);
    assert!(ask(&other).is_ok());
}

#[test]
fn an_end_removes_a_new_workspace_and_never_an_existing_one() {
    let project = project!();
    let host = Host::start(&project, &["--state", "../state"]);
    project.write("mine", "kept");
    let workspace = json!({"kind": "existing", "root": project.path()});
    host.route.environment_on(project.path()).send("destroyEnvironment", json!({})).unwrap();
    for options in [json!({"ttlMs": 1, "workspace": workspace}), json!({"ttlMs": 1})] {
        host.route.send("createEnvironment", options).unwrap();
    }
    let is_empty =
        |name| project.path().join("../state").join(name).read_dir().unwrap().count() == 0;
    eventually("both expire unasked", || {
        (is_empty("environments") && is_empty("removed")).then_some(())
    });
    assert_eq!(project.read("mine"), "kept");
}

#[test]
fn a_managed_host_stops_when_its_owner_is_gone() {
    let project = project!();
    let mut command = project.command(&["host", "--listen=127.0.0.1:0", "--managed"]);
    command.stdin(Stdio::piped());
    let mut host = Host::of(&project, command);
    drop(host.process.0.stdin.take());
    assert!(host.process.0.wait().unwrap().success());
}

#[test]
fn an_artifact_restores_files_modes_and_links_into_an_empty_folder_only() {
    let project = project!();
    let host = Host::start(&project, &[]);
    let long = format!("{}/{}", "d".repeat(90), "é".repeat(90));
    std::fs::set_permissions(project.write(&long, [0, 255]), PermissionsExt::from_mode(0o751))
        .unwrap();
    project.write(".substrate/private", "");
    std::fs::create_dir(project.path().join("empty")).unwrap();
    symlink("../home", project.path().join("link")).unwrap();
    let artifact =
        host.route.environment_on(project.path()).send("exportWorkspace", json!({})).unwrap();

    let target = project.home().join("copy");
    let unpack = |artifact: &Value| {
        host.route.send("materializeArtifact", json!({"artifact": artifact, "directory": target}))
    };
    let mut tampered = artifact.clone();
    tampered["data"] = format!("B{}", &artifact["data"].as_str().unwrap()[1..]).into();
    assert_eq!(unpack(&tampered).unwrap_err()["code"], "bad_artifact");
    assert!(!target.exists());
    unpack(&artifact).unwrap();
    assert_eq!(unpack(&artifact).unwrap_err()["code"], "target_in_use");

    assert_eq!(std::fs::read(target.join(&long)).unwrap(), [0, 255]);
    assert_eq!(target.join(&long).metadata().unwrap().permissions().mode() & 0o777, 0o751);
    assert_eq!(target.join("link").read_link().unwrap().to_str(), Some("../home"));
    assert!(target.join("empty").is_dir() && !target.join(".substrate").exists());
}

#[test]
fn an_artifact_with_a_right_checksum_still_writes_nothing_outside() {
    let project = project!();
    let (host, outside) = (Host::start(&project, &[]), project.home().join("outside"));
    std::fs::create_dir(&outside).unwrap();
    let absolute = outside.join("planted").display().to_string();
    for name in ["../planted", "link/planted", &absolute, "link"] {
        let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        header.set_size(0);
        header.set_mode(0o644);
        let mut link = header.clone();
        link.set_entry_type(tar::EntryType::Symlink);
        archive.append_link(&mut link, "link", &outside).unwrap();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_cksum();
        archive.append(&header, std::io::empty()).unwrap();
        let archive = archive.into_inner().unwrap();
        let checksum = format!("sha256:{}", hex::encode(Sha256::digest(&archive)));
        let data = BASE64_STANDARD.encode(&archive);
        let artifact = json!({"checksum": checksum, "bytes": archive.len(), "data": data});
        let request = json!({"artifact": artifact, "directory": outside.join("target")});
        let refusal = host.route.send("materializeArtifact", request).unwrap_err();
        assert!(refusal["code"] == "bad_artifact" && refusal["message"].to_string().contains(name));
        assert_eq!(outside.read_dir().unwrap().count(), 0);
    }
}

#[test]
fn an_artifact_unpacks_however_a_client_spells_its_json() {
    let project = project!();
    let host = Host::start(&project, &[]);
    let contents: Vec<u8> = (0..=255).cycle().take(2000).collect();
    project.write("f", &contents);
    let artifact =
        host.route.environment_on(project.path()).send("exportWorkspace", json!({})).unwrap();
    let spellings = [
        serde_json::to_string_pretty(&artifact).unwrap().replace('\n', "\r\n"),
        artifact.to_string().replace('/', "\\/").replace('+', "\\u002B").replace('=', "\\u003d"),
        artifact.to_string().replace("\"data\"", "\"d\\u0061ta\""),
    ];
    for (number, artifact) in spellings.iter().enumerate() {
        let target = project.home().join(format!("\"data\":\"{number}"));
        let request =
            format!("\u{feff}{{\"directory\":{},\"artifact\":{artifact}}}", json!(target));
        let token = host.route.authorization();
        let answer = http(host.port, "POST /v1/materializeArtifact", &token, &request);
        assert_eq!(answer, Some((200, json!({}))));
        assert_eq!(std::fs::read(target.join("f")).unwrap(), contents);
    }
}

/// The client sends all before it reads, as most do.
#[test]
fn a_refusal_reaches_a_client_that_is_still_sending() {
    let project = project!();
    let (host, long) = (Host::start(&project, &[]), "x".repeat(16 << 20));
    let (status, answer) = http(host.port, "POST /v1/call", "", &long).unwrap();
    assert!(status == 401 && answer["error"]["hint"].to_string().contains("Authorization"));
    let status = |line: &str, headers: &str| http(host.port, line, headers, "").unwrap().0;
    assert_eq!(status(&format!("GET /{}", &long[..70_000]), ""), 414);
    assert_eq!(status(&format!("GET /{long}"), ""), 431);
    assert_eq!(status("GET /health", &"A: b\r\n".repeat(100)), 431);
}

/// Its host was stopped in the middle of a third call.
#[test]
fn an_environment_stored_in_format_1_opens_whole() {
    let project = project!();
    for name in ["environment.json", "journal.jsonl", "workspace/f"] {
        let stored = std::fs::read(source("tests/tools/format_1").join(name)).unwrap();
        project.write(&format!("state/environments/kept/{name}"), stored);
    }
    let host = Host::start(&project, &["--state", "state"]);
    let environment = Environment { route: host.route.clone(), id: "kept".into() };
    let kinds: Vec<_> = environment.effects().iter().map(|it| it["kind"].clone()).collect();
    assert_eq!(kinds, ["created", "ran", "modified", "interrupted"]);
    let again = environment.call_as("2", "Bash", json!({"command": "echo two >> f; echo done"}));
    assert_eq!(again["output"], "done\n");
    assert_eq!(environment.call("Read", json!({"path": "f"}))["output"], "one\ntwo\n");
}

#[test]
fn a_projects_secret_files_are_hidden_until_the_policy_allows_them() {
    let project = project!();
    let host = Host::start(&project, &[]);
    project.write(".env", "Pelican");
    let workspace = json!({"kind": "existing", "root": project.path()});
    let [closed, open] = [json!({}), json!({"allowSecretFiles": true})]
        .map(|policy| host.route.environment(json!({"workspace": workspace, "policy": policy})));
    assert_eq!(closed.call("Read", json!({"path": ".env"}))["error"]["code"], "hidden_path");
    assert_eq!(open.call("Read", json!({"path": ".env"}))["output"], "Pelican");
    let [whole, same] = [open, closed].map(|it| it.send("exportWorkspace", json!({})).unwrap());
    assert_eq!(whole, same);

    let new = host.route.environment(json!({}));
    assert_eq!(new.call("Write", json!({"path": ".env", "content": ""}))["isError"], false);
}
