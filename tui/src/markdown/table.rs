//! Lays out a table: in columns where they fit, and else as one record after another.

use pulldown_cmark::Alignment;
use ratatui::text::{Line, Span};
use substrate_themes::{Role, Theme};

use crate::fit;

type Cell = Vec<Span<'static>>;

/// Columns narrower than this break too many words to be read.
const NARROWEST: usize = 8;
const LONGEST_LABEL: usize = 40;
const DIVIDER: &str = " │ ";

pub(super) struct Table {
    alignments: Vec<Alignment>,
    /// Row after row, the heading first. The parser gives every row the same length.
    cells: Vec<Cell>,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>) -> Self {
        Self { alignments, cells: Vec::new() }
    }

    pub fn push(&mut self, cell: Cell) {
        self.cells.push(cell);
    }

    pub fn lay_out(self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        match self.column_widths(width) {
            Some(widths) => self.in_columns(&widths, theme),
            None => self.as_records(width, theme),
        }
    }

    fn rows(&self) -> std::slice::Chunks<'_, Cell> {
        self.cells.chunks(self.alignments.len().max(1))
    }

    /// Narrow columns keep their width, and the wide ones share the rest.
    fn column_widths(&self, width: usize) -> Option<Vec<usize>> {
        let mut wanted = vec![1; self.alignments.len()];
        let room = width.checked_sub(wanted.len().saturating_sub(1) * fit::width(DIVIDER))?;
        for row in self.rows() {
            for (wanted, cell) in wanted.iter_mut().zip(row) {
                *wanted = fit::line_width(cell).max(*wanted);
            }
        }
        let capped = |cap: usize| wanted.iter().map(move |wanted| cap.min(*wanted));
        let cap =
            (NARROWEST..=room.max(NARROWEST)).rfind(|cap| capped(*cap).sum::<usize>() <= room)?;
        Some(capped(cap).collect())
    }

    fn in_columns(&self, widths: &[usize], theme: &Theme) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        for (index, row) in self.rows().enumerate() {
            let wrapped =
                row.iter().zip(widths).map(|(cell, width)| fit::wrap(cell.clone(), *width));
            let mut cells: Vec<_> = wrapped.map(Vec::into_iter).collect();
            while cells.iter().any(|cell| cell.len() > 0) {
                let mut line = Line::default();
                for (column, cell) in cells.iter_mut().enumerate() {
                    let text = cell.next().unwrap_or_default().spans;
                    let spare = widths[column].saturating_sub(fit::line_width(&text));
                    let before = match self.alignments[column] {
                        Alignment::Right => spare,
                        Alignment::Center => spare / 2,
                        Alignment::Left | Alignment::None => 0,
                    };
                    if column > 0 {
                        line.spans.push(Span::styled(DIVIDER, theme.style(Role::Rule)));
                    }
                    line.spans.push(fit::spaces(before));
                    line.spans.extend(text);
                    line.spans.push(fit::spaces(spare - before));
                }
                lines.push(line);
            }
            if index == 0 {
                let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
                lines.push(theme.span(Role::Rule, rules.join("─┼─")).into());
            }
        }
        lines
    }

    fn as_records(&self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let mut rows = self.rows();
        let heading = rows.next().unwrap_or_default();
        if rows.len() == 0 {
            return heading.iter().flat_map(|cell| fit::wrap(cell.clone(), width)).collect();
        }
        let labels: Vec<_> =
            heading.iter().map(|cell| fit::cut(cell.clone(), LONGEST_LABEL).spans).collect();
        // A heading that no label would show in full is shown once, above the records.
        let is_unused = |column: usize| {
            self.rows().skip(1).all(|row| row.get(column).is_none_or(Vec::is_empty))
        };
        let lost = heading.iter().enumerate().filter(|(column, cell)| {
            !cell.is_empty() && (fit::line_width(cell) > LONGEST_LABEL || is_unused(*column))
        });
        let mut lines: Vec<_> = lost.flat_map(|(_, cell)| fit::wrap(cell.clone(), width)).collect();
        for row in rows {
            if !lines.is_empty() {
                lines.push(theme.span(Role::Rule, "─".repeat(width.min(3))).into());
            }
            for (label, cell) in labels.iter().zip(row).filter(|(_, cell)| !cell.is_empty()) {
                let field = [label.as_slice(), &[theme.span(Role::Muted, ": ")], cell].concat();
                lines.extend(fit::wrap(field, width));
            }
        }
        lines
    }
}
