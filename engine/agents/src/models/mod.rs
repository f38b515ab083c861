//! Streaming clients for the model APIs, and the providers that serve them.
//!
//! An answer is whole or it is an error: a stream that broke off, or a context that filled up,
//! never passes for a short answer. Dropping a [`Call`] closes its connection.

mod answer;
mod api;
mod apis;
mod blocks;
mod cache;
mod cache_lifetime;
mod call;
mod cost;
mod dialect;
mod draft;
mod effort;
mod endpoint;
mod error;
mod json;
mod provider;
mod request;
mod think_tags;
mod transport;

pub use answer::{Answer, Step};
pub use api::Api;
pub(crate) use apis::anthropic::anthropic_usage;
pub(crate) use apis::attachments::anthropic_block;
pub use cache_lifetime::CacheLifetime;
pub use call::Call;
pub use effort::Effort;
pub(crate) use endpoint::maker;
pub use endpoint::{Endpoint, ModelName};
pub use error::{EFFORT_REFUSED, Error, NO_ACCESS, NO_MODEL, OVERFLOW};
pub(crate) use json::{count, items};
pub use provider::{PROVIDERS, Provider};
pub(crate) use request::without_nulls;
pub use request::{Request, ToolSchema};
pub(crate) use think_tags::without_reasoning;
pub use transport::Connections;
