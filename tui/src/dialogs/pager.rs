//! A text that may be longer than the screen: help, a diff, the decisions.

use crossterm::event::MouseEventKind;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use substrate_themes::Theme;

use super::Dialog;
use super::confirm::OnYes;
use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::{markdown, pane};

type LayOut = Box<dyn Fn(usize, &Theme) -> Vec<Line<'static>>>;

pub struct Pager {
    title: String,
    lay_out: LayOut,
    widest: u16,
    /// The rows, and the width that they were laid out for.
    rows: (Vec<Line<'static>>, Option<u16>),
    top: usize,
    height: usize,
    to_copy: Option<String>,
    question: Option<(&'static str, OnYes)>,
}

impl Pager {
    /// `lay_out` gives the rows for a width.
    pub fn new(
        title: impl Into<String>,
        lay_out: impl Fn(usize, &Theme) -> Vec<Line<'static>> + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            lay_out: Box::new(lay_out),
            widest: 84,
            rows: Default::default(),
            top: 0,
            height: 1,
            to_copy: None,
            question: None,
        }
    }

    pub fn markdown(title: impl Into<String>, text: String) -> Self {
        Self::new(title, move |width, theme| markdown::render(&text, width, theme))
    }

    pub fn as_wide_as(self, widest: u16) -> Self {
        Self { widest, ..self }
    }

    pub fn copying(self, text: impl Into<String>) -> Self {
        Self { to_copy: Some(text.into()), ..self }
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
        self.top =
            self.top.saturating_add_signed(by).min(self.rows.0.len().saturating_sub(self.height));
    }
}

impl Layer for Pager {
    type Action = Dialog;
    const IS_DIALOG: bool = true;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        let width = area.width.saturating_sub(4).min(self.widest);
        if self.rows.1 != Some(width) {
            self.rows = ((self.lay_out)(width.into(), &cx.theme), Some(width));
        }
        let count = self.rows.0.len();
        let height = count.min(area.height.saturating_sub(2).into()) as u16;
        let inside = pane::dialog(frame, area, &self.title, (width, height), &cx.theme);
        self.height = inside.height.into();
        self.scroll(0);
        pane::rows(frame, inside, &self.rows.0[self.top..]);
        let share = |row: usize| row as f64 / count.max(1) as f64;
        let track = Rect { x: inside.right() + 1, width: 1, ..inside };
        pane::scrollbar(frame, track, share(self.top), share(self.top + self.height), &cx.theme);
    }

    fn offer(&self, action: Dialog) -> Offer {
        match action {
            Dialog::Accept => Offer::Yes.when(self.question.is_none()),
            Dialog::Yes => Offer::Hinted.when(self.question.is_some()),
            Dialog::Copy => Offer::Hinted.when(self.to_copy.is_some()),
            Dialog::Up | Dialog::Down => Offer::Hinted.when(self.rows.0.len() > self.height),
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
            Dialog::Top => self.scroll(isize::MIN),
            Dialog::Bottom => self.scroll(isize::MAX),
            Dialog::Copy => {
                cx.copy(self.to_copy.clone().unwrap_or_default());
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
