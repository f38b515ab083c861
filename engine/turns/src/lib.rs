//! The floor rules, and the seat that every interface talks to.
//!
//! [`State::step`] is the one place where anything is decided. A [`Seat`] reads a room and acts in
//! it; the terminal, the command line, MCP and HTTP only translate to it and print.

mod acts;
mod attachment;
mod attempt;
mod council;
mod entry;
pub mod export;
mod floor;
mod hooks;
mod kinds;
pub mod markdown;
mod seats;
mod storage;
mod wording;
pub use wording::markup;
mod meeting;
mod names;
mod space;
mod time;
mod work;

pub use acts::act::{Act, Request};
pub use acts::parameter;
pub use acts::secret_check::{HOLDS_SECRET, OnSecret};
pub use acts::setup::Setup;
pub use acts::table::{ACTS, ActSpec, Remote, Who};
pub use acts::template::Template;
pub use attachment::{Attachment, MAX_ATTACHED_BYTES, MAX_ATTACHMENTS, MediaType, Upload};
pub use attempt::{Attempting, Ranking, SeatEntry, Try};
pub use council::{CouncilResult, CouncilStep, DecidedBy, Position, conclusion_of};
pub use entry::{Derived, Entry};
pub use floor::{OpenRequest, State};
pub use hooks::{Hooks, use_hooks};
pub use kinds::{Attempt, Details, Handover, Kind, Need, Opening, Role, Ruling, SeatChange};
pub use meeting::{
    Budget, Count, Meeting, Order, Origin, Phase, Restart, SeatUsage, Stage, Status, Tally,
};
pub use names::{login_name, parse_name};
pub use seats::local::LocalSeat;
pub use seats::presence::{Activity, Presence};
pub use seats::seat::{Scope, Seat, StepListener, Subscription, TurnSoFar};
pub use seats::spending::Spending;
pub use space::Space;
use storage::file_problem::file_problem;
pub use storage::file_problem::{ROOM_AWAY, altered_problem, away_problem, is_unreadable};
pub use storage::fork::CommonHistory;
pub use storage::keys::key_variables_in;
pub use storage::reading::{Page, Query, Withheld, transcript};
pub use storage::redaction::{Redacted, Redaction};
pub use storage::repair::{Repair, Verified};
pub use storage::search::{Found, Search};
pub use storage::tidying::Ties;
pub use substrate_rooms::{FORMAT, Listener, MAX_BODY_BYTES, Name, use_state_folder};
pub use time::{Time, parse_duration};
pub use wording::citations::cited;
pub use wording::refusal::{Refusal, nameless};
pub use work::{Coverage, Patch, Verdict, Work};

/// Fields at their default are left out of files and JSON.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
