//! Sandboxed file and shell tools, in environments that outlive their users.
//!
//! A `Toolbox` gives the tools to this process; a `Host` keeps environments for other programs;
//! a `History` keeps what each turn in a room changed. The crate knows nothing of rooms or models,
//! and apart from the brokers its calls block.

mod allowlist;
mod artifact;
mod baseline;
pub mod broker;
mod cancel;
mod commands;
mod durable;
mod environment;
mod error;
mod executor;
mod history;
mod host;
mod journal;
mod outcome;
mod policy;
mod protection;
mod queue;
pub mod request;
mod sandbox;
mod stamp;
mod toolbox;
mod tools;
mod tracker;
mod walk;
mod watch;
mod workspace;
mod writes;

pub use cancel::Cancel;
pub use error::Error;
pub use history::{Direction, FileChange, History, Preview, Vigil, WritingTurn};
pub use host::Host;
pub use outcome::{Effect, EffectKind, Outcome, ProblemSchema};
pub use policy::{Network, Policy, Process, Rights};
pub use protection::{SECRET_PATTERNS, credentials, is_closed};
pub use sandbox::{enclosure, frozen_enclosure, read_only_enclosure};
pub use toolbox::{Toolbox, check_sandbox};
pub use tools::Tool;
