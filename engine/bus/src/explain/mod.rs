//! Questions about a record, answered in words: what happened, why, how two runs differ, and what
//! the topology looks like. The text may hold a producer's words, so a terminal must make it
//! harmless first.

mod diff;
mod graph;
mod narrate;
mod why;

pub use diff::{Diff, Parting, diff};
pub use graph::{Edge, EdgeKind, Graph, Node};
pub use narrate::{condition, gist, narrate, stop_condition};
pub use why::{Reason, why};

/// On one line, and at most `limit` characters long.
pub fn shortened(text: &str, limit: usize) -> String {
    let spaced =
        text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    cut(&spaced.take(limit + 1).collect::<String>(), limit)
}

pub(crate) fn cut(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        Some(_) => text.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
        None => text.into(),
    }
}
