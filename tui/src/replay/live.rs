//! A run's graph and text as of its latest event, for a pane of another screen.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use ratatui::text::{Line, Span};
use substrate_bus::Record;
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use super::feed::Feed;
use super::graph::{Graph, Node};
use super::index::Track;
use super::run::{RunSource, is_of_one_agent};
use super::source::{Row, Source};
use crate::app::Cx;
use crate::fit;

/// A run is announced just before its record is made.
const BETWEEN_TRIES: Duration = Duration::from_millis(50);
const MOST_TRIES: u32 = 100;

pub struct LiveGraph {
    record: Record,
    feed: Option<Feed<RunSource>>,
    tries: u32,
    graph: Graph,
}

impl LiveGraph {
    pub fn new(record: Record) -> Self {
        Self { record, feed: None, tries: 0, graph: Graph::default() }
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    /// Opens the record once it is there. From then on it is followed on another thread, which
    /// wakes the app.
    pub fn refresh(&mut self, cx: &mut Cx) {
        if self.feed.is_none() {
            let waker = cx.waker();
            let source = RunSource::open(&self.record).ok();
            self.feed = source.map(|source| Feed::start(source, move || waker.wake()));
            self.tries += 1;
        }
        if self.feed.is_none() && self.tries < MOST_TRIES {
            cx.wake_in(BETWEEN_TRIES);
        }
    }

    fn read<T: Default>(&self, read: impl FnOnce(&RunSource) -> T) -> T {
        self.feed.as_ref().map(|feed| read(&feed.lock().source)).unwrap_or_default()
    }

    /// Lays the graph out, and says how many of `most` rows it needs. Call it before `draw`.
    pub fn height(&mut self, width: u16, most: u16) -> u16 {
        let Some(feed) = &self.feed else { return 0 };
        self.graph.fit(&feed.lock().source.index().shape, Size::new(width, most))
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, theme: &Theme) {
        let moment = self.read(|source| source.index().moment(source.index().last()));
        self.graph.draw(frame.buffer_mut(), area, &moment, theme);
    }

    /// The newest events, one short row each.
    pub fn latest(&self, count: usize, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let Some(mut indexed) = self.feed.as_ref().map(Feed::lock) else { return Vec::new() };
        let (rows, last) = (indexed.rows(), indexed.source.index().last());
        let rows = rows[rows.len().saturating_sub(count)..].to_vec();
        let line = |seq| {
            let Row { who, node, kind, text, .. } = indexed.source.row(seq, last);
            let style = node.map_or(theme.style(Role::Muted), |node| theme.author(node));
            let spans = vec![
                Span::styled(escape_line(&who).into_owned(), style),
                theme.span(Role::EventKind, format!(" {} ", escape_line(&kind))),
                theme.span(Role::Muted, escape_line(&text)),
            ];
            fit::cut(spans, width)
        };
        rows.into_iter().map(line).collect()
    }

    /// The last `bytes` that the latest instance to stream has written, or else of the latest answer.
    pub fn text(&self, bytes: usize) -> String {
        let end = |text: &str| fit::tail(text, bytes).to_owned();
        self.read(|source| {
            let head = source.head();
            let streamed = head.running().rev().find_map(|it| Some(end(it.text.as_ref()?)));
            streamed
                .or_else(|| Some(end(&head.answer.as_ref()?.data().text()?)))
                .unwrap_or_default()
        })
    }

    pub fn is_finished(&self) -> bool {
        self.read(|source| source.head().ended.is_some())
    }

    /// What the topology says of itself.
    pub fn about(&self) -> String {
        self.read(|source| source.head().spec().about.clone())
    }

    /// How many producers the topology has. An agent and its tools count as one.
    pub fn nodes(&self) -> usize {
        self.read(|source| match is_of_one_agent(&source.head().header) {
            true => 1,
            false => source.head().spec().producers.len(),
        })
    }

    pub fn usage(&self) -> substrate_kernel::Usage {
        self.read(|source| source.head().usage)
    }

    /// What is running, such as `reader ×2, judge`.
    pub fn running_now(&self) -> Option<String> {
        self.read(|source| {
            let index = source.index();
            let doing = |(node, track): (&Node, &Track)| match track.open(index.last()) {
                0 => None,
                1 => Some(node.name.clone()),
                count => Some(format!("{} ×{count}", node.name)),
            };
            let each = index.shape.nodes.iter().zip(&index.tracks).filter_map(doing);
            Some(each.collect::<Vec<_>>().join(", ")).filter(|doing| !doing.is_empty())
        })
    }
}
