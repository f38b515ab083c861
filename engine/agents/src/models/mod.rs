//! Streaming clients for OpenAI-compatible servers, Anthropic, Gemini and Ollama.
//!
//! An answer is whole or it is an error: a stream without its end marker, or a context that
//! filled up, never passes for a short answer. Dropping a [`Call`] closes its connection.

mod anthropic;
mod call;
mod draft;
mod endpoint;
mod error;
mod gemini;
mod ollama;
mod openai;
mod request;
mod transport;

pub(crate) use anthropic::anthropic_usage;
pub use call::{Call, Step};
pub use draft::Answer;
pub(crate) use draft::{count, items};
pub use endpoint::{Endpoint, ModelName, Provider};
pub use error::{Error, NO_ACCESS, OVERFLOW};
pub(crate) use request::without_nulls;
pub use request::{Request, ToolSchema};
pub use transport::Connections;

use reqwest::Url;
use serde_json::Value;

/// All that differs from one provider's API to the next.
struct Dialect {
    url: fn(&Endpoint) -> Url,
    /// The header that carries the key, and what stands before the key in it.
    key_header: (&'static str, &'static str),
    headers: &'static [(&'static str, &'static str)],
    body: fn(&Endpoint, &Request) -> Value,
    framing: transport::Framing,
    /// Adds one event of the stream to the answer.
    read: fn(&mut draft::Draft, &Value),
}

impl Provider {
    fn dialect(self) -> &'static Dialect {
        match self {
            Self::OpenAi => &openai::DIALECT,
            Self::Anthropic => &anthropic::DIALECT,
            Self::Gemini => &gemini::DIALECT,
            Self::Ollama => &ollama::DIALECT,
        }
    }
}
