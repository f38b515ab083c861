//! `fill_room DIR ROOM ENTRIES` fills a room for the benchmarks, and prints how fast that went.
//!
//! chair moderates, and alice and bob alternate 500-byte messages without end.

use std::path::Path;
use std::time::Instant;

use substrate_turns::{Act, Seat, Setup, Space};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [folder, room, entries] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: fill_room DIR ROOM ENTRIES".into());
    };
    substrate_turns::use_state_folder();
    let space = Space::init(Path::new(folder))?;
    let setup = Setup::new(
        room.parse()?,
        "chair".parse()?,
        "Speed",
        vec!["alice".parse()?, "bob".parse()?],
    );
    space.create(&Setup { rounds: Some(u32::MAX), ..setup })?;
    let [chair, alice, bob] =
        ["chair", "alice", "bob"].map(|name| space.seat(room, name.parse().ok()));
    let (seats, entries) = ([alice?, bob?], entries.parse::<u64>()?);
    let mut turn = chair?.act(Act::say("Begin.").into())?.seq;

    let started = Instant::now();
    for (number, seat) in (turn..entries).zip(seats.iter().cycle()) {
        turn = seat.act(Act::say(format!("{number:06}{}", "x".repeat(494))).in_turn(turn))?.seq;
    }
    let rate = (turn - 2) as f64 / started.elapsed().as_secs_f64();
    println!(r#"{{"entries": {turn}, "turns_per_second": {rate}}}"#);
    Ok(())
}
