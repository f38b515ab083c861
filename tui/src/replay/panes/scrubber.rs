//! The whole history as one line, with the cursor and the places of trouble on it.

use ratatui::Frame;
use ratatui::layout::Rect;
use substrate_themes::{Role, Theme};

use crate::replay::index::{Index, Seq};

pub fn draw(frame: &mut Frame, area: Rect, index: &Index, cursor: Seq, theme: &Theme) {
    let (last, width) = (u64::from(index.last()), u64::from(area.width));
    let column =
        |seq: Seq| (u64::from(seq.max(1) - 1) * width.saturating_sub(1) / (last.max(2) - 1)) as u16;
    let mut put = |x: u16, symbol: char, role: Role| {
        if let Some(cell) =
            frame.buffer_mut().cell_mut((area.x + x, area.y)).filter(|_| !area.is_empty())
        {
            cell.set_char(symbol).set_style(theme.style(role));
        }
    };
    let here = column(cursor);
    for x in 0..area.width {
        if x < here { put(x, '━', Role::ScrubberPlayed) } else { put(x, '─', Role::Scrubber) }
    }
    // Decisions are marked only while they can be told apart.
    if index.decisions.len() <= usize::from(area.width / 3) {
        for x in index.decisions.iter().map(|seq| column(*seq)) {
            if x < here {
                put(x, '┯', Role::ScrubberPlayed)
            } else {
                put(x, '┬', Role::Scrubber)
            }
        }
    }
    let mut troubles = &index.troubles[..];
    while let Some(&seq) = troubles.first() {
        put(column(seq), '✗', Role::StateFailed);
        troubles = &troubles[troubles.partition_point(|it| column(*it) <= column(seq))..];
    }
    put(here, '●', Role::ScrubberCursor);
}

/// The event under the screen's column `x`.
pub fn seq_at(area: Rect, x: u16, last: Seq) -> Seq {
    let span = u64::from(area.width.max(2) - 1);
    let offset = u64::from(x.saturating_sub(area.x)).min(span);
    1 + (offset * u64::from(last.max(1) - 1)).div_ceil(span) as Seq
}
