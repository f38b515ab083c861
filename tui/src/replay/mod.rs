//! The replay screen, which shows a finished run, a run in progress, or a room's own history.
//!
//! A `story` is what is replayed: a `run` or a `room`. A `feed` reads it on another thread into an
//! `index`. A `player` holds the one cursor, and the `panes` and the `graph` draw what holds there.
//! `screen`, `compare` and `browser` are the layers that the user opens.

mod actions;
mod browser;
mod clock;
mod compare;
mod feed;
mod graph;
mod index;
mod live;
mod panes;
mod player;
mod room;
mod run;
mod screen;
mod story;

use std::sync::Arc;

pub use actions::Action;
pub use browser::Browse;
pub use live::LiveGraph;
use substrate_bus::{Record, Store};
use substrate_turns::{Seat, Space};

use crate::app::{Cx, Outcome};

/// A run that is going on opens at its end, and any other at its start.
pub fn open_run(record: Record, cx: &mut Cx) -> Outcome {
    cx.open(screen::Screen::new(run::RunStory::open(&record)?, cx));
    Ok(())
}

/// `u64::MAX` follows the end.
pub fn open_run_at(record: Record, seq: u64, cx: &mut Cx) -> Outcome {
    let seq = seq.try_into().unwrap_or(index::Seq::MAX);
    cx.open(screen::Screen::new(run::RunStory::open(&record)?, cx).at(seq));
    Ok(())
}

/// Without `space`, as for a room behind a URL, the runs behind its turns can't be opened.
pub fn open_room(seat: Arc<dyn Seat>, space: Option<Space>, cx: &mut Cx) -> Outcome {
    let (host, is_moderator) = (cx.host.clone(), seat.name() == Some(&seat.status()?.moderator));
    let find_run = move |run: &str| {
        Some(host.record_of(space.as_ref()?, run, is_moderator)).filter(Record::exists)
    };
    let story = room::RoomStory::open(seat, Box::new(find_run))?;
    cx.open(screen::Screen::new(story, cx));
    Ok(())
}

pub fn open_diff(left: Record, right: Record, cx: &mut Cx) -> Outcome {
    let compare = compare::Compare::new(left, right, cx)?;
    cx.open(compare);
    Ok(())
}

pub fn open_browser(space: Option<&Space>, cx: &mut Cx) -> Outcome {
    cx.open(browser::Browser::new(space.map(|space| Store::new(space.path()))));
    Ok(())
}
