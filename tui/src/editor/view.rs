//! The editor on screen: wrapped rows, the cursor's place among them, and scrolling.

use std::ops::Range;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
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
        let lines = self.text.split('\n').take(most.into());
        let rows: usize = lines.map(|line| fit::rows(line, wrap_width(width)).len()).sum();
        rows.min(most.into()) as u16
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
            let text = escape_line(&self.text[row.clone()]);
            frame.render_widget(Line::styled(text, theme.style(Role::Text)), place);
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
            near.start = near.start.checked_sub(1).map_or(0, |at| self.line_around(at).start);
            near.end = self.line_around((near.end + 1).min(self.text.len())).end;
        }
        let width = if self.view.area.is_empty() { u16::MAX } else { self.view.area.width };
        let mut rows = Vec::new();
        let mut start = near.start;
        for line in self.text[near].split('\n') {
            let wrapped = fit::rows(line, wrap_width(width));
            rows.extend(wrapped.into_iter().map(|row| start + row.start..start + row.end));
            start += line.len() + 1;
        }
        let cursor_row = rows.partition_point(|row| row.start <= self.cursor) - 1;
        (rows, cursor_row)
    }

    fn column(&self, row: &Row) -> usize {
        fit::width(&escape_line(&self.text[row.start..self.cursor]))
    }

    /// The place in `row` that is nearest to `column` and still in that row.
    fn offset(&self, row: &Row, column: usize) -> usize {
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
