//! The editor on screen: wrapped rows, the cursor's place among them, and scrolling.

use std::ops::Range;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};
use unicode_segmentation::UnicodeSegmentation;

use super::Editor;
use crate::fit;

type Row = Range<usize>;

/// What was last drawn.
#[derive(Default)]
pub(super) struct View {
    area: Rect,
    rows: Vec<Row>,
    /// The version of the text that `rows` point into.
    version: u64,
}

impl Editor {
    /// The rows that the text needs at `width`, counting no further than `most`.
    pub fn height(&self, width: u16, most: u16) -> u16 {
        self.rows_of(0..self.text.len(), width).take(most.into()).count() as u16
    }

    /// The line around `at`, or the folded lines.
    fn shown_line(&self, at: usize) -> Range<usize> {
        let fold = self.folds.iter().find(|fold| (fold.start..=fold.end).contains(&at));
        fold.cloned().unwrap_or_else(|| self.line_around(at))
    }

    /// `lines` are whole ones. A fold is one row.
    fn rows_of(&self, lines: Range<usize>, width: u16) -> impl Iterator<Item = Row> {
        let next = move |line: &Row| (line.end < lines.end).then(|| self.shown_line(line.end + 1));
        std::iter::successors(Some(self.shown_line(lines.start)), next).flat_map(move |line| {
            if self.folds.contains(&line) {
                return vec![line];
            }
            let wrapped = fit::rows(&self.text[line.clone()], wrap_width(width)).into_iter();
            wrapped.map(|row| line.start + row.start..line.start + row.end).collect()
        })
    }

    /// Returns the cursor's place, for the caller to show if this editor gets the keys.
    pub fn draw(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        placeholder: &str,
        theme: &Theme,
    ) -> Position {
        self.view.area = area;
        if area.is_empty() {
            return area.as_position();
        }
        let height = usize::from(area.height);
        let (rows, cursor_row) = self.rows_near_cursor(height);
        let old_top = self.view.rows.first().map_or(0, |row| row.start);
        let top =
            rows.partition_point(|row| row.start < old_top).min(rows.len().saturating_sub(height));
        let top = crate::pane::keep_in_view(top, cursor_row, height);
        let column = self.column(&rows[cursor_row]).min(usize::from(area.width - 1));
        self.view.rows = rows.into_iter().skip(top).take(height).collect();
        self.view.version = self.history.version();
        for (place, row) in area.rows().zip(&self.view.rows) {
            let text = &self.text[row.clone()];
            let span = match self.folds.contains(row) {
                true => theme
                    .span(Role::Muted, format!("▸ {} more pasted lines", text.split('\n').count())),
                false => theme.span(Role::Text, escape_line(text)),
            };
            frame.render_widget(span, place);
        }
        if self.text.is_empty() {
            frame.render_widget(
                fit::cut(theme.span(Role::Faint, placeholder), area.width.into()),
                area,
            );
        }
        Position::new(area.x + column as u16, area.y + (cursor_row - top) as u16)
    }

    pub(super) fn move_up(&mut self) {
        let (rows, at) = self.rows_near_cursor(1);
        let column = self.column(&rows[at]);
        self.cursor = at.checked_sub(1).map_or(0, |above| self.offset(&rows[above], column));
    }

    pub(super) fn move_down(&mut self) {
        let (rows, at) = self.rows_near_cursor(1);
        let column = self.column(&rows[at]);
        self.cursor = rows.get(at + 1).map_or(self.text.len(), |below| self.offset(below, column));
    }

    pub(super) fn click(&mut self, mouse: &MouseEvent) {
        let View { area, rows, version } = &self.view;
        let is_inside = area.contains(Position::new(mouse.column, mouse.row));
        if mouse.kind == MouseEventKind::Down(MouseButton::Left)
            && is_inside
            && *version == self.history.version()
        {
            let row = rows.get(usize::from(mouse.row - area.y));
            let column = usize::from(mouse.column - area.x);
            self.cursor = row.map_or(self.text.len(), |row| self.offset(row, column));
        }
    }

    /// The rows of the cursor's line and of `reach` lines on each side, and which has the cursor.
    fn rows_near_cursor(&self, reach: usize) -> (Vec<Row>, usize) {
        let mut near = self.line_around(self.cursor);
        for _ in 0..reach {
            near.start = near.start.checked_sub(1).map_or(0, |at| self.shown_line(at).start);
            near.end = self.shown_line((near.end + 1).min(self.text.len())).end;
        }
        let width = if self.view.area.is_empty() { u16::MAX } else { self.view.area.width };
        let rows: Vec<_> = self.rows_of(near, width).collect();
        let cursor_row = rows.partition_point(|row| row.start <= self.cursor) - 1;
        (rows, cursor_row)
    }

    fn column(&self, row: &Row) -> usize {
        fit::width(&escape_line(&self.text[row.start..self.cursor]))
    }

    /// The place in `row` that is nearest to `column` and still in that row.
    fn offset(&self, row: &Row, column: usize) -> usize {
        if self.folds.contains(row) {
            return if self.cursor < row.start { row.start } else { row.end };
        }
        let text = &self.text[row.clone()];
        let is_wrapped = self.text[row.end..].chars().next().is_some_and(|next| next != '\n');
        let last = text.grapheme_indices(true).next_back().filter(|_| is_wrapped);
        row.start + fit::prefix(text, column).len().min(last.map_or(text.len(), |(at, _)| at))
    }
}

/// One cell is kept for the cursor at the end of a full row.
fn wrap_width(width: u16) -> usize {
    usize::from(width).saturating_sub(1).max(2)
}
