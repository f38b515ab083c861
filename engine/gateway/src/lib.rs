//! Rooms over MCP and HTTP, and the client for a room behind an invite URL.
//!
//! Nothing here decides what may happen in a room: each way in translates to a `Seat`.

mod invite;
mod project;
mod remote;
mod room_api;
pub mod room_mcp;
mod serve;
mod unwritable;
mod waiting;
mod wire;

pub use invite::{DEFAULT_EXPIRY, Grant, Invitation, invite, move_invites, revoke};
pub use project::Project;
pub use remote::{PATIENCE, RemoteSeat, is_invite};
pub use serve::address::DEFAULT_LISTEN;
pub use serve::{Inviter, Server};
pub use substrate_server::http::{allow_many_open_files, is_loopback};
