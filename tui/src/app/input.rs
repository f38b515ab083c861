//! What the user did, for a layer to take.

use crossterm::event::MouseEvent;

use crate::commands::Key;

/// Input that is no command's key.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Key(Key),
    /// With LF line ends.
    Paste(String),
    Mouse(MouseEvent),
}
