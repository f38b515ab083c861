//! Whatever a seat spends counts against the room's budget, though no server counted it.

use serde_json::Value;
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::{assert_has, eventually};

use crate::enclosure::ACP_AGENT;
use crate::room::Room;

fn estimated(entry: &Value) -> u64 {
    entry["usage"]["estimated"].as_u64().unwrap_or(0)
}

/// Skips the seat once its `number`th request has reached the server, and waits for it to hang up.
fn stop_a_turn(room: &Room, server: &Server, number: usize) {
    room.chair(&["say", "Go."]);
    eventually("it asks", || (server.requests().len() == number).then_some(()));
    room.chair(&["skip"]);
    eventually("it has stopped", || {
        let status = room.run(&["status", "r"]).ok();
        (server.hang_ups() == number && !status.contains("writing")).then_some(())
    });
}

#[test]
fn an_agent_that_reports_no_counts_spends_the_budget_by_an_estimate() {
    let room = Room::new("a");
    room.add("a", &["--acp", "--unconfined", "--", "sh", "-c", ACP_AGENT, "sh", "echo Hello."]);
    room.chair(&["budget", "--tokens", "50"]);
    let _driver = room.attend();
    let entry = room.round("Go.").remove(0);
    assert!(entry["body"] == "Hello." && estimated(&entry) > 50, "{entry}");
    let status = room.run(&["status", "r"]).ok();
    assert!(status.contains("budget of tokens is spent") && status.contains("about "), "{status}");
    room.assert_sound();
}

#[test]
fn a_try_that_broke_off_is_counted() {
    let server =
        Server::start(|it| if it.number == 0 { Reply::Cut("Half ") } else { text("Whole.") });
    let room = Room::new("a");
    room.add_model("a", "openai", &server, &[]);
    let _driver = room.attend();
    let entry = room.round("Go.").remove(0);
    assert!(estimated(&entry) > 50 && total(&entry["usage"]) == estimated(&entry) + 22, "{entry}");
    room.assert_sound();
}

fn tokens_of(room: &Room, seat: &str) -> u64 {
    let status = room.status();
    let used =
        status["usage_by_seat"].as_array().into_iter().flatten().find(|it| it["seat"] == seat);
    used.map_or(0, |used| total(&used["usage"]))
}

fn total(usage: &Value) -> u64 {
    ["input", "output"].iter().map(|part| usage[part].as_u64().unwrap_or(0)).sum()
}

#[test]
fn a_stopped_turn_is_counted_once_even_by_another_driver() {
    let server =
        Server::start(|it| if it.number == 0 { Reply::Stall("Hm ") } else { text("Yes.") });
    let room = Room::new("a");
    room.add_model("a", "openai", &server, &[]);
    let driver = room.attend();
    stop_a_turn(&room, &server, 1);
    let stopped = tokens_of(&room, "a");
    assert!(stopped > 50 && stopped == estimated(&room.entry(3)));
    drop(driver);

    let _driver = room.attend();
    assert_eq!(total(&room.round("Again.")[0]["usage"]), 22);
    assert!(room.chair(&["end"])["usage"].is_null());
    assert_eq!(tokens_of(&room, "a"), stopped + 22);
    room.assert_sound();
}

#[test]
fn whichever_act_stops_a_seats_last_turn_carries_its_tokens() {
    for act in ["redirect r", "end r", "summarize r --by person", "seat remove r a"] {
        let (room, server) = (Room::new("a,person"), Server::start(|_| Reply::Stall("Hm ")));
        room.add_model("a", "openai", &server, &[]);
        let _driver = room.attend();
        room.chair(&["say", "Go."]);
        eventually("it asks", || (server.requests().len() == 1).then_some(()));
        let entry = room.json(&act.split(' ').chain(["--as", "chair"]).collect::<Vec<_>>());
        assert!(estimated(&entry) > 50 && entry["stopped"][0]["seat"] == "a", "{entry}");
        assert_eq!(room.status()["usage"], entry["usage"]);
        assert_eq!(tokens_of(&room, "chair"), 0);
        room.run(&["verify", "r"]).ok();
    }
}

#[test]
fn the_end_of_a_blind_round_counts_every_seat_even_after_their_driver_was_killed() {
    let (room, server) = (Room::new("a,b"), Server::start(|_| Reply::Stall("Hm ")));
    ["a", "b"].iter().for_each(|seat| room.add_model(seat, "openai", &server, &[]));
    let driver = room.attend();
    room.chair(&["blind"]);
    room.chair(&["say", "Go."]);
    eventually("both ask", || (server.requests().len() == 2).then_some(()));
    drop(driver);
    let end = room.chair(&["end"]);
    let (a, b) = (tokens_of(&room, "a"), tokens_of(&room, "b"));
    assert!(a > 50 && b > 50 && a + b == total(&end["usage"]), "{end}");
}

#[test]
fn a_new_room_of_an_old_name_inherits_no_tokens() {
    let (room, server) = (Room::new("a"), Server::start(|_| text("Yes.")));
    room.add_model("a", "openai", &server, &[]);
    let driver = room.attend();
    room.round("Go.");
    let count = || room.read(".substrate/local/presence/r/a+spending");
    eventually("it has settled", || count().contains("\"input\":0").then_some(()));
    drop(driver);
    std::fs::remove_dir_all(room.path().join(".substrate/rooms/r")).unwrap();
    room.json(&["new", "r", "--topic", "Again", "--moderator", "chair", "--seats", "a"]);
    assert!(room.chair(&["end"])["usage"].is_null());
}

#[test]
fn a_seat_that_never_gets_to_answer_still_runs_out_of_budget() {
    let (room, server) = (Room::new("a"), Server::start(|_| Reply::Stall("Hm ")));
    room.add_model("a", "openai", &server, &[]);
    room.chair(&["budget", "--tokens", "50"]);
    let _driver = room.attend();
    stop_a_turn(&room, &server, 1);
    assert_has(&room.status()["reason"], "budget of tokens is spent");
}

/// Such a turn's tokens wait for the seat's next entry, as they do in a remote room.
#[test]
fn a_stopped_turn_that_no_act_carried_spends_the_budget_at_the_next() {
    let (room, server) = (Room::new("a"), Server::start(|_| Reply::Stall("Hm ")));
    room.add_model("a", "openai", &server, &[]);
    room.chair(&["budget", "--tokens", "50"]);
    std::fs::create_dir_all(room.path().join(".substrate/local/presence/r/a+spending")).unwrap();
    let _driver = room.attend();
    stop_a_turn(&room, &server, 1);
    let pause = room.round("Again.").remove(0);
    assert_has(&pause["reason"], "budget of tokens is spent");
    assert!(estimated(&pause) > 50 && server.requests().len() == 1, "{pause}");

    room.chair(&["resume"]);
    eventually("it asks again", || (server.requests().len() == 2).then_some(()));
}
