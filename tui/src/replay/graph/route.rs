//! Finds a line for each edge, as the cheapest way across the grid of cells.
//!
//! Two edges share cells only where they leave the same node or enter the same node. Otherwise they
//! may only cross, so following a line always leads to a true edge.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ratatui::layout::{Margin, Position, Rect};
use rustc_hash::FxBuildHasher;

use super::Edge;
use super::place::{Flow, Style, spine};

// A search is nearly all look-ups of small keys.
type HashMap<K, V> = std::collections::HashMap<K, V, FxBuildHasher>;
type HashSet<K> = std::collections::HashSet<K, FxBuildHasher>;

const STEP: u32 = 4;
/// Along a line that is there already. No step is cheaper.
const SHARED_STEP: u32 = 3;
const BEND: u32 = 10;
const CROSSING: u32 = 28;
/// For running along a node, or for a turn or a junction right beside one.
const HUGGING: u32 = 8;
/// For leaving or entering a node on a side that does not suit the edge.
const ODD_SIDE: u32 = 48;
/// A search gives up after this many steps.
const PATIENCE: usize = 6_000;
/// An edge may share the line of this many of the latest edges at each of its ends.
const NEIGHBOURS: usize = 3;
/// And may meet them in this many cells.
const JUNCTIONS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Heading {
    Up,
    Right,
    Down,
    Left,
}

impl Heading {
    const ALL: [Self; 4] = [Self::Up, Self::Right, Self::Down, Self::Left];

    pub fn back(self) -> Self {
        Self::ALL[(self as usize + 2) % 4]
    }

    pub fn bit(self) -> u8 {
        1 << self as u8
    }

    pub fn from(self, at: Position) -> Position {
        let (x, y) = [(0, -1), (1, 0), (0, 1), (-1, 0)][self as usize];
        Position::new(at.x.saturating_add_signed(x), at.y.saturating_add_signed(y))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Path {
    /// From beside one node to beside the other, where the arrowhead goes.
    pub cells: Vec<Position>,
    /// The heading with which each cell is entered.
    pub headings: Vec<Heading>,
    /// Its crossings, and its ends on odd sides.
    pub flaws: usize,
}

impl Path {
    /// Each cell, with the sides through which the line passes.
    pub fn links(&self) -> impl Iterator<Item = (Position, u8)> {
        self.cells.iter().zip(&self.headings).enumerate().map(|(index, (at, entered))| {
            (*at, entered.back().bit() | self.headings.get(index + 1).unwrap_or(entered).bit())
        })
    }
}

/// A cell that lines run through. An end is `None` when its lines differ in it.
#[derive(Clone, Copy)]
struct Used {
    links: u8,
    from: Option<usize>,
    to: Option<usize>,
    is_arrowhead: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Exit,
    Entry,
}

/// Whether an edge follows the flow, or closes a cycle.
#[derive(Clone, Copy, PartialEq)]
enum Course {
    On,
    Back,
}

/// A cell beside a node, the heading away from the node, and what it costs to attach there.
type Port = (Position, Heading, u32);
type Spot = (Position, Heading);

/// The step onto an earlier path: its heading, that path, and the cell of it.
type Join = (Heading, (usize, usize));

/// How a search reached a spot.
#[derive(Clone, Copy)]
enum Via {
    Port,
    Step(Spot),
    /// Along this earlier path, up to this cell of it.
    Trunk(usize, usize),
}

#[derive(Clone)]
pub struct Router {
    places: Vec<Rect>,
    pub ranks: Vec<usize>,
    /// Never `Wrapped`.
    flow: Flow,
    /// Its nodes have no rows between them.
    is_tight: bool,
    bounds: Rect,
    /// Nodes, and the cells beside them that their own edges are likely to need.
    taken: HashMap<Position, Option<usize>>,
    beside_nodes: HashSet<Position>,
    used: HashMap<Position, Used>,
    routed: Vec<(Edge, Path)>,
}

impl Router {
    pub fn new(places: &[Rect], ranks: &[usize], style: Style, bounds: Rect) -> Self {
        let (places, ranks, is_tight) = (places.to_vec(), ranks.to_vec(), style.gap == 0);
        let flow = if style.flow.is_across() { Flow::Across } else { style.flow };
        // Above or below a bare line of text, there is space enough.
        let around =
            |place: &Rect| place.outer(Margin::new(1, u16::from(place.height > 1))).positions();
        let beside_nodes = places.iter().flat_map(around).collect();
        let (taken, used, routed) = Default::default();
        let mut router =
            Self { places, ranks, flow, is_tight, bounds, taken, beside_nodes, used, routed };
        for node in 0..router.places.len() {
            let ports =
                [End::Exit, End::Entry].map(|end| router.ports(node, end, Course::On)).concat();
            let usual = ports.into_iter().filter(|port| port.2 == 0);
            router.taken.extend(usual.map(|port| (port.0, Some(node))));
        }
        router
            .taken
            .extend(router.places.iter().flat_map(|it| it.positions()).map(|at| (at, None)));
        router
    }

    pub fn confine(&mut self, bounds: Rect) {
        self.bounds = bounds;
    }

    fn ports(&self, node: usize, end: End, course: Course) -> Vec<Port> {
        use {Course::*, End::*, Heading::*};
        let place = self.places[node];
        if place.is_empty() {
            return Vec::new();
        }
        let (row, middle) = (place.y + u16::from(place.height > 1), place.x + spine(place));
        // A cycle may both leave and enter on one side, so that side has two columns.
        let (column, other) = match (self.flow, place.height > 1) {
            (Flow::Across, true) => (middle - 2, middle + 2),
            (Flow::Across, false) => (middle, middle + 3),
            _ => (middle, middle),
        };
        // In a card, the second row is a second place for an edge at its side.
        let side_row = row + u16::from(self.flow == Flow::Down && place.height > 3 && end == Exit);
        let ports = [
            (Position::new(column, place.y - 1), Up),
            (Position::new(place.right(), side_row), Right),
            (Position::new(column, place.bottom()), Down),
            (Position::new(place.x - 1, side_row), Left),
            (Position::new(other, place.y - 1), Up),
            (Position::new(other, place.bottom()), Down),
        ];
        let cost = |side: Heading| match (self.flow, course, side, end) {
            (Flow::Across, On, Right, Exit) | (Flow::Across, On, Left, Entry) => 0,
            (Flow::Across, Back, Up, _) => 0,
            (Flow::Across, Back, Down, _) => 1,
            (Flow::Across, ..) => ODD_SIDE,
            (Flow::List, _, Up | Down, _) if self.is_tight => ODD_SIDE,
            (_, On, Down, Exit) | (_, On, Up, Entry) => 0,
            (Flow::List, On, Left, _) | (_, Back, Right, _) => 0,
            (Flow::List, On, Right, _) => 0,
            (_, Back, Left, _) => 2,
            _ => ODD_SIDE,
        };
        // The lower edge of a frame holds its counts, up to its last cell.
        let clear = |(at, side): (Position, Heading)| match (side, place.height) {
            (Down, 3) => Position::new(place.right() - 2, at.y),
            _ => at,
        };
        ports.into_iter().map(|port| (clear(port), port.1, cost(port.1))).collect()
    }

    /// What it costs `edge` to enter a cell, and whether it then has to go straight on.
    fn toll(&self, (at, heading): Spot, edge: Edge) -> Option<(u32, bool)> {
        let is_ours =
            |owner: &Option<usize>| owner.is_some_and(|it| it == edge.from || it == edge.to);
        let taken = self.taken.get(&at);
        if !self.bounds.contains(at) || taken == Some(&None) {
            return None;
        }
        let Some(used) = self.used.get(&at) else {
            let blocking = if taken.is_none_or(is_ours) { 0 } else { CROSSING };
            return Some((STEP + blocking + self.hugging(at) / 2, false));
        };
        let crosswise = 0b1111 ^ heading.bit() ^ heading.back().bit();
        (used.links == crosswise && !used.is_arrowhead).then_some((STEP + CROSSING, true))
    }

    fn hugging(&self, at: Position) -> u32 {
        if self.beside_nodes.contains(&at) { HUGGING } else { 0 }
    }

    /// Cells of recent paths that `shares` holds for, as (path, cell): those nearest to `near`.
    fn trunks(
        &self,
        akin: impl Fn(Edge) -> bool,
        shares: impl Fn(&Used) -> bool,
        near: Rect,
    ) -> Vec<(usize, usize)> {
        let paths = self.routed.iter().enumerate().rev().filter(|(_, (edge, _))| akin(*edge));
        let cells = paths.take(NEIGHBOURS).flat_map(|(index, (_, path))| {
            path.cells.iter().enumerate().map(move |(cell, at)| (index, cell, self.used[at]))
        });
        let open = cells.filter(|(_, _, used)| !used.is_arrowhead && shares(used));
        let mut open: Vec<_> = open.map(|(index, cell, _)| (index, cell)).collect();
        let place = |(index, cell): &(usize, usize)| self.routed[*index].1.cells[*cell];
        open.sort_by_key(|it| (distance(place(it), near), place(it)));
        open.dedup_by_key(|it| place(it));
        open.truncate(JUNCTIONS);
        open
    }

    pub fn route(&mut self, edge: Edge) -> Option<Path> {
        let path = self.search(edge)?;
        let last = path.cells.last().copied();
        for (at, links) in path.links() {
            let (from, to, is_arrowhead) = (Some(edge.from), Some(edge.to), Some(at) == last);
            let used = self.used.entry(at).or_insert(Used { links, from, to, is_arrowhead });
            used.links |= links;
            used.from.take_if(|node| *node != edge.from);
            used.to.take_if(|node| *node != edge.to);
        }
        self.routed.push((edge, path.clone()));
        Some(path)
    }

    /// Where an edge may leave and where it may enter. A loop goes from right to left.
    fn ends(&self, edge: Edge, course: Course) -> [Vec<Port>; 2] {
        let mut exits = self.ports(edge.from, End::Exit, course);
        let mut entries = self.ports(edge.to, End::Entry, course);
        if edge.from == edge.to && self.flow == Flow::Across {
            let middle = self.places[edge.from].x + spine(self.places[edge.from]);
            exits.retain(|port| port.0.x > middle);
            entries.retain(|port| port.0.x < middle);
        }
        [exits, entries]
    }

    /// An A* search. It starts at the source's ports and on the lines that leave the source already,
    /// and ends at a port of the target or on a line that enters it.
    fn search(&self, edge: Edge) -> Option<Path> {
        let (source, target) = (self.places[edge.from], self.places[edge.to]);
        let leads_back = match self.flow {
            Flow::List => target.y <= source.y,
            _ => self.ranks[edge.to] <= self.ranks[edge.from],
        };
        // A cycle reads best on a line of its own.
        let sharing = if leads_back { ODD_SIDE / 2 } else { 0 };
        let [exits, entries] = self.ends(edge, if leads_back { Course::Back } else { Course::On });
        let joins = self.trunks(|other| other.to == edge.to, |used| used.to.is_some(), source);
        let joins: HashMap<_, _> = joins
            .into_iter()
            .map(|(path, cell)| (self.routed[path].1.cells[cell], (path, cell)))
            .collect();

        let mut reached: HashMap<Spot, (u32, Via)> = HashMap::default();
        let mut queue = BinaryHeap::new();
        let mut reach =
            |queue: &mut BinaryHeap<_>, spot: Spot, cost: u32, via: Via, straight: bool| {
                if reached.get(&spot).is_none_or(|known| cost < known.0) {
                    reached.insert(spot, (cost, via));
                    queue.push(Reverse((
                        cost + SHARED_STEP * distance(spot.0, target),
                        cost,
                        spot,
                        straight,
                    )));
                }
            };
        for &(at, heading, cost) in &exits {
            if let Some((toll, straight)) = self.toll((at, heading), edge) {
                reach(&mut queue, (at, heading), cost + toll, Via::Port, straight);
            }
        }
        for (index, cell) in
            self.trunks(|other| other.from == edge.from, |used| used.from.is_some(), target)
        {
            let path = &self.routed[index].1;
            let spot = (path.cells[cell], path.headings[cell]);
            reach(
                &mut queue,
                spot,
                sharing + SHARED_STEP * cell as u32,
                Via::Trunk(index, cell),
                false,
            );
        }

        // The cost, the last spot of its own, and the step from there onto another path.
        let mut best: Option<(u32, Spot, Option<Join>)> = None;
        for _ in 0..PATIENCE {
            let Some(Reverse((bound, cost, spot, straight))) = queue.pop() else { break };
            if best.is_some_and(|best| best.0 <= bound) {
                break;
            }
            let mut finish = |cost: u32, join| {
                if best.is_none_or(|best| cost < best.0) {
                    best = Some((cost, spot, join));
                }
            };
            let entry = entries.iter().find(|port| (port.0, port.1.back()) == spot);
            if let Some(port) = entry.filter(|_| !self.used.contains_key(&spot.0)) {
                finish(cost + port.2, None);
            }
            let may_turn = |it: &Heading| *it == spot.1 || !straight && *it != spot.1.back();
            for heading in Heading::ALL.into_iter().filter(may_turn) {
                let next = (heading.from(spot.0), heading);
                let cost = cost + if heading == spot.1 { 0 } else { BEND + self.hugging(spot.0) };
                let is_new = self.used.get(&spot.0).is_none_or(|it| it.links & heading.bit() == 0);
                if let Some(&(path, cell)) = joins.get(&next.0).filter(|_| is_new) {
                    let rest = SHARED_STEP * (self.routed[path].1.cells.len() - cell) as u32;
                    finish(
                        cost + sharing + rest + self.hugging(next.0),
                        Some((heading, (path, cell))),
                    );
                } else if let Some((toll, straight)) = self.toll(next, edge) {
                    reach(&mut queue, next, cost + toll, Via::Step(spot), straight);
                }
            }
        }
        let (_, last, join) = best?;
        let mut path = self.retrace(&reached, last, join);
        let is_odd = |ports: &[Port], at: Option<&Position>| {
            ports.iter().any(|port| Some(&port.0) == at && port.2 == ODD_SIDE)
        };
        let odd_ends = usize::from(is_odd(&exits, path.cells.first()))
            + usize::from(is_odd(&entries, path.cells.last()));
        path.flaws = self.crossings(&path) + odd_ends * (1 + usize::from(leads_back));
        Some(path)
    }

    fn crossings(&self, path: &Path) -> usize {
        path.links()
            .filter(|(at, links)| self.used.get(at).is_some_and(|it| it.links & links == 0))
            .count()
    }

    fn retrace(&self, reached: &HashMap<Spot, (u32, Via)>, last: Spot, join: Option<Join>) -> Path {
        let spots_of = |index: usize| {
            let path = &self.routed[index].1;
            path.cells.iter().copied().zip(path.headings.iter().copied())
        };
        let (mut spots, mut spot) = (vec![last], last);
        while let Via::Step(before) = reached[&spot].1 {
            spots.push(before);
            spot = before;
        }
        if let Via::Trunk(index, cell) = reached[&spot].1 {
            spots.extend(spots_of(index).take(cell).rev());
        }
        spots.reverse();
        if let Some((heading, (index, cell))) = join {
            spots.push((heading.from(last.0), heading));
            spots.extend(spots_of(index).skip(cell + 1));
        }
        let (cells, headings) = spots.into_iter().unzip();
        Path { cells, headings, flaws: 0 }
    }
}

/// The steps from `at` to a cell beside `node`.
fn distance(at: Position, node: Rect) -> u32 {
    let x = at.x.abs_diff(at.x.clamp(node.x - 1, node.right()));
    u32::from(x) + u32::from(at.y.abs_diff(at.y.clamp(node.y - 1, node.bottom())))
}
