//! How much a model thinks before it answers.

use std::str::FromStr;

use substrate_text::did_you_mean;

use super::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl Effort {
    /// From least to most.
    pub const ALL: [Self; 7] =
        [Self::None, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::XHigh, Self::Max];

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::XHigh => "xhigh",
            Self::Max => "max",
        }
    }

    /// Itself if it is one of `levels`, which are all that `who` has.
    pub(crate) fn among(self, levels: &[Self], who: &str) -> Result<Self, Error> {
        // Of two that are as near, the higher: whoever asks for a little thought wants some.
        let nearest = levels.iter().rev().min_by_key(|level| (**level as u8).abs_diff(self as u8));
        let hint = match nearest {
            Some(level) if *level == self => return Ok(self),
            Some(level) => format!("Did you mean `{}`? It has {}.", level.name(), list(levels)),
            None => "It has no such setting, so leave it out.".into(),
        };
        Err(Error::setting(format!("{who} has no effort `{}`", self.name()), hint))
    }
}

impl FromStr for Effort {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self, Error> {
        let word = typed.trim().to_lowercase();
        Self::ALL.into_iter().find(|level| level.name() == word).ok_or_else(|| {
            let meant = if ["off", "false", "0"].contains(&&*word) { "none" } else { &word };
            let near = did_you_mean(meant, Self::ALL.map(Self::name));
            let hint = format!("{near}The levels are {}.", list(&Self::ALL));
            Error::setting(format!("`{typed}` is not a level of effort"), hint)
        })
    }
}

fn list(levels: &[Effort]) -> String {
    levels.iter().map(|level| level.name()).collect::<Vec<_>>().join(", ")
}
