//! Sandboxed file and shell tools, in environments that outlive their users.
//!
//! A `Toolbox` gives the tools to this process; a `Host` keeps environments for other programs.
//! The crate knows nothing of rooms or models, and apart from the brokers its calls block.

mod allowlist;
mod artifact;
mod baseline;
pub mod broker;
mod cancel;
mod commands;
mod environment;
mod error;
mod executor;
mod host;
mod journal;
mod outcome;
mod policy;
mod queue;
pub mod request;
mod toolbox;
mod tools;
mod writes;

pub use cancel::Cancel;
pub use error::Error;
pub use host::Host;
pub use outcome::{Effect, EffectKind, Outcome, ProblemSchema};
pub use policy::{Network, Policy, Process, Rights};
pub use toolbox::{Toolbox, check_sandbox};
pub use tools::Tool;
