//! The scrolling transcript. The reader's place is an entry, a section of it and a row, and only what
//! is on screen is read and laid out, so a frame costs the same however long the room or the entry.
//!
//! After the last entry comes the tail, which shows the turn under way. It has the number that the
//! next entry will get, so a streamed answer keeps its place when it is committed.

mod attachments;
mod fold;
mod look;
mod navigation;
mod store;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

pub(super) use look::{Block, Look, ReadSteps, tally_rows};
use look::{Folding, GUTTER};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
pub(super) use store::Towards;
use store::{Slot, Store};
use substrate_themes::{Role, Theme};
use substrate_turns::{Entry, Seat, Status};

use super::authors::Authors;
use crate::app::Cx;
use crate::markdown::Highlighter;
use crate::pane;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Spot {
    seq: u64,
    section: usize,
    row: usize,
}

impl Spot {
    fn start_of(seq: u64) -> Self {
        Self { seq, section: 0, row: 0 }
    }

    fn heading_of(seq: u64) -> Self {
        Self { seq, section: 0, row: 1 }
    }

    fn block(self) -> (u64, usize) {
        (self.seq, self.section)
    }

    fn is_in_body(&self) -> bool {
        *self > Self::heading_of(self.seq)
    }
}

#[derive(PartialEq)]
pub(super) enum History {
    Same,
    Replaced,
}

pub(super) struct Transcript {
    store: Store,
    pub authors: Authors,
    highlighter: Rc<Highlighter>,
    read_steps: Box<ReadSteps>,
    head: u64,
    shows_passes: bool,
    unfolded: BTreeSet<u64>,
    /// The reader's last turn.
    read_through: u64,
    /// Each entry that was replaced, with the one that replaces it.
    replaced: Vec<(u64, u64)>,
    /// The first row on screen; `None` follows the end.
    top: Option<Spot>,
    /// How many letters of its section come before `top`. Unlike a row, that survives a resize.
    letters_above: Option<usize>,
    /// The last entry when the reader left the end.
    head_when_left: u64,
    pub selected: Option<u64>,
    tail: Rc<Block>,
    /// Laid out for `area`, `theme` and the highlighter's `progress`.
    blocks: BTreeMap<(u64, usize), Rc<Block>>,
    area: Rect,
    theme: Rc<Theme>,
    progress: u64,
    /// The rows last drawn.
    drawn: Vec<Spot>,
}

impl Transcript {
    pub fn new(
        seat: Arc<dyn Seat>,
        status: &Status,
        highlighter: Rc<Highlighter>,
        read_steps: Box<ReadSteps>,
        cx: &Cx,
    ) -> Self {
        Self {
            store: Store::new(seat),
            authors: Authors::of(status),
            highlighter,
            read_steps,
            head: status.head,
            shows_passes: false,
            unfolded: BTreeSet::new(),
            read_through: status.missed_after,
            replaced: status.replaced.clone(),
            top: None,
            letters_above: None,
            head_when_left: status.head,
            selected: None,
            tail: Rc::default(),
            blocks: BTreeMap::new(),
            area: Rect::new(0, 0, 80, 24),
            theme: cx.theme.clone(),
            progress: 0,
            drawn: Vec::new(),
        }
    }

    /// Call when the room has changed, or can be read again.
    pub fn set_head(&mut self, status: &Status) -> History {
        let history = if self.store.is_replaced() { History::Replaced } else { History::Same };
        if history == History::Replaced {
            self.store.clear();
            self.follow();
            self.selected = None;
            self.unfolded.clear();
        }
        if (self.read_through, &self.replaced) != (status.missed_after, &status.replaced) {
            (self.read_through, self.replaced) = (status.missed_after, status.replaced.clone());
            self.blocks.clear();
        }
        // Nothing folds under the eyes of someone who is reading it, such as a streamed answer.
        if let Some(top) = self.top.filter(|top| top.seq > self.head && top.is_in_body()) {
            self.unfolded.insert(top.seq);
        }
        self.head = status.head;
        self.store.retry();
        self.blocks.retain(|(seq, _), _| self.store.peek(*seq).is_some());
        history
    }

    /// Returns whether passes now show.
    pub fn toggle_passes(&mut self) -> bool {
        self.shows_passes = !self.shows_passes;
        self.blocks.clear();
        self.shows_passes
    }

    /// The selected entry if it can be folded or unfolded, or else the newest such in view.
    pub fn foldable(&self) -> Option<u64> {
        let has_fold = |seq: &u64| {
            let block = self.blocks.get(&(*seq, 0));
            self.unfolded.contains(seq)
                || block.is_some_and(|it| it.rows.iter().any(fold::is_handle))
        };
        match self.selected {
            Some(seq) => Some(seq).filter(has_fold),
            None => self.drawn.iter().rev().map(|spot| spot.seq).find(has_fold),
        }
    }

    pub fn is_selection_unfolded(&self) -> bool {
        self.selected.is_some_and(|seq| self.unfolded.contains(&seq))
    }

    /// Whether the row at `position` stands for something that is folded, or heads it.
    pub fn has_fold_at(&self, position: Position) -> bool {
        let spot = pane::row_at(self.area, 0, position).and_then(|row| self.drawn.get(row));
        let row = spot.and_then(|spot| self.blocks.get(&spot.block())?.rows.get(spot.row));
        row.is_some_and(fold::is_handle)
    }

    fn folding(&self, seq: u64) -> Folding {
        match self.unfolded.contains(&seq) {
            true => Folding::Unfolded,
            false if seq > self.read_through => Folding::Unread,
            false => Folding::Folded,
        }
    }

    pub fn selected_entry(&self) -> Option<&Entry> {
        self.store.peek(self.selected?)
    }

    /// The entries on screen, newest first.
    pub fn entries_in_view(&self) -> impl Iterator<Item = &Entry> {
        self.drawn.iter().rev().filter_map(|spot| self.store.peek(spot.seq))
    }

    /// The entry whose heading has scrolled off the top.
    pub fn entry_cut_off(&self) -> Option<&Entry> {
        self.store.peek(self.drawn.first().filter(|spot| spot.is_in_body())?.seq)
    }

    pub fn entry_at(&self, position: Position) -> Option<u64> {
        self.drawn
            .get(pane::row_at(self.area, 0, position)?)
            .map(|spot| spot.seq)
            .filter(|seq| *seq <= self.head)
    }

    /// How many entries came since the reader left the end; `None` while following it.
    pub fn unseen(&self) -> Option<u64> {
        self.top.map(|_| self.head.saturating_sub(self.head_when_left))
    }

    pub fn look(&mut self) -> Look<'_> {
        let width = usize::from(self.area.width.saturating_sub(GUTTER)).max(2);
        Look {
            width,
            folding: self.folding(self.head + 1),
            replied_to: None,
            theme: &self.theme,
            authors: &mut self.authors,
            highlighter: &self.highlighter,
            seat: self.store.seat.clone(),
            read_steps: &*self.read_steps,
        }
    }

    /// How many sections an entry shows.
    fn sections(&mut self, seq: u64, towards: Towards) -> usize {
        match (seq <= self.head).then(|| self.store.get(seq, self.head, towards)) {
            Some(Slot::Entry(_, sections)) if self.unfolded.contains(&seq) => sections.all.len(),
            _ => 1,
        }
    }

    /// The block that holds `spot`.
    fn block(&mut self, spot: Spot, towards: Towards) -> Rc<Block> {
        let Spot { seq, section, .. } = spot;
        if seq > self.head {
            return self.tail.clone();
        }
        if let Some(block) = self.blocks.get(&spot.block()) {
            return block.clone();
        }
        let width = self.look().width;
        let replaced = self.replaced.iter().find(|(old, _)| *old == seq);
        let replaced = replaced.filter(|_| !self.unfolded.contains(&seq));
        self.store.get(seq, self.head, towards);
        let mut look = Look {
            width,
            folding: self.folding(seq),
            replied_to: (section == 0).then(|| self.store.replied_to(seq)).flatten(),
            theme: &self.theme,
            authors: &mut self.authors,
            highlighter: &self.highlighter,
            seat: self.store.seat.clone(),
            read_steps: &*self.read_steps,
        };
        let block = Rc::new(match self.store.get(seq, self.head, towards) {
            Slot::Entry(entry, sections)
                if section < sections.all.len()
                    && (self.shows_passes || entry.is_visible() || self.selected == Some(seq)) =>
            {
                match replaced {
                    Some((_, by)) => look.replaced(entry, *by),
                    None => look.entry(entry, sections, section),
                }
            }
            Slot::Sealed if section == 0 => look.sealed(seq),
            Slot::Unreadable(problem) if section == 0 => look.unreadable(problem),
            _ => Block::default(),
        });
        self.blocks.insert(spot.block(), block.clone());
        block
    }

    /// Call before `set_tail` and `draw`.
    pub fn fit(&mut self, area: Rect, theme: &Rc<Theme>) {
        let (old, progress) = (self.area, self.highlighter.progress());
        let is_rewrapped = area.width != old.width;
        let place = self.top.filter(|top| is_rewrapped && top.is_in_body()).map(|top| {
            let block = self.block(top, Towards::End);
            (
                top,
                *self
                    .letters_above
                    .get_or_insert_with(|| block.rows.iter().take(top.row).map(letters).sum()),
            )
        });
        if is_rewrapped || !Rc::ptr_eq(theme, &self.theme) {
            self.blocks.clear();
        } else if progress != self.progress {
            let has_code = |entry: &Entry| entry.body.contains("```") || entry.body.contains("~~~");
            self.blocks.retain(|(seq, _), _| !self.store.peek(*seq).is_some_and(has_code));
        }
        (self.area, self.theme, self.progress) = (area, theme.clone(), progress);
        if let Some((top, above)) = place {
            let (block, mut passed) = (self.block(top, Towards::End), 0);
            let row = block.rows.iter().position(|row| {
                passed += letters(row);
                passed > above
            });
            self.top = Some(Spot { row: row.unwrap_or(block.rows.len()), ..top });
        }
    }

    pub fn set_tail(&mut self, tail: Block) {
        self.tail = tail.into();
    }

    /// Returns which part of the whole is in view, from 0 to 1.
    pub fn draw(&mut self, frame: &mut Frame, shows_selection: bool) -> (f64, f64) {
        let bottom = self.bottom();
        self.top.take_if(|top| *top >= bottom);
        let mut spot = self.forward(self.top.unwrap_or(bottom), 0);
        self.drawn.clear();
        while self.drawn.len() < self.area.height.into()
            && spot.row < self.block(spot, Towards::End).rows.len()
        {
            self.drawn.push(spot);
            spot = self.forward(spot, 1);
        }
        let first = self.drawn.first().copied().unwrap_or(spot);
        let in_view = || self.drawn.iter().map(|spot| spot.seq).filter(|seq| *seq <= self.head);
        if let (Some(oldest), Some(newest)) = (in_view().next(), in_view().next_back()) {
            let selected = self.selected.unwrap_or(newest);
            self.selected = shows_selection
                .then(|| in_view().find(|seq| *seq >= selected).unwrap_or(newest).max(oldest));
        }
        for (place, spot) in self.area.rows().zip(self.drawn.clone()) {
            self.draw_row(frame, place, spot);
        }

        let mut share = |spot: Spot| {
            let rows = self.block(spot, Towards::End).rows.len().max(1);
            let sections = spot.section as f64 + spot.row as f64 / rows as f64;
            let of_entry = sections / self.sections(spot.seq, Towards::End) as f64;
            ((spot.seq - 1) as f64 + of_entry) / self.head as f64
        };
        let shares = (share(first).min(0.999), share(spot).min(1.0));
        let in_view = first.block()..=spot.block();
        self.blocks.retain(|block, _| in_view.contains(block) || *block >= bottom.block());
        self.store.trim([first.seq..=spot.seq, bottom.seq..=self.head]);
        shares
    }

    fn draw_row(&mut self, frame: &mut Frame, place: Rect, spot: Spot) {
        let (block, heading) = (self.block(spot, Towards::End), Spot::heading_of(spot.seq));
        let is_selected = self.selected == Some(spot.seq);
        let text = Rect { x: place.x + GUTTER, ..place }.intersection(place);
        frame.render_widget(&block.rows[spot.row], text);
        let (bar_rows, colour) = block.bar;
        if spot >= heading && spot.row <= bar_rows {
            frame.render_widget(Span::styled(if is_selected { "▌" } else { "▎" }, colour), place);
        } else if is_selected && spot == heading {
            frame.render_widget(self.theme.span(Role::Accent, "▸"), place);
        }
        if is_selected && spot == heading {
            let heading = Rect { x: place.x + 1, ..place }.intersection(place);
            frame.buffer_mut().set_style(heading, self.theme.style(Role::Selection));
        }
    }
}

fn letters(row: &Line) -> usize {
    row.spans.iter().flat_map(|span| span.content.chars()).filter(|c| c.is_alphanumeric()).count()
}
