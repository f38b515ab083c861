//! The vocabulary that the bus, the agents and the tools share: immutable values that round-trip
//! through JSON. It does no input or output.

mod problem;

pub use problem::{Class, Problem};
