//! Shows one moment of a run on its drawing.

use std::collections::HashMap;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use substrate_themes::Theme;

use super::canvas::{Canvas, LINES, Level, Marks};
use super::route::Path;
use super::{Drawing, Edge, Graph, InstanceCounts, Layout, Moment, Shape};
use crate::pane;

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
