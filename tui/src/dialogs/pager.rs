//! A text that may be longer than the screen: help, the decisions, a payload. It may come in
//! parts, of which only those in view are laid out.

use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use substrate_themes::Theme;

use super::Dialog;
use super::confirm::OnYes;
use super::viewport::{Rows, Viewport};
use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::pane;

type LayOut = Box<dyn Fn(usize, usize, &Theme) -> Rows>;

pub struct Pager {
    title: String,
    parts: usize,
    lay_out: LayOut,
    widest: u16,
    viewport: Viewport,
    to_copy: Option<Box<dyn Fn() -> String>>,
    question: Option<(&'static str, OnYes)>,
    has_unread_end: bool,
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
            viewport: Viewport::default(),
            to_copy: None,
            question: None,
            has_unread_end: false,
        }
    }

    pub fn widened_to(self, widest: u16) -> Self {
        Self { widest, ..self }
    }

    pub fn copying(self, text: impl Fn() -> String + 'static) -> Self {
        Self { to_copy: Some(Box::new(text)), ..self }
    }

    /// Until its end has been in view, yes only turns the page.
    pub fn read_to_its_end(self) -> Self {
        Self { has_unread_end: true, ..self }
    }

    /// Makes the text a question. `verb` says what yes does.
    pub fn asking(
        self,
        verb: &'static str,
        on_yes: impl FnOnce(&mut Cx) -> Outcome + 'static,
    ) -> Self {
        Self { question: Some((verb, Box::new(on_yes))), ..self }
    }
}

impl Layer for Pager {
    type Action = Dialog;
    const IS_DIALOG: bool = true;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        let (theme, width) = (&cx.theme, area.width.saturating_sub(4).min(self.widest));
        let size = Size::new(width, area.height.saturating_sub(2));
        let lay_out = |part| (self.lay_out)(part, width.into(), theme);
        let height = self.viewport.fit(self.parts, size, lay_out);
        self.has_unread_end &= !self.viewport.is_at_end();
        let inside = pane::dialog(frame, area, &self.title, (width, height), theme);
        self.viewport.draw(frame, inside, |_, _| false, theme);
    }

    fn offer(&self, action: Dialog) -> Offer {
        match action {
            Dialog::Accept => Offer::Yes.when(self.question.is_none()),
            Dialog::Yes => Offer::Hinted.when(self.question.is_some()),
            Dialog::Copy => Offer::Hinted.when(self.to_copy.is_some()),
            Dialog::Up | Dialog::Down => Offer::Hinted.when(self.viewport.scrolls),
            Dialog::Previous | Dialog::Next => Offer::No,
            _ => Offer::Hinted,
        }
    }

    fn hint(&self, action: Dialog) -> Option<&str> {
        match (action, &self.question) {
            (Dialog::Up | Dialog::Down, _) => Some("scroll"),
            (Dialog::Yes, Some(_)) if self.has_unread_end => Some("read on"),
            (Dialog::Yes, Some((verb, _))) => Some(verb),
            (Dialog::Cancel, None) => Some("close"),
            _ => None,
        }
    }

    fn run(&mut self, action: Dialog, _: &str, cx: &mut Cx) -> Outcome {
        match action {
            Dialog::Up => self.viewport.scroll(-1),
            Dialog::Down => self.viewport.scroll(1),
            Dialog::PageUp => self.viewport.turn_page(-1),
            Dialog::PageDown => self.viewport.turn_page(1),
            Dialog::Top => self.viewport.show_start(),
            Dialog::Bottom => self.viewport.show_end(),
            Dialog::Copy => {
                cx.copy("this", self.to_copy.as_ref().map(|text| text()).unwrap_or_default());
            }
            Dialog::Yes if self.has_unread_end => self.viewport.turn_page(1),
            Dialog::Yes => {
                cx.close();
                return self.question.take().map_or(Ok(()), |(_, on_yes)| on_yes(cx));
            }
            _ => cx.close(),
        }
        Ok(())
    }

    fn input(&mut self, input: Input, _: &mut Cx) -> Outcome {
        self.viewport.follow_wheel(&input);
        Ok(())
    }
}
