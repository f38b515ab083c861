//! The entries near the reader's place, read from the seat when they are first needed.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use substrate_kernel::{Class, Problem};
use substrate_turns::{Entry, Query, Seat};

use crate::fit;
use crate::markdown::Sections;

const BATCH: u64 = 24;
const MAX_KEPT: usize = 256;
const MAX_KEPT_BYTES: usize = 4 << 20;

pub(super) enum Slot {
    Entry(Box<Entry>, Sections),
    /// Withheld until a blind round is over.
    Sealed,
    Unreadable(Problem),
    /// Its batch could not be fetched, which a neighbour reports.
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Towards {
    Start,
    End,
}

pub(super) struct Store {
    pub seat: Arc<dyn Seat>,
    slots: BTreeMap<u64, Slot>,
}

impl Store {
    pub fn new(seat: Arc<dyn Seat>) -> Self {
        Self { seat, slots: BTreeMap::new() }
    }

    pub fn peek(&self, seq: u64) -> Option<&Entry> {
        match self.slots.get(&seq)? {
            Slot::Entry(entry, _) => Some(entry),
            _ => None,
        }
    }

    /// The first words of the entry that entry `seq` replies to.
    pub fn replied_to(&self, seq: u64) -> Option<String> {
        let old = self.peek(seq)?.replies_to()?;
        let old = self.peek(old).cloned().or_else(|| self.seat.entry(old).ok()?)?;
        let words: Vec<_> = fit::prefix(&old.body, 400).split_whitespace().collect();
        let who = old.headline().unwrap_or_else(|| old.author.to_string());
        Some(format!("↱ {who}: {}", words.join(" ")).trim_end_matches([':', ' ']).into())
    }

    /// A miss also reads the entries that the reader will come to next.
    pub fn get(&mut self, seq: u64, head: u64, towards: Towards) -> &Slot {
        if !self.slots.contains_key(&seq) {
            self.fetch(seq, head, towards);
        }
        self.slots.entry(seq).or_insert(Slot::Unknown)
    }

    fn fetch(&mut self, seq: u64, head: u64, towards: Towards) {
        let known_before = self.slots.range(..seq).next_back().map_or(0, |(seq, _)| *seq);
        let (mut first, mut last, from_end) = match towards {
            Towards::Start => {
                (known_before.max(seq.saturating_sub(BATCH)) + 1, seq, Some(BATCH as usize))
            }
            Towards::End => (seq, head.min(seq + BATCH - 1), None),
        };
        let query = Query { last: from_end, ..Query::range(first, last).with_passes(true) };
        match self.seat.read(&query) {
            Ok(page) => {
                match (towards, &page.entries[..]) {
                    (Towards::Start, [oldest, ..]) if page.more => first = oldest.seq,
                    (Towards::End, [.., newest]) if page.more => last = newest.seq,
                    _ => {}
                }
                self.slots.extend((first..=last).map(|seq| (seq, Slot::Sealed)));
                for entry in page.entries {
                    let sections = Sections::of(&entry.body);
                    self.slots.insert(entry.seq, Slot::Entry(entry.into(), sections));
                }
            }
            Err(problem) => {
                // Damage is to one entry. Any other failure would only come again for the next.
                if problem.class != Class::Damaged {
                    self.slots.extend((first..=last).map(|seq| (seq, Slot::Unknown)));
                }
                self.slots.insert(seq, Slot::Unreadable(problem));
            }
        }
    }

    /// Whether a checkout or a repair has put another history in place. The newest hash tells, as it
    /// covers all before it.
    pub fn is_replaced(&self) -> bool {
        let newest = self.slots.keys().rev().find_map(|seq| self.peek(*seq));
        newest.is_some_and(|known| {
            self.seat.entry(known.seq).is_ok_and(|now| now.is_none_or(|now| now.hash != known.hash))
        })
    }

    /// Forgets what was sealed or unreadable, and verdicts, which go out of date, so that they are
    /// asked for again.
    pub fn retry(&mut self) {
        self.slots.retain(
            |_, slot| matches!(slot, Slot::Entry(entry, _) if entry.work.files_hash.is_none()),
        );
    }

    pub fn clear(&mut self) {
        self.slots.clear();
    }

    /// Keeps memory flat however far the reader scrolls.
    pub fn trim(&mut self, in_use: [RangeInclusive<u64>; 2]) {
        let bytes: usize =
            self.slots.keys().filter_map(|seq| self.peek(*seq)).map(|entry| entry.body.len()).sum();
        if self.slots.len() > MAX_KEPT || bytes > MAX_KEPT_BYTES {
            self.slots.retain(|seq, _| in_use.iter().any(|range| range.contains(seq)));
        }
    }
}
