//! Gives each author one colour, in the order of the seats, for as long as the room is open.

use ratatui::style::Style;
use ratatui::text::Span;
use substrate_themes::{Role, Theme};
use substrate_turns::{Name, Status};

#[derive(Default)]
pub(super) struct Authors(Vec<Name>);

impl Authors {
    pub fn of(status: &Status) -> Self {
        Self(status.participants().cloned().collect())
    }

    pub fn colour(&mut self, name: &Name, theme: &Theme) -> Style {
        let index = self.0.iter().position(|known| known == name).unwrap_or_else(|| {
            self.0.push(name.clone());
            self.0.len() - 1
        });
        theme.author(index)
    }

    pub fn name(&mut self, name: &Name, theme: &Theme) -> Span<'static> {
        Span::styled(
            name.to_string(),
            theme.style(Role::EntryAuthor).patch(self.colour(name, theme)),
        )
    }
}
