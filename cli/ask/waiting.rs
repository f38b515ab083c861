//! Drives a council's seats until it has a result, and shows their progress meanwhile.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use substrate_agents::{Drivers, Notice};
use substrate_kernel::Problem;
use substrate_text::OrLog;
use substrate_turns::{Act, Entry, LocalSeat, Name, Phase, Seat, Space, Status};

use crate::agents::SeatProgress;
use crate::context::Context;
use crate::output;

/// What a shell adds to a signal's number.
pub const SIGNALLED: i32 = 128;

/// A signal stops every run, pauses the room and ends the process.
pub fn until_result(
    context: &Context,
    space: &Space,
    moderator: &LocalSeat,
) -> Result<Status, Problem> {
    let status = moderator.keep_time()?;
    if status.council_step().is_none() {
        return Ok(status);
    }
    let signal = listen()?;
    let (sender, notices) = mpsc::channel();
    let drivers = Drivers::start(space, &status.room, move |notice| drop(sender.send(notice)))?;
    let (mut progress, mut round) = (SeatProgress::default(), None);
    let mut obstacles = Vec::new();
    let ended = loop {
        let status = moderator.keep_time()?;
        let Some(step) = status.council_step() else { break Ok(status) };
        if signal.load(Ordering::SeqCst) != 0 || status.status == Phase::Paused {
            break Err(status);
        }
        if std::mem::replace(&mut round, status.blind_since) != status.blind_since {
            progress.begin_round(&status.due, step.doing());
        }
        progress.show(&drivers.turns());
        give_up_for_holder(space, &status, &obstacles)?;
        match notices.recv_timeout(SeatProgress::TICK) {
            Ok(Notice { seat, entry: Some(entry), .. }) => finish(&progress, &seat, &entry),
            Ok(Notice { seat, problem: Some(problem), .. }) => obstacles.push((seat, problem)),
            _ => {}
        }
    };
    let status = match ended {
        Ok(status) => return Ok(status),
        Err(status) => status,
    };
    drop(progress);
    drop(drivers);
    let hint = "`substrate ask --continue` goes on, and keeps the answers that are finished.";
    let Some(signal) = Some(signal.load(Ordering::SeqCst) as i32).filter(|it| *it != 0) else {
        let message =
            format!("{} was paused. {}", status.room, status.reason.as_deref().unwrap_or(""));
        return Err(Problem::failed("room_paused", message.trim_end(), hint));
    };
    // Otherwise opening the room would start the seats again.
    moderator.act(Act::Pause.into()).or_log("pause the room");
    let message = format!("Stopped, and nothing more is spent. The room is {}.", status.room);
    output::report(Err(Problem::failed("interrupted", message, hint)), context.json);
    std::process::exit(SIGNALLED + signal)
}

pub fn listen() -> Result<Arc<AtomicUsize>, Problem> {
    let received = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register_usize(signal, received.clone(), signal as usize).map_err(
            |error| {
                Problem::failed(
                    "signals",
                    format!("Could not listen for signals: {error}."),
                    "Try again.",
                )
            },
        )?;
    }
    Ok(received)
}

fn finish(progress: &SeatProgress, seat: &Name, entry: &Entry) {
    let took = Duration::from_millis(entry.work.duration_ms.unwrap_or(0));
    let conclusion = entry.derived.conclusion.as_deref().unwrap_or_default();
    progress.finish(seat, took, entry.details.reason().map_or(Ok(conclusion), Err));
}

/// A room would wait for a person to mend these, and nobody is here to do so.
pub fn give_up_for_holder(
    space: &Space,
    status: &Status,
    obstacles: &[(Name, Problem)],
) -> Result<(), Problem> {
    // A driver records these itself, or another process has the seat.
    let is_handled =
        |it: &Problem| ["no_access", "no_program", "already_driven"].contains(&&*it.code);
    for (seat, problem) in obstacles.iter().filter(|(_, problem)| !is_handled(problem)) {
        if seat.is_system() {
            return Err(problem.clone());
        }
        if *seat == status.floor {
            let reason = format!("{problem} {}", problem.hint);
            let give_up = Act::GiveUp { reason }.in_turn(status.turn);
            match space.seat(&status.room, Some(seat.clone()))?.act(give_up) {
                Err(problem) if problem.code != "stale_turn" => return Err(problem),
                _ => break,
            }
        }
    }
    Ok(())
}
