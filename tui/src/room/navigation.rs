//! Moves between the room's panes and within them, by key and by mouse.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::transcript::Towards;
use super::{Focus, RoomScreen};
use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::pane;
use crate::session::{Action, Movement};

const WHEEL_ROWS: isize = 3;

impl RoomScreen {
    pub(super) fn jump(&mut self, seq: u64, text: &str) {
        self.focus = Focus::Transcript;
        self.transcript.jump(seq, text);
    }

    pub(super) fn move_about(&mut self, movement: Movement) {
        use Movement::*;
        let by = if matches!(movement, Down | PageDown | NextPane | Bottom) { 1 } else { -1 };
        match (movement, self.focus) {
            (NextPane | PreviousPane, _) => {
                let panes = [Focus::Composer, Focus::Transcript, Focus::Rooms];
                let shown = panes.len() - usize::from(self.places.rooms.is_empty());
                self.focus = panes[pane::cycle(self.focus as usize, by, shown)];
            }
            (Up, Focus::Composer) if self.composer.text().is_empty() => {
                self.focus = Focus::Transcript
            }
            (Up | Down, Focus::Composer) => {
                let count = self.suggestions().len();
                self.suggestion = Some(pane::cycle(self.suggestion.unwrap_or(0), by, count));
            }
            (Up, Focus::Transcript) => self.transcript.step(Towards::Start),
            (Down, Focus::Transcript) => self.transcript.step(Towards::End),
            (Up | Down, Focus::Rooms) => self.rooms.step(by),
            (Top | Bottom, Focus::Rooms) => self.rooms.step(by * isize::MAX),
            (PageUp | PageDown, Focus::Rooms) => self.rooms.page(by),
            (PageUp | PageDown, _) => self.transcript.page(by),
            (Top, _) => self.transcript.jump(1, ""),
            (Bottom, _) | (Compose, Focus::Composer) => {
                self.transcript.selected = None;
                self.transcript.follow();
            }
            (Compose, _) => self.focus = Focus::Composer,
        }
    }

    pub(super) fn mouse(&mut self, mouse: MouseEvent, cx: &mut Cx) -> Outcome {
        let position = Position::new(mouse.column, mouse.row);
        let over_rooms = self.places.rooms.contains(position);
        match mouse.kind {
            MouseEventKind::ScrollUp | MouseEventKind::ScrollDown => {
                let direction = if mouse.kind == MouseEventKind::ScrollUp { -1 } else { 1 };
                if over_rooms {
                    self.focus = Focus::Rooms;
                    self.rooms.step(direction);
                } else {
                    self.transcript.scroll(direction * WHEEL_ROWS);
                }
            }
            MouseEventKind::Down(MouseButton::Left) => {
                if let Some(room) = self.rooms.room_at(position).filter(|_| over_rooms).cloned() {
                    return self.run(Action::Open, room.as_str(), cx);
                } else if self.places.composer.contains(position) {
                    self.focus = Focus::Composer;
                    self.composer.input(&Input::Mouse(mouse), &cx.keymap);
                } else if let Some(seq) = self.transcript.entry_at(position) {
                    if self.transcript.has_fold_at(position) {
                        self.transcript.toggle_fold(seq);
                    } else if self.transcript.selected == Some(seq)
                        && self.offer_of(Action::Run) > Offer::No
                    {
                        return self.run(Action::Run, "", cx);
                    }
                    (self.focus, self.transcript.selected) = (Focus::Transcript, Some(seq));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
