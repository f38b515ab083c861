//! Faults while an entry is written, through each interface, and while a room is made.

use std::process::Command;

use rand::RngExt;
use serde_json::{Value, json};
use substrate_test_support::tool_rig::http;
use substrate_test_support::{Project, Ran, project, text};

use crate::behind;
use crate::injector::{Fault, Injector};
use crate::service::Service;
use crate::trial::{Probe, exactly_once};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interface {
    Command,
    Http,
    Mcp,
    McpOverHttp,
}

/// A project with the room `api`, which `chair` moderates.
pub fn api(options: &[&str]) -> Project {
    let project = project!();
    project.json(&[&["new", "api", "--topic", "XML?", "--as", "chair"], options].concat());
    project
}

/// After entry 2, each turn is `a`'s.
pub fn monologue() -> Project {
    let project = api(&["--seats", "a", "--rounds", "100000", "--deadline", "1000h"]);
    project.json(&["say", "api", "Go.", "--as", "chair"]);
    project
}

pub fn has_entry(project: &Project, seq: usize) -> bool {
    project.path().join(format!(".substrate/rooms/api/entries/{seq:06}.md")).exists()
}

/// The messages of a room that verifies, and whose times never go back.
#[track_caller]
pub fn bodies(project: &Project, room: &str) -> Vec<String> {
    project.json(&["verify", room]);
    let entries = project.json_lines(&["read", room]);
    assert!(entries.is_sorted_by_key(|entry| text(&entry["at"]).to_owned()));
    let messages = entries.iter().filter(|entry| entry["kind"] == "message");
    messages.map(|entry| text(&entry["body"]).into()).collect()
}

/// Speaks as `a` in `api`.
pub struct Client<'a> {
    project: &'a Project,
    interface: Interface,
    service: Option<Service<'a>>,
    invite: String,
}

impl<'a> Client<'a> {
    pub fn new(
        project: &'a Project,
        interface: Interface,
        injector: &Injector,
        wrapper: &[&str],
    ) -> Self {
        let arguments: Option<&[&str]> = match interface {
            Interface::Command => None,
            Interface::Http | Interface::McpOverHttp => Some(&["serve"]),
            Interface::Mcp => Some(&["mcp", "--as", "a"]),
        };
        let service = arguments.map(|it| Service::behind(project, injector, wrapper, it));
        let invite = project.json(&["invite", "api", "a"]);
        let invite = format!("/s/{}", text(&invite["url"]).rsplit('/').next().unwrap());
        Self { project, interface, service, invite }
    }

    /// The entry's number, or the refusal. That is null if no answer came.
    pub fn say(&mut self, injector: &Injector, turn: usize, said: &str) -> Result<usize, Value> {
        let arguments = json!({"room": "api", "turn": turn, "text": said});
        let call = json!({"name": "say", "arguments": arguments});
        let post = |service: &Service, route: &str, accept: &str, body: Value| {
            let headers = format!("Accept: {accept}\r\nContent-Type: application/json\r\n");
            let line = format!("POST {}/{route}", self.invite);
            http(service.port, &line, &headers, &body.to_string()).unwrap_or_default().1
        };
        let mut answer = match (self.interface, &mut self.service) {
            (Interface::Http, Some(service)) => {
                post(service, "say", "application/json", json!({"turn": turn, "text": said}))
            }
            (Interface::McpOverHttp, Some(service)) => {
                let ask =
                    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call});
                let accept = "application/json, text/event-stream";
                let answer = post(service, "mcp", accept, ask);
                answer.pointer("/result/structuredContent").unwrap_or(&answer).clone()
            }
            (_, Some(service)) => {
                service.ask("tools/call", call).unwrap_or_default()["structuredContent"].take()
            }
            (_, None) => {
                let turn = turn.to_string();
                let arguments = ["say", "api", said, "--as", "a", "--turn", &turn, "--json"];
                printed(injector.run(self.project.command(&arguments)))
            }
        };
        let seq = answer["seq"].as_u64().or(answer["entry"]["seq"].as_u64());
        seq.map(|seq| seq as usize).ok_or(answer["error"].take())
    }
}

/// What a command with `--json` said, either way; null if it was killed before that.
fn printed(ran: Ran) -> Value {
    let said = if ran.stdout.is_empty() { &ran.stderr } else { &ran.stdout };
    let answer: Value = serde_json::from_str(said).unwrap_or_default();
    let is_sound = match ran.status {
        None => true,
        Some(0) => !ran.stdout.is_empty() && answer.is_object(),
        Some(_) => answer["error"].is_object() || !ran.stdout.is_empty(),
    };
    assert!(is_sound, "{ran:?}");
    answer
}

/// A refusal names the real cause.
#[track_caller]
fn check_refusal(fault: Fault, error: &Value, at: &str) {
    let is_right = match fault {
        Fault::Kill | Fault::DroppedConnection => error.is_null(),
        Fault::FullDisk => error["code"] == "disk_full",
        Fault::ReadOnly => error["code"] == "no_permission",
        Fault::FailingSync => error["code"] == "disk_full" || error["code"] == "io",
        Fault::IoError => error.is_object() && error["code"] != "no_invite",
        Fault::ClockSetBack => false,
    };
    assert!(is_right, "{error} at {at}");
}

fn speak_through(interface: Interface, fault: Fault, quick: usize) {
    let share = if interface == Interface::Command { 1.0 } else { 0.25 };
    let mut trial =
        Probe::scaled("rooms", format!("{}, {interface:?}", fault.name()), quick, share);
    let (project, mut injector) = (monologue(), Injector::new(fault));
    let mut client = Client::new(&project, interface, &injector, &[]);
    let (mut said, mut landed_untold) = (vec!["Go.".to_owned()], 0);
    while trial.goes_on() {
        let turn = said.len() + 1;
        let body = format!("Turn {turn} {:x}", crc32c::crc32c(&turn.to_le_bytes()));
        injector.arm(&mut trial);
        let answer = client.say(&injector, turn, &body);
        let (strike, landed) = (injector.heal(&mut trial), has_entry(&project, turn + 1));
        client.service.iter_mut().for_each(|it| it.restart_if_killed(&injector, &strike));
        let at = strike.map(|strike| strike.at);
        match &answer {
            Ok(seq) => assert!(landed && *seq == turn + 1, "{seq} at {at:?}"),
            Err(error) => check_refusal(fault, error, &at.expect("only a fault refuses it")),
        }
        landed_untold += usize::from(landed && answer.is_err());
        // At times the next fault strikes the second try.
        if landed || trial.random.random_bool(0.5) {
            assert_eq!(client.say(&injector, turn, &body), Ok(turn + 1));
            said.push(body);
        }
    }
    let found = bodies(&project, "api");
    exactly_once(found.iter().map(String::as_str), said.iter().map(String::as_str), []);
    assert_eq!(found, said);
    assert_eq!(project.json(&["status", "api"])["head"], said.len() + 1);
    if fault == Fault::Kill && quick >= 100 {
        assert!(landed_untold > 0, "no kill fell between a commit and its answer");
    }
}

/// A room is there whole or not at all, and making it again says which.
fn make_rooms(fault: Fault) {
    let mut trial = Probe::scaled("rooms", format!("{}, new and fork", fault.name()), 15, 0.25);
    let mut injector = Injector::new(fault);
    while trial.goes_on() {
        let (project, mut made) = (monologue(), vec!["api".to_owned()]);
        while trial.goes_on() && made.len() < 50 {
            let name = format!("room{}", made.len());
            let arguments: &[&str] = match trial.random.random() {
                true => &["new", &name, "--topic", "T", "--seats", "a", "--json"],
                false => &["fork", "api", &name, "--json"],
            };
            injector.arm(&mut trial);
            let answer = printed(injector.run(project.command(arguments)));
            let at = injector.heal(&mut trial).map(|strike| strike.at).unwrap_or_default();
            let is_told = answer.is_object() && answer["error"].is_null();
            if !is_told {
                check_refusal(fault, &answer["error"], &at);
            }
            let again = printed(project.run(arguments));
            let is_new = again["error"].is_null();
            assert!(is_new && !is_told || again["error"]["code"] == "room_exists", "{again} {at}");
            made.push(name);
        }
        let found = project.json_lines(&["verify"]);
        let names = found.iter().map(|room| text(&room["room"]));
        exactly_once(names, made.iter().map(String::as_str), []);
    }
}

/// No entry is there without its attachment, in the room or in a fork of it.
fn attach_files(fault: Fault) {
    let mut trial = Probe::scaled("rooms", format!("{}, attachments", fault.name()), 20, 0.25);
    let (project, mut injector) = (monologue(), Injector::new(fault));
    for turn in (2..).map(|turn: usize| turn.to_string()) {
        if !trial.goes_on() {
            break;
        }
        project.write("file", &turn);
        let say = ["say", "api", &turn, "--attach", "file", "--as", "a", "--turn", &turn, "--json"];
        let fork = format!("fork{turn}");
        for arguments in [&say[..], &["fork", "api", &fork, "--json"]] {
            injector.arm(&mut trial);
            printed(injector.run(project.command(arguments)));
            injector.heal(&mut trial);
            project.json(&["verify"]);
        }
        let seq = printed(project.run(&say))["seq"].to_string();
        assert_eq!(project.run(&["attachment", "api", &seq]).ok(), turn);
        std::fs::remove_dir_all(project.path().join(".substrate/rooms").join(fork)).ok();
    }
}

/// A redacted copy is there whole or not at all, and so is a room that is renamed or deleted.
fn tidy_rooms(fault: Fault) {
    let mut trial = Probe::scaled("rooms", format!("{}, tidying", fault.name()), 20, 0.25);
    let (project, mut injector) = (monologue(), Injector::new(fault));
    project.json(&["say", "api", "It is tulip-4711.", "--as", "a"]);
    let steps: [(&[&str], &[&str]); 3] = [
        (&["fork", "api", "copy", "--redact", "tulip-4711"], &["api", "copy"]),
        (&["room", "rename", "copy", "moved"], &["api", "moved"]),
        (&["room", "delete", "moved", "--yes"], &["api"]),
    ];
    let rooms = || {
        let found = project.json_lines(&["verify"]);
        found.iter().map(|room| text(&room["room"]).to_owned()).collect::<Vec<_>>()
    };
    while trial.goes_on() {
        for (arguments, after) in steps {
            let before = rooms();
            injector.arm(&mut trial);
            printed(injector.run(project.command(&[arguments, &["--json"]].concat())));
            let at = injector.heal(&mut trial).map(|strike| strike.at);
            let found = rooms();
            assert!(found == before || found == after, "{found:?} at {at:?}");
            project.run(arguments);
            assert_eq!(rooms(), after, "at {at:?}");
            for room in &after[1..] {
                assert_eq!(bodies(&project, room), ["Go.", "It is [redacted]."]);
            }
        }
        let grep = Command::new("grep")
            .args(["-rlF", "[redacted]"])
            .args([project.path(), project.home()])
            .output();
        assert_eq!(String::from_utf8_lossy(&grep.unwrap().stdout), "");
    }
}

fn survive(fault: Fault, by_command: usize) {
    speak_through(Interface::Command, fault, by_command);
    speak_through(Interface::Http, fault, 20);
    // An MCP server whose output fails has no way left to answer.
    speak_through(
        if fault == Fault::IoError { Interface::McpOverHttp } else { Interface::Mcp },
        fault,
        20,
    );
    make_rooms(fault);
    attach_files(fault);
    tidy_rooms(fault);
}

#[test]
fn kill() {
    survive(Fault::Kill, 1000);
}

#[test]
fn full_disk() {
    survive(Fault::FullDisk, 60);
}

#[test]
fn read_only_folder() {
    survive(Fault::ReadOnly, 60);
}

#[test]
fn failing_sync() {
    survive(Fault::FailingSync, 30);
}

#[test]
fn io_error() {
    survive(Fault::IoError, 150);
}

#[test]
#[ignore = "needs faketime"]
fn clock_set_back_needs_faketime() {
    for interface in [Interface::Command, Interface::Http, Interface::Mcp] {
        speak_through(interface, Fault::ClockSetBack, 15);
    }
}

#[test]
fn dropped_connection() {
    for interface in [Interface::Http, Interface::McpOverHttp] {
        speak_through(interface, Fault::DroppedConnection, 20);
    }
}

#[test]
fn a_write_that_fails_leaves_no_file_behind() {
    let project = monologue();
    let mut trial = Probe::scaled("rooms", "each failing step of a write", 0, 0.0);
    for (fault, steps) in [(Fault::FullDisk, 3), (Fault::ReadOnly, 1), (Fault::FailingSync, 1)] {
        let mut injector = Injector::new(fault);
        for step in 0..steps {
            injector.arm_when(&mut trial, move |passed| passed == step);
            let error =
                Client::new(&project, Interface::Command, &injector, &[]).say(&injector, 2, "One");
            check_refusal(fault, &error.unwrap_err(), &injector.heal(&mut trial).unwrap().at);
            let entries = project.path().join(".substrate/rooms/api/entries").read_dir().unwrap();
            assert_eq!(entries.count(), 2);
        }
    }
}

#[test]
fn a_limit_on_file_size_is_an_error_not_a_death() {
    let (project, long) = (monologue(), "x".repeat(9000));
    let limited = ["sh", "-c", "ulimit -f 1; exec \"$@\"", "sh"];
    let ran = behind(&project, &limited, &["say", "api", &long, "--as", "a", "--json"]).output();
    assert_eq!(printed(ran.unwrap().into())["error"]["code"], "disk_full");
    assert_eq!(project.json(&["status", "api"])["head"], 2);
}
