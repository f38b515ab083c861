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
    let total = ["input", "output"].map(|part| entry["usage"][part].as_u64().unwrap());
    assert!(estimated(&entry) > 50 && total[0] + total[1] == estimated(&entry) + 22, "{entry}");
    room.assert_sound();
}

#[test]
fn a_stopped_turn_is_counted_once_on_the_seats_next_entry_even_by_another_driver() {
    let server =
        Server::start(|it| if it.number == 0 { Reply::Stall("Hm ") } else { text("Yes.") });
    let room = Room::new("a");
    room.add_model("a", "openai", &server, &[]);
    let driver = room.attend();
    stop_a_turn(&room, &server, 1);
    drop(driver);

    let driver = room.attend();
    assert!(estimated(&room.round("Again.")[0]) > 50);
    drop(driver);
    let _driver = room.attend();
    assert_eq!(room.round("Once more.")[0]["usage"]["input"], 15);
}

#[test]
fn a_seat_that_never_gets_to_answer_still_runs_out_of_budget() {
    let (room, server) = (Room::new("a"), Server::start(|_| Reply::Stall("Hm ")));
    room.add_model("a", "openai", &server, &[]);
    room.chair(&["budget", "--tokens", "50"]);
    let _driver = room.attend();
    stop_a_turn(&room, &server, 1);
    let pause = room.round("Again.").remove(0);
    assert_has(&pause["reason"], "budget of tokens is spent");
    assert!(estimated(&pause) > 50 && server.requests().len() == 1, "{pause}");

    room.chair(&["resume"]);
    eventually("it asks again", || (server.requests().len() == 2).then_some(()));
}
