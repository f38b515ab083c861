//! Questions about a record, answered in words: what happened, why, how two runs differ, and what
//! the topology looks like. The text may hold a producer's words, so a terminal must make it
//! safe with `escape_controls` first.

mod diff;
mod graph;
mod narrate;
mod why;

pub use diff::{Diff, Difference, alike, diff};
pub use graph::{Edge, EdgeKind, Graph, Node};
pub use narrate::{condition, gist, narrate, stop_condition};
pub use why::{Reason, why};
