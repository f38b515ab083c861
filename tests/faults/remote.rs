//! Faults between a server and the seats that reach it from afar, which try again by themselves.

use std::time::Duration;

use substrate_gateway::RemoteSeat;
use substrate_test_support::http::JSON;
use substrate_test_support::tool_rig::http;
use substrate_test_support::{Project, eventually, text};
use substrate_turns::{Act, Seat};

use crate::injector::{Fault, Injector};
use crate::rooms::{api, bodies};
use crate::service::{Service, storm};
use crate::trial::{Probe, exactly_once};

fn invite(project: &Project, room: &str, name: &str) -> String {
    text(&project.json(&["invite", room, name])["url"]).into()
}

/// Two seats wait for their turns and answer.
fn converse(fault: Fault) {
    let mut trial = Probe::scaled("rooms", format!("{}, remote seats", fault.name()), 30, 0.5);
    let (project, mut injector) = (api(&["--seats", "a"]), Injector::new(fault));
    let mut server = Service::start(&project, &injector, &["serve"]);
    let reach = |name| RemoteSeat::reach(&invite(&project, "api", name), None, |_| {}).unwrap();
    let seats = ["chair", "a"].map(reach);
    let play = |player: usize, _| {
        // The other one may have stopped for good.
        let status = seats[player].wait(Some(Duration::from_millis(300)));
        let status = status.inspect_err(|it| assert_eq!(it.code, "unreachable")).ok()?;
        let turn = status.your_turn.then_some(status.turn)?;
        let entry = seats[player].act(Act::say(turn.to_string()).in_turn(turn)).unwrap();
        assert_eq!(entry.seq, turn + 1);
        Some(entry.body)
    };
    let said = storm(&mut trial, &mut injector, 2, play, |_, injector, strike| {
        server.restart_if_killed(injector, &strike);
    });
    let found = bodies(&project, "api");
    exactly_once(found.iter().map(String::as_str), said.iter().flatten().map(String::as_str), []);
    assert!(found.len() > 1 && found.iter().zip(1..).all(|(body, turn)| body.parse() == Ok(turn)));
}

/// The moderator taps a button of the invite page, whose script sends it until an answer comes.
fn press_buttons(fault: Fault) {
    let mut trial = Probe::scaled("rooms", format!("{}, the invite page", fault.name()), 10, 0.25);
    let (project, mut injector) = (api(&["--seats", "a"]), Injector::new(fault));
    let mut server = Service::start(&project, &injector, &["serve"]);
    let token = invite(&project, "api", "chair").rsplit('/').next().unwrap().to_owned();
    let (port, line) = (server.port, format!("POST /s/{token}/form?call=ask"));
    let play = |_, nth: usize| {
        let seen = nth + 1;
        let form = format!("seen={seen}&to=a&question={seen}");
        let answer = eventually("an answer comes", || http(port, &line, JSON, &form));
        assert_eq!(answer.1["done"], true, "{answer:?}");
        seen.to_string()
    };
    let asked = storm(&mut trial, &mut injector, 1, play, |_, injector, strike| {
        server.restart_if_killed(injector, &strike);
    });
    project.json(&["verify", "api"]);
    let found = project.json_lines(&["read", "api", "--after", "1"]);
    assert_eq!(Vec::from_iter(found.iter().map(|entry| text(&entry["body"]))), asked);
}

#[test]
fn kill() {
    converse(Fault::Kill);
    press_buttons(Fault::Kill);
}

#[test]
fn dropped_connection() {
    converse(Fault::DroppedConnection);
    press_buttons(Fault::DroppedConnection);
}

#[test]
fn an_act_whose_answer_was_lost_is_recorded_once() {
    let mut trial = Probe::scaled("rooms", "dropped connection, moderator's acts", 1, 0.25);
    let (project, mut injector) = (api(&["--seats", "a"]), Injector::new(Fault::DroppedConnection));
    let _server = Service::start(&project, &injector, &["serve"]);
    while trial.goes_on() {
        let room = format!("room{}", trial.done());
        project.json(&["new", &room, "--topic", "T", "--seats", "a,b", "--as", "chair"]);
        let chair = invite(&project, &room, "chair");
        let acts = ["blind", "budget --turns 9", "pause", "resume", "pass", "skip", "end"];
        for (act, seq) in acts.into_iter().zip(2..) {
            let entry = project.path().join(format!(".substrate/rooms/{room}/entries/{seq:06}.md"));
            injector.arm_when(&mut trial, move |_| entry.exists());
            let arguments: Vec<_> = act.split(' ').chain([chair.as_str()]).collect();
            assert_eq!(project.json(&arguments)["seq"], seq);
            assert!(injector.heal(&mut trial).is_some());
        }
        project.json(&["verify", &room]);
        assert_eq!(project.json(&["status", &room])["head"], acts.len() + 1);
    }
}
