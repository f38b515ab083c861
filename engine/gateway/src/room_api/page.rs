//! A room's entries in pages that a model can take in. What a page leaves out, it says how to get.

use serde::Serialize;
use substrate_kernel::Problem;
use substrate_text::escape_controls;
use substrate_turns::{Entry, Name, Seat, Status, markup};

/// What an entry's tag, or its JSON fields, count for.
const OVERHEAD: usize = 256;
/// The shares of a page that the brief, the question and the decisions may take.
const BRIEF_BYTES: usize = 2560;
const QUESTION_BYTES: usize = 1024;
const DECISIONS_BYTES: usize = 1536;

/// An entry, or as much of it as fitted.
#[derive(Serialize)]
pub struct Piece {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<Name>,
    #[serde(flatten)]
    pub entry: Entry,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
}

/// Which bytes of the whole body a piece holds.
#[derive(Clone, Copy, Serialize)]
pub struct Part {
    pub from: usize,
    pub to: usize,
    pub of: usize,
}

#[derive(Default, Serialize)]
pub struct Page {
    pub entries: Vec<Piece>,
    pub more: bool,
    /// With `offset`, where the next page begins.
    pub cursor: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub offset: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub withheld: usize,
}

/// What holds in a room however much of it the reader has seen.
#[derive(Default)]
pub struct Pinned {
    pub entries: Vec<Piece>,
    /// The decisions, all older than those given, for which there was no space.
    pub decisions_left_out: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Piece {
    /// At most `limit` bytes of the body, from `from`.
    pub fn cut(mut entry: Entry, from: usize, limit: usize) -> Self {
        let (body, of) = (&entry.body, entry.body.len());
        let from = body.floor_char_boundary(from);
        let to = body.floor_char_boundary(from.saturating_add(limit));
        let part = (to - from < of).then_some(Part { from, to, of });
        if part.is_some() {
            entry.body = body[from..to].into();
        }
        Self { room: None, entry, part }
    }

    pub fn whole(entry: Entry) -> Self {
        Self { room: None, entry, part: None }
    }

    /// Where the rest of the body begins.
    pub fn rest(&self) -> Option<usize> {
        self.part.filter(|part| part.to < part.of).map(|part| part.to)
    }

    pub fn size(&self) -> usize {
        self.entry.body.len() + OVERHEAD * (1 + self.entry.attachments.len())
    }

    pub fn text(&self) -> String {
        let part = self.part.map(|Part { from, to, of }| format!("bytes {from} to {to} of {of}"));
        let room = self.room.as_ref().map(|room| ("room", room.as_str()));
        let attributes: Vec<_> =
            room.into_iter().chain(part.as_deref().map(|part| ("part", part))).collect();
        escape_controls(&markup::entry_with(&self.entry, &attributes)).into_owned()
    }
}

impl Page {
    /// Every entry whole, however long.
    pub fn whole(page: substrate_turns::Page) -> Self {
        let substrate_turns::Page { entries, more, cursor, withheld } = page;
        let entries = entries.into_iter().map(Piece::whole).collect();
        Self { entries, more, cursor, offset: 0, withheld }
    }

    /// Cuts an entry that is larger than `bytes`; such an entry is always alone on its page.
    /// `offset` is into the first entry.
    pub fn cut(mut self, offset: usize, bytes: usize) -> Self {
        if self.entries.is_empty() {
            return self;
        }
        let first = Piece::cut(self.entries.remove(0).entry, offset, bytes);
        if let Some(rest) = first.rest() {
            (self.more, self.cursor, self.offset) = (true, first.entry.seq - 1, rest);
        }
        self.entries.insert(0, first);
        self
    }
}

impl Pinned {
    /// The opening with its brief and roles, the newest decisions, and this turn's question.
    pub fn of(seat: &dyn Seat, status: &Status, opening: Option<Entry>) -> Result<Self, Problem> {
        let mut pinned = Self { decisions_left_out: status.decisions.len(), ..Self::default() };
        let mut left = DECISIONS_BYTES;
        for seq in status.decisions.iter().rev() {
            let Some(piece) = seat.entry(*seq)?.map(Piece::whole) else { continue };
            if piece.size() > left && !pinned.entries.is_empty() {
                break;
            }
            left = left.saturating_sub(piece.size());
            pinned.entries.insert(0, Piece::cut(piece.entry, 0, DECISIONS_BYTES));
            pinned.decisions_left_out -= 1;
        }
        let opening = opening.filter(|entry| status.has_brief || !entry.details.roles().is_empty());
        pinned.entries.splice(..0, opening.map(|entry| Piece::cut(entry, 0, BRIEF_BYTES)));
        let question = status.question.filter(|_| status.your_turn).map(|seq| seat.entry(seq));
        let question = question.transpose()?.flatten();
        pinned.entries.extend(question.map(|entry| Piece::cut(entry, 0, QUESTION_BYTES)));
        Ok(pinned)
    }

    pub fn size(&self) -> usize {
        self.entries.iter().map(Piece::size).sum()
    }

    /// Nothing is given twice.
    pub fn leave_out(&mut self, page: &Page) {
        let is_on_page = |seq| page.entries.iter().any(|piece| piece.entry.seq == seq);
        self.entries.retain(|piece| !is_on_page(piece.entry.seq));
    }
}
