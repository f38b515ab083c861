//! The `Seat` interface, its form over local files, and what is known of who is behind each seat.

pub mod local;
pub mod presence;
pub mod seat;
pub mod spending;
