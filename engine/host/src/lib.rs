//! The tool host: keeps environments for other programs, and serves their tools over HTTP, MCP and
//! two brokers. It knows nothing of rooms.

mod artifact;
pub mod broker;
mod error;
mod host;
pub mod http;
pub mod mcp;
pub mod operation;
pub mod request;

pub use error::Error;
pub use host::Host;
