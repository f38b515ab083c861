//! How the drivers' threads wait, and what they share.

pub(super) mod shared;
pub(super) mod turns_under_way;
pub(super) mod waiter;
pub(super) mod wakeups;
