//! The MCP server, the HTTP proxy, the tool host's API, and their clients.

pub mod host;
pub mod tool_mcp;
