//! For each API, how a request is written and its stream is read.

pub mod anthropic;
pub mod chat;
pub mod chat_stream;
pub mod gemini;
pub mod ollama;
pub mod responses;
