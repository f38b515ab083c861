//! Scrolls through a text that comes in parts, of which only those in view are laid out.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crossterm::event::MouseEventKind;
use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use ratatui::text::Line;
use substrate_themes::{Role, Theme};

use crate::app::Input;
use crate::pane;

pub type Rows = Vec<Line<'static>>;
/// A part, and a row counted from its start. Until it is settled, the row may be in another part.
type Spot = (usize, isize);

#[derive(Default)]
pub struct Viewport {
    parts: usize,
    /// The parts in view and at the end, laid out for `size`.
    laid_out: BTreeMap<usize, Rows>,
    size: Size,
    top: Spot,
    /// Just after the last row in view.
    end: Spot,
    /// The part to bring into view.
    wanted: Option<usize>,
    pub scrolls: bool,
}

impl Viewport {
    pub fn scroll(&mut self, by: isize) {
        // Keys may come faster than frames, and the end is then still to be settled.
        if self.top.0 == usize::MAX {
            self.top = (self.parts, -(self.size.height as isize));
        }
        self.top.1 += by;
    }

    pub fn turn_page(&mut self, by: isize) {
        self.scroll(by * self.size.height.saturating_sub(1).max(1) as isize);
    }

    pub fn show_start(&mut self) {
        self.top = (0, 0);
    }

    pub fn show_end(&mut self) {
        self.top = (usize::MAX, 0);
    }

    /// Moves as little as it can.
    pub fn show(&mut self, part: usize) {
        self.wanted = Some(part);
    }

    pub fn follow_wheel(&mut self, input: &Input) {
        match input {
            Input::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => self.scroll(-3),
            Input::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => self.scroll(3),
            _ => {}
        }
    }

    /// For when the text has changed.
    pub fn forget_layout(&mut self) {
        self.laid_out.clear();
    }

    /// As of the last `fit`.
    pub fn parts_in_view(&self) -> RangeInclusive<usize> {
        let last = if self.end.1 > 0 { self.end.0 } else { self.end.0.saturating_sub(1) };
        self.top.0..=last.max(self.top.0)
    }

    pub fn is_at_end(&self) -> bool {
        self.end.0 >= self.parts
    }

    /// Lays out what is in view, and returns how many rows that is. Call it before `draw`.
    pub fn fit(&mut self, parts: usize, size: Size, lay_out: impl Fn(usize) -> Rows) -> u16 {
        if std::mem::replace(&mut self.size, size).width != size.width {
            self.forget_layout();
        }
        self.parts = parts;
        let most = size.height.max(1) as isize;
        let last_top = self.settled((parts, -most), &lay_out);
        let mut top = self.settled(self.top, &lay_out);
        if let Some(part) = self.wanted.take() {
            top = top.max(self.settled((part + 1, -most), &lay_out)).min((part, 0));
        }
        let top = top.min(last_top);
        let end = self.settled((top.0, top.1 + most), &lay_out);
        self.laid_out.retain(|part, _| (top.0..=end.0).contains(part) || *part >= last_top.0);
        (self.top, self.end, self.scrolls) = (top, end, last_top > (0, 0));
        self.rows().count() as u16
    }

    /// `is_marked` is asked of a part and one of its rows.
    pub fn draw(
        &self,
        frame: &mut Frame,
        inside: Rect,
        is_marked: impl Fn(usize, usize) -> bool,
        theme: &Theme,
    ) {
        for (place, (part, row, line)) in inside.rows().zip(self.rows()) {
            frame.render_widget(line, place);
            if is_marked(part, row) {
                frame.buffer_mut().set_style(place, theme.style(Role::Selection));
            }
        }
        pane::scrollbar(frame, inside, self.share(self.top), self.share(self.end), theme);
    }

    fn rows(&self) -> impl Iterator<Item = (usize, usize, &Line<'static>)> {
        let rows = self
            .laid_out
            .range(self.top.0..)
            .flat_map(|(part, rows)| rows.iter().enumerate().map(|(row, line)| (*part, row, line)));
        rows.skip(self.top.1 as usize).take(self.size.height.max(1).into())
    }

    /// The same place, in the part that holds it. The end of the text is `(self.parts, 0)`.
    fn settled(&mut self, (part, mut row): Spot, lay_out: &impl Fn(usize) -> Rows) -> Spot {
        let (parts, mut part) = (self.parts, part.min(self.parts));
        let mut height =
            |part| self.laid_out.entry(part).or_insert_with(|| lay_out(part)).len() as isize;
        while row < 0 && part > 0 {
            part -= 1;
            row += height(part);
        }
        while part < parts && row >= height(part) {
            row -= height(part);
            part += 1;
        }
        (part, if part < parts { row.max(0) } else { 0 })
    }

    /// How much of the text comes before a settled spot, from 0 to 1.
    fn share(&self, (part, row): Spot) -> f64 {
        let rows = self.laid_out.get(&part).map_or(1, Vec::len);
        (part as f64 + row as f64 / rows as f64) / self.parts as f64
    }
}
