//! Nodes and lines in cells. Every state has a sign as well as a colour.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use substrate_themes::{Role, Theme};

use super::place::Form;
use super::route::Heading;
use super::shape::{Edge, InstanceCounts, Moment, Node};
use crate::figures::short;
use crate::replay::sign::Sign;
use crate::{fit, pane};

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
    pub buffer: &'a mut Buffer,
    pub area: Rect,
    /// What takes a cell of the grid to the screen.
    pub shift: (i32, i32),
    pub theme: &'a Theme,
}

impl Canvas<'_> {
    pub fn on_screen(&self, at: Position) -> Option<Position> {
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
    pub fn attach(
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
