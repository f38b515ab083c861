//! What ran when, on a time axis. Each instance has a row if there is room. If not, a node's
//! instances share a few rows, and past that one row shows how many ran at once.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use substrate_themes::Role;

use super::Scene;
use super::axis::{Axis, Strip};
use crate::figures::{grouped, spell};
use crate::replay::index::{Direction, Index, Seq, Sign, Track};

use crate::{fit, pane};

/// With more instances than this, a node's row is drawn from its counts.
const MOST_BARS: usize = 256;
/// So few instances are worth a row each.
const FEW: usize = 12;
const ENTRIES_IN_VIEW: Seq = 24;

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

#[derive(Default)]
pub struct Lanes {
    /// The node whose instances are listed.
    pub opened: Option<usize>,
    /// How long a stretch of time the user has asked for.
    zoom: Option<u64>,
    /// The stretch in view.
    first: u64,
    span: u64,
    top: usize,
    rows: Vec<Row>,
    axis: Axis,
    bars: Rect,
    /// The counts of merged rows, which hold while the axis and the index stay as they are.
    counts: HashMap<usize, Vec<usize>>,
    indexed: (Seq, u32),
}

impl Lanes {
    /// How many rows would show it well.
    pub fn wanted(&self, index: &Index, is_room: bool) -> usize {
        let rows =
            |track: &Track| if track.lanes.len() > MOST_BARS { 1 } else { track.peak.max(1) };
        match self.opened.and_then(|node| index.tracks.get(node)) {
            Some(track) => track.lanes.len(),
            None if is_room => index.tracks.len(),
            None if index.lanes.len() <= FEW => index.lanes.len(),
            None => index.tracks.iter().map(rows).sum::<usize>() - 1,
        }
    }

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
        let (index, cursor, theme) = (scene.indexed.source.index(), scene.cursor, scene.theme);
        let is_room = scene.heading.is_room;
        self.opened.take_if(|node| *node >= index.tracks.len());
        let window = self.window(index, cursor, is_room);
        self.choose_rows(scene, &window, usize::from(area.height.saturating_sub(2)));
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
        let ticks = self.page(index).unwrap_or(window);

        let aside = Vec::from_iter((!aside.is_empty()).then(|| theme.span(Role::Accent, aside)));
        let inside = pane::framed(frame, area, &title, aside, focused, theme);

        let labels: Vec<_> = self.rows.iter().map(|row| label(row, index, cursor)).collect();
        let widest = labels.iter().map(|label| fit::width(&label.1) + 3).max().unwrap_or(0);
        let names = widest.min(usize::from(inside.width) * 2 / 5);
        let has_lengths = !is_room && matches!(self.rows.first(), Some(Row::Instance(_)));
        let lengths = if has_lengths && inside.width >= 56 { 9 } else { 0 };
        let columns = usize::from(inside.width) - names - lengths;
        let (axis, indexed) = (Axis::new(&ticks, columns), (index.last(), scene.indexed.restarts));
        if (axis, indexed) != (self.axis, self.indexed) {
            (self.axis, self.indexed) = (axis, indexed);
            self.counts.clear();
        }
        self.bars = Rect { x: inside.x + names as u16, width: columns as u16, ..inside };
        for (column, label) in
            self.axis.ruler().into_iter().filter(|_| !is_room && !inside.is_empty())
        {
            let spans = vec![theme.span(Role::Border, "┴"), theme.span(Role::Faint, label)];
            let (x, width) = (self.bars.x + column as u16, fit::line_width(&spans) as u16);
            frame.render_widget(
                Line::from(spans),
                Rect::new(x, inside.bottom(), width, 1).intersection(area),
            );
        }
        for (place, (row, (sign, name, node))) in inside.rows().zip(self.rows.iter().zip(labels)) {
            let mut strip = Strip::new(self.axis, index, cursor);
            let track = &index.tracks[node];
            match row {
                Row::Instance(lane) => strip.bar(*lane),
                Row::Shared { lanes, .. } => lanes.iter().for_each(|lane| strip.bar(*lane)),
                Row::Merged(_) => {
                    let counts =
                        self.counts.entry(node).or_insert_with(|| self.axis.counts(track, index));
                    strip.density(track, counts);
                }
            }
            if !matches!(row, Row::Instance(_)) {
                strip.mark(&track.acts, '◆', Role::EventDecision);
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
            spans.extend(fit::column(name, names.saturating_sub(2)));
            spans.extend(strip.pieces().into_iter().map(|(role, text)| theme.span(role, text)));
            spans.extend(
                (lengths > 0).then(|| theme.span(Role::Muted, format!("{length:>lengths$}"))),
            );
            frame.render_widget(Line::from(spans), place);
        }
    }

    fn choose_rows(&mut self, scene: &Scene, ticks: &Range<u64>, height: usize) {
        let (index, cursor, is_room) =
            (scene.indexed.source.index(), scene.cursor, scene.heading.is_room);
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
            let Some(rows) = packed(&index.tracks[node], index, ticks, spare + 1) else {
                self.rows.push(Row::Merged(node));
                continue;
            };
            spare -= rows.len() - 1;
            let rows = rows.into_iter().enumerate();
            self.rows.extend(rows.map(|(row, lanes)| Row::Shared {
                node,
                lanes,
                is_first: row == 0,
            }));
        }
    }

    /// The stretch of time that is zoomed in on, around the cursor, or else all of it.
    fn window(&mut self, index: &Index, cursor: Seq, is_room: bool) -> Range<u64> {
        let (total, tick) = (index.tick(Seq::MAX), index.tick(cursor));
        let usual = if is_room { index.tick(ENTRIES_IN_VIEW) } else { total };
        // Before its second event, a run only waits for the disk.
        let least = if is_room { 0 } else { index.tick(2) };
        let span = self.zoom.unwrap_or(usual).min(total - least);
        if !(self.first + span / 8..=self.first + span - span / 8).contains(&tick) {
            self.first = tick.saturating_sub(span / 2);
        }
        self.first = self.first.clamp(least, total - span);
        self.span = span;
        self.first..self.first + span
    }

    pub fn zoom(&mut self, way: Direction, index: &Index) {
        let span = if way == Direction::On {
            (self.span / 4).max(16)
        } else {
            self.span.saturating_mul(4)
        };
        self.zoom = Some(if span < index.tick(Seq::MAX) { span } else { u64::MAX });
    }

    /// The time that the rows take, if they are a page of a longer list.
    fn page(&self, index: &Index) -> Option<Range<u64>> {
        let lanes = &index.tracks[self.opened?].lanes;
        let page =
            lanes.iter().skip(self.top).take(self.rows.len()).map(|id| index.lanes[*id as usize]);
        let spans = page.map(|lane| index.tick(lane.start)..index.tick(lane.end));
        let span = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        span.filter(|_| lanes.len() > self.rows.len() && self.zoom.is_none())
    }
}

/// Puts each instance that ran within `ticks` in the first row that is free when it starts. `None`
/// when they are too many, or need more than `most` rows.
fn packed(track: &Track, index: &Index, ticks: &Range<u64>, most: usize) -> Option<Vec<Vec<u32>>> {
    let before = ticks.start.checked_sub(1).map_or(0, |tick| index.seq_at(tick));
    let (first, last) = (track.started(before), track.started(index.seq_at(ticks.end)));
    if last - first + track.open(before) > MOST_BARS {
        return None;
    }
    let carried =
        track.lanes[..first].iter().rev().filter(|id| index.lanes[**id as usize].end > before);
    let carried: Vec<&u32> = carried.take(track.open(before)).collect();
    let mut rows: Vec<Vec<u32>> = vec![Vec::new()];
    for &id in carried.into_iter().rev().chain(&track.lanes[first..last]) {
        let start = index.lanes[id as usize].start;
        let is_free =
            |row: &Vec<u32>| row.last().is_none_or(|it| index.lanes[*it as usize].end <= start);
        match rows.iter().position(is_free) {
            Some(row) => rows[row].push(id),
            None if rows.len() < most => rows.push(vec![id]),
            None => return None,
        }
    }
    Some(rows)
}

/// A row's sign, its name, and its node.
fn label(row: &Row, index: &Index, cursor: Seq) -> (Option<Sign>, String, usize) {
    match *row {
        Row::Instance(id) => {
            let (lane, sign) = (index.lanes[id as usize], index.sign_of(id, cursor));
            let node = lane.node as usize;
            let key =
                index.keys.get(&id).map_or_else(|| lane.number.to_string(), |it| it.to_string());
            (Some(sign), format!("{}/{key}", index.shape.nodes[node].name), node)
        }
        Row::Shared { node, is_first: false, .. } => (None, String::new(), node),
        Row::Shared { node, .. } | Row::Merged(node) => {
            let sign = index.tracks[node].standing(cursor).sign;
            (Some(sign), index.shape.nodes[node].name.clone(), node)
        }
    }
}
