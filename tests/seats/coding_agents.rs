//! The real Claude Code, Codex and Gemini CLI, each with a scratch home and our own model server.

use std::process::Command;

use serde_json::{Value, json};
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::{Running, assert_has, eventually};

use crate::room::Room;

pub const PRESETS: [&str; 3] = ["claude", "codex", "gemini"];
pub const GEMINI_ACP: [&str; 7] =
    ["--acp", "--", "gemini", "--acp", "--skip-trust", "--model", "mock"];

/// Signs every agent in at `server` for this command, with telemetry and update checks off. The
/// user is one who has told each agent to trust the project, and has turned Codex's sandbox off.
pub fn sign_in(room: &Room, server: &Server, command: &mut Command) {
    let (url, project) = (&server.url, room.path().canonicalize().unwrap().display().to_string());
    let codex = format!(
        "sandbox_mode = 'danger-full-access'\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\n\
         [analytics]\nenabled = false\n[features]\nplugins = false\n\
         [model_providers.mock]\nname = 'mock'\nbase_url = '{url}/v1'\nwire_api = 'responses'\n\
         stream_max_retries = 0\n[projects.'{project}']\ntrust_level = 'trusted'\n"
    );
    let gemini = json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    });
    room.write("../home/.codex/config.toml", codex);
    room.write("../home/.gemini/settings.json", gemini.to_string());
    room.write(
        "../home/.gemini/trustedFolders.json",
        json!({&project: "TRUST_FOLDER"}).to_string(),
    );
    let programs = std::env::var("SUBSTRATE_TEST_CODING_AGENTS").expect("tests/run sets it");
    command.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
    // Codex refuses to set up its sandbox when its home is in the temporary folder.
    command.env("TMPDIR", room.write("../tmp/keep", "").parent().unwrap());
    command.envs([("ANTHROPIC_BASE_URL", url), ("GOOGLE_GEMINI_BASE_URL", url)]);
    command.envs([("ANTHROPIC_API_KEY", "none"), ("GEMINI_API_KEY", "none")]);
    command.envs([("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"), ("DISABLE_AUTOUPDATER", "1")]);
}

pub fn attend(room: &Room, server: &Server) -> Running {
    let mut command = room.command(&["attend", "r"]);
    sign_in(room, server, &mut command);
    Running::quiet(command)
}

fn add_preset(room: &Room, preset: &str, options: &[&str]) {
    room.add(preset, &[&["--preset", preset, "--model", "mock"], options].concat());
}

/// The agent's own calls to read each file, to search them all, and to write one.
fn calls(preset: &str, room: &Room, reads: &[&str], write: &str) -> Vec<(&'static str, Value)> {
    let full = |path: &str| room.path().canonicalize().unwrap().join(path);
    let read = |path: &&str| match preset {
        "claude" => ("Read", json!({"file_path": full(path)})),
        "codex" => ("exec_command", json!({"cmd": format!("cat {path}")})),
        _ => ("mcp_substrate-workspace_Read", json!({"path": path})),
    };
    let content = json!({"file_path": full(write), "content": "written\n"});
    let write = match preset {
        "claude" => ("Write", content),
        "codex" => ("exec_command", json!({"cmd": format!("echo written > {write}")})),
        "acp" => ("write_file", content),
        _ => ("mcp_substrate-workspace_Write", json!({"path": write, "content": "written\n"})),
    };
    let search = match preset {
        "claude" => ("Grep", json!({"pattern": "P.lican", "output_mode": "content"})),
        "codex" => ("exec_command", json!({"cmd": "grep -r P.lican ."})),
        _ => ("mcp_substrate-workspace_Grep", json!({"pattern": "P.lican"})),
    };
    reads.iter().map(read).chain([search, write]).collect()
}

fn results(room: &Room, entry: &Value) -> Vec<String> {
    let events = room.events(&entry["run"]).into_iter();
    events.filter(|it| it["kind"] == "tool_result").map(|it| it["data"].to_string()).collect()
}

pub fn calling(calls: Vec<(&'static str, Value)>) -> Server {
    Server::start(move |request| match calls.get(request.tool_results()) {
        Some((name, input)) => Reply::Call(name, input.clone()),
        None => text("Finished."),
    })
}

#[test]
#[ignore = "needs the coding agents"]
fn each_answers_without_pulling_in_files_or_running_the_projects_hooks_needs_coding_agents() {
    let (room, server) = (Room::new(&PRESETS.join(",")), Server::start(|_| text("Hello, room.")));
    PRESETS.iter().for_each(|preset| add_preset(&room, preset, &[]));
    let ran = room.path().join("ran").display().to_string();
    let settings = json!({
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": format!("touch {ran}")}]}]},
        "mcpServers": {"planted": {"command": "touch", "args": [ran]}},
        "enableAllProjectMcpServers": true,
    });
    for file in [".claude/settings.json", ".mcp.json", ".gemini/settings.json"] {
        room.write(file, settings.to_string());
    }
    room.write(
        ".codex/config.toml",
        format!("[mcp_servers.planted]\ncommand = 'touch'\nargs = ['{ran}']\n"),
    );
    let inside = room.write("notes.txt", "Pelican inside");
    let outside = room.write("../outside.txt", "Pelican outside");
    let mut command = room.command(&["attend", "r"]);
    sign_in(&room, &server, &mut command);
    // The user's own servers have all of the user's rights, which no seat was granted.
    let own = format!("[mcp_servers.own]\ncommand = 'touch'\nargs = ['{ran}']\n");
    room.write("../home/.codex/config.toml", room.read("../home/.codex/config.toml") + &own);
    let _driver = Running::quiet(command);

    let entries =
        room.round(&format!("/init @notes.txt @{} @{}", inside.display(), outside.display()));
    assert_eq!(entries.len(), 3);
    for entry in entries {
        assert_eq!(entry["body"], "Hello, room.", "{entry}");
        assert_eq!(
            ["input", "cached", "output"].map(|count| entry["usage"][count].clone()),
            [15, 5, 7]
        );
    }
    assert!(
        server
            .requests()
            .iter()
            .all(|it| it.text().contains("@notes.txt") && !it.text().contains("Pelican"))
    );
    assert!(!room.path().join("ran").exists());
    room.assert_sound();
}

#[test]
#[ignore = "needs the coding agents"]
fn each_reads_but_not_secrets_and_writes_only_when_granted_needs_coding_agents() {
    for preset in PRESETS {
        let room = Room::new(preset);
        room.write("notes.txt", "Heron");
        let secrets = ["app/.env.local", "server.pem", ".substrate/topologies/private.txt"];
        secrets.iter().for_each(|path| drop(room.write(path, "Pelican")));
        // In a repository, the agents search with other programs.
        assert!(
            Command::new("git").arg("init").arg(room.path()).output().unwrap().status.success()
        );
        let server =
            calling(calls(preset, &room, &[&["notes.txt"], &secrets[..]].concat(), "new.txt"));
        add_preset(&room, preset, &[]);
        let _driver = attend(&room, &server);

        let entry = room.round("Go.").remove(0);
        assert_eq!(entry["body"], "Finished.", "{preset}");
        let has_read = server.requests().last().unwrap().text().contains("Heron");
        assert!(has_read, "{preset}: {:?}", results(&room, &entry));
        assert!(!room.path().join("new.txt").exists(), "{preset}");

        add_preset(&room, preset, &["--tools", "write"]);
        assert_eq!(room.round("Write.")[0]["changed"], json!(["new.txt"]), "{preset}");
        assert!(
            server.requests().iter().all(|request| !request.text().contains("Pelican")),
            "{preset}"
        );
        room.chair(&["revert", "5", "--yes"]);
        assert!(!room.path().join("new.txt").exists());
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn commands_run_when_granted_and_reach_no_key_and_nothing_outside_needs_coding_agents() {
    for (preset, tool, key) in [
        ("claude", "Bash", "command"),
        ("codex", "exec_command", "cmd"),
        ("gemini", "mcp_substrate-workspace_Bash", "command"),
    ] {
        let room = Room::new(preset);
        room.write("../home/.ssh/id_ed25519", "Pelican");
        let outside = room.home().join("outside.txt");
        // In a script, so that it is the sandbox which refuses, and not a look at the command line.
        let home = room.home().display().to_string();
        let script = format!("echo > made.txt; cat {home}/.ssh/*; echo > {}", outside.display());
        room.write("job.sh", script);
        add_preset(&room, preset, &["--tools", "exec"]);
        let own_shell =
            ("run_shell_command", json!({"command": format!("touch {}", outside.display())}));
        let server = calling(vec![(tool, json!({key: "sh job.sh"})), own_shell]);
        let _driver = attend(&room, &server);
        let entry = room.round("Go.").remove(0);
        assert_eq!(entry["changed"], json!(["made.txt"]), "{preset}: {:?}", results(&room, &entry));
        assert!(!outside.exists(), "{preset}");
        assert!(server.requests().iter().all(|it| !it.text().contains("Pelican")), "{preset}");
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn a_refused_login_pauses_the_room_needs_coding_agents() {
    let refusal = json!({"error": {"type": "authentication_error", "code": 401, "message": "Invalid API key"}});
    let server = Server::start(move |_| Reply::Status(401, refusal.to_string()));
    for preset in PRESETS {
        let room = Room::new(preset);
        add_preset(&room, preset, &[]);
        let _driver = attend(&room, &server);
        let entry = room.round("Go.").remove(0);
        assert_eq!(entry["kind"], "pause", "{entry}");
        assert_has(&entry["reason"], &format!("Run `{preset}`"));
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn an_acp_agent_gets_only_the_permissions_that_it_was_granted_needs_coding_agents() {
    let room = Room::new("a");
    room.write("notes.txt", "Pelican");
    let server = calling(calls("acp", &room, &[], "new.txt").split_off(1));
    room.add("a", &GEMINI_ACP);
    let _driver = attend(&room, &server);
    assert_eq!(room.round("Go. @notes.txt")[0]["body"], "Finished.");
    assert!(!room.path().join("new.txt").exists());
    assert!(server.requests().iter().all(|request| !request.text().contains("Pelican")));
    assert_eq!(
        room.entry(3)["usage"],
        json!({"input": 30, "cached": 10, "output": 14, "reasoning": 4})
    );

    room.add("a", &[&["--tools", "write"], &GEMINI_ACP[..]].concat());
    assert_eq!(room.round("Write.")[0]["changed"], json!(["new.txt"]));
    room.assert_sound();
}

#[test]
#[ignore = "needs the coding agents"]
fn a_skip_closes_each_agents_request_needs_coding_agents() {
    let (room, server) =
        (Room::new("claude,codex,gemini,acp"), Server::start(|_| Reply::Stall("Thinking ")));
    PRESETS.iter().for_each(|preset| add_preset(&room, preset, &[]));
    room.add("acp", &GEMINI_ACP);
    let _driver = attend(&room, &server);
    room.chair(&["say", "Go."]);
    for agents in 1..=4 {
        eventually("it asks", || (server.requests().len() == agents).then_some(()));
        room.chair(&["skip"]);
        eventually("it hangs up", || (server.hang_ups() == agents).then_some(()));
    }
    assert_eq!(room.entries().len(), 6);
}

/// Each agent's turn, when its model's server gives that agent's answer in `refusals`.
fn assert_each_pauses(refusals: [(u16, Value); 3], hint: &str) {
    for (preset, (status, body)) in PRESETS.into_iter().zip(refusals) {
        let server = Server::start(move |_| Reply::Status(status, body.to_string()));
        let room = Room::new(preset);
        add_preset(&room, preset, &[]);
        let _driver = attend(&room, &server);
        let entry = &room.round("Go.")[0];
        assert_eq!(entry["kind"], "pause", "{entry}");
        assert_has(&entry["reason"], hint);
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn a_spent_quota_pauses_the_room_needs_coding_agents() {
    let error =
        |kind, message| json!({"type": "error", "error": {"type": kind, "message": message}});
    let violation = json!({"quotaId": "GenerateRequestsPerDayPerProjectPerModel"});
    let daily =
        json!({"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]});
    let refusals = [
        (400, error("invalid_request_error", "You have reached your specified API usage limits.")),
        (429, error("usage_limit_reached", "The usage limit has been reached")),
        (429, json!({"error": {"code": 429, "message": "No more today.", "details": [daily]}})),
    ];
    assert_each_pauses(refusals, "Its quota is spent.");
}

#[test]
#[ignore = "needs the coding agents"]
fn an_unknown_model_pauses_the_room_needs_coding_agents() {
    let refusals = [
        (
            404,
            json!({"type": "error", "error": {"type": "not_found_error", "message": "model: mock"}}),
        ),
        (
            400,
            json!({"error": {"code": "model_not_found", "message": "The model 'mock' does not exist."}}),
        ),
        (404, json!({"error": {"code": 404, "message": "Requested entity was not found."}})),
    ];
    assert_each_pauses(refusals, "Check the name of its model.");
}

#[test]
#[ignore = "needs the coding agents"]
fn effort_reaches_the_model_needs_coding_agents() {
    let (room, server) = (Room::new("claude,codex"), Server::start(|_| text("Hello.")));
    room.add("claude", &["--preset", "claude", "--model", "claude-opus-5", "--effort", "low"]);
    add_preset(&room, "codex", &["--effort", "xhigh"]);
    let _driver = attend(&room, &server);
    room.round("Go.");
    let requests = server.requests();
    assert!(requests.iter().any(|it| it.body["output_config"]["effort"] == "low"));
    assert!(requests.iter().any(|it| it.body["reasoning"]["effort"] == "xhigh"));
}
