//! What the screen asks of the thing that it replays, which is a run or a room.

use std::time::Duration;

use substrate_bus::Record;
use substrate_kernel::Problem;
use substrate_themes::Role;

use super::index::{Index, Seq};
pub use super::part::Part;
use super::payload::Payload;

pub trait Source: Send {
    fn index(&self) -> &Index;

    /// Indexes a little more. It is short, since the screen waits for it.
    fn advance(&mut self) -> Progress;

    fn heading(&self) -> Heading;

    /// `cursor` decides how much of a stream has arrived.
    fn row(&mut self, seq: Seq, cursor: Seq) -> Row;

    /// The row that the event is folded into, or its own.
    fn row_of(&self, seq: Seq) -> Seq {
        seq
    }

    fn inspect(&mut self, tab: Tab, seq: Seq) -> Result<Vec<Part>, Problem>;

    /// The event that led to this one.
    fn cause(&mut self, seq: Seq) -> Option<Seq>;

    /// All that the event holds, however large.
    fn whole(&mut self, seq: Seq) -> Result<Payload, Problem>;

    /// The run behind the event: a composed run, or the run of a turn.
    fn nested_run(&mut self, seq: Seq) -> Option<Record>;

    /// Shows `each` a few events from `first` on: the row, what the event is, and what it holds.
    /// Returns the last.
    fn scan(&mut self, first: Seq, each: &mut dyn FnMut(Seq, [&str; 2])) -> Seq;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// There is more to read at once.
    More,
    /// That is all until after the pause.
    Rest { has_news: bool, pause: Duration },
    /// What was indexed no longer holds, and the index has begun again.
    Restarted,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heading {
    pub name: String,
    pub detail: String,
    pub status: String,
    pub status_role: Option<Role>,
    /// More events are on their way.
    pub is_live: bool,
    pub is_room: bool,
    /// Damage, or something else that the user must know of.
    pub notice: Option<(Role, String)>,
    /// What stopped the reading of a record.
    pub damage: Option<Problem>,
    /// Who waits for a person, and what it asks.
    pub question: Option<(String, String)>,
    /// Set for a run.
    pub record: Option<Record>,
    pub can_cancel: bool,
}

/// One event in the list. Its words are not escaped yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub time: String,
    pub who: String,
    /// The node of `who`.
    pub node: Option<usize>,
    pub kind: String,
    pub text: String,
    /// `text` is the end of a stream that is still arriving.
    pub is_streaming: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Data,
    Why,
    Views,
}

impl Tab {
    pub const ALL: [Self; 3] = [Self::Data, Self::Why, Self::Views];
}

/// The start of `text`, for a row.
pub fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(400)]
}
