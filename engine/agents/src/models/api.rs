//! The APIs that models are asked through.

use std::str::FromStr;

use substrate_text::did_you_mean;

use super::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's Chat Completions, which most servers speak.
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

impl Api {
    pub const ALL: [Self; 5] =
        [Self::Chat, Self::Responses, Self::Anthropic, Self::Gemini, Self::Ollama];

    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
        }
    }

    pub(super) fn is_openai(self) -> bool {
        matches!(self, Self::Chat | Self::Responses)
    }
}

/// Reads `--api`. The other APIs are chosen by naming their provider.
impl FromStr for Api {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self, Error> {
        let choices = [Self::Responses, Self::Chat];
        let found = choices.into_iter().find(|api| api.name().eq_ignore_ascii_case(typed.trim()));
        found.ok_or_else(|| {
            let meant = if typed.to_lowercase().contains("complet") { "chat" } else { typed };
            let near = did_you_mean(meant, choices.map(Self::name));
            Error::setting(
                format!("`{typed}` is not an API to choose"),
                format!("{near}Write `responses` or `chat`, or leave it to the provider."),
            )
        })
    }
}
