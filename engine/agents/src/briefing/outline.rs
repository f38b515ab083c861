//! A briefing without its entries, and the way to write it out with them.
//!
//! Stored runs hold an outline and the hash of its briefing. So the same outline must always give
//! the same bytes, and all that Substrate words itself belongs in the outline.

use std::borrow::Cow;
use std::fmt::Write;

use serde::{Deserialize, Serialize};
use substrate_kernel::ToolCall;
use substrate_turns::{Entry, Kind, Name, cited, markup};

use super::attachments::Place;
use super::wording::{self, LastTurn, notes};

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
    /// Each entry of `recent` that cites one that was left out, and that one. They are shown together.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cited: Vec<(u64, u64)>,
    /// A longer body loses its middle.
    pub longest: Option<usize>,
    /// The images and PDFs that go with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub media: Vec<Place>,
    pub cue: String,
    /// With these it is a conversation, and without them one text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_cues: Option<Cues>,
}

/// How the seat was asked for its earlier answers. Most turns take up no space here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cues {
    /// Only the answers after this entry were asked for in this conversation.
    pub(super) since: u64,
    /// Each different cue. The first is that of a turn which `unusual` does not list.
    pub(super) texts: Vec<String>,
    pub(super) unusual: Vec<Unusual>,
}

/// An answer, the place of its cue in `texts`, and the entries before it that the seat had not seen.
type Unusual = (u64, usize, Vec<u64>);

/// What has happened since a session's last turn.
pub(crate) struct Missed<'a> {
    /// As it knows them.
    pub instructions: String,
    pub last_turn: LastTurn<'a>,
    pub entries: Vec<&'a Entry>,
}

/// One piece of the transcript.
pub(super) enum Part<'a> {
    Entry(&'a Entry),
    /// An old entry, beside the one of this number that cites it.
    Cited(&'a Entry, u64),
    Gap(&'a str),
}

impl Outline {
    /// This turn for a session, which knows the rest.
    pub fn sequel(&self, missed: &Missed) -> Self {
        let changes = wording::changes(&missed.instructions, &self.instructions);
        let cited = self.cited.iter().filter_map(|&(_, old)| {
            let citing = missed.entries.iter().find(|entry| cited(&entry.body).contains(&old))?;
            Some((citing.seq, old))
        });
        Self {
            cited: cited.collect(),
            instructions: changes + &missed.last_turn.words(),
            pinned: vec![],
            gap: None,
            recent: stretches(missed.entries.iter().copied()),
            ..self.clone()
        }
    }

    /// Tells the seat of the tool calls that it made before it was stopped.
    pub fn remind_of(&mut self, calls: &[ToolCall]) {
        self.cue.insert_str(0, &wording::calls_made(calls));
    }

    pub fn names(&self, seq: u64) -> bool {
        self.recent.iter().any(|(first, last)| (*first..=*last).contains(&seq))
            || self.pinned.contains(&seq)
    }

    /// The newest entry that it names.
    pub(super) fn head(&self) -> u64 {
        self.recent.last().map(|(_, last)| last).or(self.pinned.last()).copied().unwrap_or(0)
    }

    pub(super) fn text<'a>(&self, parts: impl Iterator<Item = Part<'a>>) -> String {
        let mut text = format!("{}\n\n", self.instructions);
        for part in parts {
            match part {
                Part::Gap(gap) => text.extend([gap, "\n"]),
                Part::Cited(entry, by) => text += &self.tagged_as_cited(entry, by),
                Part::Entry(entry) if self.is_own_message(entry) => {
                    let (seq, seat, body) = (entry.seq, &self.seat, self.body(entry));
                    let _ = writeln!(text, "<entry seq=\"{seq}\" author=\"{seat}\">");
                    text.extend([&body, "\n</entry>\n", &notes(entry)]);
                }
                Part::Entry(entry) if entry.is_visible() => text += &self.tagged(entry),
                Part::Entry(_) => {}
            }
        }
        text + "\n" + &self.cue + "\n"
    }

    /// A model takes its own messages as examples, so these show nothing but its words.
    pub(super) fn is_own_message(&self, entry: &Entry) -> bool {
        entry.author == self.seat && entry.kind() == Kind::Message && !entry.derived.summary
    }

    pub(super) fn tagged(&self, entry: &Entry) -> String {
        // That comes and goes with the files, so the cue tells of it.
        if entry.outdated {
            return self.tagged(&Entry { outdated: false, ..entry.clone() });
        }
        markup::entry(&self.clipped(entry))
    }

    pub(super) fn tagged_as_cited(&self, entry: &Entry, by: u64) -> String {
        markup::entry_with(&self.clipped(entry), &[("cited_by", &by.to_string())])
    }

    pub(super) fn body(&self, entry: &Entry) -> String {
        markup::escape(&self.clipped(entry).body).into_owned()
    }

    fn clipped<'a>(&self, entry: &'a Entry) -> Cow<'a, Entry> {
        match without_middle(&entry.body, self.longest) {
            Cow::Borrowed(_) => Cow::Borrowed(entry),
            Cow::Owned(body) => Cow::Owned(Entry { body, ..entry.clone() }),
        }
    }
}

/// A body that is longer than `longest` loses its middle, and says so.
pub(super) fn without_middle(body: &str, longest: Option<usize>) -> Cow<'_, str> {
    let Some(half) = longest.filter(|longest| body.len() > *longest).map(|all| all / 2) else {
        return body.into();
    };
    let (end, start) = (body.floor_char_boundary(half), body.ceil_char_boundary(body.len() - half));
    let gap = format!("[{} bytes of this entry are left out, to fit your context.]", start - end);
    format!("{}\n{gap}\n{}", &body[..end], &body[start..]).into()
}

/// The first and last entry of each unbroken stretch.
pub(super) fn stretches<'a>(entries: impl Iterator<Item = &'a Entry>) -> Vec<(u64, u64)> {
    let mut stretches: Vec<(u64, u64)> = Vec::new();
    for entry in entries {
        match stretches.last_mut() {
            Some((_, last)) if *last + 1 == entry.seq => *last = entry.seq,
            _ => stretches.push((entry.seq, entry.seq)),
        }
    }
    stretches
}
