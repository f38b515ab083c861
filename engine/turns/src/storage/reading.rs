//! Reading a room in pages, without what a blind round withholds.

use serde::{Deserialize, Serialize};
use substrate_kernel::Problem;
use substrate_rooms::{Error, Name, Room};

use crate::storage::store;
use crate::{Entry, Meeting, Seat, Status};

/// What an entry, and each attachment that it lists, counts for in a page besides its body.
const ENTRY_OVERHEAD: usize = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Query {
    pub after: u64,
    /// The last entry to consider; by default the head.
    pub through: Option<u64>,
    /// Take this many from the end of the range, instead of a page from its start.
    pub last: Option<usize>,
    pub passes: bool,
    pub only_decisions: bool,
    /// Leave out what was replaced, or is being tried again.
    pub only_current: bool,
    pub withheld: Withheld,
    /// A page ends before the entry that would take it past this size, but has at least one.
    pub max_bytes: usize,
}

/// What a read does when it meets an answer that is withheld from the reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withheld {
    Skip,
    /// For readers who will go on after the last entry that they got, and would never see it.
    Stop,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Page {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// The page was full: the range has more after it or, with `last`, before it.
    pub more: bool,
    /// The `after` that reads on from here and misses nothing. It stays before any withheld entry.
    pub cursor: u64,
    /// How many answers were skipped or stopped at.
    pub withheld: usize,
}

impl Default for Query {
    fn default() -> Self {
        Self {
            after: 0,
            through: None,
            last: None,
            passes: false,
            only_decisions: false,
            only_current: false,
            withheld: Withheld::Skip,
            max_bytes: 256 << 10,
        }
    }
}

impl Query {
    /// What a reader with a cursor asks.
    pub fn after(seq: u64) -> Self {
        Self { after: seq, withheld: Withheld::Stop, ..Self::default() }
    }

    pub fn range(first: u64, last: u64) -> Self {
        Self { after: first.saturating_sub(1), through: Some(last), ..Self::default() }
    }

    pub fn last(count: usize) -> Self {
        Self { last: Some(count), ..Self::default() }
    }

    /// All that came after the seat's own last answer. After a blind round that is the whole round,
    /// its own answer included.
    pub fn missed(status: &Status) -> Self {
        Self { only_current: true, ..Self::range(status.missed_after + 1, status.head) }
    }

    pub fn decisions(status: &Status) -> Self {
        Self { only_decisions: true, ..Self::range(1, status.head) }
    }

    pub fn with_passes(self, passes: bool) -> Self {
        Self { passes, ..self }
    }
}

pub(crate) fn read(
    room: &Room,
    meeting: &Meeting,
    reader: Option<&Name>,
    query: &Query,
) -> Result<Page, Error> {
    let first = query.after.saturating_add(1);
    let mut last = query.through.unwrap_or(u64::MAX).min(meeting.head);
    let mut page = Page::default();
    let first_withheld = match query.only_decisions {
        true => None,
        false => first_withheld(room, meeting, reader, first, last)?,
    };
    if let Some(seq) = first_withheld.filter(|_| query.withheld == Withheld::Stop) {
        (last, page.withheld) = (seq - 1, 1);
    }

    let range = first..=last;
    let decisions = meeting.decisions.iter().copied().filter(|seq| range.contains(seq));
    let entry = |seq| store::entry(room, seq);
    let entries: Box<dyn Iterator<Item = _>> = match (query.only_decisions, query.last) {
        (true, Some(_)) => Box::new(decisions.rev().map(entry)),
        (true, None) => Box::new(decisions.map(entry)),
        (false, Some(_)) => Box::new(range.clone().rev().map(entry)),
        (false, None) => Box::new(store::entries(room, first, last)),
    };
    let (mut bytes, mut entries) = (0, entries.into_iter());
    let is_filtered = query.only_decisions || query.only_current;
    let takes_all = query.passes && !is_filtered && meeting.blind_since.is_none();
    let is_outdated = |seq| meeting.retrying == Some(seq) || meeting.replacement_of(seq).is_some();
    while Some(page.entries.len()) != query.last {
        // After one long entry, the next need not be read to know that it will not fit.
        if takes_all && bytes > query.max_bytes {
            page.more = first < last;
            break;
        }
        let mut entry = match entries.next() {
            None => break,
            Some(Ok(entry)) => entry,
            // What comes before damage is given; the next page meets the damage itself.
            Some(Err(_)) if !page.entries.is_empty() => {
                page.more = true;
                break;
            }
            Some(Err(error)) => return Err(error),
        };
        meeting.hide_call(&mut entry, reader);
        if meeting.withholds(&entry, reader) {
            page.withheld += 1;
        } else if (query.passes || entry.is_visible())
            && !(query.only_current && is_outdated(entry.seq))
        {
            bytes += entry.body.len() + ENTRY_OVERHEAD * (1 + entry.attachments.len());
            if bytes > query.max_bytes && !page.entries.is_empty() {
                page.more = true;
                break;
            }
            page.entries.push(entry);
        }
    }

    if query.last.is_some() {
        page.entries.reverse();
    } else if let Some(newest) = page.entries.last().filter(|_| page.more) {
        last = newest.seq;
    }
    page.cursor = first_withheld.map_or(last, |seq| last.min(seq - 1)).max(query.after);
    Ok(page)
}

pub(crate) fn first_withheld(
    room: &Room,
    meeting: &Meeting,
    reader: Option<&Name>,
    first: u64,
    last: u64,
) -> Result<Option<u64>, Error> {
    let Some(since) = meeting.blind_since else { return Ok(None) };
    for entry in store::entries(room, first.max(since + 1), last) {
        let entry = entry?;
        if meeting.withholds(&entry, reader) {
            return Ok(Some(entry.seq));
        }
    }
    Ok(None)
}

/// All that a query matches, oldest first, read a page at a time.
pub fn transcript(
    seat: &dyn Seat,
    query: Query,
) -> impl Iterator<Item = Result<Entry, Problem>> + '_ {
    let mut next = Some(query);
    let pages = std::iter::from_fn(move || {
        let query = next.take()?;
        Some(next_page(seat, query).map(|(entries, rest)| {
            next = rest;
            entries
        }))
    });
    pages.flat_map(|page| {
        let (entries, problem) =
            page.map_or_else(|problem| (Vec::new(), Some(problem)), |entries| (entries, None));
        entries.into_iter().map(Ok).chain(problem.map(Err))
    })
}

/// A page of entries, and the query for those after it.
fn next_page(seat: &dyn Seat, query: Query) -> Result<(Vec<Entry>, Option<Query>), Problem> {
    let mut page = seat.read(&query)?;
    let Some(newest) = page.entries.last().map(|entry| entry.seq).filter(|_| page.more) else {
        return Ok((page.entries, None));
    };
    let Some(mut wanted) = query.last else {
        return Ok((page.entries, Some(Query { after: newest, ..query })));
    };
    // The last N fill several pages: walk back to the first of them, then read forwards.
    let mut oldest = newest;
    while let Some(first) = page.entries.first() {
        (oldest, wanted) = (first.seq, wanted - page.entries.len());
        if !page.more {
            break;
        }
        page =
            seat.read(&Query { through: Some(oldest - 1), last: Some(wanted), ..query.clone() })?;
    }
    Ok((Vec::new(), Some(Query { after: oldest - 1, through: Some(newest), last: None, ..query })))
}
