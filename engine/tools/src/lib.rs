//! Sandboxed file and shell tools, in environments that outlive their users.
//!
//! A `Toolbox` gives the tools to this process, and the tool host keeps an `Environment` for each
//! of its clients. The crate knows nothing of rooms or models, and its calls block.

mod allowlist;
mod baseline;
mod cancel;
mod commands;
mod environment;
mod error;
mod executor;
mod journal;
mod outcome;
mod policy;
mod queue;
mod toolbox;
mod tools;
mod writes;

pub use cancel::Cancel;
pub use environment::{Environment, Places};
pub use error::{Error, parse};
pub use journal::{EffectPage, Session};
pub use outcome::{Effect, EffectKind, Outcome, ProblemSchema, now};
pub use policy::{Network, Policy, Process};
pub use toolbox::{Toolbox, check_sandbox};
pub use tools::{Rights, Tool};
