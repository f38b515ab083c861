//! The panes of the replay screen. Each draws what holds at the cursor, and remembers only where it
//! has scrolled to and what a click would hit.

mod axis;
mod events;
mod inspector;
mod lanes;
mod outline;
pub mod scrubber;

pub use events::Events;
pub use inspector::Inspector;
pub use lanes::Lanes;
pub use outline::Outline;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use ratatui::widgets::{Block, Padding};
use substrate_themes::Theme;

use super::feed::Fed;
use super::index::Seq;
use super::story::Heading;
use crate::{fit, pane};

/// What every pane draws from.
pub struct Scene<'a> {
    pub fed: &'a mut Fed,
    pub heading: &'a Heading,
    pub cursor: Seq,
    pub theme: &'a Theme,
}

/// Draws a pane's frame, with `aside` in its top edge if there is room, and returns its inside.
pub fn framed(
    frame: &mut Frame,
    area: Rect,
    block: Block,
    title: &str,
    aside: Vec<Span<'static>>,
) -> Rect {
    let room = usize::from(area.width).saturating_sub(fit::width(title) + 8);
    let mut block = block.padding(Padding::horizontal(1));
    if !aside.is_empty() && room > 4 {
        block = block.title(pane::label(fit::cut(aside, room).spans).right_aligned());
    }
    let inside = block.inner(area);
    frame.render_widget(block, area);
    inside
}

/// Exactly `width` cells.
pub fn column(span: Span<'static>, width: usize) -> Vec<Span<'static>> {
    fit::spread(vec![span], Vec::new(), width).spans
}
