//! The clients that the tests reach a room with.

pub mod browser;
pub mod chromium;
pub mod firefox;
pub mod mcp;
pub mod nginx;
