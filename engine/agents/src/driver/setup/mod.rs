//! What a turn's run is given, and what it consists of.

pub(super) mod brief;
pub(super) mod council;
pub(super) mod inputs;
pub(super) mod topology;
