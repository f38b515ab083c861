//! The replay screen: five panes on one cursor. This file takes the keys.

mod draw;
mod intervene;
mod mouse;
mod typed;
mod whole;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::Action;
use super::index::Direction;
use super::index::Seq;
use super::panes::Inspector;
use super::player::{Goal, Player};
use super::source::{Source, Tab};
use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::pane;

/// In the order of Tab.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pane {
    Events,
    /// Where there is room, the inspector's first tab has a pane of its own.
    Data,
    Inspector,
    Topology,
    Lanes,
}

const PANES: [Pane; 5] = [Pane::Events, Pane::Data, Pane::Inspector, Pane::Topology, Pane::Lanes];

pub struct Screen {
    pub(super) player: Player,
    data: Inspector,
    focus: Pane,
    is_zoomed: bool,
    /// The node that Enter opens, in the topology.
    chosen: Option<usize>,
    has_run_behind: bool,
    /// As last drawn, in the order of `PANES`.
    areas: [Rect; 5],
    scrubber: Rect,
    /// Where the button went down, while it is held.
    grabbed: Option<Position>,
}

impl Screen {
    pub fn new(source: impl Source + 'static, cx: &Cx) -> Self {
        let waker = cx.waker();
        let mut player = Player::new(source, move || waker.wake());
        if player.heading.is_live || player.heading.question.is_some() {
            player.goal = Some(Goal::End);
        }
        let (is_zoomed, chosen, has_run_behind, areas, scrubber, grabbed) = Default::default();
        Self {
            player,
            data: Inspector::default(),
            focus: Pane::Events,
            is_zoomed,
            chosen,
            has_run_behind,
            areas,
            scrubber,
            grabbed,
        }
    }

    pub fn at(mut self, seq: Seq) -> Self {
        self.player.goal = Some(if seq == Seq::MAX { Goal::End } else { Goal::Event(seq) });
        self
    }

    fn inspector_in(&mut self, pane: Pane) -> Option<&mut Inspector> {
        match pane {
            Pane::Data => Some(&mut self.data),
            Pane::Inspector => Some(&mut self.player.inspector),
            _ => None,
        }
    }

    fn chosen_link(&self) -> Option<Seq> {
        match self.focus {
            Pane::Data => self.data.chosen_link(),
            Pane::Inspector => self.player.inspector.chosen_link(),
            _ => None,
        }
    }

    fn turn_focus(&mut self, by: isize) {
        self.focus = PANES[pane::cycle(self.focus as usize, by, PANES.len())];
        if self.focus == Pane::Data && self.areas[Pane::Data as usize].is_empty() {
            self.turn_focus(by);
        }
    }

    /// Shows a tab, even if that means moving to it.
    fn show(&mut self, tab: Tab) {
        self.player.inspector.tab = tab;
        if self.areas[Pane::Inspector as usize].is_empty() {
            self.focus = Pane::Inspector;
        }
    }

    fn move_within(&mut self, pane: Pane, by: isize) {
        let player = &mut self.player;
        match pane {
            Pane::Events => player.step(by),
            Pane::Data => self.data.step(by),
            Pane::Inspector => player.inspector.step(by),
            Pane::Topology => {
                let order = player.graph.reading_order();
                let place = order.iter().position(|node| Some(*node) == self.chosen).unwrap_or(0);
                self.chosen = order.get(place.saturating_add_signed(by)).or(order.last()).copied();
            }
            Pane::Lanes => {
                let seq =
                    player.lanes.neighbour(player.feed.lock().source.index(), player.cursor, by);
                player.go(seq.unwrap_or(player.cursor));
            }
        }
    }

    fn open(&mut self, cx: &mut Cx) -> Outcome {
        let (link, player) = (self.chosen_link(), &mut self.player);
        match (self.focus, link) {
            (Pane::Topology, _) => (player.lanes.opened, self.focus) = (self.chosen, Pane::Lanes),
            (_, Some(seq)) => player.jump(Goal::Event(seq)),
            _ => {
                let behind = player.feed.lock().source.nested_run(player.cursor);
                return match behind {
                    Some(record) => super::open_run(record, cx),
                    None => self.open_whole(cx),
                };
            }
        }
        Ok(())
    }

    /// Undoes one narrowing, or else leaves.
    fn back(&mut self, cx: &mut Cx) {
        let player = &mut self.player;
        if std::mem::take(&mut self.is_zoomed) {
            return;
        }
        if player.lanes.opened.take().is_some() {
            return self.focus = Pane::Topology;
        }
        player.goal.take_if(|goal| matches!(goal, Goal::Match(_)));
        let mut indexed = player.feed.lock();
        if indexed.search.take().is_none() && indexed.filter.take().is_none() {
            cx.close();
        }
    }
}

impl Layer for Screen {
    type Action = Action;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        self.player.settle(cx);
        self.has_run_behind =
            self.player.feed.lock().source.nested_run(self.player.cursor).is_some();
        self.draw_all(frame, area, cx);
    }

    fn title(&self) -> Option<String> {
        Some(format!("{} · replay", self.player.heading.name))
    }

    fn offer(&self, action: Action) -> Offer {
        let (player, heading) = (&self.player, &self.player.heading);
        match action {
            Action::Answer => Offer::Hinted.when(heading.question.is_some() && heading.can_cancel),
            Action::Cancel => Offer::Hinted.when(heading.can_cancel),
            Action::Diff => Offer::Hinted.when(heading.record.is_some()),
            Action::Return => Offer::Yes.when(!player.trail.is_empty()),
            Action::Follow if !heading.is_live || player.goal == Some(Goal::End) => Offer::Yes,
            Action::Open if self.hint(action).is_none() => Offer::Yes,
            _ => Offer::Hinted,
        }
    }

    fn hint(&self, action: Action) -> Option<&str> {
        let player = &self.player;
        let is_following = player.heading.is_live && player.goal == Some(Goal::End);
        match (action, self.focus) {
            (Action::Play, _) if player.clock.is_playing() || is_following => Some("pause"),
            (Action::Why, _) if player.inspector.tab == Tab::Why => Some("cause"),
            (Action::Open, Pane::Topology) => Some("open node"),
            (Action::Open, _) if self.chosen_link().is_some() => Some("go there"),
            (Action::Open, _) if self.has_run_behind => Some("its run"),
            _ => None,
        }
    }

    fn run(&mut self, action: Action, typed: &str, cx: &mut Cx) -> Outcome {
        self.player.settle(cx);
        let player = &mut self.player;
        let page = player.events.page();
        match action {
            Action::Play => player.toggle_play(),
            Action::Previous => player.step(-1),
            Action::Next => player.step(1),
            Action::PreviousDecision => player.step_to_decision(Direction::Back),
            Action::NextDecision => player.step_to_decision(Direction::On),
            Action::First => player.jump(Goal::Event(1)),
            Action::Follow if player.goal == Some(Goal::End) => player.go(player.cursor),
            Action::Last | Action::Follow => player.jump(Goal::End),
            Action::Return => player.trail.pop().into_iter().for_each(|seq| player.go(seq)),
            Action::Faster | Action::Slower => {
                let speed = player.clock.speed(player.feed.lock().source.index());
                player.clock.set_speed(speed * if action == Action::Faster { 2.0 } else { 0.5 });
            }
            Action::NextMatch | Action::PreviousMatch if player.feed.lock().search.is_some() => {
                player.jump(Goal::Match(if action == Action::NextMatch {
                    Direction::On
                } else {
                    Direction::Back
                }));
            }
            Action::NextMatch | Action::PreviousMatch => return self.ask(Action::Search, "", cx),
            Action::Filter | Action::Search | Action::Speed | Action::GoTo => {
                return self.ask(action, typed, cx);
            }
            Action::Why if player.inspector.tab == Tab::Why => {
                let cause = player.feed.lock().source.cause(player.cursor);
                cause.into_iter().for_each(|seq| player.jump(Goal::Event(seq)));
            }
            Action::Why => self.show(Tab::Why),
            Action::Data if self.areas[Pane::Data as usize].is_empty() => self.show(Tab::Data),
            Action::Data => self.focus = Pane::Data,
            Action::Views => self.show(Tab::Views),
            Action::Up => self.move_within(self.focus, -1),
            Action::Down => self.move_within(self.focus, 1),
            Action::PageUp => self.move_within(self.focus, -page),
            Action::PageDown => self.move_within(self.focus, page),
            Action::NextPane => self.turn_focus(1),
            Action::PreviousPane => self.turn_focus(-1),
            Action::Closer => player.lanes.zoom(Direction::On, player.feed.lock().source.index()),
            Action::Further => {
                player.lanes.zoom(Direction::Back, player.feed.lock().source.index())
            }
            Action::Zoom => self.is_zoomed = !self.is_zoomed,
            Action::Open => return self.open(cx),
            Action::Whole => return self.open_whole(cx),
            Action::Copy => {
                cx.copy("this", player.feed.lock().source.whole(player.cursor)?.copied())
            }
            Action::Back => self.back(cx),
            Action::Diff => {
                player.heading.record.iter().for_each(|it| super::browser::pick_other(it, cx))
            }
            Action::Answer => intervene::answer(&player.heading, typed, cx)?,
            Action::Cancel => intervene::cancel(&player.heading, cx),
        }
        Ok(())
    }

    fn input(&mut self, input: Input, _: &mut Cx) -> Outcome {
        if let Input::Mouse(mouse) = input {
            self.mouse(mouse);
        }
        Ok(())
    }
}
