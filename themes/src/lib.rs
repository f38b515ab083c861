//! Themes: roles mapped to styles.
//!
//! The front end names roles and never colours. This crate reads the bundled themes and the
//! user's own, and fits them to what the terminal can show. It never talks to the terminal.

mod catalog;
mod file;
mod role;
mod terminal;
mod theme;

pub use catalog::{AUTO, Catalog};
pub use file::Error;
pub use role::Role;
pub use terminal::{Background, Depth};
pub use theme::Theme;
