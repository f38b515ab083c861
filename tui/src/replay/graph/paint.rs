//! Shows one moment of a run on its drawing. Every state has a sign as well as a colour.

use std::collections::HashMap;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use substrate_themes::{Role, Theme};

use super::place::Form;
use super::route::{Heading, Path};
use super::{Drawing, Edge, Graph, Layout, Node, Shape};
use crate::figures::short;
use crate::replay::index::Sign;
use crate::{fit, pane};

/// How one node's instances stand.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InstanceCounts {
    /// The node's own sign.
    pub sign: Sign,
    /// Only the signs that occur.
    pub counts: Vec<(Sign, usize)>,
    pub tokens: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Moment {
    pub nodes: Vec<InstanceCounts>,
    /// For each edge, whether it has been taken.
    pub taken: Vec<bool>,
    /// The edge that was taken last. The shape need not have it.
    pub last: Option<Edge>,
    /// The node to keep in view.
    pub current: Option<usize>,
    /// The node that the user has picked.
    pub chosen: Option<usize>,
}

impl Moment {
    /// `index` is the edge's place in the shape.
    pub(super) fn level(&self, index: usize, edge: Edge) -> Level {
        match self.taken.get(index) {
            _ if self.last == Some(edge) => Level::Last,
            Some(true) => Level::Taken,
            _ => Level::Idle,
        }
    }
}

/// How much an edge stands out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Idle,
    Taken,
    Last,
}

impl Level {
    pub fn style(self, theme: &Theme) -> Style {
        theme.style([Role::GraphEdge, Role::Muted, Role::GraphEdgeActive][self as usize])
    }

    pub fn arrowhead(self, heading: Heading) -> char {
        let tips = if self == Self::Idle {
            ['△', '▷', '▽', '◁']
        } else {
            ['▲', '▶', '▼', '◀']
        };
        tips[heading as usize]
    }
}

/// By the sides that a line passes through: up, right, down and left are 1, 2, 4 and 8.
pub const LINES: [char; 16] =
    [' ', '│', '─', '╰', '│', '│', '╭', '├', '─', '╯', '─', '┴', '╮', '┤', '┬', '┼'];

pub struct Marks {
    pub is_chosen: bool,
    /// The node starts itself.
    pub loops: bool,
}

/// The part of the buffer that shows part of the grid.
pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    pub area: Rect,
    /// What takes a cell of the grid to the screen.
    shift: (i32, i32),
    pub theme: &'a Theme,
}

impl Canvas<'_> {
    fn on_screen(&self, at: Position) -> Option<Position> {
        let x = u16::try_from(i32::from(at.x) + self.shift.0).ok()?;
        let y = u16::try_from(i32::from(at.y) + self.shift.1).ok()?;
        Some(Position::new(x, y)).filter(|at| self.area.contains(*at))
    }

    pub fn put(&mut self, at: Position, symbol: char, style: Style) {
        if let Some(cell) = self.on_screen(at).and_then(|at| self.buffer.cell_mut(at)) {
            cell.set_char(symbol).set_style(style);
        }
    }

    /// Returns the cells that it took.
    pub fn write(&mut self, x: u16, y: u16, spans: Vec<Span<'static>>, limit: u16) -> u16 {
        let line = fit::cut(spans, limit.into());
        if let Some(at) = self.on_screen(Position::new(x, y)) {
            self.buffer.set_line(at.x, at.y, &line, self.area.right() - at.x);
        }
        fit::line_width(&line.spans) as u16
    }

    /// Shows at the right edge that there is more above the screen's row `top`, or below the area.
    pub fn mark_more(&mut self, top: u16, above: bool, below: bool) {
        let beyond = [(above, top, '↑'), (below, self.area.bottom().saturating_sub(1), '↓')];
        for (_, y, arrow) in beyond.into_iter().filter(|more| more.0 && !self.area.is_empty()) {
            let cell = &mut self.buffer[(self.area.right() - 1, y)];
            cell.set_char(arrow).set_style(self.theme.style(Role::Muted));
        }
    }

    /// Returns the column after the last one that the node's first row uses.
    pub fn node(
        &mut self,
        node: &Node,
        place: Rect,
        form: Form,
        it: &InstanceCounts,
        Marks { is_chosen, loops }: Marks,
    ) -> u16 {
        let theme = self.theme;
        let is_idle = it.sign == Sign::Waiting && !node.is_start;
        let mut name = theme.span(if is_idle { Role::Muted } else { Role::Text }, &node.name);
        if it.sign.is_open() {
            name.style = theme.style(it.sign.role());
        }
        if is_chosen {
            name.style = name.style.patch(theme.style(Role::Selection)).underlined();
        }
        let sign = if node.is_start { theme.span(Role::Muted, "◆") } else { it.sign.span(theme) };
        let mut title = vec![sign, Span::raw(" "), name];
        let Rect { x, y, width, height } = place;
        if height == 1 {
            title.extend(loops.then(|| theme.span(Role::Accent, " ↻")));
            let left = usize::from(width - 2).saturating_sub(fit::line_width(&title));
            let counts = counts(it, left.max(4) - 1, theme);
            let after = (fit::line_width(&counts) + usize::from(!counts.is_empty())) as u16;
            let used = self.write(x + 1, y, title, (width - 2).saturating_sub(after));
            self.write(x + 2 + used, y, counts, after);
            return x + used + after + 2;
        }

        let stands_out = it.sign.is_open() || it.sign == Sign::Failed;
        let border = theme.style(if stands_out { it.sign.role() } else { Role::Border });
        let rule = "─".repeat(usize::from(width - 2));
        self.write(x, y, vec![Span::styled(format!("╭{rule}╮"), border)], width);
        self.write(x, y + height - 1, vec![Span::styled(format!("╰{rule}╯"), border)], width);
        for row in y + 1..y + height - 1 {
            self.put(Position::new(x, row), '│', border);
            self.put(Position::new(x + width - 1, row), '│', border);
        }
        self.write(x + 2, y + 1, title, width - 4);
        let mut counts = counts(it, usize::from(width - 4 - u16::from(form == Form::Frame)), theme);
        if form != Form::Frame {
            let inside = usize::from(width - 4);
            if counts.is_empty() && (it.tokens == 0 || form == Form::Tall) {
                counts.push(theme.span(Role::Faint, &node.sort));
            }
            let cost = format!("{} tok", short(it.tokens));
            if form == Form::Tall && it.tokens > 0 {
                self.write(x + 2, y + 3, vec![theme.span(Role::Muted, &cost)], width - 4);
            }
            let fits = form == Form::Card
                && it.tokens > 0
                && fit::line_width(&counts) + cost.len() < inside;
            let cost = Vec::from_iter(fits.then(|| theme.span(Role::Muted, cost)));
            self.write(x + 2, y + 2, fit::spread(counts, cost, inside).spans, width);
        } else if !counts.is_empty() {
            self.write(x + 1, y + 2, pane::label(counts).spans, width - 2);
        }
        place.right()
    }

    /// Joins a line to the node that it leaves or enters, on that node's `side`.
    fn attach(
        &mut self,
        cell: Position,
        side: Heading,
        place: Rect,
        end: u16,
        tip: Option<char>,
        style: Style,
    ) {
        if place.height > 1 && tip.is_none() {
            let tee = ['┴', '├', '┬', '┤'][side as usize];
            if let Some(at) = self.on_screen(side.back().from(cell)) {
                self.buffer[at].set_char(tee);
            }
        }
        // A line that is shorter than its place is met halfway.
        let first = if side == Heading::Right { end.min(cell.x) } else { cell.x };
        for x in first..cell.x + u16::from(tip.is_some()) {
            self.put(Position::new(x, cell.y), '─', style);
        }
        if let Some(tip) = tip {
            self.put(Position::new(first, cell.y), tip, style);
        }
    }
}

/// `●2 ✓5 ✗1` if it fits in `limit` cells, or else `×8`. Nothing for a single instance.
fn counts(standing: &InstanceCounts, limit: usize, theme: &Theme) -> Vec<Span<'static>> {
    let total: usize = standing.counts.iter().map(|count| count.1).sum();
    if total < 2 {
        return Vec::new();
    }
    let each = standing.counts.iter().flat_map(|(sign, count)| {
        [
            Span::raw(" "),
            theme.span(sign.role(), format!("{}{}", sign.symbol(), short(*count as u64))),
        ]
    });
    let each: Vec<Span> = each.skip(1).collect();
    if standing.counts.len() > 1 && fit::line_width(&each) <= limit {
        return each;
    }
    vec![theme.span(Role::Muted, format!("×{}", short(total as u64)))]
}

impl Graph {
    /// Draws what `fit` laid out, in the middle of `area` if it is smaller.
    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, moment: &Moment, theme: &Theme) {
        let (shape, drawing) = match &self.laid_out {
            None => return,
            Some((shape, _, Layout::Whole(drawing))) => (shape, drawing),
            Some((shape, _, Layout::Nearby(nearby))) => {
                let mut canvas = Canvas { buffer, area, shift: (0, 0), theme };
                return self.shown = nearby.draw(&mut canvas, shape, moment, &mut self.top);
            }
        };
        let bounds = drawing.bounds;
        if let Some(place) = moment.chosen.or(moment.current).and_then(|it| drawing.places.get(it))
        {
            let (row, height) = (usize::from(place.y.saturating_sub(bounds.y)), area.height.into());
            let top = pane::keep_in_view(self.top.into(), row + 1, height);
            self.top = pane::keep_in_view(top, row.saturating_sub(1), height) as u16;
        }
        self.top = self.top.min(bounds.height.saturating_sub(area.height));
        let x = area.x + area.width.saturating_sub(bounds.width) / 2;
        let y = area.y + area.height.saturating_sub(bounds.height) / 2;
        let shift =
            (i32::from(x) - i32::from(bounds.x), i32::from(y) - i32::from(bounds.y + self.top));
        let mut canvas = Canvas { buffer, area, shift, theme };
        let shown = |place: &Rect| {
            let corner = canvas.on_screen(place.as_position());
            corner.map_or(Rect::ZERO, |at| Rect { x: at.x, y: at.y, ..*place })
        };
        self.shown = drawing.places.iter().map(shown).enumerate().collect();
        paint(&mut canvas, shape, drawing, moment);
        canvas.mark_more(area.y, self.top > 0, self.top + area.height < bounds.height);
    }
}

fn paint(canvas: &mut Canvas, shape: &Shape, drawing: &Drawing, moment: &Moment) {
    let (theme, idle) = (canvas.theme, InstanceCounts::default());
    let mut ends = vec![0; shape.nodes.len()];
    for (index, (node, place)) in shape.nodes.iter().zip(&drawing.places).enumerate() {
        if !place.is_empty() {
            let loops = shape.edges.contains(&Edge { from: index, to: index });
            let (standing, marks) =
                (moment.nodes.get(index), Marks { is_chosen: moment.chosen == Some(index), loops });
            ends[index] =
                canvas.node(node, *place, drawing.style.form, standing.unwrap_or(&idle), marks);
        }
    }

    // An edge that is no part of the shape is shown for as long as it is the last.
    let passing = moment.last.filter(|edge| !shape.edges.contains(edge)).and_then(|edge| {
        let mut drawing = drawing.clone();
        drawing.router.confine(drawing.bounds);
        (edge.from.max(edge.to) < ends.len()).then(|| (edge, drawing.route(edge)))
    });
    let edges =
        shape.edges.iter().zip(&drawing.paths).chain(passing.iter().map(|it| (&it.0, &it.1)));
    let mut lines: Vec<(Level, Edge, &Path)> = edges
        .enumerate()
        .map(|(index, (edge, path))| (moment.level(index, *edge), *edge, path))
        .collect();
    lines.sort_by_key(|line| line.0);

    // Whether any line turns in a cell tells a junction from a crossing.
    let mut cells: HashMap<Position, (u8, bool)> = HashMap::new();
    for (at, links) in
        lines.iter().flat_map(|line| line.2.links()).filter(|it| canvas.on_screen(it.0).is_some())
    {
        let cell = cells.entry(at).or_default();
        *cell = (cell.0 | links, cell.1 || !matches!(links, 0b0101 | 0b1010));
    }
    for (level, edge, path) in lines {
        let style = level.style(theme);
        for at in &path.cells {
            let Some(&(links, turns)) = canvas.on_screen(*at).and_then(|_| cells.get(at)) else {
                continue;
            };
            canvas.put(
                *at,
                if links == 0b1111 && !turns { '│' } else { LINES[usize::from(links)] },
                style,
            );
        }
        let (Some(&first), Some(&last)) = (path.cells.first(), path.cells.last()) else { continue };
        let (leaving, entering) = (path.headings[0], path.headings[path.cells.len() - 1]);
        let Edge { from, to } = edge;
        canvas.attach(first, leaving, drawing.places[from], ends[from], None, style);
        canvas.attach(
            last,
            entering.back(),
            drawing.places[to],
            ends[to],
            Some(level.arrowhead(entering)),
            style,
        );
    }
}
