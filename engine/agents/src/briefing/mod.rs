//! The briefing: all that a driven seat is told before its turn.
//!
//! It has three parts. The instructions and the transcript stay the same from turn to turn, apart
//! from what is added at the end, so prompt caches hit. Only the closing cue is new each time.
//! A record holds an [`Outline`], which names the entries, and never a copy of them.

mod chat;
mod own_words;
mod window;
mod wording;

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

pub(crate) use chat::as_chat;
pub(crate) use own_words::own_words;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use substrate_kernel::Problem;
use substrate_turns::{Entry, Kind, Name, Query, Space, markup, transcript};
pub(crate) use window::Window;
pub(crate) use wording::{Ask, Persona};

/// With the room's entries, enough to write the briefing again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outline {
    pub room: Name,
    pub seat: Name,
    pub instructions: String,
    /// The opening entry, and the decisions and summary from before `recent`.
    pub pinned: Vec<u64>,
    /// Says what was left out between the two.
    pub gap: Option<String>,
    /// The first and last entry of each unbroken stretch.
    pub recent: Vec<(u64, u64)>,
    /// A longer body loses its middle.
    pub longest: Option<usize>,
    pub cue: String,
}

impl Outline {
    /// `pinned` and `recent` are the entries that it names.
    fn fill<'a>(
        &self,
        pinned: impl Iterator<Item = &'a Entry>,
        recent: impl Iterator<Item = &'a Entry>,
    ) -> String {
        let mut text = format!("{}\n\n", self.instructions);
        pinned.for_each(|entry| self.show(entry, &mut text));
        text.extend(self.gap.iter().flat_map(|gap| [gap, "\n"]));
        recent.filter(|entry| entry.is_visible()).for_each(|entry| self.show(entry, &mut text));
        text + "\n" + &self.cue + "\n"
    }

    fn show(&self, entry: &Entry, text: &mut String) {
        let entry = self.clipped(entry);
        if entry.author != self.seat || entry.kind != Kind::Message || entry.details.summary {
            return text.push_str(&markup::entry(&entry));
        }
        // A model takes its own messages as examples, so they hold nothing but its words.
        let (seq, seat, body) = (entry.seq, &self.seat, markup::escape(&entry.body));
        let _ = write!(text, "<entry seq=\"{seq}\" author=\"{seat}\">\n{body}\n</entry>\n");
        text.extend(entry.notes().iter().map(|note| format!("[{}]\n", markup::escape(note))));
    }

    fn clipped<'a>(&self, entry: &'a Entry) -> Cow<'a, Entry> {
        let body = &entry.body;
        let Some(half) = self.longest.filter(|longest| body.len() > *longest).map(|all| all / 2)
        else {
            return Cow::Borrowed(entry);
        };
        let (end, start) =
            (body.floor_char_boundary(half), body.ceil_char_boundary(body.len() - half));
        let gap =
            format!("[{} bytes of this entry are left out, to fit your context.]", start - end);
        let body = format!("{}\n{gap}\n{}", &body[..end], &body[start..]);
        Cow::Owned(Entry { body, ..entry.clone() })
    }
}

/// The briefing that a record refers to, written again from the room in the space at `folder`.
pub fn resolve(folder: &Path, reference: &Value) -> Result<Value, String> {
    let outline = Outline::deserialize(reference)
        .map_err(|error| format!("it is not the outline of a briefing: {error}"))?;
    let read = || -> Result<Value, Problem> {
        let seat = Space::find(folder)?.seat(&outline.room, Some(outline.seat.clone()))?;
        let entries = |ranges: Vec<(u64, u64)>| -> Result<Vec<Entry>, Problem> {
            let range = |(first, last)| transcript(&seat, Query::range(first, last));
            ranges.into_iter().flat_map(range).collect()
        };
        let pinned = entries(outline.pinned.iter().map(|seq| (*seq, *seq)).collect())?;
        Ok(outline.fill(pinned.iter(), entries(outline.recent.clone())?.iter()).into())
    };
    read().map_err(|problem| problem.message)
}
