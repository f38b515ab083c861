//! The floor rules, and the seat that every interface talks to.
//!
//! [`State::step`] is the one place where anything is decided. A [`Seat`] reads a room and acts in
//! it; the terminal, the command line, MCP and HTTP only translate to it and print.

mod act;
mod edited;
mod entry;
pub mod export;
mod file_problem;
mod floor;
mod fork;
mod headline;
mod input;
mod keys;
mod local;
mod local_folder;
mod loop_guard;
pub mod markup;
mod meeting;
mod names;
mod presence;
mod prices;
mod reading;
mod refusal;
mod repair;
mod rewound;
mod search;
mod seat;
mod setup;
mod space;
mod spending;
mod store;
mod template;
mod time;
mod work;
mod writer;

pub use act::{Act, Request};
pub use entry::{Details, Entry, Kind, Origin, Restart, Role};
use file_problem::file_problem;
pub use file_problem::{ROOM_AWAY, altered_problem, away_problem, is_unreadable};
pub use floor::State;
pub use fork::CommonHistory;
pub use keys::key_variables_in;
pub use local::LocalSeat;
pub use meeting::{Budget, Count, Meeting, Order, Phase, SeatUsage, Stage, Status, Tally};
pub use names::{login_name, parse_name};
pub use presence::{Activity, Presence};
pub use prices::use_price_check;
pub use reading::{Page, Query, Withheld, transcript};
pub use refusal::{Refusal, UNKNOWN_OPTION, nameless};
pub use repair::{Repair, Verified};
pub use search::{Found, Search};
pub use seat::{Scope, Seat, Subscription};
pub use setup::Setup;
pub use space::Space;
pub use spending::Spending;
pub use substrate_rooms::{FORMAT, Listener, MAX_BODY_BYTES, Name, use_state_folder};
pub use template::Template;
pub use time::{Time, parse_duration};
pub use work::{Coverage, Work};

/// Fields at their default are left out of files and JSON.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
