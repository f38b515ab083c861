//! The nineteen promises of the bus, one test each, numbered as in the manual.

mod bench;
mod ending;
mod order;
mod records;
mod scheduling;
