//! Finds text in a space's entries, ignoring case and how accents are encoded.

use std::ops::{ControlFlow, Range};

use regex::{Regex, RegexBuilder};
use serde::Serialize;
use substrate_kernel::Problem;
use substrate_rooms::{Error, Name, Room};
use unicode_normalization::UnicodeNormalization;

use crate::acts::input::at_most;
use crate::storage::store;
use crate::{Details, Entry, Space, file_problem};

const MAX_TEXT_BYTES: usize = 1024;

#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Taken literally.
    pub text: String,
    /// By default, every room.
    pub room: Option<String>,
    pub author: Option<Name>,
    /// Who asks, which decides what a blind round withholds.
    pub reader: Option<Name>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Found {
    pub room: Name,
    #[serde(flatten)]
    pub entry: Entry,
    /// The line with the first match.
    #[serde(skip)]
    pub line: String,
    /// The bytes of `line` that match.
    #[serde(skip)]
    pub span: Range<usize>,
}

impl Found {
    /// The match, between about so many bytes of what comes before and after it on its line. An
    /// ellipsis marks where more is left out.
    pub fn excerpt(&self, before: usize, after: usize) -> [String; 3] {
        let Self { line, span, .. } = self;
        let start = line.floor_char_boundary(span.start.saturating_sub(before));
        let end = line.floor_char_boundary(span.end + after);
        let mark = |is_cut| if is_cut { "…" } else { "" };
        [
            [mark(start > 0), line[start..span.start].trim_start()].concat(),
            line[span.clone()].into(),
            [line[span.end..end].trim_end(), mark(end < line.len())].concat(),
        ]
    }
}

impl Space {
    /// Gives `each` the matches, room by room and oldest first, until it breaks off. A damaged room
    /// does not hide the others: the first damage is reported at the end.
    pub fn search(
        &self,
        search: &Search,
        mut each: impl FnMut(Found) -> ControlFlow<()>,
    ) -> Result<(), Problem> {
        let pattern = pattern(&search.text)?;
        let rooms = match &search.room {
            Some(room) => vec![self.room(room)?],
            None => self
                .room_names()?
                .iter()
                .map(|name| self.room(name.as_str()))
                .collect::<Result<_, _>>()?,
        };
        let mut outcome = Ok(());
        for room in &rooms {
            match search_room(room, search, &pattern, &mut each) {
                Ok(ControlFlow::Break(())) => break,
                searched => outcome = outcome.and(searched.map(drop)),
            }
        }
        outcome.map_err(file_problem)
    }
}

fn pattern(text: &str) -> Result<Regex, Problem> {
    if text.trim().is_empty() {
        return Err(Problem::usage(
            "empty",
            "There is nothing to search for.",
            "Give a word or a phrase.",
        ));
    }
    at_most("The search text has", text.len(), MAX_TEXT_BYTES, "bytes")?;
    let mut forms = vec![text.nfc().collect::<String>(), text.nfd().collect()];
    forms.dedup();
    let either = forms.iter().map(|form| regex::escape(form)).collect::<Vec<_>>().join("|");
    Ok(RegexBuilder::new(&either)
        .case_insensitive(true)
        .build()
        .expect("short escaped text is a pattern"))
}

fn search_room(
    room: &Room,
    search: &Search,
    pattern: &Regex,
    each: &mut impl FnMut(Found) -> ControlFlow<()>,
) -> Result<ControlFlow<()>, Error> {
    let meeting = store::current(room)?.meeting;
    let is_wanted = |entry: &Entry| {
        !meeting.withholds(entry, search.reader.as_ref())
            && search.author.as_ref().is_none_or(|author| *author == entry.author)
    };
    let keep = |file| {
        let mut entry = Entry::from_file(room, file)?;
        meeting.hide_call(&mut entry, search.reader.as_ref());
        let own_text = match &entry.details {
            Details::Open(opening) => Some(&opening.topic),
            Details::Redirect { topic, .. } => topic.as_ref(),
            Details::Vote { option } => Some(option),
            _ => None,
        };
        let texts = [Some(&entry.body), own_text];
        let matched = texts.into_iter().flatten().find_map(|text| matching_line(pattern, text));
        let matched = matched.filter(|_| is_wanted(&entry));
        // Boxed, since it is moved several times on its way from another thread.
        Ok(matched
            .map(|(line, span)| Box::new(Found { room: room.name().clone(), entry, line, span })))
    };
    // Front matter may spell a quote or a backslash as an escape, and then only parsing can tell.
    let may_be_escaped = search.text.contains(|c: char| !c.is_alphanumeric() && c != ' ');
    let may_match = |file: &str| {
        pattern.is_match(file)
            || may_be_escaped && (file.contains("\ntopic:") || file.contains("\noption:"))
    };
    room.scan_matching(meeting.head, may_match, keep, |found| each(*found))
}

fn matching_line(pattern: &Regex, text: &str) -> Option<(String, Range<usize>)> {
    let found = pattern.find(text)?;
    let start = text[..found.start()].rfind('\n').map_or(0, |at| at + 1);
    let end = text[found.end()..].find('\n').map_or(text.len(), |at| found.end() + at);
    Some((text[start..end].into(), found.start() - start..found.end() - start))
}
