//! The terminal front end.
//!
//! `app` runs a stack of layers: screens, and dialogs over them. Each layer has a table of
//! `commands`. The front end shows and translates, and decides nothing about a room or a run.

pub mod app;
pub mod commands;
pub mod dialogs;
pub mod editor;
pub mod fit;
mod host;
pub mod markdown;
pub mod pane;

pub use host::Host;
