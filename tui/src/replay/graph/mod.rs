//! A topology as a picture. `place` puts the nodes, `route` finds the lines between them, and
//! `paint` shows one moment on the result. A graph that could not be read that way goes to `nearby`.
//!
//! Places depend only on the plan and on the pane's size, so nothing moves as a run goes on. An edge
//! that only the record reveals is routed around what is there already.

mod canvas;
mod nearby;
mod paint;
mod place;
mod route;
mod shape;
#[cfg(test)]
mod tests;

use nearby::Nearby;
use place::{Flow, Form, Style};
use ratatui::layout::{Margin, Position, Rect, Size};
use route::{Path, Router};
pub use shape::{Edge, InstanceCounts, Moment, Node, Shape};

use crate::figures::grouped;

/// A graph with more nodes or edges than this is not drawn whole.
const MOST_NODES: usize = 64;
const MOST_EDGES: usize = 96;
/// Nor is one with more flaws, such as crossings. An edge without a line counts as several.
const MOST_FLAWS: usize = 12;
const FLAWS_OF_UNDRAWN: usize = 4;
/// With more nodes than this, only one style is tried.
const MANY_NODES: usize = 32;
/// After so many styles that gave a tangle, no further one is tried.
const MOST_TANGLES: usize = 2;

// How many styles plainer a drawing may be, to be rid of each of these.
const FLAW: usize = 3;
const LISTING: usize = 15;
const SCROLLING: usize = 20;
const UNDRAWN: usize = 40;
const CUT_OFF: usize = 100_000;

/// A shape, laid out for one size of pane.
#[derive(Clone)]
struct Drawing {
    style: Style,
    /// Empty for a node that is left out.
    places: Vec<Rect>,
    /// For each edge; empty when it has no line.
    paths: Vec<Path>,
    router: Router,
    /// The part of the grid that is shown.
    bounds: Rect,
    undrawn: usize,
}

impl Drawing {
    /// The richest style, unless a plainer one is tidier or needs no scrolling. `None` if no style
    /// can be read.
    fn fitted(shape: &Shape, room: Size) -> Option<Self> {
        if shape.nodes.len() > MOST_NODES || shape.edges.len() > MOST_EDGES {
            return None;
        }
        let ranks = place::ranks(shape);
        let has_siblings = ranks.iter().max() < Some(&ranks.len().saturating_sub(1));
        let overflow = |size: Rect| {
            let pages = usize::from(size.height / room.height.max(1));
            let scrolling = if size.height > room.height { SCROLLING + pages.min(8) } else { 0 };
            scrolling + if size.width > room.width { CUT_OFF } else { 0 }
        };
        let (mut best, mut tangles): (Option<(usize, Self)>, _) = (None, 0);
        for (plainness, style) in Style::richest_first(room.width).enumerate() {
            let plainness = plainness + if style.flow == Flow::List { LISTING } else { 0 };
            let is_good = |score: usize| best.as_ref().is_none_or(|best| score < best.0);
            let has_tried_enough =
                tangles > MOST_TANGLES || best.is_some() && ranks.len() > MANY_NODES;
            if !is_good(plainness) || has_tried_enough {
                break;
            }
            let places = place::places(shape, &ranks, style, room.width);
            let excess = overflow(extent(places.iter().copied()));
            let may_scroll =
                style.form == Form::Line && style.flow == Flow::Wrapped && excess < CUT_OFF;
            if !is_good(plainness + excess) || excess > 0 && !may_scroll && style.flow != Flow::List
            {
                continue;
            }
            let Some(drawing) = Self::routed(shape, &ranks, style, places, room) else {
                tangles += 1;
                continue;
            };
            // With arrows between its rows, a list would show siblings as a sequence.
            let misleads = style.flow == Flow::List && style.gap > 0 && has_siblings;
            let flaws = drawing.flaws() + usize::from(misleads);
            let score =
                plainness + FLAW * flaws + UNDRAWN * drawing.undrawn + overflow(drawing.bounds);
            if is_good(score) {
                best = Some((score, drawing));
            }
        }
        best.map(|best| best.1)
    }

    fn flaws(&self) -> usize {
        self.paths.iter().map(|path| path.flaws).sum()
    }

    fn is_tangled(&self) -> bool {
        self.flaws() + FLAWS_OF_UNDRAWN * self.undrawn > MOST_FLAWS
    }

    fn routed(
        shape: &Shape,
        ranks: &[usize],
        style: Style,
        places: Vec<Rect>,
        room: Size,
    ) -> Option<Self> {
        let nodes = extent(places.iter().copied());
        let spare = |room: u16, used: u16| room.saturating_sub(used).min(place::MARGIN);
        let down = if nodes.height > room.height { 3 } else { spare(room.height, nodes.height) };
        let margin = Margin::new(spare(room.width, nodes.width), down);
        let router = Router::new(&places, ranks, style, nodes.outer(margin));
        let paths = vec![Path::default(); shape.planned];
        let mut drawing = Self { style, places, paths, router, bounds: nodes, undrawn: 0 };

        // Short forward edges get the straight lines, and those that lead back go around them.
        let mut order: Vec<usize> = (0..shape.planned).collect();
        order.sort_by_key(|&index| {
            let Edge { from, to } = shape.edges[index];
            let (a, b) = (drawing.places[from], drawing.places[to]);
            (
                ranks[to] <= ranks[from],
                ranks[to].abs_diff(ranks[from]),
                a.y.abs_diff(b.y) + a.x.abs_diff(b.x),
            )
        });
        for index in order {
            drawing.paths[index] = drawing.route(shape.edges[index]);
            if drawing.is_tangled() {
                return None;
            }
        }
        let cells = drawing.paths.iter().flat_map(|path| &path.cells);
        drawing.bounds = extent(cells.map(|at| Rect::new(at.x, at.y, 1, 1)).chain([nodes]));
        if !shape.guesses.is_empty() {
            let Size { width, height } = drawing.bounds.as_size();
            let (across, down) = (spare(room.width, width) / 2, spare(room.height, height) / 2);
            drawing.bounds = drawing.bounds.outer(Margin::new(across, down.min(2)));
        }
        Some(drawing)
    }

    fn route(&mut self, edge: Edge) -> Path {
        let is_left_out = self.places[edge.from].is_empty() || self.places[edge.to].is_empty();
        // Without a frame to loop around, a node that starts itself gets a sign instead.
        if is_left_out || (edge.from == edge.to && self.style.form == Form::Line) {
            return Path::default();
        }
        let path = self.router.route(edge);
        self.undrawn += usize::from(path.is_none());
        path.unwrap_or_default()
    }

    /// Adds the edges that the shape has gained.
    fn extend(&mut self, edges: &[Edge]) {
        for edge in &edges[self.paths.len()..] {
            if self.is_tangled() {
                return;
            }
            self.router.confine(self.bounds);
            let path = self.route(*edge);
            self.paths.push(path);
        }
    }
}

fn extent(parts: impl Iterator<Item = Rect>) -> Rect {
    parts.filter(|part| !part.is_empty()).reduce(Rect::union).unwrap_or_default()
}

enum Layout {
    Whole(Box<Drawing>),
    Nearby(Nearby),
}

impl Layout {
    fn height(&self) -> u16 {
        match self {
            Self::Whole(drawing) => drawing.bounds.height,
            Self::Nearby(nearby) => nearby.height,
        }
    }
}

/// Draws a shape, and keeps its layout from frame to frame.
#[derive(Default)]
pub struct Graph {
    laid_out: Option<(Shape, Size, Layout)>,
    /// The first row of the drawing, or of the roster, that is in view.
    top: u16,
    /// Where nodes were last drawn, for clicks.
    shown: Vec<(usize, Rect)>,
}

impl Graph {
    /// Lays `shape` out for at most `room`, and says how many rows of it are needed.
    pub fn fit(&mut self, shape: &Shape, room: Size) -> u16 {
        let holds = |(old, size, layout): &(Shape, Size, Layout)| {
            // A pane may shrink around the drawing.
            let heights = layout.height().min(size.height)..=size.height;
            let is_same = old.nodes == shape.nodes && shape.edges.starts_with(&old.edges);
            is_same && size.width == room.width && heights.contains(&room.height)
        };
        self.laid_out.take_if(|laid_out| !holds(laid_out));
        let nearby = || Layout::Nearby(Nearby::fitted(shape, room));
        let (old, _, layout) = self.laid_out.get_or_insert_with(|| {
            let whole = Drawing::fitted(shape, room).map(|drawing| Layout::Whole(drawing.into()));
            (shape.clone(), room, whole.unwrap_or_else(nearby))
        });
        match layout {
            Layout::Whole(drawing) => drawing.extend(&shape.edges),
            Layout::Nearby(nearby) => nearby.extend(&shape.edges),
        }
        if matches!(layout, Layout::Whole(drawing) if drawing.is_tangled()) {
            *layout = nearby();
        }
        old.edges.clone_from(&shape.edges);
        layout.height().min(room.height)
    }

    /// What the picture leaves out.
    pub fn remark(&self) -> Option<String> {
        match self.laid_out.as_ref()? {
            (_, _, Layout::Whole(drawing)) => {
                (drawing.undrawn > 0).then(|| format!("{} of its edges not drawn", drawing.undrawn))
            }
            (shape, _, Layout::Nearby(_)) => {
                let count = shape.nodes.iter().filter(|node| !node.is_start).count();
                Some(format!("one of {} with its neighbours", grouped(count as u64)))
            }
        }
    }

    pub fn node_at(&self, position: Position) -> Option<usize> {
        self.shown.iter().find(|(_, place)| place.contains(position)).map(|(node, _)| *node)
    }

    /// The nodes that can be chosen, in the order in which they are read.
    pub fn reading_order(&self) -> Vec<usize> {
        let Some((shape, _, layout)) = &self.laid_out else { return Vec::new() };
        let mut order: Vec<_> =
            (0..shape.nodes.len()).filter(|&n| !shape.nodes[n].is_start).collect();
        if let Layout::Whole(drawing) = layout {
            order.sort_by_key(|&node| {
                let Rect { x, y, .. } = drawing.places[node];
                (drawing.router.ranks[node], y, x)
            });
        }
        order
    }
}
