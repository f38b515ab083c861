//! A topology as a picture. `place` puts the nodes, `route` finds the lines between them, and
//! `paint` shows one moment on the result.
//!
//! Places depend only on the plan and on the pane's size, so nothing moves as a run goes on. An edge
//! that only the record reveals is routed around what is there already.

mod paint;
mod place;
mod route;
#[cfg(test)]
mod tests;

pub use paint::{Moment, Standing};
use place::{Flow, Form, Style};
use ratatui::layout::{Margin, Position, Rect, Size};
use route::{Path, Router};

/// Past this many, further edges are counted but not drawn.
const MAX_EDGES: usize = 400;
/// To be rid of one crossing, a drawing may be this many styles plainer.
const FLAW: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    pub nodes: Vec<Node>,
    /// The plan's edges, and then those that the record has shown.
    pub edges: Vec<Edge>,
    /// How many of `edges` are the plan's.
    pub planned: usize,
    /// Where the plan can't tell who will start a node, a likely edge. It places, but is not drawn.
    pub guesses: Vec<Edge>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// Harmless.
    pub name: String,
    /// What sort of thing it is, in a word.
    pub sort: String,
    /// It stands for the run's opening, and has no instances.
    pub is_start: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
}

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
    /// The richest style that fits, unless a plainer one is much tidier. If none fits, the best list
    /// to scroll through.
    fn fitted(shape: &Shape, room: Size) -> Self {
        let ranks = place::ranks(shape);
        let (mut scrolling, mut best) = (Vec::new(), None::<(usize, Self)>);
        for (plainness, style) in Style::richest_first(room.width).enumerate() {
            if best.as_ref().is_some_and(|best| best.0 <= plainness) {
                break;
            }
            let places = place::places(shape, &ranks, style, room.width);
            let nodes = extent(places.iter().copied());
            let is_list = style.flow == Flow::List;
            if !is_list && (nodes.width > room.width || nodes.height > room.height) {
                continue;
            }
            let drawing = Self::routed(shape, &ranks, style, places, room);
            let Size { width, height } = drawing.bounds.as_size();
            if drawing.undrawn == 0 && width <= room.width && height <= room.height {
                // With arrows between its rows, a list would show siblings as a sequence.
                let misleads =
                    is_list && style.gap > 0 && ranks.iter().max() < Some(&(ranks.len() - 1));
                let flaws = drawing.paths.iter().map(|it| it.flaws).sum::<usize>();
                let score = plainness + FLAW * (flaws + usize::from(misleads));
                best.take_if(|best| score < best.0);
                best.get_or_insert((score, drawing));
            } else if is_list {
                scrolling.push(drawing);
            }
        }
        let flaws = |it: &Self| (it.bounds.width > room.width, it.undrawn, it.bounds.height);
        best.map(|best| best.1)
            .or(scrolling.into_iter().min_by_key(flaws))
            .expect("a list is always tried")
    }

    fn routed(shape: &Shape, ranks: &[usize], style: Style, places: Vec<Rect>, room: Size) -> Self {
        let nodes = extent(places.iter().copied());
        let spare = |room: u16, used: u16| room.saturating_sub(used).min(place::MARGIN);
        let margin = Margin::new(spare(room.width, nodes.width), spare(room.height, nodes.height));
        let router = Router::new(&places, style, nodes.outer(margin));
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
        for (count, index) in order.into_iter().enumerate() {
            drawing.paths[index] = drawing.route(shape.edges[index], count);
        }
        let cells = drawing.paths.iter().flat_map(|path| &path.cells);
        drawing.bounds = extent(cells.map(|at| Rect::new(at.x, at.y, 1, 1)).chain([nodes]));
        if !shape.guesses.is_empty() {
            let Size { width, height } = drawing.bounds.as_size();
            let (across, down) = (spare(room.width, width) / 2, spare(room.height, height) / 2);
            drawing.bounds = drawing.bounds.outer(Margin::new(across, down.min(2)));
        }
        drawing
    }

    fn route(&mut self, edge: Edge, count: usize) -> Path {
        let is_left_out = self.places[edge.from].is_empty() || self.places[edge.to].is_empty();
        // Without a frame to loop around, a node that starts itself gets a sign instead.
        if is_left_out || (edge.from == edge.to && self.style.form == Form::Line) {
            return Path::default();
        }
        let path = (count < MAX_EDGES).then(|| self.router.route(edge)).flatten();
        self.undrawn += usize::from(path.is_none());
        path.unwrap_or_default()
    }

    /// Adds the edges that the shape has gained.
    fn extend(&mut self, edges: &[Edge]) {
        for (count, edge) in edges.iter().enumerate().skip(self.paths.len()) {
            self.router.confine(self.bounds);
            let path = self.route(*edge, count);
            self.paths.push(path);
        }
    }
}

fn extent(parts: impl Iterator<Item = Rect>) -> Rect {
    parts.filter(|part| !part.is_empty()).reduce(Rect::union).unwrap_or_default()
}

/// Draws a shape, and keeps its layout from frame to frame.
#[derive(Default)]
pub struct Graph {
    laid_out: Option<(Shape, Size, Drawing)>,
    /// The first row of the drawing that is in view.
    top: u16,
    /// Where each node was last drawn, for clicks.
    shown: Vec<Rect>,
}

impl Graph {
    /// Lays `shape` out for at most `room`, and says how many rows of it are needed.
    pub fn fit(&mut self, shape: &Shape, room: Size) -> u16 {
        let holds = |(old, size, drawing): &(Shape, Size, Drawing)| {
            // A pane may shrink around the drawing.
            let heights = drawing.bounds.height.min(size.height)..=size.height;
            let is_same = old.nodes == shape.nodes && shape.edges.starts_with(&old.edges);
            is_same && size.width == room.width && heights.contains(&room.height)
        };
        self.laid_out.take_if(|laid_out| !holds(laid_out));
        let lay_out = || (shape.clone(), room, Drawing::fitted(shape, room));
        let (old, _, drawing) = self.laid_out.get_or_insert_with(lay_out);
        drawing.extend(&shape.edges);
        old.edges.clone_from(&shape.edges);
        drawing.bounds.height.min(room.height)
    }

    pub fn undrawn(&self) -> usize {
        self.laid_out.as_ref().map_or(0, |(_, _, drawing)| drawing.undrawn)
    }

    pub fn node_at(&self, position: Position) -> Option<usize> {
        self.shown.iter().position(|place| place.contains(position))
    }

    /// The nodes that can be chosen, in the order in which they are read.
    pub fn reading_order(&self) -> Vec<usize> {
        let Some((shape, _, drawing)) = &self.laid_out else { return Vec::new() };
        let mut order: Vec<_> =
            (0..shape.nodes.len()).filter(|&n| !shape.nodes[n].is_start).collect();
        order.sort_by_key(|&node| {
            let Rect { x, y, .. } = drawing.places[node];
            if drawing.style.flow == Flow::Across { (x, y) } else { (y, x) }
        });
        order
    }
}
