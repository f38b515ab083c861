//! An entry: one act in a room, as it is stored and as `--json` prints it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use substrate_kernel::Usd;
use substrate_rooms::{Condition, Damage, EntryFile, Error, FORMAT, Name, Room};

use crate::{Order, SeatUsage, Stage, Tally, Time, Work, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: u64,
    pub kind: Kind,
    pub author: Name,
    pub at: Time,
    /// The turn in which it was written.
    pub turn: u64,
    /// The format that it was written in, and so the rules that it is replayed by.
    #[serde(default = "first_format", skip_serializing_if = "is_first_format")]
    pub format: u64,
    #[serde(flatten)]
    pub details: Details,
    #[serde(flatten)]
    pub work: Work,
    /// Its file is no longer as it was written. This is found by reading, and never stored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub altered: bool,
    /// What it holds may not be what was said: it could not be checked, and had no spare copy.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unverified: bool,
    #[serde(default)]
    pub hash: String,
    #[serde(default)]
    pub body: String,
}

/// Entries of format 1 do not state it.
fn first_format() -> u64 {
    1
}

fn is_first_format(format: &u64) -> bool {
    *format == first_format()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Open,
    Message,
    Pass,
    Vote,
    Pause,
    Resume,
    Redirect,
    Skip,
    Seat,
    End,
    Blind,
    Poll,
    Decision,
    Budget,
    Summarize,
    Revert,
}

/// The front matter that only some kinds have.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// On `open` and `redirect`.
    pub topic: Option<String>,
    pub seats: Vec<Name>,
    pub roles: Vec<Role>,
    pub order: Order,
    pub deadline_ms: Option<u64>,
    /// The rounds that a template has planned.
    pub plan: Vec<Stage>,
    pub origin: Option<Origin>,
    /// On `open`, and on the moderator's `message` or `pass`.
    pub rounds: Option<u32>,
    /// Whom the holder nominated.
    pub next: Option<Name>,
    /// Who gets the extra turn of a `redirect` or `summarize`.
    pub to: Option<Name>,
    pub add: Option<Name>,
    pub remove: Option<Name>,
    /// Whose turn a `skip` took.
    pub seat: Option<Name>,
    /// Why `system` skipped or paused.
    pub reason: Option<String>,
    pub options: Vec<String>,
    pub option: Option<String>,
    pub cites: Vec<u64>,
    pub turns: Option<u64>,
    pub tokens: Option<u64>,
    pub usd: Option<Usd>,
    pub time_ms: Option<u64>,
    /// The entry whose changes to the workspace were undone.
    pub reverts: Option<u64>,
    /// The loop guard found that the message only repeats its author.
    pub repeat: bool,
    /// Whose tokens its `usage` is, on an act that stopped driven turns.
    pub stopped: Vec<SeatUsage>,

    // The rest follows from the rules. It is stored so that an entry can be read by itself.
    /// Written in a blind round.
    pub blind: bool,
    /// It stands in for the history before it.
    pub summary: bool,
    /// The result of the poll that this entry closed.
    pub tally: Option<Tally>,
    /// The special round that this entry began.
    pub stage: Option<Stage>,
    /// Why the room paused, or the floor returned early, after this entry.
    pub outcome: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub seat: Name,
    pub role: String,
}

/// Where a fork came from: entry `seq`, with this hash, of `room`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub room: Name,
    pub seq: u64,
    pub hash: String,
    pub forked: Time,
    /// One for this fork, if a time budget was running, and those of the forks that it came from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub restarts: Vec<Restart>,
}

/// The time budget stood still from entry `seq` until a fork was made there, `at` this time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restart {
    pub seq: u64,
    pub at: Time,
}

impl Kind {
    /// What the holder does with a turn.
    pub fn is_answer(self) -> bool {
        matches!(self, Self::Message | Self::Pass | Self::Vote)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Entry {
    /// Not yet given its place in a room.
    pub(crate) fn draft(kind: Kind, author: Name) -> Self {
        let (seq, at, turn, details, work, altered, unverified, hash, body) = Default::default();
        let format = FORMAT;
        Self { seq, kind, author, at, turn, format, details, work, altered, unverified, hash, body }
    }

    /// A pass is left out of the transcript, unless a tally or a new stage came with it.
    pub fn is_visible(&self) -> bool {
        self.kind != Kind::Pass || self.details.tally.is_some() || self.details.stage.is_some()
    }

    /// Links the entry to the one before, which sets its hash.
    pub(crate) fn seal(&mut self, previous: &str) -> EntryFile {
        let body = std::mem::take(&mut self.body);
        let Ok(Value::Object(mut fields)) = serde_json::to_value(&*self) else {
            unreachable!("an entry is a JSON object")
        };
        fields.retain(|key, _| key != "hash" && key != "body");
        let file = EntryFile::seal(previous, fields, body);
        (self.hash, self.body) = (file.hash.clone(), file.body.clone());
        file
    }

    pub(crate) fn from_file(room: &Room, file: EntryFile) -> Result<Self, Error> {
        let seq = file.seq();
        let altered = matches!(file.condition, Condition::FromSpare | Condition::Altered);
        let is_unchecked = matches!(file.condition, Condition::Altered | Condition::Unchecked);
        let entry = match Self::deserialize(&file.fields) {
            Ok(entry) => entry,
            // It keeps its place, so that the entries around it can be read.
            Err(_) if is_unchecked => Self { seq, ..Self::draft(Kind::Message, Name::system()) },
            Err(error) => return Err(room.damaged(seq, Damage::Unreadable(error.to_string()))),
        };
        let unverified = is_unchecked || entry.unverified;
        Ok(Self { altered, unverified, hash: file.hash, body: file.body, ..entry })
    }
}
