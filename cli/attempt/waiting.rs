//! Drives an attempt's seats until their patches are ranked, and shows their progress meanwhile.

use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::time::Duration;

use substrate_agents::{Drivers, Notice};
use substrate_kernel::Problem;
use substrate_text::OrLog;
use substrate_turns::{Act, Entry, Phase, Query, Status, transcript};

use super::Venue;
use super::steps::LatestSteps;
use crate::agents::SeatProgress;
use crate::ask::waiting::{SIGNALLED, give_up_for_holder, listen};
use crate::context::Context;
use crate::output;

/// How often a room on another machine is looked at.
const REMOTE_TICK: Duration = Duration::from_millis(500);

/// The entries after `opened`, through the one that has the ranking. A signal stops every run,
/// pauses the room and ends the process.
pub fn until_ranked(context: &Context, venue: &Venue, opened: u64) -> Result<Vec<Entry>, Problem> {
    let (moderator, signal) = (&*venue.moderator, listen()?);
    let (room, (sender, notices)) = (moderator.status()?.room, mpsc::channel());
    let start = |space| {
        let sender = sender.clone();
        Drivers::start(space, &room, move |notice| drop(sender.send(notice)))
    };
    substrate_gateway::allow_many_open_files();
    let drivers = venue.space.as_ref().map(start).transpose()?;
    let (mut progress, mut entries, mut obstacles) =
        (SeatProgress::default(), Vec::<Entry>::new(), Vec::new());
    let mut steps = LatestSteps::default();
    let stopped = loop {
        let status = moderator.keep_time()?;
        let read = entries.last().map_or(opened, |entry| entry.seq);
        for entry in transcript(moderator, Query::range(read + 1, status.head).with_passes(true)) {
            let entry = entry?;
            finish(&progress, &entry);
            entries.push(entry);
            if entries.last().is_some_and(|entry| entry.derived.ranking.is_some()) {
                return Ok(entries);
            }
        }
        if signal.load(Ordering::SeqCst) != 0
            || status.status != Phase::Active
            || status.blind_since != Some(opened)
        {
            break status;
        }
        let is_judging = status.attempt.as_ref().is_some_and(|attempt| attempt.is_judging);
        progress.keep_lines(&status.due, if is_judging { "judging" } else { "working" });
        if let Some((space, drivers)) = venue.space.as_ref().zip(drivers.as_ref()) {
            let mut turns = drivers.turns();
            // A line ends with what its entry says.
            turns.retain(|_, turn| turn.done.is_none());
            progress.steps = steps.read(space, &status);
            progress.show(&turns);
            give_up_for_holder(space, &status, &obstacles)?;
        }
        let tick = if drivers.is_some() { SeatProgress::TICK } else { REMOTE_TICK };
        if let Ok(Notice { seat, problem: Some(problem), .. }) = notices.recv_timeout(tick) {
            obstacles.push((seat, problem));
        }
    };
    drop(progress);
    drop(drivers);
    let problem = unfinished(venue, &stopped, &entries);
    let Some(signal) = Some(signal.load(Ordering::SeqCst) as i32).filter(|it| *it != 0) else {
        return Err(problem);
    };
    // Otherwise opening the room would start the seats again.
    moderator.act(Act::Pause.in_turn(stopped.turn)).or_log("pause the room");
    output::report(Err(problem), context.json);
    std::process::exit(SIGNALLED + signal)
}

fn finish(progress: &SeatProgress, entry: &Entry) {
    let Some(seat) = entry.ends_turn_of() else { return };
    let took = Duration::from_millis(entry.work.duration_ms.unwrap_or(0));
    let words = entry.work.tags().join(", ");
    let has_failed = entry.work.check.is_some_and(|verdict| !verdict.passed);
    let failure = entry.details.reason().or(has_failed.then_some(&*words));
    progress.finish(seat, took, failure.map_or(Ok(&*words), Err));
}

fn unfinished(venue: &Venue, status: &Status, entries: &[Entry]) -> Problem {
    let finished = entries.iter().filter(|entry| entry.work.patch.is_some());
    let finished: Vec<_> = finished.map(|it| format!("#{} by {}", it.seq, it.author)).collect();
    let kept = match finished.is_empty() {
        true => String::new(),
        false => format!(" These patches are kept: {}.", finished.join(", ")),
    };
    let reason = status.reason.as_ref().map(|reason| format!(" {reason}")).unwrap_or_default();
    let message = format!("The attempt was stopped.{reason}{kept}");
    let hint = match status.status {
        Phase::Ended => "The room has ended.".into(),
        _ => format!(
            "`substrate attempt --room {}` goes on.",
            super::report::room_and_name(venue, status, "")
        ),
    };
    Problem::failed("interrupted", message, hint)
}
