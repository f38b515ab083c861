//! The replay screen, which shows a finished run, a run in progress, or a room's own history.
//!
//! A `source` is what is replayed: a `run` or a `room`. A `feed` reads it on another thread into an
//! `index`. A `player` holds the one cursor, and the `panes` and the `graph` draw what holds there.
//! `screen`, `steps`, `compare` and `browser` are the layers that the user opens.

mod actions;
mod browser;
mod clock;
mod compare;
mod feed;
mod graph;
mod index;
mod live;
mod panes;
mod part;
mod payload;
mod player;
mod room;
mod run;
mod screen;
mod sign;
mod source;
mod steps;

use std::sync::Arc;

pub(crate) use actions::Action;
pub(crate) use browser::Browse;
pub(crate) use live::LiveGraph;
pub(crate) use player::Damage;
pub(crate) use steps::StepAction;
use substrate_bus::{Record, Store};
use substrate_turns::{Seat, Space};

use crate::app::{Cx, Outcome};

/// A run that is going on opens at its end, and any other at its start.
pub(crate) fn open_run(record: Record, cx: &mut Cx) -> Outcome {
    if open_steps(&record, cx) { Ok(()) } else { open_events(record, cx) }
}

/// False unless it is the run of one agent. The events are better at showing damage.
fn open_steps(record: &Record, cx: &mut Cx) -> bool {
    let is_agents = record.header().is_ok_and(|header| run::is_of_one_agent(&header));
    let screen = is_agents.then(|| steps::StepsScreen::new(record.clone(), open_events, cx).ok());
    screen.flatten().map(|screen| cx.open(screen)).is_some()
}

fn open_events(record: Record, cx: &mut Cx) -> Outcome {
    cx.open(screen::Screen::new(run::RunSource::open(&record)?, cx));
    Ok(())
}

/// `u64::MAX` follows the end. The screen notes in `damage` what it meets.
pub(crate) fn open_run_at(record: Record, at: Option<u64>, damage: Damage, cx: &mut Cx) -> Outcome {
    if at.is_none_or(|at| at == u64::MAX) && open_steps(&record, cx) {
        return Ok(());
    }
    let mut screen = screen::Screen::new(run::RunSource::open(&record)?, cx);
    screen.player.damage = damage;
    cx.open(match at {
        Some(seq) => screen.at(seq.try_into().unwrap_or(index::Seq::MAX)),
        None => screen,
    });
    Ok(())
}

/// Without `space`, as for a room behind a URL, the runs behind its turns can't be opened.
pub(crate) fn open_room(seat: Arc<dyn Seat>, space: Option<Space>, cx: &mut Cx) -> Outcome {
    let (host, is_moderator) = (cx.host.clone(), seat.name() == Some(&seat.status()?.moderator));
    let find_run = move |run: &str| {
        Some(host.record_of(space.as_ref()?, run, is_moderator)).filter(Record::exists)
    };
    let source = room::RoomSource::open(seat, Box::new(find_run))?;
    cx.open(screen::Screen::new(source, cx));
    Ok(())
}

pub(crate) fn open_diff(left: Record, right: Record, damage: [Damage; 2], cx: &mut Cx) -> Outcome {
    let mut compare = compare::Compare::new(left, right, cx)?;
    compare.sides.iter_mut().zip(damage).for_each(|(side, damage)| side.damage = damage);
    cx.open(compare);
    Ok(())
}

pub fn open_browser(space: Option<&Space>, cx: &mut Cx) -> Outcome {
    cx.open(browser::Browser::new(space.map(|space| Store::new(space.path()))));
    Ok(())
}
