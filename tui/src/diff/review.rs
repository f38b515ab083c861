//! A diff in a dialog, with a cursor for commenting on its lines.

use std::ops::RangeInclusive;

use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use super::DiffLines;
use super::comments::{self, Comment, Comments};
use crate::app::{Cx, Delivery, Input, Layer, Offer, Outcome};
use crate::commands::commands;
use crate::dialogs::{OnYes, Prompt, Rows, Viewport};
use crate::{fit, pane};

const WIDEST: u16 = 124;

commands! {
    pub enum Action in "diff", "In a diff" {
        Yes { name: "yes", keys: "y Y", hint: "yes", about: "Answer yes, where the diff is a question", key_only: true }
        Send { name: "send", keys: "s", hint: "send comments", about: "Send the comments as one message", key_only: true }
        Comment { name: "comment", keys: "enter", hint: "comment", about: "Comment on the line, or change its comment", key_only: true }
        Up { name: "up", keys: "up ctrl+p k", hint: "move", about: "The line before", key_only: true }
        Down { name: "down", keys: "down ctrl+n j", hint: "move", about: "The next line", key_only: true }
        Close { name: "close", keys: "esc ctrl+c q n", hint: "close", about: "Close, or answer no. Unsent comments go to your draft", key_only: true }
        Select { name: "select", keys: "v", hint: "select", about: "Select several lines, from this one on", key_only: true }
        Copy { name: "copy", keys: "c", hint: "copy", about: "Copy the diff", key_only: true }
        PreviousFile { name: "previous-file", keys: "[ shift+tab", about: "The file before", key_only: true }
        NextFile { name: "next-file", keys: "] tab", about: "The next file", key_only: true }
        PageUp { name: "page-up", keys: "pageup", about: "A page up", key_only: true }
        PageDown { name: "page-down", keys: "pagedown space", about: "A page down", key_only: true }
        Top { name: "top", keys: "home g", about: "The first line", key_only: true }
        Bottom { name: "bottom", keys: "end G", about: "The last line", key_only: true }
    }
}

pub struct Review {
    title: String,
    /// Completes "Comments on …".
    subject: String,
    warning: Option<&'static str>,
    diff: DiffLines,
    comments: Comments,
    viewport: Viewport,
    cursor: usize,
    /// The other end of the selection.
    anchor: Option<usize>,
    question: Option<(&'static str, OnYes)>,
    is_in_room: bool,
}

impl Review {
    /// `subject` says in a message what the diff is of, such as `the changes of #12`.
    pub fn new(title: String, subject: String, diff: String) -> Self {
        let diff = DiffLines::new(if diff.is_empty() { "Nothing differs.".into() } else { diff });
        let (warning, comments, viewport, cursor, anchor, question, is_in_room) =
            Default::default();
        Self {
            title,
            subject,
            warning,
            diff,
            comments,
            viewport,
            cursor,
            anchor,
            question,
            is_in_room,
        }
    }

    /// It stands above the diff.
    pub fn warning(self, warning: Option<&'static str>) -> Self {
        Self { warning, ..self }
    }

    /// Makes the diff a question, with a verb for what yes does.
    pub fn asking(self, question: Option<(&'static str, OnYes)>) -> Self {
        Self { question, ..self }
    }

    /// It stays within the file of the cursor.
    fn selection(&self) -> RangeInclusive<usize> {
        let is_in_file = |at: &usize| self.diff.heading(*at) == self.diff.heading(self.cursor);
        let anchor = self.anchor.filter(is_in_file).unwrap_or(self.cursor);
        anchor.min(self.cursor)..=anchor.max(self.cursor)
    }

    fn go(&mut self, line: usize) {
        self.cursor = line.min(self.diff.count() - 1);
        self.viewport.show(self.cursor);
    }

    fn ask_for_comment(&mut self, cx: &mut Cx) {
        let last = *self.selection().end();
        let old = self.comments.get(&last);
        let first = old.filter(|_| self.anchor.is_none()).map(|old| old.first);
        let first = first.unwrap_or(*self.selection().start());
        let title = comments::place(&self.diff, first..=last);
        let prompt = Prompt::new(title, "Your comment; none removes it", move |text, cx| {
            let text = text.to_owned();
            cx.with(move |review: &mut Self, _| {
                match text.is_empty() {
                    true => review.comments.remove(&last),
                    false => review.comments.insert(last, Comment { first, text }),
                };
                review.anchor = None;
                review.viewport.forget_layout();
                review.go(last);
                Ok(())
            });
            Ok(())
        });
        cx.open(prompt.filled(old.map_or("", |old| &old.text)));
    }

    fn close(&mut self, delivery: Delivery, cx: &mut Cx) {
        cx.close();
        if !self.comments.is_empty() {
            cx.deliver(comments::message(&self.subject, &self.diff, &self.comments), delivery);
        }
    }
}

fn comment_rows(comment: &Comment, width: usize, theme: &Theme) -> Rows {
    let text = theme.span(Role::Accent, escape_line(&comment.text));
    fit::hanging_indent(theme.span(Role::Accent, "  ✎ "), vec![text], width)
}

impl Layer for Review {
    type Action = Action;
    const IS_DIALOG: bool = true;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        let (theme, width) = (&cx.theme, area.width.saturating_sub(4).min(WIDEST));
        let warning = self.warning.map(|it| fit::paragraph(Role::Warning, it, width.into(), theme));
        let warning = warning.unwrap_or_default();
        let above = warning.len() as u16;
        let size = Size::new(width, area.height.saturating_sub(2 + above));
        let height = self.viewport.fit(self.diff.count(), size, |at| {
            let comment = self.comments.get(&at).map(|it| comment_rows(it, width.into(), theme));
            [self.diff.rows(at, width.into(), theme), comment.unwrap_or_default()].concat()
        });
        let in_view = self.viewport.parts_in_view();
        self.cursor = self.cursor.clamp(*in_view.start(), *in_view.end());

        let title = match self.comments.len() {
            0 => self.title.clone(),
            count => {
                format!("{} · {count} comment{}", self.title, if count > 1 { "s" } else { "" })
            }
        };
        let inside = pane::dialog(frame, area, &title, (width, above + height), theme);
        pane::rows(frame, inside, &warning);
        let inside =
            Rect { y: inside.y + above, height: inside.height.saturating_sub(above), ..inside };
        let selection = self.selection();
        let first_row = |at| usize::from(at > 0 && self.diff.heading(at) == Some(at));
        let is_marked = |at, row| selection.contains(&at) && row == first_row(at);
        self.viewport.draw(frame, inside, is_marked, theme);
        self.is_in_room = cx.to_room.is_some();
    }

    fn offer(&self, action: Action) -> Offer {
        match action {
            Action::Yes => Offer::Hinted.when(self.question.is_some()),
            Action::Send => Offer::Hinted.when(!self.comments.is_empty()),
            Action::Comment | Action::Select => {
                Offer::Hinted.when(self.diff.heading(self.cursor).is_some())
            }
            _ => Offer::Hinted,
        }
    }

    fn hint(&self, action: Action) -> Option<&str> {
        match (action, &self.question) {
            (Action::Yes, Some((verb, _))) => Some(verb),
            (Action::Close, Some(_)) => Some("cancel"),
            (Action::Send, _) if !self.is_in_room => Some("copy comments"),
            _ => None,
        }
    }

    fn run(&mut self, action: Action, _: &str, cx: &mut Cx) -> Outcome {
        let is_heading = |at: &usize| self.diff.heading(*at) == Some(*at);
        match action {
            Action::Up => self.go(self.cursor.saturating_sub(1)),
            Action::Down => self.go(self.cursor + 1),
            Action::Top => self.go(0),
            Action::Bottom => {
                self.cursor = self.diff.count() - 1;
                self.viewport.show_end();
            }
            Action::PreviousFile => self.go((0..self.cursor).rfind(is_heading).unwrap_or(0)),
            Action::NextFile => {
                let next = (self.cursor + 1..self.diff.count()).find(is_heading);
                self.viewport.show_end();
                self.go(next.unwrap_or(usize::MAX));
            }
            Action::PageUp => self.viewport.turn_page(-1),
            Action::PageDown => self.viewport.turn_page(1),
            Action::Select => self.anchor = self.anchor.xor(Some(self.cursor)),
            Action::Comment => self.ask_for_comment(cx),
            Action::Copy => cx.copy("the diff", self.diff.text()),
            Action::Send => self.close(Delivery::Send, cx),
            Action::Close if self.anchor.take().is_some() => {}
            Action::Close => self.close(Delivery::Draft, cx),
            Action::Yes => {
                self.close(Delivery::Draft, cx);
                return self.question.take().map_or(Ok(()), |(_, on_yes)| on_yes(cx));
            }
        }
        Ok(())
    }

    fn input(&mut self, input: Input, _: &mut Cx) -> Outcome {
        self.viewport.follow_wheel(&input);
        Ok(())
    }

    fn objection_to_quitting(&self) -> Option<String> {
        (!self.comments.is_empty()).then(|| "Your comments on the diff are not sent.".into())
    }
}
