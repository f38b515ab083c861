//! Clicks, drags and the wheel.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{PANES, Pane, Screen};
use crate::replay::panes::scrubber;
use crate::replay::player::Goal;

impl Screen {
    pub(super) fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let is_click = mouse.kind == MouseEventKind::Down(MouseButton::Left);
        let is_drag = mouse.kind == MouseEventKind::Drag(MouseButton::Left);
        let began = if is_drag { self.grabbed.unwrap_or(at) } else { at };
        self.grabbed = (is_click || is_drag).then_some(began);
        let pane = PANES.into_iter().find(|pane| self.areas[*pane as usize].contains(began));
        let player = &mut self.player;
        match (mouse.kind, pane) {
            (MouseEventKind::ScrollUp, _) => self.wheel(pane.unwrap_or(Pane::Events), -1),
            (MouseEventKind::ScrollDown, _) => self.wheel(pane.unwrap_or(Pane::Events), 1),
            _ if self.grabbed.is_none() => {}
            _ if self.scrubber.contains(began) => {
                player.go(scrubber::seq_at(self.scrubber, at.x, player.last))
            }
            (_, Some(pane)) if is_click || pane == Pane::Lanes => self.click(pane, at),
            _ => {}
        }
    }

    fn wheel(&mut self, pane: Pane, by: isize) {
        match self.inspector_in(pane) {
            Some(inspector) => inspector.scroll(3 * by),
            None => self.move_within(pane, by),
        }
    }

    fn click(&mut self, pane: Pane, at: Position) {
        self.focus = pane;
        let link = self.inspector_in(pane).and_then(|inspector| inspector.click(at));
        let player = &mut self.player;
        let seq = match pane {
            Pane::Events => player.events.seq_at(at),
            Pane::Lanes => player.lanes.seq_at(at, player.feed.lock().source.index()),
            Pane::Data | Pane::Inspector => {
                return link.into_iter().for_each(|seq| player.jump(Goal::Event(seq)));
            }
            Pane::Topology => {
                let node =
                    player.graph.node_at(at).filter(|it| player.graph.reading_order().contains(it));
                self.chosen = node.or(self.chosen);
                return player.lanes.opened = node.filter(|_| node != player.lanes.opened);
            }
        };
        seq.into_iter().for_each(|seq| player.go(seq));
    }
}
