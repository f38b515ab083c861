//! The replay screen: five panes on one cursor. This file takes the keys and the mouse.

mod draw;
mod intervene;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use substrate_kernel::Problem;
use substrate_themes::Role;

use super::Action;
use super::feed::Matches;
use super::index::Seq;
use super::panes::scrubber;
use super::player::{Goal, Player, Way};
use super::story::{Story, Tab};
use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::dialogs::{Pager, Prompt};
use crate::fit;

/// In the order of Tab.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pane {
    Events,
    Inspector,
    Topology,
    Lanes,
}

const PANES: [Pane; 4] = [Pane::Events, Pane::Inspector, Pane::Topology, Pane::Lanes];

pub struct Screen {
    pub(super) player: Player,
    focus: Pane,
    is_zoomed: bool,
    /// The node that Enter opens, in the topology.
    chosen: Option<usize>,
    has_run_behind: bool,
    /// As last drawn, in the order of `PANES`.
    areas: [Rect; 4],
    scrubber: Rect,
    /// Where the button went down, while it is held.
    grabbed: Option<Position>,
}

impl Screen {
    pub fn new(story: impl Story + 'static, cx: &Cx) -> Self {
        let waker = cx.waker();
        let mut player = Player::new(story, move || waker.wake());
        if player.heading.is_live || player.heading.question.is_some() {
            player.goal = Some(Goal::End);
        }
        let (is_zoomed, chosen, has_run_behind, areas, scrubber, grabbed) = Default::default();
        Self {
            player,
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
        self.player.goal = Some(Goal::Event(seq));
        self
    }

    fn move_within(&mut self, pane: Pane, by: isize) {
        let player = &mut self.player;
        match pane {
            Pane::Events => player.step(by),
            Pane::Inspector => player.inspector.step(by),
            Pane::Topology => {
                let order = player.graph.reading_order();
                let place = order.iter().position(|node| Some(*node) == self.chosen).unwrap_or(0);
                self.chosen = order.get(place.saturating_add_signed(by)).or(order.last()).copied();
            }
            Pane::Lanes => {
                let seq =
                    player.lanes.neighbour(player.feed.lock().story.index(), player.cursor, by);
                player.go(seq.unwrap_or(player.cursor));
            }
        }
    }

    fn open(&mut self, cx: &mut Cx) -> Outcome {
        let player = &mut self.player;
        match (self.focus, player.inspector.chosen_link()) {
            (Pane::Topology, _) => (player.lanes.opened, self.focus) = (self.chosen, Pane::Lanes),
            (Pane::Inspector, Some(seq)) => player.jump(Goal::Event(seq)),
            _ => {
                let behind = player.feed.lock().story.behind(player.cursor);
                return match behind {
                    Some(record) => super::open_run(record, cx),
                    None => self.open_whole(cx),
                };
            }
        }
        Ok(())
    }

    fn open_whole(&self, cx: &mut Cx) -> Outcome {
        let whole = self.player.feed.lock().story.whole(self.player.cursor)?;
        let title = format!(
            "{} {}",
            if self.player.heading.is_room { "Entry" } else { "Event" },
            self.player.cursor
        );
        let text = substrate_text::harmless(&whole).replace('\t', "    ");
        let pager = Pager::new(title, move |width, theme| {
            let rows = text
                .lines()
                .flat_map(|line| fit::rows(line, width).into_iter().map(|row| &line[row]));
            rows.map(|row| theme.span(Role::Text, row).into()).collect()
        });
        cx.open(pager.as_wide_as(120).copying(whole));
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
        let mut fed = player.feed.lock();
        if fed.search.take().is_none() && fed.filter.take().is_none() {
            cx.close();
        }
    }

    /// For the commands that take words: asks for them, unless they were typed with the command.
    fn ask(&mut self, action: Action, typed: &str, cx: &mut Cx) -> Outcome {
        if !typed.is_empty() {
            return self.take(action, typed);
        }
        let filter = self.player.feed.lock().filter.as_ref().map(|filter| filter.typed.clone());
        let (title, placeholder, filled) = match action {
            Action::Filter => {
                ("Filter", "Words of a sender, a kind or the data; -word leaves out", filter)
            }
            Action::Search => ("Search", "Words of a sender, a kind or the data", None),
            Action::Speed => ("Speed", "Such as 3, or 1/100", None),
            _ => ("Go to", "A number", None),
        };
        let prompt = Prompt::new(title, placeholder, move |typed, cx| {
            let typed = typed.to_owned();
            cx.with::<Self>(move |screen, _| screen.take(action, &typed));
            Ok(())
        });
        cx.open(prompt.filled(&filled.unwrap_or_default()));
        Ok(())
    }

    fn take(&mut self, action: Action, typed: &str) -> Outcome {
        let player = &mut self.player;
        let refuse = |what: &str, hint: &str| {
            Problem::usage("usage", format!("`{typed}` is not {what}."), hint)
        };
        match action {
            Action::Filter => player.feed.lock().filter = Matches::of(typed),
            Action::Search => {
                player.feed.lock().search = Matches::of(typed);
                if !typed.is_empty() {
                    player.jump(Goal::Match(Way::On));
                }
            }
            Action::Speed => {
                let speed = parse_speed(typed)
                    .ok_or_else(|| refuse("a speed", "Write it like 3, 0.5 or 1/100."));
                player.clock.set_speed(speed?);
            }
            _ => {
                let seq = typed.trim_start_matches('#').replace([',', '_'], "").parse().ok();
                let is_there =
                    |seq: &u32| *seq > 0 && (*seq <= player.last || !player.feed.lock().is_whole);
                let hint = format!("They go from 1 to {}.", player.last);
                let seq = seq.filter(is_there).ok_or_else(|| refuse("an event's number", &hint))?;
                player.jump(Goal::Event(seq));
            }
        }
        player.feed.nudge();
        Ok(())
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let (is_click, is_drag) = (
            mouse.kind == MouseEventKind::Down(MouseButton::Left),
            mouse.kind == MouseEventKind::Drag(MouseButton::Left),
        );
        let began = if is_drag { self.grabbed.unwrap_or(at) } else { at };
        self.grabbed = (is_click || is_drag).then_some(began);
        let player = &mut self.player;
        if self.scrubber.contains(began) && (is_click || is_drag) {
            return player.go(scrubber::seq_at(self.scrubber, at.x, player.last));
        }
        let pane = self.areas.iter().position(|area| area.contains(began));
        let pane = pane.map_or(Pane::Events, |pane| PANES[pane]);
        let seq = match (mouse.kind, pane) {
            (MouseEventKind::ScrollUp, Pane::Inspector) => return player.inspector.scroll(-3),
            (MouseEventKind::ScrollDown, Pane::Inspector) => return player.inspector.scroll(3),
            (MouseEventKind::ScrollUp, _) => return self.move_within(pane, -1),
            (MouseEventKind::ScrollDown, _) => return self.move_within(pane, 1),
            (_, Pane::Lanes) if is_click || is_drag => {
                player.lanes.seq_at(at, player.feed.lock().story.index())
            }
            _ if !is_click => return,
            (_, Pane::Inspector) => {
                player
                    .inspector
                    .click(at)
                    .into_iter()
                    .for_each(|seq| player.jump(Goal::Event(seq)));
                None
            }
            (_, Pane::Topology) => {
                let node =
                    player.graph.node_at(at).filter(|it| player.graph.reading_order().contains(it));
                self.chosen = node.or(self.chosen);
                player.lanes.opened = node.filter(|_| node != player.lanes.opened);
                None
            }
            _ => player.events.seq_at(at),
        };
        self.focus = pane;
        seq.into_iter().for_each(|seq| player.go(seq));
    }
}

/// `3`, `0.5x` or `1/100`.
fn parse_speed(typed: &str) -> Option<f64> {
    let typed = typed.trim_end_matches(['x', 'X', '×']);
    let (above, below) = typed.split_once('/').unwrap_or((typed, "1"));
    let speed = above.trim().parse::<f64>().ok()? / below.trim().parse::<f64>().ok()?;
    (speed.is_finite() && speed > 0.0).then_some(speed)
}

impl Layer for Screen {
    type Action = Action;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        self.player.settle(cx);
        self.has_run_behind = self.player.feed.lock().story.behind(self.player.cursor).is_some();
        self.draw_all(frame, area, cx);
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
            (Action::Open, Pane::Inspector) if player.inspector.chosen_link().is_some() => {
                Some("go there")
            }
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
            Action::PreviousDecision => player.step_to_decision(Way::Back),
            Action::NextDecision => player.step_to_decision(Way::On),
            Action::First => player.jump(Goal::Event(1)),
            Action::Follow if player.goal == Some(Goal::End) => player.go(player.cursor),
            Action::Last | Action::Follow => player.jump(Goal::End),
            Action::Return => player.trail.pop().into_iter().for_each(|seq| player.go(seq)),
            Action::Faster | Action::Slower => {
                let speed = player.clock.speed(player.feed.lock().story.index());
                player.clock.set_speed(speed * if action == Action::Faster { 2.0 } else { 0.5 });
            }
            Action::NextMatch | Action::PreviousMatch if player.feed.lock().search.is_some() => {
                player.jump(Goal::Match(if action == Action::NextMatch {
                    Way::On
                } else {
                    Way::Back
                }));
            }
            Action::NextMatch | Action::PreviousMatch => return self.ask(Action::Search, "", cx),
            Action::Filter | Action::Search | Action::Speed | Action::GoTo => {
                return self.ask(action, typed, cx);
            }
            Action::Why if player.inspector.tab == Tab::Why => {
                let cause = player.feed.lock().story.cause(player.cursor);
                cause.into_iter().for_each(|seq| player.jump(Goal::Event(seq)));
            }
            Action::Why => player.inspector.tab = Tab::Why,
            Action::Data => player.inspector.tab = Tab::Data,
            Action::Views => player.inspector.tab = Tab::Views,
            Action::Up => self.move_within(self.focus, -1),
            Action::Down => self.move_within(self.focus, 1),
            Action::PageUp => self.move_within(self.focus, -page),
            Action::PageDown => self.move_within(self.focus, page),
            Action::NextPane => self.focus = PANES[(self.focus as usize + 1) % 4],
            Action::PreviousPane => self.focus = PANES[(self.focus as usize + 3) % 4],
            Action::Zoom => self.is_zoomed = !self.is_zoomed,
            Action::Open => return self.open(cx),
            Action::Whole => return self.open_whole(cx),
            Action::Copy => {
                cx.copy(player.feed.lock().story.whole(player.cursor)?);
                cx.tell("Copied.");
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

#[cfg(test)]
mod tests {
    use super::parse_speed;

    #[test]
    fn a_speed_is_a_positive_number_or_fraction() {
        assert_eq!(["3", "0.5x", "1 / 4×"].map(parse_speed), [Some(3.0), Some(0.5), Some(0.25)]);
        assert_eq!(["", "0", "-1", "1/0", "nan", "inf", "fast"].map(parse_speed), [None; 7]);
    }
}
