//! A text that may be longer than the screen: help, a diff, the decisions, a payload. It may come in
//! parts, of which only those in view are laid out.

use std::collections::BTreeMap;

use crossterm::event::MouseEventKind;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use substrate_themes::Theme;

use super::Dialog;
use super::confirm::OnYes;
use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::pane;

type Rows = Vec<Line<'static>>;
type LayOut = Box<dyn Fn(usize, usize, &Theme) -> Rows>;
/// A part, and a row counted from its start. Until it is settled, the row may be in another part.
type Spot = (usize, isize);

pub struct Pager {
    title: String,
    parts: usize,
    lay_out: LayOut,
    widest: u16,
    /// The parts in view and at the end, laid out for `width`.
    laid_out: BTreeMap<usize, Rows>,
    width: u16,
    top: Spot,
    height: u16,
    scrolls: bool,
    to_copy: Option<Box<dyn Fn() -> String>>,
    question: Option<(&'static str, OnYes)>,
}

impl Pager {
    /// `lay_out` gives the rows for a width.
    pub fn new(
        title: impl Into<String>,
        lay_out: impl Fn(usize, &Theme) -> Rows + 'static,
    ) -> Self {
        Self::in_parts(title, 1, move |_, width, theme| lay_out(width, theme))
    }

    /// `lay_out` gives the rows for a part's index and a width. There is at least one part.
    pub fn in_parts(
        title: impl Into<String>,
        parts: usize,
        lay_out: impl Fn(usize, usize, &Theme) -> Rows + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            parts,
            lay_out: Box::new(lay_out),
            widest: 84,
            laid_out: BTreeMap::new(),
            width: 0,
            top: (0, 0),
            height: 1,
            scrolls: false,
            to_copy: None,
            question: None,
        }
    }

    pub fn widened_to(self, widest: u16) -> Self {
        Self { widest, ..self }
    }

    pub fn copying(self, text: impl Fn() -> String + 'static) -> Self {
        Self { to_copy: Some(Box::new(text)), ..self }
    }

    /// Makes the text a question. `verb` says what yes does.
    pub fn asking(
        self,
        verb: &'static str,
        on_yes: impl FnOnce(&mut Cx) -> Outcome + 'static,
    ) -> Self {
        Self { question: Some((verb, Box::new(on_yes))), ..self }
    }

    fn scroll(&mut self, by: isize) {
        self.top.1 += by;
    }

    fn rows(&mut self, part: usize, theme: &Theme) -> &Rows {
        self.laid_out.entry(part).or_insert_with(|| (self.lay_out)(part, self.width.into(), theme))
    }

    /// The same place, in the part that holds it. The end of the text is `(self.parts, 0)`.
    fn settled(&mut self, (mut part, mut row): Spot, theme: &Theme) -> Spot {
        while row < 0 && part > 0 {
            part -= 1;
            row += self.rows(part, theme).len() as isize;
        }
        while part < self.parts && row >= self.rows(part, theme).len() as isize {
            row -= self.rows(part, theme).len() as isize;
            part += 1;
        }
        (part, if part < self.parts { row.max(0) } else { 0 })
    }

    /// How much of the text comes before a settled spot, from 0 to 1.
    fn share(&self, (part, row): Spot) -> f64 {
        let rows = self.laid_out.get(&part).map_or(1, Vec::len);
        (part as f64 + row as f64 / rows as f64) / self.parts as f64
    }
}

impl Layer for Pager {
    type Action = Dialog;
    const IS_DIALOG: bool = true;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        let (theme, width) = (&cx.theme, area.width.saturating_sub(4).min(self.widest));
        if std::mem::replace(&mut self.width, width) != width {
            self.laid_out.clear();
        }
        let most = area.height.saturating_sub(2).max(1) as isize;
        let last_top = self.settled((self.parts, -most), theme);
        let top = self.settled(self.top, theme).min(last_top);
        let end = self.settled((top.0, top.1 + most), theme);
        self.laid_out.retain(|part, _| (top.0..=end.0).contains(part) || *part >= last_top.0);

        let rows = self.laid_out.range(top.0..).flat_map(|(_, rows)| rows);
        let rows: Vec<_> = rows.skip(top.1 as usize).take(most as usize).collect();
        let inside = pane::dialog(frame, area, &self.title, (width, rows.len() as u16), theme);
        pane::rows(frame, inside, rows);
        pane::scrollbar(frame, inside, self.share(top), self.share(end), theme);
        (self.top, self.height, self.scrolls) = (top, inside.height, last_top > (0, 0));
    }

    fn offer(&self, action: Dialog) -> Offer {
        match action {
            Dialog::Accept => Offer::Yes.when(self.question.is_none()),
            Dialog::Yes => Offer::Hinted.when(self.question.is_some()),
            Dialog::Copy => Offer::Hinted.when(self.to_copy.is_some()),
            Dialog::Up | Dialog::Down => Offer::Hinted.when(self.scrolls),
            Dialog::Previous | Dialog::Next => Offer::No,
            _ => Offer::Hinted,
        }
    }

    fn hint(&self, action: Dialog) -> Option<&str> {
        match (action, &self.question) {
            (Dialog::Up | Dialog::Down, _) => Some("scroll"),
            (Dialog::Yes, Some((verb, _))) => Some(verb),
            (Dialog::Cancel, None) => Some("close"),
            _ => None,
        }
    }

    fn run(&mut self, action: Dialog, _: &str, cx: &mut Cx) -> Outcome {
        let page = self.height.saturating_sub(1).max(1) as isize;
        match action {
            Dialog::Up => self.scroll(-1),
            Dialog::Down => self.scroll(1),
            Dialog::PageUp => self.scroll(-page),
            Dialog::PageDown => self.scroll(page),
            Dialog::Top => self.top = (0, 0),
            Dialog::Bottom => self.top = (self.parts, -(self.height as isize)),
            Dialog::Copy => {
                cx.copy(self.to_copy.as_ref().map(|text| text()).unwrap_or_default());
                cx.tell("Copied.");
            }
            Dialog::Yes => {
                cx.close();
                return self.question.take().map_or(Ok(()), |(_, on_yes)| on_yes(cx));
            }
            _ => cx.close(),
        }
        Ok(())
    }

    fn input(&mut self, input: Input, _: &mut Cx) -> Outcome {
        match input {
            Input::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => self.scroll(-3),
            Input::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => self.scroll(3),
            _ => {}
        }
        Ok(())
    }
}
