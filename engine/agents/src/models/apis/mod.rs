//! For each API, how a request is written and its stream is read.

pub mod anthropic;
pub mod attachments;
pub mod chat;
pub mod chat_pieces;
pub mod chat_stream;
pub mod gemini;
pub mod ollama;
pub mod responses;

use super::Api;
use super::dialect::Dialect;

pub(super) fn dialect(api: Api) -> &'static Dialect {
    match api {
        Api::Chat => &chat::DIALECT,
        Api::Responses => &responses::DIALECT,
        Api::Anthropic => &anthropic::DIALECT,
        Api::Gemini => &gemini::DIALECT,
        Api::Ollama => &ollama::DIALECT,
    }
}
