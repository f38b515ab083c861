//! What participants ask for, and the checks on it before it becomes an entry.

pub mod act;
pub mod input;
pub mod loop_guard;
pub mod parameter;
pub mod secret_check;
pub mod setup;
pub mod table;
pub mod template;
