//! What a screen or a dialog is to the app. Layers form a stack, and the top one gets the input.

use std::any::Any;

use ratatui::Frame;
use ratatui::layout::Rect;
use substrate_kernel::Problem;

use super::{Cx, Input};
use crate::commands::{Action, CommandId, Table};

/// An error is shown to the user, and the app goes on.
pub type Outcome = Result<(), Problem>;

/// Whether a command can be used just now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Offer {
    No,
    /// From the palette or typed, while its keys mean something else.
    ByName,
    Yes,
    /// And shown in the hint bar, if it has a hint and there is room.
    Hinted,
}

impl Offer {
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::No }
    }
}

pub trait Layer: Any {
    type Action: Action;

    /// A dialog is drawn over the layer below. A screen hides it.
    const IS_DIALOG: bool = false;

    /// Markdown for the top of the help page.
    const INTRODUCTION: &str = "";

    /// `area` is the whole terminal but for the hint bar.
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx);

    /// `argument` is what was typed after the command's name, and empty for a key.
    fn run(&mut self, action: Self::Action, argument: &str, cx: &mut Cx) -> Outcome;

    fn offer(&self, _action: Self::Action) -> Offer {
        Offer::Hinted
    }

    /// A hint that says more than the table's.
    fn hint(&self, _action: Self::Action) -> Option<&str> {
        None
    }

    fn input(&mut self, _input: Input, _cx: &mut Cx) -> Outcome {
        Ok(())
    }

    /// While true, keys that type a character go to `input`, whatever they are bound to.
    fn is_typing(&self) -> bool {
        false
    }

    /// Called on every layer, covered or not: once it is opened, when any `Waker` is woken, and
    /// when a time given to `Cx::wake_in` has come.
    fn refresh(&mut self, _cx: &mut Cx) -> Outcome {
        Ok(())
    }

    /// For the terminal's window. The highest layer that has one gives it.
    fn title(&self) -> Option<String> {
        None
    }

    /// What quitting now would interrupt, as a sentence. The user is then asked first.
    fn objection_to_quitting(&self) -> Option<String> {
        None
    }
}

/// A `Layer` without its type of action, so that the stack can hold any.
pub trait AnyLayer: Any {
    fn table(&self) -> &'static Table;
    fn is_dialog(&self) -> bool;
    fn introduction(&self) -> &'static str;
    fn draw_any(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx);
    fn run_any(&mut self, id: CommandId, argument: &str, cx: &mut Cx) -> Outcome;
    fn offer_any(&self, id: CommandId) -> Offer;
    fn hint_any(&self, id: CommandId) -> Option<&str>;
    fn input_any(&mut self, input: Input, cx: &mut Cx) -> Outcome;
    fn is_typing_any(&self) -> bool;
    fn refresh_any(&mut self, cx: &mut Cx) -> Outcome;
    fn title_any(&self) -> Option<String>;
    fn objection_any(&self) -> Option<String>;
}

impl<L: Layer> AnyLayer for L {
    fn table(&self) -> &'static Table {
        L::Action::TABLE
    }

    fn is_dialog(&self) -> bool {
        L::IS_DIALOG
    }

    fn introduction(&self) -> &'static str {
        L::INTRODUCTION
    }

    fn draw_any(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        self.draw(frame, area, cx);
    }

    fn run_any(&mut self, id: CommandId, argument: &str, cx: &mut Cx) -> Outcome {
        id.action().map_or(Ok(()), |action| self.run(action, argument, cx))
    }

    fn offer_any(&self, id: CommandId) -> Offer {
        id.action().map_or(Offer::No, |action| self.offer(action))
    }

    fn hint_any(&self, id: CommandId) -> Option<&str> {
        self.hint(id.action()?)
    }

    fn input_any(&mut self, input: Input, cx: &mut Cx) -> Outcome {
        self.input(input, cx)
    }

    fn is_typing_any(&self) -> bool {
        self.is_typing()
    }

    fn refresh_any(&mut self, cx: &mut Cx) -> Outcome {
        self.refresh(cx)
    }

    fn title_any(&self) -> Option<String> {
        self.title()
    }

    fn objection_any(&self) -> Option<String> {
        self.objection_to_quitting()
    }
}
