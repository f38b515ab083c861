//! What lets a room go on, and be repaired, after git or a formatter has changed its files.

pub mod altered;
pub mod copies;
pub mod git;
pub mod histories;
pub mod latest;
pub mod merge;
pub mod spares;
