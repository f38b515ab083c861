//! A theme that is ready to draw with.

use ratatui::style::{Color, Style};
use ratatui::text::Span;

use crate::{Depth, Role};

#[derive(Clone, Debug, PartialEq)]
pub struct Theme {
    /// One for each role, in the order of `Role::ALL`.
    pub(crate) styles: Vec<Style>,
    /// Never empty.
    pub(crate) authors: Vec<Option<Color>>,
}

impl Theme {
    pub fn style(&self, role: Role) -> Style {
        self.styles[role as usize]
    }

    pub fn span(&self, role: Role, text: impl Into<String>) -> Span<'static> {
        Span::styled(text.into(), self.style(role))
    }

    /// The colour of the `index`th author. The colours repeat when there are more authors.
    pub fn author(&self, index: usize) -> Style {
        Style { fg: self.authors[index % self.authors.len()], ..Style::new() }
    }

    pub(crate) fn reduced_to(mut self, depth: Depth) -> Self {
        for style in &mut self.styles {
            style.fg = style.fg.and_then(|colour| depth.reduce(colour));
            style.bg = style.bg.and_then(|colour| depth.reduce(colour));
        }
        for author in &mut self.authors {
            *author = author.and_then(|colour| depth.reduce(colour));
        }
        self
    }

    /// Lets the terminal's own background and text colour show.
    pub(crate) fn on_own_background(mut self) -> Self {
        self.styles[Role::Background as usize] = Style::new();
        self
    }
}
