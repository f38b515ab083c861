//! Models, commands and coding agents as producers, and the driver that seats them.

pub mod models;
