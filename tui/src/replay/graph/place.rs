//! Gives each node a rank and a place.

use std::collections::HashSet;

use ratatui::layout::Rect;

use super::{Edge, Shape};
use crate::fit;

/// Cells that are kept free around the nodes, for edges.
pub const MARGIN: u16 = 10;
/// Columns for the edges that lead from one band to the next.
const TURNING: i64 = 6;
pub const LONGEST_NAME: usize = 24;
/// In a narrower pane, the start is left out.
const ROOM_FOR_START: u16 = 36;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A frame around the name, the counts and the cost.
    Card,
    /// The same, narrower, with the cost on a row of its own.
    Tall,
    /// A frame around the name, with the counts in its edge.
    Frame,
    Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Across,
    /// Across, and on in further bands, as text does.
    Wrapped,
    Down,
    /// One node to a row.
    List,
}

impl Flow {
    pub fn is_across(self) -> bool {
        matches!(self, Self::Across | Self::Wrapped)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    pub form: Form,
    pub flow: Flow,
    /// Cells between ranks.
    pub step: u16,
    /// Cells between the nodes of a rank, or of a list.
    pub gap: u16,
    /// Cells that are kept for the counts.
    pub counts: u16,
}

impl Style {
    pub fn richest_first(width: u16) -> impl Iterator<Item = Self> {
        use {Flow::*, Form::*};
        let in_list = if width < ROOM_FOR_START { 5 } else { 10 };
        let styles = [
            (Card, Across, 7, 1, 15),
            (Tall, Across, 6, 1, 9),
            (Tall, Across, 4, 1, 9),
            (Card, Down, 3, 3, 16),
            (Card, Down, 2, 2, 14),
            (Frame, Across, 6, 1, 0),
            (Frame, Across, 4, 0, 0),
            (Frame, Across, 3, 0, 0),
            (Frame, Wrapped, 5, 1, 0),
            (Line, Across, 5, 1, 9),
            (Line, Across, 3, 1, 7),
            (Line, Across, 5, 1, 5),
            (Line, Across, 3, 1, 5),
            (Line, Across, 3, 0, 5),
            (Line, Wrapped, 4, 0, 5),
            (Line, Wrapped, 4, 1, 5),
            (Line, Down, 2, 2, in_list),
            (Line, List, 0, 1, in_list),
            (Line, List, 0, 0, in_list),
        ];
        let is_wide = width >= ROOM_FOR_START;
        let styles =
            styles.into_iter().filter(move |it| is_wide || it.0 == Line && it.1 != Wrapped);
        styles.map(|(form, flow, step, gap, counts)| Self { form, flow, step, gap, counts })
    }
}

/// Each node's longest way from the start, leaving out the edges that close a cycle.
pub fn ranks(shape: &Shape) -> Vec<usize> {
    let count = shape.nodes.len();
    let mut next = vec![Vec::new(); count];
    // What the run opens with stands side by side, whatever else may start it later.
    let is_start = |node: usize| shape.nodes[node].is_start;
    let opening: HashSet<usize> =
        placing_edges(shape).filter(|it| is_start(it.from)).map(|it| it.to).collect();
    for edge in placing_edges(shape).filter(|it| is_start(it.from) || !opening.contains(&it.to)) {
        next[edge.from].push(edge.to);
    }

    // Depth first. In the reverse of the order of finishing, only those edges point backwards.
    let (mut seen, mut finished) = (vec![false; count], Vec::new());
    for root in 0..count {
        let mut stack =
            Vec::from_iter((!std::mem::replace(&mut seen[root], true)).then_some((root, 0)));
        while let Some((node, tried)) = stack.pop() {
            let Some(&child) = next[node].get(tried) else {
                finished.push(node);
                continue;
            };
            stack.push((node, tried + 1));
            if !std::mem::replace(&mut seen[child], true) {
                stack.push((child, 0));
            }
        }
    }
    let (mut ranks, mut settled) = (vec![0; count], vec![false; count]);
    for &node in finished.iter().rev() {
        settled[node] = true;
        for &child in next[node].iter().filter(|child| !settled[**child]) {
            ranks[child] = ranks[child].max(ranks[node] + 1);
        }
    }
    ranks
}

fn placing_edges(shape: &Shape) -> impl Iterator<Item = &Edge> {
    shape.edges[..shape.planned].iter().chain(&shape.guesses)
}

/// An empty place means that the node is left out.
pub fn places(shape: &Shape, ranks: &[usize], style: Style, width: u16) -> Vec<Rect> {
    let mut places: Vec<Rect> =
        (0..ranks.len()).map(|node| size(shape, node, style, width)).collect();
    let mut layers = vec![Vec::new(); ranks.iter().max().map_or(0, |last| last + 1)];
    for node in (0..ranks.len()).filter(|node| !places[*node].is_empty()) {
        layers[ranks[node]].push(node);
    }
    layers.retain(|layer| !layer.is_empty());
    if style.flow == Flow::List {
        let widest = places.iter().map(|place| place.width).max().unwrap_or(0);
        for (row, node) in layers.concat().into_iter().enumerate() {
            let y = coordinate(row as i64 * i64::from(1 + style.gap));
            places[node] = Rect::new(MARGIN, y, widest, 1);
        }
        return places;
    }

    let is_across = style.flow.is_across();
    // A node's length along the flow, its breadth, and where in that breadth its edges attach.
    let measure = |place: Rect| match is_across {
        true => (i64::from(place.width), i64::from(place.height), i64::from(place.height > 1)),
        false => (i64::from(place.height), i64::from(place.width), spine(place).into()),
    };
    let mut parents = vec![Vec::new(); ranks.len()];
    for edge in placing_edges(shape).filter(|edge| ranks[edge.from] < ranks[edge.to]) {
        parents[edge.to].extend((!places[edge.from].is_empty()).then_some(edge.from));
    }
    // For each node: where it starts along the flow, and where its edges attach across it.
    let mut spots = vec![(0, 0); ranks.len()];
    let (mut along, mut bands) = (0, vec![Vec::new()]);
    for layer in &mut layers {
        let longest = layer.iter().map(|node| measure(places[*node]).0).max().unwrap_or(0);
        if style.flow == Flow::Wrapped && along > 0 && along + longest + TURNING > width.into() {
            along = 0;
            bands.push(Vec::new());
        }
        let wish = |node: usize, spots: &[(i64, i64)]| {
            let nearest = parents[node].iter().map(|parent| ranks[*parent]).max();
            let near = parents[node].iter().filter(|parent| Some(ranks[**parent]) == nearest);
            near.clone().map(|parent| spots[*parent].1).sum::<i64>() / near.count().max(1) as i64
        };
        layer.sort_by_key(|node| wish(*node, &spots));
        let (mut free, mut pushed) = (i64::MIN / 2, 0);
        for &node in layer.iter() {
            let ((_, breadth, attach), wished) = (measure(places[node]), wish(node, &spots));
            spots[node] = (along, wished.max(free + attach));
            free = spots[node].1 - attach + breadth + i64::from(style.gap);
            pushed += spots[node].1 - wished;
        }
        layer.iter().for_each(|node| spots[*node].1 -= pushed / layer.len() as i64);
        along += longest + i64::from(style.step);
        bands.last_mut().expect("there is a first band").extend(layer.iter().copied());
    }
    let mut free = 0;
    for band in bands {
        let edges: Vec<i64> =
            band.iter().map(|node| spots[*node].1 - measure(places[*node]).2).collect();
        let shift = free - edges.iter().min().unwrap_or(&0);
        for (node, edge) in band.into_iter().zip(edges) {
            let (along, across) = (coordinate(spots[node].0), coordinate(edge + shift));
            (places[node].x, places[node].y) =
                if is_across { (along, across) } else { (across, along) };
            free = free.max(edge + shift + measure(places[node]).1 + 1 + 2 * i64::from(style.gap));
        }
    }
    places
}

/// The column, within a node, of the edges that enter and leave it straight down.
pub fn spine(place: Rect) -> u16 {
    if place.height > 1 { place.width / 2 } else { 1 }
}

fn coordinate(offset: i64) -> u16 {
    MARGIN + offset.clamp(0, 60_000) as u16
}

fn size(shape: &Shape, index: usize, style: Style, width: u16) -> Rect {
    let node = &shape.nodes[index];
    let in_list = usize::from(width.saturating_sub(style.counts + 10)).max(6);
    let longest = if style.flow == Flow::List { in_list } else { LONGEST_NAME };
    let name = fit::width(&node.name).min(longest) as u16;
    let loops = shape.edges[..shape.planned].contains(&Edge { from: index, to: index });
    let (width, height) = match style.form {
        _ if node.is_start && width < ROOM_FOR_START => (0, 0),
        _ if node.is_start => (name + 4, 1),
        Form::Card => ((name + 6).max(style.counts + 4), 4),
        Form::Tall => ((name + 6).max(style.counts + 4), 5),
        Form::Frame => ((name + 6).max(11), 3),
        Form::Line => (name + 4 + style.counts + 2 * u16::from(loops), 1),
    };
    Rect::new(0, 0, width, height)
}
