//! The briefing: all that a driven seat is told before its turn.
//!
//! It has three parts: the instructions, the transcript and a closing cue. A program gets them as
//! one text, and a model as a conversation that only ever grows at its end, so prompt caches hit.
//! A record holds an [`Outline`], which names the entries, and never a copy of them.

mod attachments;
mod caching;
mod coding;
mod conversation;
mod council;
mod judging;
mod outline;
mod own_words;
mod window;
mod wording;

use std::path::Path;

pub(crate) use attachments::MediaList;
pub(crate) use caching::Caching;
pub(crate) use coding::{attempt_cue, outdated_verdicts, small_diffs, with_report};
pub(crate) use council::CouncilPrompt;
pub(crate) use judging::Judging;
pub(crate) use outline::{Missed, Outline};
pub(crate) use own_words::own_words;
use serde::Deserialize;
use serde_json::{Value, json};
use substrate_kernel::Problem;
use substrate_turns::{Entry, Query, Space, transcript};
pub(crate) use window::Window;
pub(crate) use wording::{AFTER_NOTE, Ask, LastTurn, Persona, note_in_turn};

/// The briefing that a record refers to, written again from the room in the space at `folder`.
pub fn resolve(folder: &Path, reference: &Value) -> Result<Value, String> {
    if let Ok(MediaList { room, seat, media }) = MediaList::deserialize(reference) {
        let read =
            || attachments::load(&Space::find(folder)?.seat(&room, Some(seat))?, &media, vec![]);
        return read().map(|media| json!(media)).map_err(|problem: Problem| problem.message);
    }
    if let Ok(layout) = council::Layout::deserialize(reference) {
        return layout.resolve(folder).map_err(|problem| problem.message);
    }
    let outline = Outline::deserialize(reference)
        .map_err(|error| format!("it is not the outline of a briefing: {error}"))?;
    let read = || -> Result<Value, Problem> {
        let seat = Space::find(folder)?.seat(&outline.room, Some(outline.seat.clone()))?;
        let pinned = outline.pinned.iter().chain(outline.cited.iter().map(|(_, old)| old));
        let pinned = pinned.map(|seq| (*seq, *seq));
        let entries: Result<Vec<Entry>, _> = (pinned.chain(outline.recent.iter().copied()))
            .flat_map(|(first, last)| {
                transcript(&seat, Query::range(first, last).with_passes(true))
            })
            .map(|entry| attachments::with_texts(&seat, entry?))
            .collect();
        let media = attachments::load(&seat, &outline.media, vec![])?;
        Ok(conversation::fill(&outline, entries?.iter(), &media))
    };
    read().map_err(|problem| problem.message)
}
