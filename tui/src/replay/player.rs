//! One history with its cursor: every way to move it, and the panes that show it.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Instant;

use ratatui::Frame;
use ratatui::layout::{Margin, Rect, Size};
use ratatui::text::Span;
use ratatui::widgets::Block;
use substrate_kernel::Problem;
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use super::clock::Clock;
use super::feed::Feed;
use super::graph::Graph;
use super::index::{Direction, Seq, through};
use super::panes::{Events, Inspector, Lanes};
use super::source::{Heading, Source};
use crate::app::Cx;
use crate::{fit, pane};

/// Where the cursor goes by itself as more is indexed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// For as long as events arrive.
    End,
    Event(Seq),
    /// The next row that the search finds.
    Match(Direction),
}

/// The damage in a record, as last seen. It outlives the screen, to decide the exit status.
pub type Damage = Rc<Cell<Option<Problem>>>;

pub struct Player {
    pub damage: Damage,
    pub feed: Feed,
    /// As of the last `settle`.
    pub heading: Heading,
    pub last: Seq,
    pub cursor: Seq,
    pub goal: Option<Goal>,
    pub clock: Clock,
    /// Where jumps began.
    pub trail: Vec<Seq>,
    pub graph: Graph,
    pub events: Events,
    pub lanes: Lanes,
    pub inspector: Inspector,
}

impl Player {
    pub fn new(source: impl Source + 'static, wake: impl Fn() + Send + 'static) -> Self {
        let feed = Feed::start(source, wake).of_any();
        let heading = feed.lock().source.heading();
        let (clock, trail, graph, events, lanes, inspector) = Default::default();
        Self {
            damage: Damage::default(),
            feed,
            heading,
            last: 1,
            cursor: 1,
            goal: None,
            clock,
            trail,
            graph,
            events,
            lanes,
            inspector,
        }
    }

    /// Catches up with the index and the clock.
    pub fn settle(&mut self, cx: &mut Cx) {
        let indexed = self.feed.lock();
        let index = indexed.source.index();
        (self.heading, self.last) = (indexed.source.heading(), index.last().max(1));
        self.damage.set(self.heading.damage.clone());
        if let Some((seq, due)) = self.clock.advance(index, Instant::now()) {
            self.cursor = seq;
            if seq >= index.last() && indexed.is_whole {
                self.clock.pause();
                self.goal = self.heading.is_live.then_some(Goal::End);
            } else {
                cx.wake_in(due);
            }
        }
        match self.goal {
            Some(Goal::End) => self.cursor = self.last,
            Some(Goal::Event(seq)) => {
                self.cursor = seq;
                self.goal.take_if(|_| seq <= self.last || indexed.is_whole);
            }
            Some(Goal::Match(way)) => {
                let (rows, scanned) =
                    indexed.search.as_ref().map_or((&[][..], 0), |it| (&it.rows, it.scanned));
                let is_over = indexed.is_whole && scanned >= self.last;
                let around = if way == Direction::On { rows.first() } else { rows.last() };
                let next = neighbour(rows, self.cursor, way).filter(|_| scanned >= self.cursor);
                if let Some(seq) = next.or(around.copied().filter(|_| is_over)) {
                    (self.cursor, self.goal) = (seq, None);
                } else if is_over {
                    self.goal = None;
                    cx.tell("Nothing matches.");
                    cx.waker().wake();
                }
            }
            None => {}
        }
        self.cursor = self.cursor.clamp(1, self.last);
    }

    /// The user takes over from playing and following.
    pub fn go(&mut self, seq: Seq) {
        self.clock.pause();
        (self.cursor, self.goal) = (seq.clamp(1, self.last), None);
    }

    /// A move that `Backspace` undoes.
    pub fn jump(&mut self, goal: Goal) {
        self.trail.push(self.cursor);
        self.clock.pause();
        self.goal = Some(goal);
    }

    /// Moves by rows of the event list.
    pub fn step(&mut self, by: isize) {
        let indexed = self.feed.lock();
        let rows = indexed.rows();
        let before = through(rows, if by < 0 { self.cursor - 1 } else { self.cursor });
        let row = before.saturating_add_signed(if by < 0 { by } else { by - 1 });
        let seq = rows.get(row).or(rows.last()).copied();
        let seq = seq.filter(|seq| (*seq > self.cursor) == (by > 0));
        // The last pieces of a stream have no row after them yet.
        let end = (by > 0 && indexed.filter.is_none()).then_some(self.last);
        drop(indexed);
        self.go(seq.or(end).unwrap_or(self.cursor));
    }

    pub fn step_to_decision(&mut self, way: Direction) {
        let seq = neighbour(&self.feed.lock().source.index().decisions, self.cursor, way);
        self.go(seq.unwrap_or(if way == Direction::On { self.last } else { 1 }));
    }

    pub fn toggle_play(&mut self) {
        if self.clock.is_playing() || (self.goal == Some(Goal::End) && self.heading.is_live) {
            return self.go(self.cursor);
        }
        self.go(if self.cursor == self.last { 1 } else { self.cursor });
        self.clock.play(self.feed.lock().source.index(), self.cursor, Instant::now());
    }

    /// Lays the graph out for a pane of at most this size, and says how high the pane has to be.
    pub fn fit_graph(&mut self, most: Size) -> u16 {
        let room = Size::new(most.width.saturating_sub(2), most.height.saturating_sub(2));
        self.graph.fit(&self.feed.lock().source.index().shape, room) + 2
    }

    /// `chosen` is set while the pane has the keys.
    pub fn draw_graph(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        chosen: Option<usize>,
        theme: &Theme,
    ) {
        let mut moment = self.feed.lock().source.index().moment(self.cursor);
        moment.chosen = chosen;
        let title = if self.heading.is_room { "Floor" } else { "Topology" };
        let aside = Vec::from_iter(self.graph.remark().map(|it| theme.span(Role::Muted, it)));
        pane::framed(frame, area, title, aside, chosen.is_some(), theme);
        if let Some(caption) = self.caption().filter(|_| moment.last.is_some()) {
            let caption = fit::cut(
                theme.span(Role::Muted, escape_line(&caption)),
                area.width.saturating_sub(4).into(),
            );
            let caption = Block::new().title_bottom(pane::label(caption.spans).right_aligned());
            frame.render_widget(caption, area.inner(Margin::new(1, 0)));
        }
        let inside = area.inner(Margin::new(1, 1));
        self.graph.draw(frame.buffer_mut(), inside, &moment, theme);
    }

    /// Names the trigger behind the latest start.
    fn caption(&self) -> Option<String> {
        let source = &mut self.feed.lock().source;
        let start = source.index().latest_lane(self.cursor)?.start;
        let cause = source.cause(start).filter(|_| !self.heading.is_room)?;
        let (started, decision) = (source.row(start, start), source.row(cause, cause));
        (decision.kind == "trigger").then(|| format!("{} started {}", decision.text, started.who))
    }

    /// The name of the history and how it stands, for the top row.
    pub fn title(&self, theme: &Theme) -> Vec<Span<'static>> {
        let Heading { name, detail, status, status_role, .. } = &self.heading;
        let name = fit::cut(escape_line(name).into_owned(), 28);
        vec![
            theme.span(Role::Badge, format!(" {name} ")),
            theme.span(status_role.unwrap_or(Role::Muted), format!(" {status}")),
            theme.span(Role::Muted, format!("  {}", escape_line(detail))),
        ]
    }
}

/// The nearest of `sorted` on one side of `seq`.
fn neighbour(sorted: &[Seq], seq: Seq, way: Direction) -> Option<Seq> {
    match way {
        Direction::On => sorted.get(through(sorted, seq)).copied(),
        Direction::Back => sorted[..through(sorted, seq - 1)].last().copied(),
    }
}
