//! The small layers that any screen can open: a list, a question, a line to fill in, a long text.

mod actions;
mod columns;
mod confirm;
mod form;
mod help;
mod pager;
mod picker;
mod prompt;
mod viewport;

pub use actions::Dialog;
pub use columns::{Column, Columns, Compare, Comparison, OnPatch};
pub use confirm::{Confirm, OnYes};
pub use form::{Field, Form};
pub(crate) use help::{help, palette};
pub use pager::Pager;
pub use picker::{Item, Picker};
pub use prompt::Prompt;
pub use viewport::{Rows, Viewport};
