//! The APIs that models are asked through.

use std::str::FromStr;

use reqwest::Url;
use serde_json::Value;
use substrate_kernel::Role;
use substrate_text::did_you_mean;

use super::apis::{anthropic, chat, gemini, ollama, responses};
use super::draft::Draft;
use super::transport::Framing;
use super::{Endpoint, Error, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's Chat Completions, which most servers speak.
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

/// All that differs from one API to the next.
pub(super) struct Dialect {
    pub name: &'static str,
    pub url: fn(&Endpoint) -> Url,
    /// The header that carries the key, and what stands before the key in it.
    pub key_header: (&'static str, &'static str),
    pub headers: &'static [(&'static str, &'static str)],
    /// Whether a block that Substrate does not know is one of the API's own, to send as it is.
    pub is_native: fn(Role, &Value) -> bool,
    pub body: fn(&Endpoint, &Request) -> Value,
    pub framing: Framing,
    /// Adds one event of the stream to the answer.
    pub read: fn(&mut Draft, &Value),
}

impl Api {
    pub const ALL: [Self; 5] =
        [Self::Chat, Self::Responses, Self::Anthropic, Self::Gemini, Self::Ollama];

    pub(super) fn dialect(self) -> &'static Dialect {
        match self {
            Self::Chat => &chat::DIALECT,
            Self::Responses => &responses::DIALECT,
            Self::Anthropic => &anthropic::DIALECT,
            Self::Gemini => &gemini::DIALECT,
            Self::Ollama => &ollama::DIALECT,
        }
    }

    pub fn name(self) -> &'static str {
        self.dialect().name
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
