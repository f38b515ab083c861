//! The page that a browser gets for an invite. All of it is rendered here, and works as a plain
//! form. The script in `script/` only fetches the same parts as they change, and keeps drafts.

mod assets;
mod buttons;
mod cursor;
mod diff;
mod entries;
mod forms;
mod live;
mod present;
mod room;
mod turn;
mod unavailable;

pub use diff::show_diff;
pub use forms::submit;
pub use live::next_update;
pub use room::show;
pub use turn::show_steps;
pub use unavailable::unavailable;
