//! The terms in which each API's module describes it.

use reqwest::Url;
use serde_json::Value;
use substrate_kernel::Role;

use super::draft::Draft;
use super::{Endpoint, Request};

/// All that differs from one API to the next.
pub(super) struct Dialect {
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

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Framing {
    ServerSentEvents,
    JsonLines,
}
