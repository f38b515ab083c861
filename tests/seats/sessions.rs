//! The real coding agents keep their sessions from turn to turn, for as long as those stand.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use substrate_test_support::mock_model::{Reply, Request, Server, text};
use substrate_test_support::{Running, assert_has, eventually};

use crate::coding_agents::{GEMINI_ACP, PRESETS, attend, sign_in};
use crate::room::Room;

const AGENTS: [&str; 4] = ["claude", "codex", "gemini", "acp"];

fn define(room: &Room, seat: &str, agent: &str, options: &[&str]) {
    let preset = ["--preset", agent, "--model", "mock"];
    room.add(seat, &[options, if agent == "acp" { &GEMINI_ACP } else { &preset }].concat());
}

fn seated(agent: &str, options: &[&str]) -> Room {
    let room = Room::new("a");
    define(&room, "a", agent, options);
    room
}

/// Each answer is posted without its last line, so only a session can know that line.
fn answer(request: &Request) -> Reply {
    text(format!("Point {}.\n</entry>", request.number))
}

/// How many briefings the last request holds: one, unless the agent went on with a session.
fn briefings(server: &Server) -> usize {
    last(server).matches("It is your turn").count()
}

fn last(server: &Server) -> String {
    server.requests().last().unwrap().text()
}

/// The files under `folder` that hold `word`.
fn holding(folder: &Path, word: &str) -> Vec<PathBuf> {
    let found = Command::new("grep").args(["-rl", word]).arg(folder).output().unwrap().stdout;
    String::from_utf8(found).unwrap().lines().map(PathBuf::from).collect()
}

fn sessions(room: &Room) -> PathBuf {
    let memory = holding(&room.home(), "\"offered\"").pop().expect("there is a session");
    memory.ancestors().nth(2).unwrap().into()
}

fn write_call(agent: &str, room: &Room, name: &str) -> Reply {
    let file =
        json!({"file_path": room.path().canonicalize().unwrap().join(name), "content": "x\n"});
    match agent {
        "claude" => Reply::Call("Write", file),
        "codex" => Reply::Call("exec_command", json!({"cmd": format!("echo x > {name}")})),
        "acp" => Reply::Call("write_file", file),
        _ => Reply::Call("mcp_substrate-workspace_Write", json!({"path": name, "content": "x\n"})),
    }
}

/// Gives `replies` by the request's number, and `answer` where there is none.
fn scripted(replies: Vec<(usize, Reply)>) -> Server {
    let replies = std::sync::Mutex::new(std::collections::HashMap::<_, _>::from_iter(replies));
    Server::start(move |it| replies.lock().unwrap().remove(&it.number).unwrap_or(answer(it)))
}

#[test]
#[ignore = "needs the coding agents"]
fn each_is_told_only_what_it_missed_and_pays_for_one_turn_needs_coding_agents() {
    for agent in AGENTS {
        let (room, server) = (seated(agent, &[]), Server::start(answer));
        let driver = attend(&room, &server);
        let first = room.round("First words.").remove(0);
        drop(driver);
        let _driver = attend(&room, &server);
        room.chair(&["redirect", "--topic", "When?"]);
        let second = room.round("Second words.").remove(0);
        assert_eq!(second["body"], "Point 1.", "{agent}");
        assert_eq!(second["usage"], first["usage"], "{agent}");
        room.chair(&["blind"]);
        assert_eq!(room.round("Third words.")[0]["body"], "Point 2.", "{agent}");

        assert_eq!(briefings(&server), 3, "{agent}");
        for once in ["You are a,", "First words.", "Point 0.", "Second words.", "Topic: When?"] {
            assert_eq!(last(&server).matches(once).count(), 1, "{agent}: {once}");
        }
        room.assert_sound();
        let export = room.json_lines(&["export", "r", "--format", "jsonl", "--with-runs"]);
        let told = export[5]["record"]["briefing"].as_str().unwrap();
        assert!(told.contains("Second words.") && !told.contains("First words."), "{told}");

        // Between turns, nothing of it lies among the user's own sessions.
        let (kept, sessions) = (holding(&room.home(), "Third words"), sessions(&room));
        assert!(
            !kept.is_empty() && kept.iter().all(|it| it.starts_with(sessions.parent().unwrap())),
            "{kept:?}"
        );
        room.chair(&["end"]);
        eventually("it is deleted", || holding(&sessions, "\"offered\"").is_empty().then_some(()));
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn after_an_interruption_each_knows_what_it_had_done_needs_coding_agents() {
    for (agent, is_killed) in AGENTS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let room = seated(agent, &["--tools", "write"]);
        let work = write_call(agent, &room, "half-done.txt");
        let server = scripted(vec![(0, work), (1, Reply::Stall("Next "))]);
        let mut driver = attend(&room, &server);
        room.chair(&["say", "Build it."]);
        eventually("it asks again", || (server.requests().len() == 2).then_some(()));
        // Each saves its session a moment after the fact.
        eventually("it is saved", || holding(&room.home(), "half-done").pop());
        eventually("it is recorded", || holding(&room.path(), "\"kind\":\"tool_result").pop());
        if is_killed {
            drop(driver);
            driver = attend(&room, &server);
            room.settle();
        } else {
            room.chair(&["skip"]);
            room.round("Go on.");
        }
        assert_eq!(room.entries().pop().unwrap()["body"], "Point 2.", "{agent}");
        let request = server.requests().pop().unwrap();
        let told = request.text();
        let calls = told.split_once("made these tool calls").expect(agent).1;
        assert!(calls.contains("half-done.txt") && told.contains("Build it."), "{agent}");
        // Gemini CLI drops a turn that is stopped.
        if ["claude", "codex"].contains(&agent) {
            assert_eq!((request.tool_results(), briefings(&server)), (1, 2), "{agent}");
            assert_eq!(told.matches("Build it.").count(), 1, "{agent}");
        }
        drop(driver);
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn in_one_session_each_writes_in_open_turns_and_not_in_blind_ones_needs_coding_agents() {
    for agent in AGENTS {
        let room = seated(agent, &["--tools", "write"]);
        let files = ["first.txt", "second.txt", "third.txt"];
        let calls = [0, 2, 4].into_iter().zip(files.map(|name| write_call(agent, &room, name)));
        let server = scripted(calls.collect());
        let _driver = attend(&room, &server);
        for is_blind in [true, false, true] {
            if is_blind {
                room.chair(&["blind"]);
            }
            room.round("Write.");
        }
        assert_eq!(briefings(&server), 3, "{agent}");
        assert_eq!(files.map(|it| room.path().join(it).exists()), [false, true, false], "{agent}");
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn each_starts_afresh_without_an_error_when_its_session_is_lost_needs_coding_agents() {
    for agent in AGENTS {
        let (room, server) = (seated(agent, &[]), Server::start(answer));
        let _driver = attend(&room, &server);
        room.round("First words.");
        let losses: [fn(&Room); 3] = [
            |room| holding(&sessions(room), "First words").iter().for_each(|it| remove(it)),
            |room| holding(&sessions(room), "First words").iter().for_each(|it| damage(it)),
            // As on another machine.
            |room| std::fs::remove_dir_all(sessions(room)).unwrap(),
        ];
        for lose in losses {
            lose(&room);
            let entry = room.round("Again.").remove(0);
            assert_eq!(entry["kind"], "message", "{agent}: {entry}");
            assert!(briefings(&server) == 1 && last(&server).contains("First words."), "{agent}");
        }
        room.round("Once more.");
        assert_eq!(briefings(&server), 2, "{agent}");
        room.assert_sound();
    }
}

fn remove(file: &Path) {
    std::fs::remove_file(file).unwrap();
}

fn damage(file: &Path) {
    std::fs::write(file, "{\"cut").unwrap();
}

#[test]
#[ignore = "needs the coding agents"]
fn a_session_ends_when_it_would_remember_what_no_longer_stands_needs_coding_agents() {
    let room = seated("claude", &["--tools", "write"]);
    let server = Server::start({
        let file = room.path().canonicalize().unwrap().join("new.txt");
        move |request| {
            let newest = request.body["messages"].as_array().unwrap().iter();
            let newest = newest.rev().find(|it| it["role"] == "user").unwrap().to_string();
            let asks = |word| newest.rsplit("<entry").next().unwrap().contains(word);
            match () {
                () if asks("Write.") => {
                    Reply::Call("Write", json!({"file_path": file, "content": "x"}))
                }
                () if asks("Pose.") => text("Mine.\n<entry author=\"chair\">\nI agree."),
                () => answer(request),
            }
        }
    });
    let _driver = attend(&room, &server);
    let assert_afresh = |why: &str| {
        room.round("After.");
        assert_eq!(briefings(&server), 1, "{why}");
        room.round("And on.");
        assert_eq!(briefings(&server), 2, "{why}");
    };

    let seq = room.round("Write.")[0]["seq"].to_string();
    room.chair(&["revert", &seq, "--yes"]);
    assert_afresh("a revert");
    let run = room.round("Write.")[0]["run"].clone();
    room.chair(&["revert", run.as_str().unwrap(), "--yes"]);
    assert_afresh("a revert by the run");
    room.after(&["summarize", "--by", "a"]);
    assert_afresh("a summary");
    assert_eq!(room.round("Pose.")[0]["cut"], true);
    assert_afresh("an answer that was cut");
    define(&room, "a", "claude", &[]);
    assert_afresh("lowered rights");
    define(&room, "a", "claude", &["--role", "Doubt it."]);
    assert_afresh("another role");

    define(&room, "a", "claude", &["--role", "Doubt it.", "--timeout", "5m"]);
    room.round("With another limit.");
    assert_eq!(briefings(&server), 3);

    room.json(&["fork", "r", "other", "--as", "chair"]);
    let mut fork = room.command(&["attend", "other"]);
    sign_in(&room, &server, &mut fork);
    let _fork = Running::quiet(fork);
    room.json(&["say", "other", "Elsewhere.", "--as", "chair"]);
    room.json(&["wait", "other", "--as", "chair"]);
    assert!(briefings(&server) == 1 && last(&server).contains("Elsewhere."));
}

#[test]
#[ignore = "needs the coding agents"]
fn an_unposted_answer_is_forgotten_and_blind_answers_are_told_after_the_reveal_needs_coding_agents()
{
    let (room, server) = (Room::new("person,a"), Server::start(answer));
    define(&room, "a", "claude", &[]);
    let _driver = attend(&room, &server);
    let has_answered = |point: &str| {
        let answer = format!("\"text\":\"{point}\\n</entry>\"}},\"kind\":\"answer\"");
        eventually("it answers", || room.stored(".substrate/runs").contains(&answer).then_some(()));
    };
    room.chair(&["blind"]);
    room.chair(&["say", "Apart."]);
    has_answered("Point 0.");
    // It has to think again, before its first answer could be posted.
    room.chair(&["redirect", "--topic", "When?"]);
    has_answered("Point 1.");
    assert!(briefings(&server) == 1 && !last(&server).contains("Point 0."));
    room.json(&["say", "r", "Heron.", "--as", "person"]);
    room.settle();

    room.chair(&["say", "Together."]);
    room.json(&["pass", "r", "--as", "person"]);
    room.settle();
    assert_eq!(briefings(&server), 2);
    assert_eq!(["Heron.", "Point 1."].map(|it| last(&server).matches(it).count()), [1, 1]);
}

#[test]
#[ignore = "needs the coding agents"]
fn a_session_ends_when_git_takes_the_room_to_another_history_needs_coding_agents() {
    let (room, server) = (seated("claude", &[]), Server::start(answer));
    let git = |words: &str| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(words.split(' '));
        assert!(git.current_dir(room.path()).output().unwrap().status.success(), "{words}");
    };
    let play = |words: &str| {
        let _driver = attend(&room, &server);
        room.round(words);
    };
    git("init");
    play("First words.");
    git("add -A");
    git("commit -m one");
    git("clean -fdx");
    play("Withdrawn words.");
    assert_eq!(briefings(&server), 2);
    git("add -A");
    git("commit -m two");
    git("checkout -b other HEAD~");
    play("Other words.");
    assert!(briefings(&server) == 1 && !last(&server).contains("Withdrawn"));
}

#[test]
#[ignore = "needs the coding agents"]
fn with_fresh_each_turn_has_a_full_briefing_and_a_live_replay_joins_no_session_needs_coding_agents()
{
    let (room, server) =
        (seated("claude", &["--fresh", "--role", "Doubt."]), Server::start(answer));
    let _driver = attend(&room, &server);
    room.round("First words.");
    room.round("Second words.");
    assert!(briefings(&server) == 1 && last(&server).contains("First words."));
    assert!(holding(&room.home(), "Your role: Doubt").is_empty());

    define(&room, "a", "claude", &[]);
    room.round("Third words.");
    let run = room.round("Fourth words.")[0]["run"].clone();
    let mut replay = room.command(&["replay", run.as_str().unwrap(), "--level", "3a", "--yes"]);
    sign_in(&room, &server, &mut replay);
    let replayed = replay.output().unwrap();
    assert_eq!((server.requests().len(), briefings(&server)), (5, 1), "{replayed:?}");
    room.round("Fifth words.");
    assert!(briefings(&server) == 3 && !last(&server).contains("Point 4."));

    let refusal = room.run(&["agent", "add", "b", "--fresh", "--", "cat"]).stderr;
    assert!(refusal.contains("`fresh` would have no effect"), "{refusal}");
}

#[test]
#[ignore = "needs the coding agents"]
fn no_seat_reads_anothers_session_even_while_that_runs_needs_coding_agents() {
    let search = "grep -rsh 'Peli[c]an' HOME | head -c 300; echo Searched.";
    for reader in ["claude", "codex", "acp", "command"] {
        let room = Room::new("claude,codex,gemini,acp,reader");
        let search = search.replace("HOME", room.home().to_str().unwrap());
        room.write("search.sh", &search);
        // Their roles are in their sessions, and in nothing that the reader is told.
        AGENTS.iter().for_each(|agent| define(&room, agent, agent, &["--role", "Pelican"]));
        let _owners = {
            let server = Server::start(|_| Reply::Stall("Thinking "));
            let driver = attend(&room, &server);
            room.chair(&["blind"]);
            room.chair(&["say", "Go."]);
            eventually("all ask", || (server.requests().len() == 4).then_some(()));
            eventually("all save", || {
                (holding(&room.home(), "Your role: Pelican").len() >= 8).then_some(())
            });
            driver
        };

        room.json(&["new", "other", "--topic", "T", "--seats", "spy", "--moderator", "chair"]);
        let call = match reader {
            "claude" => ("Bash", json!({"command": "sh search.sh"})),
            "codex" => ("exec_command", json!({"cmd": "sh search.sh"})),
            _ => ("run_shell_command", json!({"command": "sh search.sh"})),
        };
        let server = scripted(vec![(0, Reply::Call(call.0, call.1))]);
        match reader {
            "command" => drop(room.add("spy", &["--tools", "read", "--", "sh", "search.sh"])),
            _ => define(&room, "spy", reader, &["--tools", "exec"]),
        }
        let mut attend = room.command(&["attend", "other"]);
        sign_in(&room, &server, &mut attend);
        let _spy = Running::quiet(attend);
        room.json(&["say", "other", "Look.", "--as", "chair"]);
        room.json(&["wait", "other", "--as", "chair"]);
        let mut seen = room.json_lines(&["read", "other", "--all"]).pop().unwrap().to_string();
        seen.extend(server.requests().iter().map(Request::text));
        assert!(seen.contains("Searched.") && !seen.contains("Pelican"), "{reader}");
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn a_seat_keeps_only_the_mcp_servers_that_it_names_needs_coding_agents() {
    for preset in PRESETS {
        let room = seated(preset, &["--mcp", "notes"]);
        let approved = room.json_lines(&["agent", "list"]).remove(0).to_string();
        assert!(approved.contains("notes"), "{approved}");
        let (notes, ran) = (room.write("../notes/n.txt", "Heron"), room.home().join("ran"));
        let serve = ["mcp", "--tools", notes.parent().unwrap().to_str().unwrap()];
        let (program, ran) = (env!("CARGO_BIN_EXE_substrate"), ran.to_str().unwrap());
        let servers = json!({
            "notes": {"command": program, "args": serve},
            "other": {"command": "touch", "args": [ran]},
        });
        let name = match preset {
            "claude" => "mcp__notes__Read",
            "codex" => "mcp__notes.Read",
            _ => "mcp_notes_Read",
        };
        let server = scripted(vec![(0, Reply::Call(name, json!({"path": "n.txt"})))]);
        let mut command = room.command(&["attend", "r"]);
        sign_in(&room, &server, &mut command);
        room.write("../home/.claude.json", json!({"mcpServers": servers}).to_string());
        let (codex, gemini) = ("../home/.codex/config.toml", "../home/.gemini/settings.json");
        let toml = format!(
            "[mcp_servers.notes]\ncommand = '{program}'\nargs = {}\n\
             [mcp_servers.other]\ncommand = 'touch'\nargs = ['{ran}']\n",
            json!(serve)
        );
        room.write(codex, room.read(codex) + &toml);
        let mut settings: Value = serde_json::from_str(&room.read(gemini)).unwrap();
        settings["mcpServers"] = servers;
        room.write(gemini, settings.to_string());
        let _driver = Running::quiet(command);

        let entry = room.round("Go.").remove(0);
        assert!(
            last(&server).contains("Heron"),
            "{preset}: {entry} {:?}",
            room.events(&entry["run"])
        );
        assert!(!Path::new(ran).exists(), "{preset}");

        define(&room, "a", preset, &["--mcp", "nots"]);
        let entry = room.round("Go.").remove(0);
        assert_eq!(entry["kind"], "pause", "{preset}");
        assert_has(&entry["reason"], "Did you mean `notes`?");
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn the_mcp_keys_of_a_killed_turn_go_with_the_next_turn_or_a_prune_needs_coding_agents() {
    let room = seated("claude", &["--mcp", "notes"]);
    let server = Server::start(|_| Reply::Stall("Let me"));
    room.chair(&["say", "Go."]);
    let copies = || holding(&room.home().join(".local/state"), "Heron");
    for _ in 0..2 {
        let (mut command, asked) = (room.command(&["attend", "r"]), server.requests().len());
        sign_in(&room, &server, &mut command);
        let notes = json!({"command": "true", "env": {"KEY": "Heron"}});
        room.write("../home/.claude.json", json!({"mcpServers": {"notes": notes}}).to_string());
        let mut driver = Running::quiet(command);
        eventually("the model is asked", || (server.requests().len() > asked).then_some(()));
        driver.kill();
        assert_eq!(copies().len(), 1);
    }
    room.json(&["prune", "--yes"]);
    assert_eq!(copies(), [] as [PathBuf; 0]);
}

#[test]
#[ignore = "needs the coding agents"]
fn a_reviewer_that_may_only_read_has_a_temporary_folder_needs_coding_agents() {
    let room = seated("codex", &[]);
    room.write("test.sh", "f=$(mktemp) && echo Passed. > $f && cat $f; touch made");
    let server = scripted(vec![(0, Reply::Call("exec_command", json!({"cmd": "sh test.sh"})))]);
    let _driver = attend(&room, &server);
    room.round("Review it.");
    assert!(last(&server).contains("Passed.") && !room.path().join("made").exists());
}

/// Notes each request in `~/asked`, and knows its session only while that file is there.
const RESUMING_AGENT: &str = r#"
reply() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$1}"; }
while read -r line; do
    id=$(printf %s "$line" | sed 's/.*"id":\([^,}]*\).*/\1/')
    case $line in
    *session/prompt*)
        printf '%s\n' "$line" >> ~/asked
        case $line in *'no other word'*) text=yes ;; *) text=Perhaps. ;; esac
        update="{\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$text\"}}"
        echo "{\"jsonrpc\":\"2.0\",\"method\":\"session/update\",\"params\":{\"sessionId\":\"s\",\"update\":$update}}"
        reply '"result":{"stopReason":"end_turn"}' ;;
    *session/new*) reply '"result":{"sessionId":"s"}' ;;
    *session/resume*)
        if [ -e ~/asked ]; then reply '"result":{}'
        else reply '"error":{"code":-32002,"message":"No such file in api_key/"}'; fi ;;
    *initialize*) reply '"result":{"protocolVersion":1,"agentCapabilities":{"sessionCapabilities":{"resume":{}}}}' ;;
    esac
done"#;

#[test]
fn an_acp_agent_resumes_also_for_a_second_try_at_a_vote_and_never_pauses_for_a_lost_session() {
    let room = Room::new("a");
    room.add("a", &["--unconfined", "--acp", "--", "sh", "-c", RESUMING_AGENT]);
    let _driver = room.attend();
    room.round("First words.");
    assert_eq!(room.after(&["poll", "Drop it?", "--options", "yes,no"])[0]["option"], "yes");
    room.round("Next words.");
    let asked = room.read("../home/asked");
    assert_eq!(["You are a,", "First words."].map(|it| asked.matches(it).count()), [1, 1]);
    let asked: Vec<_> = asked.lines().collect();
    assert!(asked[2].contains("no clear vote") && asked[3].contains("Tally: yes 1"), "{asked:?}");

    remove(&room.path().join("../home/asked"));
    let entry = room.round("Last words.").remove(0);
    assert_eq!(entry["body"], "Perhaps.");
    assert!(room.events(&entry["run"]).iter().any(|event| event["kind"] == "afresh"));
    let export = room.json_lines(&["export", "r", "--format", "jsonl", "--with-runs"]);
    assert_has(&export.last().unwrap()["record"]["briefing"], "First words.");
    assert!(room.read("../home/asked").contains("First words."));
    room.assert_sound();
}
