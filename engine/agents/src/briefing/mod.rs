//! The briefing: all that a driven seat is told before its turn.
//!
//! It has three parts: the instructions, the transcript and a closing cue. A program gets them as
//! one text, and a model as a conversation that only ever grows at its end, so prompt caches hit.
//! A record holds an [`Outline`], which names the entries, and never a copy of them.

mod caching;
mod conversation;
mod outline;
mod own_words;
mod window;
mod wording;

use std::path::Path;

pub(crate) use caching::Caching;
pub(crate) use outline::{Missed, Outline};
pub(crate) use own_words::own_words;
use serde::Deserialize;
use serde_json::Value;
use substrate_kernel::Problem;
use substrate_turns::{Entry, Query, Space, transcript};
pub(crate) use window::Window;
pub(crate) use wording::{Ask, LastTurn, Persona};

/// The briefing that a record refers to, written again from the room in the space at `folder`.
pub fn resolve(folder: &Path, reference: &Value) -> Result<Value, String> {
    let outline = Outline::deserialize(reference)
        .map_err(|error| format!("it is not the outline of a briefing: {error}"))?;
    let read = || -> Result<Value, Problem> {
        let seat = Space::find(folder)?.seat(&outline.room, Some(outline.seat.clone()))?;
        let pinned = outline.pinned.iter().map(|seq| (*seq, *seq));
        let entries: Result<Vec<Entry>, _> = (pinned.chain(outline.recent.iter().copied()))
            .flat_map(|(first, last)| {
                transcript(&seat, Query::range(first, last).with_passes(true))
            })
            .collect();
        Ok(conversation::fill(&outline, entries?.iter()))
    };
    read().map_err(|problem| problem.message)
}
