//! What ran when, on a time axis. Each instance has a row if there is room. If not, a node's
//! instances share a few rows, and past that one row shows how many ran at once.

use std::ops::Range;
use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;
use substrate_themes::Role;

use super::{Scene, column, framed};
use crate::replay::index::{Index, Seq, Sign, Track, through};
use crate::replay::story::{grouped, spell};
use crate::{fit, pane};

/// With more instances than this, a node's row is drawn from its counts.
const MOST_BARS: usize = 256;

enum Row {
    Instance(u32),
    /// Some of a node's instances, none of which overlap. The first such row has the name.
    Shared {
        node: usize,
        lanes: Vec<u32>,
        is_first: bool,
    },
    Merged(usize),
}

/// Which ticks the columns stand for.
#[derive(Clone, Copy, Default)]
struct Axis {
    first: u64,
    span: u64,
    columns: usize,
}

impl Axis {
    fn column(self, tick: u64) -> usize {
        let scaled = u128::from(tick.saturating_sub(self.first)) * self.columns as u128;
        ((scaled / u128::from(self.span + 1)) as usize).min(self.columns.saturating_sub(1))
    }

    fn last_tick(self, column: usize) -> u64 {
        let after = (column as u128 + 1) * u128::from(self.span + 1);
        self.first + (after.div_ceil(self.columns.max(1) as u128) as u64 - 1)
    }
}

type Cells = Vec<(char, Role)>;

#[derive(Default)]
pub struct Lanes {
    /// The node whose instances are listed.
    pub opened: Option<usize>,
    top: usize,
    rows: Vec<Row>,
    axis: Axis,
    bars: Rect,
}

impl Lanes {
    /// The event that a click means: a moment on the axis, or the start of the row's instance.
    pub fn seq_at(&self, at: Position, index: &Index) -> Option<Seq> {
        if let Some(column) = at.x.checked_sub(self.bars.x) {
            return Some(index.seq_at(self.axis.last_tick(column.into())));
        }
        match self.rows.get(usize::from(at.y.checked_sub(self.bars.y)?))? {
            Row::Instance(lane) => index.lanes.get(*lane as usize).map(|lane| lane.start),
            _ => None,
        }
    }

    /// The start of the instance that is `by` rows from the one at the cursor.
    pub fn neighbour(&self, index: &Index, cursor: Seq, by: isize) -> Option<Seq> {
        let track = self.opened.and_then(|node| index.tracks.get(node));
        let begun = index.lanes.partition_point(|lane| lane.start <= cursor);
        let (begun, count) =
            track.map_or((begun, index.lanes.len()), |it| (it.started(cursor), it.lanes.len()));
        let place = (begun.saturating_add_signed(by).max(1) - 1).min(count.checked_sub(1)?);
        Some(index.lanes[track.map_or(place, |track| track.lanes[place] as usize)].start)
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, focused: bool, scene: &Scene) {
        let (index, cursor, theme) = (scene.fed.story.index(), scene.cursor, scene.theme);
        let is_room = scene.heading.is_room;
        self.opened.take_if(|node| *node >= index.tracks.len());
        self.choose_rows(index, cursor, usize::from(area.height.saturating_sub(2)), is_room);
        let (title, aside) = match self.opened {
            Some(node) => {
                let count = grouped(index.tracks[node].lanes.len() as u64);
                (format!("Lanes: {} ×{count}", index.shape.nodes[node].name), String::new())
            }
            None => match index.tracks.iter().map(|track| track.open(cursor)).sum::<usize>() {
                open @ 2.. => ("Lanes".into(), format!("{} at once", grouped(open as u64))),
                _ => ("Lanes".into(), String::new()),
            },
        };
        let ticks = self.ticks(index);
        let length = spell(Duration::from_micros(ticks.end - ticks.start));
        let mut block = pane::block(&title, focused, theme);
        if !is_room {
            let scale = pane::label(vec![theme.span(Role::Faint, format!("↔ {length}"))]);
            block = block.title_bottom(scale.right_aligned());
        }
        let aside = Vec::from_iter((!aside.is_empty()).then(|| theme.span(Role::Accent, aside)));
        let inside = framed(frame, area, block, &title, aside);

        let labels: Vec<_> = self.rows.iter().map(|row| label(row, index, cursor)).collect();
        let widest = labels.iter().map(|label| fit::width(&label.1) + 3).max().unwrap_or(0);
        let names = widest.min(usize::from(inside.width) * 2 / 5);
        let lengths = if self.opened.is_some() && !is_room && inside.width >= 56 { 9 } else { 0 };
        let columns = usize::from(inside.width) - names - lengths;
        self.axis = Axis { first: ticks.start, span: ticks.end - ticks.start, columns };
        self.bars = Rect { x: inside.x + names as u16, width: columns as u16, ..inside };
        let here = (ticks.start..=ticks.end).contains(&index.tick(cursor));
        let here = here.then(|| self.axis.column(index.tick(cursor)));
        for (place, (row, (sign, name, node))) in inside.rows().zip(self.rows.iter().zip(labels)) {
            let mut cells = self.cells(row, index, cursor);
            if let Some(cell) =
                here.and_then(|here| cells.get_mut(here)).filter(|cell| cell.0 == ' ')
            {
                *cell = ('│', Role::ScrubberCursor);
            }
            let mut name = Span::styled(name, theme.author(node));
            let mut length = String::new();
            if let Row::Instance(id) = row {
                let lane = index.lanes[*id as usize];
                length =
                    spell(Duration::from_micros(index.tick(lane.end) - index.tick(lane.start)));
                if index.lane_of(cursor) == Some(*id) {
                    name.style = name.style.patch(theme.style(Role::Selection)).bold();
                }
            }
            let mut spans =
                vec![sign.map_or(Span::raw(" "), |sign| sign.span(theme)), Span::raw(" ")];
            spans.extend(column(name, names.saturating_sub(2)));
            let runs = cells.chunk_by(|a, b| a.1 == b.1);
            spans.extend(
                runs.map(|run| theme.span(run[0].1, String::from_iter(run.iter().map(|it| it.0)))),
            );
            spans.extend(
                (lengths > 0).then(|| theme.span(Role::Muted, format!("{length:>lengths$}"))),
            );
            frame.render_widget(ratatui::text::Line::from(spans), place);
        }
    }

    fn choose_rows(&mut self, index: &Index, cursor: Seq, height: usize, is_room: bool) {
        let top = self.top;
        let mut window = |count: usize, here: usize| {
            self.top = pane::keep_in_view(self.top, here, height).min(count.saturating_sub(height));
            self.top..count.min(self.top + height)
        };
        if let Some(track) = self.opened.map(|node| &index.tracks[node]) {
            let own = index.lane_of(cursor).and_then(|lane| track.lanes.binary_search(&lane).ok());
            let shown =
                window(track.lanes.len(), own.unwrap_or(track.started(cursor).saturating_sub(1)));
            return self.rows = track.lanes[shown].iter().copied().map(Row::Instance).collect();
        }
        if !is_room && index.lanes.len() <= height {
            return self.rows = (0..index.next_lane()).map(Row::Instance).collect();
        }
        let is_shown = |node: &usize| is_room || !index.tracks[*node].lanes.is_empty();
        let nodes: Vec<usize> = (0..index.tracks.len()).filter(is_shown).collect();
        let here = nodes.iter().position(|node| Some(*node) == index.node_of(cursor));
        let shown = window(nodes.len(), here.unwrap_or(top));
        let mut spare = height - shown.len();
        self.rows.clear();
        for &node in &nodes[shown] {
            let track = &index.tracks[node];
            if track.lanes.len() > MOST_BARS || track.peak > spare + 1 {
                self.rows.push(Row::Merged(node));
                continue;
            }
            spare -= track.peak.saturating_sub(1);
            let rows = packed(track, index).into_iter().enumerate();
            self.rows.extend(rows.map(|(row, lanes)| Row::Shared {
                node,
                lanes,
                is_first: row == 0,
            }));
        }
    }

    /// The whole run, unless the rows are a page of a longer list.
    fn ticks(&self, index: &Index) -> Range<u64> {
        let whole = 0..index.tick(Seq::MAX);
        if self.opened.is_none_or(|node| index.tracks[node].lanes.len() <= self.rows.len()) {
            return whole;
        }
        let spans = self.rows.iter().filter_map(|row| match row {
            Row::Instance(lane) => Some(index.lanes[*lane as usize]),
            _ => None,
        });
        let spans = spans.map(|lane| index.tick(lane.start)..index.tick(lane.end));
        spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(whole)
    }

    fn cells(&self, row: &Row, index: &Index, cursor: Seq) -> Cells {
        let mut cells = vec![(' ', Role::Text); self.axis.columns];
        if cells.is_empty() {
            return cells;
        }
        let node = match row {
            Row::Instance(lane) => {
                self.bar(&mut cells, *lane, index, cursor);
                return cells;
            }
            Row::Shared { node, lanes, .. } => {
                lanes.iter().for_each(|lane| self.bar(&mut cells, *lane, index, cursor));
                *node
            }
            Row::Merged(node) => {
                self.density(&mut cells, &index.tracks[*node], index, cursor);
                *node
            }
        };
        let acts = &index.tracks[node].acts;
        self.mark(&mut cells, acts, ('◆', Role::EventDecision), index, cursor);
        cells
    }

    fn bar(&self, cells: &mut Cells, id: u32, index: &Index, cursor: Seq) {
        let (lane, sign) = (index.lanes[id as usize], index.sign_of(id, cursor));
        let [first, last, here] =
            [lane.start, lane.end, cursor].map(|seq| self.axis.column(index.tick(seq)));
        for (column, cell) in cells.iter_mut().enumerate().take(last + 1).skip(first) {
            let is_end = column == last && lane.end != Seq::MAX;
            let is_past = cursor >= lane.end || (cursor >= lane.start && column <= here);
            *cell = match (is_past, is_end, lane.sign) {
                (true, ..) if sign.is_open() && column == here => (sign.symbol(), sign.role()),
                (true, true, Sign::Done) => (if first == last { '┃' } else { '┫' }, sign.role()),
                (true, true, _) => (sign.symbol(), sign.role()),
                (true, false, _) => ('━', sign.role()),
                // What is yet to come never hides what has been.
                (false, ..) if cell.0 != ' ' => continue,
                (false, true, Sign::Done) => (if first == last { '│' } else { '┤' }, Role::Faint),
                (false, true, end) => (end.symbol(), Role::Faint),
                (false, false, _) => ('─', Role::Faint),
            };
        }
    }

    fn density(&self, cells: &mut Cells, track: &Track, index: &Index, cursor: Seq) {
        let (mut before, here) = (0, self.axis.column(index.tick(cursor)));
        for (column, cell) in cells.iter_mut().enumerate() {
            let last = index.seq_at(self.axis.last_tick(column));
            let (begun, carried) =
                (track.started(last) - track.started(before), track.open(before));
            let most = (begun + carried).min(track.peak);
            let role = match () {
                _ if column > here => Role::Faint,
                _ if column == here && track.open(cursor) > 0 => Role::StateRunning,
                _ => Role::StateDone,
            };
            if most > 0 {
                let level =
                    ['▁', '▂', '▃', '▄', '▅', '▆', '▇'][(most * 7).div_ceil(track.peak) - 1];
                let single = if role == Role::Faint { '─' } else { '━' };
                *cell = (if track.peak > 1 { level } else { single }, role);
            }
            before = last;
        }
        for sign in [Sign::Passed, Sign::Cancelled, Sign::Failed] {
            self.mark(
                cells,
                &track.ends[sign as usize],
                (sign.symbol(), sign.role()),
                index,
                cursor,
            );
        }
    }

    /// Puts `mark` in each column that holds one of `seqs`.
    fn mark(
        &self,
        cells: &mut Cells,
        mut seqs: &[Seq],
        mark: (char, Role),
        index: &Index,
        cursor: Seq,
    ) {
        while let Some(&seq) = seqs.first() {
            let column = self.axis.column(index.tick(seq));
            cells[column] = (mark.0, if seq > cursor { Role::Faint } else { mark.1 });
            seqs = &seqs[through(seqs, index.seq_at(self.axis.last_tick(column)).max(seq))..];
        }
    }
}

/// Puts each instance in the first row that is free when it starts.
fn packed(track: &Track, index: &Index) -> Vec<Vec<u32>> {
    let mut rows: Vec<Vec<u32>> = vec![Vec::new()];
    for &id in &track.lanes {
        let start = index.lanes[id as usize].start;
        let is_free = |row: &&mut Vec<u32>| {
            row.last().is_none_or(|it| index.lanes[*it as usize].end <= start)
        };
        match rows.iter_mut().find(is_free) {
            Some(row) => row.push(id),
            None => rows.push(vec![id]),
        }
    }
    rows
}

/// A row's sign, its name, and its node.
fn label(row: &Row, index: &Index, cursor: Seq) -> (Option<Sign>, String, usize) {
    match *row {
        Row::Instance(id) => {
            let (lane, sign) = (index.lanes[id as usize], index.sign_of(id, cursor));
            let node = lane.node as usize;
            (Some(sign), format!("{}/{}", index.shape.nodes[node].name, lane.number), node)
        }
        Row::Shared { node, is_first: false, .. } => (None, String::new(), node),
        Row::Shared { node, .. } | Row::Merged(node) => {
            let sign = index.tracks[node].standing(cursor).sign;
            (Some(sign), index.shape.nodes[node].name.clone(), node)
        }
    }
}
