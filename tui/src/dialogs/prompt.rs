//! Asks for one line of text.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::Dialog;
use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::editor::Editor;
use crate::pane;

type OnAnswer = Box<dyn FnMut(&str, &mut Cx) -> Outcome>;

pub struct Prompt {
    title: String,
    placeholder: String,
    editor: Editor,
    on_answer: OnAnswer,
}

impl Prompt {
    /// If `on_answer` fails, the prompt stays open with its text.
    pub fn new(
        title: impl Into<String>,
        placeholder: impl Into<String>,
        on_answer: impl FnMut(&str, &mut Cx) -> Outcome + 'static,
    ) -> Self {
        let (title, placeholder) = (title.into(), placeholder.into());
        Self { title, placeholder, editor: Editor::field(""), on_answer: Box::new(on_answer) }
    }

    pub fn filled(self, text: &str) -> Self {
        Self { editor: Editor::field(text), ..self }
    }
}

impl Layer for Prompt {
    type Action = Dialog;
    const IS_DIALOG: bool = true;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        let width = area.width.saturating_sub(4).min(64);
        let inside = pane::dialog(
            frame,
            area,
            &self.title,
            (width, self.editor.height(width, 6)),
            &cx.theme,
        );
        let cursor = self.editor.draw(frame, inside, &self.placeholder, &cx.theme);
        if !cx.is_covered() {
            frame.set_cursor_position(cursor);
        }
    }

    fn offer(&self, action: Dialog) -> Offer {
        Offer::Hinted.when(matches!(action, Dialog::Accept | Dialog::Cancel))
    }

    fn hint(&self, action: Dialog) -> Option<&str> {
        (action == Dialog::Accept).then_some("done")
    }

    fn is_typing(&self) -> bool {
        true
    }

    fn run(&mut self, action: Dialog, _: &str, cx: &mut Cx) -> Outcome {
        if action == Dialog::Cancel {
            cx.close();
            return Ok(());
        }
        cx.close_unless_failing(|cx| (self.on_answer)(self.editor.text().trim(), cx))
    }

    fn input(&mut self, input: Input, cx: &mut Cx) -> Outcome {
        self.editor.input(&input, &cx.keymap);
        Ok(())
    }
}
