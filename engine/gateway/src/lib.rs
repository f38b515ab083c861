//! The MCP server, the HTTP proxy, the tool host's API, and their clients.
