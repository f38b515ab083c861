//! What a terminal can show: how many colours, and on what background.

use std::env;

use ratatui::style::Color;
use termprofile::{DetectorSettings, TermProfile};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Depth(TermProfile);

impl Depth {
    pub const NO_COLOUR: Self = Self(TermProfile::NoColor);
    pub const SIXTEEN: Self = Self(TermProfile::Ansi16);
    pub const INDEXED: Self = Self(TermProfile::Ansi256);
    pub const TRUE_COLOUR: Self = Self(TermProfile::TrueColor);

    /// Judged from the environment alone, so it costs no time.
    pub fn of_stdout() -> Self {
        // termprofile takes only some values of NO_COLOR, where the convention takes any.
        if env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            return Self::NO_COLOUR;
        }
        let settings = DetectorSettings::new().enable_tmux_info(false);
        Self(TermProfile::detect(&std::io::stdout(), settings)).max(Self::NO_COLOUR)
    }

    pub(crate) fn reduce(self, colour: Color) -> Option<Color> {
        self.0.adapt_color(colour)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Background {
    Dark,
    Light,
    /// The terminal has not said.
    Unknown,
}

impl Background {
    /// Asks for the background colour. The answer arrives among the keys.
    pub const QUERY: &str = "\x1b]11;?\x07";

    /// Reads the colour in the answer to `QUERY`, such as `rgb:ffff/ffff/dddd`.
    pub fn from_answer(colour: &str) -> Self {
        let channel = |hex: &str| {
            let value = u16::from_str_radix(hex, 16).ok().filter(|_| hex.len() <= 4)?;
            Some(f32::from(value) / ((1u32 << (4 * hex.len())) - 1) as f32)
        };
        let channels = colour.split_once(':').map_or("", |(_, channels)| channels);
        match channels.split('/').map(channel).collect::<Vec<_>>()[..] {
            [Some(red), Some(green), Some(blue), ..] => {
                let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
                if luma > 0.5 { Self::Light } else { Self::Dark }
            }
            _ => Self::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_tells_dark_from_light() {
        assert_eq!(Background::from_answer("rgb:ffff/ffff/dddd"), Background::Light);
        assert_eq!(Background::from_answer("rgb:fd/f6/e3"), Background::Light);
        assert_eq!(Background::from_answer("rgba:0000/2b2b/3636/ffff"), Background::Dark);
        for odd in ["", "?", "rgb://", "rgb:000000000/1/1", "rgb:é/1/1"] {
            assert_eq!(Background::from_answer(odd), Background::Unknown);
        }
    }
}
