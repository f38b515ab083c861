//! The vocabulary that the bus, the agents and the tools share: immutable values that round-trip
//! through JSON. It does no input or output.

mod address;
mod chat;
mod hint;
mod key_forms;
mod message;
mod problem;
mod remedy;
mod secrets;
mod steps;
mod usage;
mod usd;

pub use address::{Actor, AddressError, Target, Topic};
pub use chat::{Block, ChatMessage, Role, ToolCall, ToolResult};
pub use hint::{Hint, HintPart};
pub use key_forms::FoundKey;
pub use message::{Message, Payload};
pub use problem::{Class, Problem};
pub use remedy::{Remedy, RoomCommand};
pub use secrets::Secrets;
pub use steps::{StepFeed, TurnStep, TurnStepKind, TurnStepState, TurnSteps};
pub use usage::Usage;
pub use usd::Usd;
