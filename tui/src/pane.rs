//! The frames that all screens and dialogs are drawn in, so that they look alike.

use ratatui::Frame;
use ratatui::layout::{Constraint, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding};
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use crate::fit;

/// A rounded frame with a title. The pane that gets the keys stands out.
pub fn block(title: &str, focused: bool, theme: &Theme) -> Block<'static> {
    let (border, heading) = if focused {
        (Role::BorderFocused, Role::TitleFocused)
    } else {
        (Role::Border, Role::Title)
    };
    let block =
        Block::bordered().border_type(BorderType::Rounded).border_style(theme.style(border));
    if title.is_empty() {
        return block;
    }
    block.title(label(vec![theme.span(heading, escape_line(title))]))
}

/// Draws a padded frame, with `aside` in its top edge if there is room, and returns its inside.
pub fn framed(
    frame: &mut Frame,
    area: Rect,
    title: &str,
    aside: Vec<Span<'static>>,
    focused: bool,
    theme: &Theme,
) -> Rect {
    let room = usize::from(area.width).saturating_sub(fit::width(title) + 8);
    let mut block = block(title, focused, theme).padding(Padding::horizontal(1));
    if !aside.is_empty() && room > 4 {
        block = block.title(label(fit::cut(aside, room).spans).right_aligned());
    }
    let inside = block.inner(area);
    frame.render_widget(block, area);
    inside
}

/// Text to set into a frame's edge.
pub fn label(spans: Vec<Span<'static>>) -> Line<'static> {
    let padded = [vec![Span::raw(" ")], spans, vec![Span::raw(" ")]].concat();
    Line::from(padded).style(Style::new().not_dim().not_bold())
}

/// Clears and frames a dialog in the middle of `area`. The size, and the result, are its inside.
pub fn dialog(frame: &mut Frame, area: Rect, title: &str, size: (u16, u16), theme: &Theme) -> Rect {
    let faded =
        Style::reset().patch(theme.style(Role::Background)).patch(theme.style(Role::Backdrop));
    frame.buffer_mut().set_style(area, faded);
    dialog_over_view(frame, area, title, size, theme)
}

/// A dialog that does not fade the screen behind it.
pub fn dialog_over_view(
    frame: &mut Frame,
    area: Rect,
    title: &str,
    size: (u16, u16),
    theme: &Theme,
) -> Rect {
    let outer = area.centered(
        Constraint::Length(size.0.saturating_add(4)),
        Constraint::Length(size.1.saturating_add(2)),
    );
    overlay(frame, outer, block(title, true, theme), theme)
}

/// Draws `block` over whatever is there, and returns its inside.
pub fn overlay(frame: &mut Frame, outer: Rect, block: Block, theme: &Theme) -> Rect {
    // A wide letter that reaches under the left edge would push the row aside.
    for y in outer.top()..outer.bottom() {
        let before = outer.x.checked_sub(1).and_then(|x| frame.buffer_mut().cell_mut((x, y)));
        if let Some(cell) = before.filter(|cell| fit::width(cell.symbol()) > 1) {
            cell.set_symbol(" ");
        }
    }
    let style = theme.style(Role::Background).patch(theme.style(Role::Overlay));
    let block = block.style(style).padding(Padding::horizontal(1));
    let inside = block.inner(outer);
    frame.render_widget(Clear, outer);
    frame.render_widget(block, outer);
    inside
}

/// Draws rows from the top of `area`, as many as fit.
pub fn rows<'a>(frame: &mut Frame, area: Rect, rows: impl IntoIterator<Item = &'a Line<'a>>) {
    for (row, line) in area.rows().zip(rows) {
        frame.render_widget(line, row);
    }
}

/// A `scrollbar` for a list: which of `count` rows are in view from `top`.
pub fn list_scrollbar(frame: &mut Frame, list: Rect, top: usize, count: usize, theme: &Theme) {
    let height = usize::from(list.height);
    let share = |row: usize| row as f64 / count as f64;
    if count > height {
        scrollbar(frame, list, share(top), share(top + height), theme);
    }
}

/// Marks in the frame's edge, a cell of padding right of `inside`, which part is in view. `start`
/// and `end` go from 0 to 1.
pub fn scrollbar(frame: &mut Frame, inside: Rect, start: f64, end: f64, theme: &Theme) {
    let track = Rect { x: inside.right() + 1, width: 1, ..inside };
    if inside.is_empty() || (start <= 0.0 && end >= 1.0) {
        return;
    }
    let height = f64::from(track.height);
    let length = ((end - start) * height).round().clamp(1.0, height);
    let top = (start / (1.0 - (end - start)).max(f64::EPSILON) * (height - length)).round();
    for y in (top as u16..(top + length) as u16).take_while(|y| *y < track.height) {
        if let Some(cell) = frame.buffer_mut().cell_mut((track.x, track.y + y)) {
            cell.set_symbol("┃").set_style(theme.style(Role::Muted));
        }
    }
}

/// The first row to show so that `chosen` is in view, moving as little as it can from `top`.
pub fn keep_in_view(top: usize, chosen: usize, height: usize) -> usize {
    top.min(chosen).max((chosen + 1).saturating_sub(height.max(1)))
}

/// The row of a list, drawn from `top`, that the mouse is on.
pub fn row_at(list: Rect, top: usize, at: Position) -> Option<usize> {
    list.contains(at).then(|| top + usize::from(at.y - list.y))
}

/// The place `by` further on among `count`, going round from the last to the first.
pub fn cycle(at: usize, by: isize, count: usize) -> usize {
    (at as isize + by).rem_euclid(count.max(1) as isize) as usize
}
