//! Listening for HTTP and speaking MCP on standard input, for the gateway and the tool host alike.

pub mod http;
pub mod mcp_stdio;
