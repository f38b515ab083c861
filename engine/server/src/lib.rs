//! Listening for HTTP and speaking MCP, for every server that Substrate has.

pub mod http;
pub mod mcp;
