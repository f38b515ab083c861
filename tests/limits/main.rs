//! Each row of docs/limits.md, passed through the real binary under a cap on memory and CPU time.

mod case;
mod files;
mod invites;
mod rooms;
mod runs;
mod screens;
mod tools;
mod turns;

use substrate_test_support::{read_source, source};

/// The rows that refuse and cut nothing, or do so only after longer than a test should wait.
const WAITS_AND_QUEUES: [&str; 14] = [
    "Waiting for a room's lock",
    "Entries in a room; rooms in a space",
    "Waiting for the response to an agent's request",
    "Connecting; silence in a stream",
    "Sending a request's head; its body",
    "Connections",
    "A wait",
    "Retrying a server that is down",
    "Queued events of one instance",
    "Loading a Python file; one call of its conditions, routes or views",
    "Instances of a command, model, tool or topology at once",
    "Waiting for a worker",
    "Connections to a host; calls in flight at a directory worker",
    "Idle sandboxes kept warm",
];

/// What each row limits, and to how much.
fn rows() -> Vec<(String, String)> {
    let page = read_source("docs/limits.md");
    let rows = page.lines().filter(|line| line.starts_with('|')).skip(2);
    let cells = |row: &str| {
        let mut cells = row.split('|').skip(2).map(|cell| cell.trim().to_owned());
        (cells.next().unwrap(), cells.next().unwrap())
    };
    rows.map(cells).collect()
}

/// The other direction is held by `Case::of`, which fails for a row that the manual lacks.
#[test]
fn each_row_of_the_manual_has_a_case_or_is_a_wait_or_a_queue() {
    let mut listed: Vec<String> = WAITS_AND_QUEUES.map(String::from).into();
    for file in source("tests/limits").read_dir().unwrap() {
        let file = file.unwrap().path();
        if !file.ends_with("main.rs") {
            let code = read_source(file);
            let calls = code.split("Case::of(").skip(1);
            listed.extend(calls.map(|call| call.split('"').nth(1).unwrap().to_owned()));
        }
    }
    let rows: Vec<_> = rows().into_iter().map(|(what, _)| what).collect();
    for (these, those, complaint) in
        [(&rows, &listed, "has no case"), (&listed, &rows, "is no row")]
    {
        these.iter().for_each(|what| assert!(those.contains(what), "`{what}` {complaint}"));
    }
}
