//! Two runs side by side, from where they part.

use crossterm::event::{MouseButton, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect, Size};
use ratatui::text::Line;
use substrate_bus::explain::{self, Diff, Difference};
use substrate_bus::{Event, Record};
use substrate_kernel::Problem;
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use super::Action;
use super::index::Seq;
use super::panes::{Scene, scrubber};
use super::player::{Goal, Player};
use super::run::RunSource;
use super::screen::Screen;
use super::source::Tab;
use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::figures::grouped;
use crate::{fit, pane};

pub struct Compare {
    pub sides: [Player; 2],
    /// `None` while the runs are being compared.
    diff: Option<Result<Diff, Problem>>,
    /// Which of the partings is shown.
    parting: usize,
    /// The side that the keys move; both when `None`.
    moved: Option<usize>,
    /// Each side's events, inspector and scrubber, as last drawn.
    areas: [[Rect; 3]; 2],
}

impl Compare {
    pub fn new(left: Record, right: Record, cx: &mut Cx) -> Result<Self, Problem> {
        let side = |record: &Record| -> Result<Player, Problem> {
            let waker = cx.waker();
            Ok(Player::new(RunSource::open(record)?, move || waker.wake()))
        };
        let sides = [side(&left)?, side(&right)?];
        let records = [Some(left.clone()), Some(right.clone())];
        cx.spawn(
            move || explain::diff(&left, &right),
            |diff, cx| {
                cx.with::<Self>(move |compare, _| {
                    if compare.sides.iter().map(|side| &side.heading.record).eq(&records) {
                        compare.diff = Some(diff.map_err(Problem::from));
                        compare.show(0);
                    }
                    Ok(())
                });
                Ok(())
            },
        );
        Ok(Self { sides, diff: None, parting: 0, moved: None, areas: Default::default() })
    }

    fn partings(&self) -> &[Difference] {
        self.diff.iter().flatten().next().map_or(&[], |diff| &diff.partings)
    }

    /// Each side's event of the parting that is shown.
    fn parted_at(&self) -> [Option<Seq>; 2] {
        let seq = |event: &Option<Event>| event.as_ref().map(|event| event.seq as Seq);
        self.partings().get(self.parting).map_or([None; 2], |it| [seq(&it.left), seq(&it.right)])
    }

    fn show(&mut self, parting: usize) {
        self.parting = parting.min(self.partings().len().saturating_sub(1));
        let seqs = self.parted_at();
        // The run that lacks the event is shown at about the same place.
        for (side, seq) in self.sides.iter_mut().zip(seqs) {
            side.jump(Goal::Event(seq.or(seqs[0]).or(seqs[1]).unwrap_or(1)));
        }
    }

    fn verdict(&self, theme: &Theme) -> Vec<ratatui::text::Span<'static>> {
        let diff = match &self.diff {
            None => return vec![theme.span(Role::Muted, "Comparing…")],
            Some(Err(problem)) => {
                return vec![theme.span(Role::Error, escape_line(&problem.message))];
            }
            Some(Ok(diff)) => diff,
        };
        let mut spans = vec![match diff.partings.get(self.parting) {
            None => theme.span(
                Role::Success,
                format!("= The runs do the same, in {} steps.", grouped(diff.matched)),
            ),
            Some(parting) => {
                let how = match (&parting.left, &parting.right) {
                    (Some(_), None) => "goes on only on the left",
                    (None, Some(_)) => "goes on only on the right",
                    _ => "differs",
                };
                let who = if parting.subject.key().is_none() {
                    "the end"
                } else {
                    parting.subject.as_str()
                };
                let (count, more) = (diff.partings.len(), if diff.more { "+" } else { "" });
                let text = format!("≠ Parting {} of {count}{more}: {who} {how}.", self.parting + 1);
                theme.span(Role::Warning, escape_line(&text))
            }
        }];
        if !diff.premises.is_empty() {
            let text = format!(" Different from the outset: {}.", diff.premises.join(", "));
            spans.push(theme.span(Role::Muted, escape_line(&text)));
        }
        spans
    }

    fn each(&mut self, mut act: impl FnMut(&mut Player)) {
        let moved = self.moved;
        let sides = self
            .sides
            .iter_mut()
            .enumerate()
            .filter(|(side, _)| moved.is_none_or(|it| it == *side));
        sides.for_each(|(_, player)| act(player));
    }
}

impl Layer for Compare {
    type Action = Action;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        use Constraint::{Fill, Length};
        self.sides.iter_mut().for_each(|side| side.settle(cx));
        let theme = cx.theme.clone();
        let verdict: Vec<Line> = fit::wrap(self.verdict(&theme), area.width.max(3) as usize - 2);
        let [top, body] =
            Layout::vertical([Length(verdict.len().min(2) as u16), Fill(1)]).areas(area);
        pane::rows(frame, top.inner(Margin::new(1, 0)), &verdict);
        let halves: [Rect; 2] = Layout::horizontal([Fill(1), Fill(1)]).areas(body);
        let most = Size::new(halves[0].width.min(halves[1].width), body.height / 3);
        let graph = self.sides.iter_mut().map(|side| side.fit_graph(most)).max();
        let graph = graph.filter(|_| body.height >= 28).unwrap_or(0);
        let parted_at = self.parted_at();
        for (side, player) in self.sides.iter_mut().enumerate() {
            let heights = [Length(1), Length(graph), Fill(1), Fill(1), Length(1)];
            let [title, topology, events, inspector, line] =
                Layout::vertical(heights).areas(halves[side]);
            let line = line.inner(Margin::new(1, 0));
            self.areas[side] = [events, inspector, line];
            frame.render_widget(
                fit::cut(player.title(&theme), title.width.max(1) as usize - 1),
                title,
            );
            player.draw_graph(frame, topology, None, &theme);
            let focused = !cx.is_covered() && self.moved.is_none_or(|moved| moved == side);
            let mut indexed = player.feed.lock();
            scrubber::draw(frame, line, indexed.source.index(), player.cursor, &theme);
            let mut scene = Scene {
                indexed: &mut indexed,
                heading: &player.heading,
                cursor: player.cursor,
                theme: &theme,
            };
            player.events.draw(frame, events, focused, parted_at[side], &mut scene);
            player.inspector.offer(&Tab::ALL, &theme);
            player.inspector.draw(frame, inspector, false, &mut scene);
        }
    }

    fn offer(&self, action: Action) -> Offer {
        use Action::*;
        match action {
            Previous | Next | Open | Back | NextPane | Why => Offer::Hinted,
            PreviousDecision | NextDecision => Offer::Hinted.when(!self.partings().is_empty()),
            Play | Up | Down | PageUp | PageDown | First | Last | Data | Views => Offer::Yes,
            _ => Offer::No,
        }
    }

    fn hint(&self, action: Action) -> Option<&str> {
        match (action, self.moved) {
            (Action::PreviousDecision | Action::NextDecision, _) => Some("partings"),
            (Action::NextPane, None) => Some("left only"),
            (Action::NextPane, Some(0)) => Some("right only"),
            (Action::NextPane, _) => Some("both"),
            _ => None,
        }
    }

    fn run(&mut self, action: Action, _: &str, cx: &mut Cx) -> Outcome {
        match action {
            Action::Previous | Action::Up => self.each(|side| side.step(-1)),
            Action::Next | Action::Down => self.each(|side| side.step(1)),
            Action::PageUp => self.each(|side| side.inspector.scroll(-side.events.page())),
            Action::PageDown => self.each(|side| side.inspector.scroll(side.events.page())),
            Action::First => self.each(|side| side.go(1)),
            Action::Last => self.each(|side| side.jump(Goal::End)),
            Action::Play => self.each(Player::toggle_play),
            Action::Data => self.each(|side| side.inspector.tab = Tab::Data),
            Action::Why => self.each(|side| side.inspector.tab = Tab::Why),
            Action::Views => self.each(|side| side.inspector.tab = Tab::Views),
            Action::PreviousDecision => self.show(self.parting.saturating_sub(1)),
            Action::NextDecision => self.show(self.parting + 1),
            Action::NextPane => {
                self.moved = [Some(0), Some(1), None][self.moved.map_or(0, |side| side + 1)]
            }
            Action::Open => {
                let side = &self.sides[self.moved.unwrap_or(0)];
                if let Some(record) = &side.heading.record {
                    cx.open(Screen::new(RunSource::open(record)?, cx).at(side.cursor));
                }
            }
            _ => cx.close(),
        }
        Ok(())
    }

    fn input(&mut self, input: Input, _: &mut Cx) -> Outcome {
        let Input::Mouse(mouse) = input else { return Ok(()) };
        let at = Position::new(mouse.column, mouse.row);
        for (player, [events, inspector, line]) in self.sides.iter_mut().zip(self.areas) {
            let by = if mouse.kind == MouseEventKind::ScrollUp { -1 } else { 1 };
            let seq = match mouse.kind {
                MouseEventKind::ScrollUp | MouseEventKind::ScrollDown => {
                    player.inspector.scroll(if inspector.contains(at) { 3 * by } else { 0 });
                    events.contains(at).then(|| player.step(by)).and(None)
                }
                MouseEventKind::Down(MouseButton::Left)
                | MouseEventKind::Drag(MouseButton::Left) => match () {
                    _ if line.contains(at) => Some(scrubber::seq_at(line, at.x, player.last)),
                    _ if events.contains(at) => player.events.seq_at(at),
                    _ => inspector.contains(at).then(|| player.inspector.click(at)).flatten(),
                },
                _ => None,
            };
            seq.into_iter().for_each(|seq| player.go(seq));
        }
        Ok(())
    }
}
