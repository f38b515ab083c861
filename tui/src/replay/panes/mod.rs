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

use substrate_themes::Theme;

use super::feed::Indexed;
use super::index::Seq;
use super::source::Heading;

/// What every pane draws from.
pub struct Scene<'a> {
    pub indexed: &'a mut Indexed,
    pub heading: &'a Heading,
    pub cursor: Seq,
    pub theme: &'a Theme,
}
