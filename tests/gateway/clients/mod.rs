//! The clients that the tests reach a room with.

pub mod browser;
pub mod mcp;
