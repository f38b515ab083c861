//! A question to answer with yes or no.

use std::rc::{Rc, Weak};

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use substrate_themes::Role;

use super::Dialog;
use crate::app::{Cx, Layer, Offer, Outcome};
use crate::{fit, pane};

pub type OnYes = Box<dyn FnOnce(&mut Cx) -> Outcome>;

pub struct Confirm {
    title: String,
    text: String,
    verb: &'static str,
    takes_enter: bool,
    on_yes: Option<OnYes>,
    reason: Option<Weak<()>>,
}

impl Confirm {
    /// `verb` says what yes does. Only `y` answers yes, so a second Enter does no harm.
    pub fn new(
        title: impl Into<String>,
        text: impl Into<String>,
        verb: &'static str,
        on_yes: impl FnOnce(&mut Cx) -> Outcome + 'static,
    ) -> Self {
        let (title, text) = (title.into(), text.into());
        Self { title, text, verb, takes_enter: false, on_yes: Some(Box::new(on_yes)), reason: None }
    }

    /// For an offer that is safe to take by pressing Enter again.
    pub fn taking_enter(self) -> Self {
        Self { takes_enter: true, ..self }
    }

    /// It closes by itself once `reason` is dropped.
    pub fn lasting_while(self, reason: &Rc<()>) -> Self {
        Self { reason: Some(Rc::downgrade(reason)), ..self }
    }

    fn yes(&self) -> Dialog {
        if self.takes_enter { Dialog::Accept } else { Dialog::Yes }
    }
}

impl Layer for Confirm {
    type Action = Dialog;
    const IS_DIALOG: bool = true;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        if !cx.is_covered() && self.reason.take_if(|it| it.strong_count() == 0).is_some() {
            return cx.close();
        }
        let theme = &cx.theme;
        let width = area.width.saturating_sub(4).min(54);
        let mut rows = fit::paragraph(Role::Text, &self.text, width.into(), theme);
        rows.push(Line::default());
        rows.push(Line::from(vec![
            theme.span(Role::HintKey, cx.keymap.how_to(self.yes())),
            theme.span(Role::Text, format!(" {}    ", self.verb)),
            theme.span(Role::HintKey, cx.keymap.how_to(Dialog::Cancel)),
            theme.span(Role::Text, " cancel"),
        ]));
        let inside = pane::dialog(frame, area, &self.title, (width, rows.len() as u16), theme);
        pane::rows(frame, inside, &rows);
    }

    fn offer(&self, action: Dialog) -> Offer {
        match action {
            _ if action == self.yes() => Offer::Hinted,
            Dialog::Cancel => Offer::Hinted,
            Dialog::Yes => Offer::Yes,
            _ => Offer::No,
        }
    }

    fn hint(&self, action: Dialog) -> Option<&str> {
        (action == self.yes()).then_some(self.verb)
    }

    fn run(&mut self, action: Dialog, _: &str, cx: &mut Cx) -> Outcome {
        cx.close();
        self.on_yes.take().filter(|_| action != Dialog::Cancel).map_or(Ok(()), |on_yes| on_yes(cx))
    }
}
