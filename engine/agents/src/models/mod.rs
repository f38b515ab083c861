//! Streaming clients for the model APIs, and the providers that serve them.
//!
//! An answer is whole or it is an error: a stream that broke off, or a context that filled up,
//! never passes for a short answer. Dropping a [`Call`] closes its connection.

mod api;
mod apis;
mod blocks;
mod cache;
mod call;
mod cost;
mod draft;
mod effort;
mod endpoint;
mod error;
mod provider;
mod request;
mod think_tags;
mod transport;

pub use api::Api;
pub(crate) use apis::anthropic::anthropic_usage;
pub use cache::CacheLifetime;
pub use call::{Call, Step};
pub use draft::Answer;
pub(crate) use draft::{count, items};
pub use effort::Effort;
pub use endpoint::{Endpoint, ModelName};
pub use error::{EFFORT_REFUSED, Error, NO_ACCESS, NO_MODEL, OVERFLOW};
pub use provider::{PROVIDERS, Provider};
pub(crate) use request::without_nulls;
pub use request::{Request, ToolSchema};
pub(crate) use think_tags::without_reasoning;
pub use transport::Connections;
