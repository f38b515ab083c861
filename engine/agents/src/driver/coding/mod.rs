//! The turns that are about patches and verdicts.

pub(super) mod attempt;
pub(super) mod check;
