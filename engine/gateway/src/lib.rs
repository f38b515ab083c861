//! The MCP server, the HTTP proxy, the tool host's API, and their clients.
//!
//! Nothing here decides what may happen in a room: each way in translates to a `Seat`.

pub mod host;
mod invite;
mod listening;
mod long_head;
mod mcp_stdio;
mod private_file;
mod remote;
mod room_api;
pub mod room_mcp;
mod serve;
pub mod tool_mcp;
mod waiting;
mod wire;

pub use invite::{DEFAULT_EXPIRY, Invitation, invite, revoke};
pub use listening::allow_many_open_files;
pub use remote::{PATIENCE, RemoteSeat, is_invite};
pub use serve::address::{DEFAULT_LISTEN, is_loopback};
pub use serve::{Inviter, Server};
