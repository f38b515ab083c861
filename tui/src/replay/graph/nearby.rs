//! The view of a graph that is too large or too tangled to be drawn whole: one node between those
//! that lead to it and those that it leads to, above a roster of all nodes.

use ratatui::layout::{Position, Rect, Size};
use ratatui::style::Style;
use substrate_themes::Role;

use super::canvas::{Canvas, LINES, Level, Marks};
use super::place::{Form, LONGEST_NAME};
use super::route::Heading;
use super::{Edge, InstanceCounts, Moment, Shape};
use crate::{fit, pane};

/// In a narrower pane, there is only the roster.
const ROOM_FOR_FAN: u16 = 54;
/// A pane of up to this height goes to the fan first. A higher one is shared with the roster.
const LOW: u16 = 7;
/// The cells between two columns of the fan.
const LINK: u16 = 6;
/// What a node takes besides its name: its sign, its counts and a margin.
const AROUND_NAME: u16 = 10;

pub struct Nearby {
    /// For each node, the edges that enter it and those that leave it, as indices.
    edges: Vec<[Vec<usize>; 2]>,
    edge_count: usize,
    node_width: u16,
    fan_rows: u16,
    pub height: u16,
}

/// A node at the far end of an edge.
type Neighbour = (usize, Level);

impl Nearby {
    pub fn fitted(shape: &Shape, room: Size) -> Self {
        let names = shape.nodes.iter().map(|node| fit::width(&node.name));
        let node_width = names.max().unwrap_or(0).min(LONGEST_NAME) as u16 + AROUND_NAME;
        let edges = vec![Default::default(); shape.nodes.len()];
        let mut nearby = Self { edges, edge_count: 0, node_width, fan_rows: 0, height: 0 };
        nearby.extend(&shape.edges);
        if room.width >= ROOM_FOR_FAN {
            let widest = nearby.edges.iter().flatten().map(Vec::len).max().unwrap_or(0);
            let wanted = widest.max(if shape.guesses.is_empty() { 1 } else { 3 });
            let most = if room.height <= LOW { room.height } else { room.height / 2 + 1 };
            nearby.fan_rows = wanted.min(most.into()) as u16;
        }
        let roster = shape.nodes.len().div_ceil(nearby.columns(room.width));
        let wanted = usize::from(nearby.roster_from()) + roster;
        nearby.height = wanted.min(room.height.into()) as u16;
        nearby
    }

    /// Adds the edges that the shape has gained.
    pub fn extend(&mut self, edges: &[Edge]) {
        for (index, edge) in edges.iter().enumerate().skip(self.edge_count) {
            self.edges[edge.to][0].push(index);
            self.edges[edge.from][1].push(index);
        }
        self.edge_count = edges.len();
    }

    fn columns(&self, width: u16) -> usize {
        (width / self.node_width).max(1).into()
    }

    fn roster_from(&self) -> u16 {
        self.fan_rows + u16::from(self.fan_rows > 0)
    }

    /// Those that lead to `node`, and those that it leads to. The last edge taken comes first.
    fn neighbours(&self, node: usize, shape: &Shape, moment: &Moment) -> [Vec<Neighbour>; 2] {
        [0, 1].map(|side| {
            let ends = |edge: Edge| [(edge.to, edge.from), (edge.from, edge.to)][side];
            let last = moment.last.filter(|edge| ends(*edge).0 == node);
            let others = self.edges[node][side].iter().map(|index| (*index, shape.edges[*index]));
            let others = others.filter(|(_, edge)| Some(*edge) != last);
            let others = others.map(|(index, edge)| (ends(edge).1, moment.level(index, edge)));
            last.map(|edge| (ends(edge).1, Level::Last)).into_iter().chain(others).collect()
        })
    }

    /// `top` is the first row of the roster that is in view. Returns where nodes were drawn.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        shape: &Shape,
        moment: &Moment,
        top: &mut u16,
    ) -> Vec<(usize, Rect)> {
        let area = canvas.area;
        let centre = moment.chosen.or(moment.current).filter(|it| *it < shape.nodes.len());
        let mut page = Page { canvas, shape, moment, centre: centre.unwrap_or(0), shown: vec![] };
        let neighbours = self.neighbours(page.centre, shape, moment);
        if self.fan_rows > 0 && area.width >= ROOM_FOR_FAN {
            page.fan(Rect { height: self.fan_rows, ..area }, self.node_width, &neighbours);
        }

        let (columns, y) = (self.columns(area.width), area.y + self.roster_from());
        let height = usize::from(area.bottom().saturating_sub(y));
        if height == 0 {
            return page.shown;
        }
        let rows = shape.nodes.len().div_ceil(columns);
        let first = pane::keep_in_view((*top).into(), page.centre / columns, height);
        let first = first.min(rows.saturating_sub(height));
        *top = first as u16;
        let (width, theme) = (area.width / columns as u16, page.canvas.theme);
        for (at, node) in (first * columns..shape.nodes.len()).take(height * columns).enumerate() {
            let (column, row) = ((at % columns) as u16, (at / columns) as u16);
            let place = Rect::new(area.x + column * width + 1, y + row, width.max(4) - 1, 1);
            page.node(node, place, node == page.centre);
            let sides = neighbours.each_ref().map(|side| side.iter().any(|it| it.0 == node));
            let mark = [[' ', '▸'], ['◂', '↔']][usize::from(sides[0])][usize::from(sides[1])];
            page.canvas.put(place.as_position(), mark, theme.style(Role::Accent));
        }
        page.canvas.mark_more(y, first > 0, first + height < rows);
        page.shown
    }
}

struct Page<'a, 'b> {
    canvas: &'a mut Canvas<'b>,
    shape: &'a Shape,
    moment: &'a Moment,
    centre: usize,
    shown: Vec<(usize, Rect)>,
}

impl Page<'_, '_> {
    /// Returns the column after it.
    fn node(&mut self, node: usize, place: Rect, is_chosen: bool) -> u16 {
        let idle = InstanceCounts::default();
        let standing = self.moment.nodes.get(node).unwrap_or(&idle);
        self.shown.push((node, place));
        self.canvas.node(
            &self.shape.nodes[node],
            place,
            Form::Line,
            standing,
            Marks { is_chosen, loops: false },
        )
    }

    fn line(&mut self, columns: std::ops::Range<u16>, y: u16, symbol: char, style: Style) {
        columns.for_each(|x| self.canvas.put(Position::new(x, y), symbol, style));
    }

    fn fan(&mut self, area: Rect, node_width: u16, neighbours: &[Vec<Neighbour>; 2]) {
        let width = node_width.min((area.width - 2 * LINK) / 3);
        let left = area.x + (area.width - 3 * width - 2 * LINK) / 2;
        let [sources, centre, targets] = [0, 1, 2].map(|column| left + column * (width + LINK));
        let middle = area.y + (area.height - 1) / 2;
        let end = self.node(self.centre, Rect::new(centre, middle, width, 1), true);
        let theme = self.canvas.theme;

        for (side, neighbours) in neighbours.iter().enumerate() {
            let Some(best) = neighbours.iter().map(|it| it.1).max() else { continue };
            let (is_in, rows) = (side == 0, neighbours.len().min(area.height.into()) as u16);
            let (x, spine) = if is_in { (sources, centre - 4) } else { (targets, targets - 4) };
            let (outwards, trunk) = match is_in {
                true => (Heading::Left, spine + 1..centre),
                false => (Heading::Right, end..spine),
            };
            self.line(trunk, middle, stroke(best), best.style(theme));
            if is_in {
                self.line(
                    centre - 1..centre,
                    middle,
                    best.arrowhead(Heading::Right),
                    best.style(theme),
                );
            }
            let top = middle - (rows - 1) / 2;
            for (row, &(node, level)) in (0..rows).zip(neighbours) {
                let (y, more) = (top + row, neighbours.len() - usize::from(row));
                let is_count = row > 0 && row + 1 == rows && more > 1;
                let (end, level) = if is_count {
                    let count = theme.span(Role::Muted, format!("{more} more"));
                    let rest = neighbours[row.into()..].iter().map(|it| it.1).max();
                    (
                        x + 4 + self.canvas.write(x + 3, y, vec![count], width - 4),
                        rest.unwrap_or(level),
                    )
                } else {
                    (self.node(node, Rect::new(x, y, width, 1), false), level)
                };
                let style = level.style(theme);
                self.line(if is_in { end..spine } else { spine + 1..x }, y, stroke(level), style);
                if !is_in {
                    self.line(x - 1..x, y, level.arrowhead(Heading::Right), style);
                }
                let links = [
                    (outwards, true),
                    (outwards.back(), y == middle),
                    (Heading::Up, row > 0),
                    (Heading::Down, row + 1 < rows),
                ];
                let links: u8 = links.iter().filter(|it| it.1).map(|it| it.0.bit()).sum();
                let style = if y <= middle { best } else { best.min(Level::Taken) }.style(theme);
                self.line(spine..spine + 1, y, LINES[usize::from(links)], style);
            }
        }
    }
}

fn stroke(level: Level) -> char {
    if level == Level::Idle { '╌' } else { '─' }
}
