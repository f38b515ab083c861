//! The terminal front end.
//!
//! `app` runs a stack of layers: screens, and dialogs over them. Each layer has a table of
//! `commands`. The front end shows and translates, and decides nothing about a room or a run.

pub mod app;
pub mod commands;
mod dialogs;
mod diff;
mod editor;
mod figures;
pub mod fit;
pub mod host;
pub mod keys;
pub mod markdown;
mod new_room;
mod pane;
mod plain;
mod replay;
mod room;
mod session;
mod start;
mod steps;
mod welcome;

pub use editor::edit_in;
pub use host::Host;
pub use plain::open_plain;
pub use session::Place;
pub use start::{latest_room, open_room, open_welcome, show_diff, show_run, show_runs};
