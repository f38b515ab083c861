//! A theme as it is written: a palette, and styles such as `bold accent on surface`.

use std::collections::BTreeMap;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use substrate_text::did_you_mean;

use crate::{Role, Theme};

#[derive(Debug, thiserror::Error)]
#[error("The theme `{theme}` cannot be used: {cause}.")]
pub struct Error {
    pub theme: String,
    pub cause: String,
    pub hint: String,
}

impl Error {
    pub(crate) fn new(theme: &str, cause: impl ToString, hint: impl Into<String>) -> Self {
        Self { theme: theme.into(), cause: cause.to_string(), hint: hint.into() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ThemeFile {
    pub inherits: Option<String>,
    palette: BTreeMap<String, String>,
    authors: Vec<String>,
    pub styles: BTreeMap<String, String>,
}

const MODIFIERS: [(&str, Modifier); 6] = [
    ("bold", Modifier::BOLD),
    ("dim", Modifier::DIM),
    ("italic", Modifier::ITALIC),
    ("underlined", Modifier::UNDERLINED),
    ("reversed", Modifier::REVERSED),
    ("crossed-out", Modifier::CROSSED_OUT),
];

const COLOUR_HINT: &str = "Use a name from the palette, a terminal colour such as `red`, a number \
    up to 255, or \"#rrggbb\" in quotes.";

impl ThemeFile {
    /// Colours are looked up only after this, so a changed palette recolours inherited styles.
    pub fn over(self, mut parent: Self) -> Self {
        let lowercase = |(name, value): (String, String)| (name.to_lowercase(), value);
        parent.palette.extend(self.palette.into_iter().map(lowercase));
        parent.styles.extend(self.styles.into_iter().map(lowercase));
        if !self.authors.is_empty() {
            parent.authors = self.authors;
        }
        parent
    }

    pub fn resolve(&self, theme: &str) -> Result<Theme, Error> {
        let roles = || Role::ALL.iter().map(|role| role.name());
        if let Some(odd) = self.styles.keys().find(|name| !roles().any(|role| role == *name)) {
            let hint = format!("{}docs/themes.md lists the roles.", did_you_mean(odd, roles()));
            return Err(Error::new(theme, format!("there is no role `{odd}`"), hint));
        }
        let refuse = |place: &str, word: String| {
            let words = self.palette.keys().map(String::as_str).chain(MODIFIERS.map(|m| m.0));
            let hint = did_you_mean(&word, words) + COLOUR_HINT;
            Error::new(theme, format!("`{word}` in `{place}` is not a colour"), hint)
        };
        let styles = roles().map(|role| {
            let written = self.styles.get(role).map_or("", String::as_str);
            self.style(written).map_err(|word| refuse(role, word))
        });
        let authors = self.authors.iter().map(|word| self.colour(&word.to_lowercase()));
        Ok(Theme {
            styles: styles.collect::<Result<_, _>>()?,
            authors: authors.collect::<Result<_, _>>().map_err(|word| refuse("authors", word))?,
        })
    }

    /// The error is the word that was not understood.
    fn style(&self, written: &str) -> Result<Style, String> {
        let written = written.to_lowercase();
        let mut words = written.split_whitespace();
        let mut style = Style::new();
        while let Some(word) = words.next() {
            match MODIFIERS.iter().find(|(name, _)| *name == word) {
                Some((_, modifier)) => style = style.add_modifier(*modifier),
                None if word == "on" => style.bg = self.colour(words.next().unwrap_or(word))?,
                None => style.fg = self.colour(word)?,
            }
        }
        Ok(style)
    }

    fn colour(&self, word: &str) -> Result<Option<Color>, String> {
        match self.palette.get(word).map_or(word, String::as_str) {
            "default" => Ok(None),
            "" => Err(word.into()),
            value => value.parse().map(Some).map_err(|_| value.into()),
        }
    }
}
