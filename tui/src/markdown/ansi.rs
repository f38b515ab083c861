//! Markdown as coloured text, for commands that print to a terminal.

use std::fmt::Write;

use ratatui::backend::IntoCrossterm;
use substrate_themes::Theme;

use super::{blocks, highlight};

/// Every row ends with a line break and leaves no style switched on.
pub fn to_ansi(markdown: &str, width: usize, theme: &Theme) -> String {
    let mut text = String::new();
    for row in blocks::render(markdown, width, theme, &highlight::tokens, &|_| None) {
        for span in row.spans {
            let _ = write!(text, "{}", span.style.into_crossterm().apply(span.content));
        }
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use substrate_themes::{Background, Catalog, Depth};

    use super::*;

    #[test]
    fn styles_become_escapes_and_nothing_else_does() {
        let mono = Catalog::new(None, Depth::NO_COLOUR).load("mono", Background::Dark).unwrap();
        assert_eq!(to_ansi("a **b** \x1b[2J", 80, &mono), "a \x1b[1mb\x1b[0m ␛[2J\n");
    }
}
