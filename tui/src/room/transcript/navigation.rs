//! Moves the reader's place: by rows, by pages, by entries, and to a match.

use super::store::{Slot, Towards};
use super::{Spot, Transcript};

impl Transcript {
    fn back(&mut self, mut spot: Spot, mut rows: usize) -> Spot {
        while rows > spot.row && spot.block() > (1, 0) {
            rows -= spot.row;
            if spot.section == 0 {
                spot.seq -= 1;
                spot.section = self.sections(spot.seq, Towards::Start);
            }
            spot.section -= 1;
            spot.row = self.block(spot, Towards::Start).rows.len();
        }
        Spot { row: spot.row.saturating_sub(rows), ..spot }
    }

    pub(super) fn forward(&mut self, mut spot: Spot, rows: usize) -> Spot {
        spot.row += rows;
        while spot.seq <= self.head {
            let Some(row) = spot.row.checked_sub(self.block(spot, Towards::End).rows.len()) else {
                break;
            };
            spot = match spot.section + 1 < self.sections(spot.seq, Towards::End) {
                true => Spot { section: spot.section + 1, row, ..spot },
                false => Spot { row, ..Spot::start_of(spot.seq + 1) },
            };
        }
        spot
    }

    /// The first row on screen when the last is the end.
    pub(super) fn bottom(&mut self) -> Spot {
        self.back(Spot::start_of(self.head + 2), self.area.height.into())
    }

    fn current(&mut self) -> Spot {
        let bottom = self.bottom();
        self.top.map_or(bottom, |top| top.min(bottom))
    }

    fn go_to(&mut self, spot: Spot) {
        if self.top.is_none() {
            self.head_when_left = self.head;
        }
        self.letters_above = None;
        self.top = (spot < self.bottom()).then_some(spot);
    }

    pub fn follow(&mut self) {
        (self.top, self.letters_above) = (None, None);
    }

    pub fn scroll(&mut self, rows: isize) {
        let from = self.current();
        let to = if rows < 0 {
            self.back(from, rows.unsigned_abs())
        } else {
            self.forward(from, rows.unsigned_abs())
        };
        self.go_to(to);
    }

    pub fn page(&mut self, pages: isize) {
        self.scroll(pages * (self.area.height as isize - 2).max(1));
    }

    /// Unfolds an entry, or folds it again, and keeps its heading in view.
    pub fn toggle_fold(&mut self, seq: u64) {
        let (top, start) = (self.current(), Spot::start_of(seq));
        let is_in_view = self.drawn.iter().any(|spot| spot.seq == seq);
        if !self.unfolded.remove(&seq) {
            self.unfolded.insert(seq);
        }
        self.blocks.retain(|(of, _), _| *of != seq);
        // At the end of the transcript, what is unfolded would lie below the screen.
        let is_last = self.top.is_none() && seq == self.head;
        self.go_to(if is_in_view && !is_last { top.min(start) } else { start });
    }

    /// Selects an entry and brings it into view, at the row that holds `text` if one does.
    pub fn jump(&mut self, seq: u64, text: &str) {
        self.selected = Some(seq);
        self.blocks.retain(|(of, _), _| *of != seq);
        let (start, text) = (Spot::start_of(seq), text.to_lowercase());
        let holds = |words: &str| words.to_lowercase().contains(&text);
        let section = match self.store.get(seq, self.head, Towards::End) {
            Slot::Entry(entry, sections) if !text.is_empty() => {
                self.unfolded.insert(seq);
                sections.all.iter().position(|section| holds(&section.markdown(&entry.body)))
            }
            _ => None,
        };
        let mut spot = Spot { section: section.unwrap_or(0), ..start };
        let block = self.block(spot, Towards::End);
        spot.row = block.rows.iter().position(|row| holds(&row.to_string())).unwrap_or(0);
        let top = self.back(spot, usize::from(self.area.height / 2)).max(start);
        self.go_to(top);
    }

    /// Selects the next entry or the one before, after scrolling through the rest of a long one.
    pub fn step(&mut self, towards: Towards) {
        const LINES: isize = 3;
        let Some(seq) = self.selected else { return };
        let forwards = towards == Towards::End;
        let (height, top) = (usize::from(self.area.height), self.current());
        let below = self.forward(top, height);
        let goes_on = if forwards { below.seq <= seq } else { top > Spot::heading_of(seq) };
        let mut others: Box<dyn Iterator<Item = u64>> =
            if forwards { Box::new(seq + 1..=self.head) } else { Box::new((1..seq).rev()) };
        let next = if goes_on {
            None
        } else {
            others.find(|seq| !self.block(Spot::start_of(*seq), towards).rows.is_empty())
        };
        let Some(next) = next else { return self.scroll(if forwards { LINES } else { -LINES }) };
        self.selected = Some(next);
        let start = Spot::start_of(next);
        let with_end_in_view = self.back(Spot::start_of(next + 1), height);
        self.go_to(top.clamp(start.min(with_end_in_view), start.max(with_end_in_view)));
    }
}
