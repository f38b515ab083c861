//! The sign of a state, which the graph and the panes share.

use ratatui::text::Span;
use substrate_themes::{Role, Theme};

/// How an instance of a producer, or a turn in a room, stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sign {
    Done,
    Passed,
    Cancelled,
    Failed,
    Running,
    Asking,
    #[default]
    Waiting,
}

impl Sign {
    pub const ENDS: [Self; 4] = [Self::Done, Self::Passed, Self::Cancelled, Self::Failed];

    pub fn symbol(self) -> char {
        ['✓', '»', '⊘', '✗', '●', '?', '○'][self as usize]
    }

    pub fn role(self) -> Role {
        match self {
            Self::Done => Role::StateDone,
            Self::Passed => Role::Muted,
            Self::Cancelled => Role::StateCancelled,
            Self::Failed => Role::StateFailed,
            Self::Running => Role::StateRunning,
            Self::Asking => Role::FloorPaused,
            Self::Waiting => Role::StateWaiting,
        }
    }

    pub fn span(self, theme: &Theme) -> Span<'static> {
        theme.span(self.role(), self.symbol())
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Running | Self::Asking)
    }
}
