//! What a remote seat and the server say to each other at `POST /s/TOKEN/seat`: the `Seat`
//! interface, as JSON. Other programs have the documented routes.

use serde::{Deserialize, Deserializer, Serialize};
use substrate_kernel::{Class, Hint, HintPart, Problem};
use substrate_turns::{Activity, Entry, Found, Name, Presence, Query, Request, Status};

/// The longest that the server holds a request; proxies cut much longer ones.
pub const HOLD_MS: u64 = 25_000;
const MAX_REASON_CHARACTERS: usize = 500;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "one exists for each request")]
pub enum Ask {
    /// Gives a [`Snapshot`] once it differs from `seen`. Meanwhile the seat shows `activity`.
    Look {
        seen: Option<(u64, Vec<Presence>)>,
        activity: Option<Activity>,
    },
    /// Gives a status.
    Wait {
        timeout_ms: u64,
    },
    /// Gives a `TurnSoFar` once its digest differs from `seen`.
    Steps {
        seen: Option<u64>,
    },
    /// Gives the `TurnSteps` behind an entry.
    StepsOf {
        seq: u64,
    },
    Read(Query),
    /// Gives an `Upload`.
    Attachment {
        seq: u64,
        number: usize,
    },
    Act(Request),
    Announce(Activity),
    Hand(bool),
    /// Gives [`Matches`] from the entries after `after`.
    Search {
        text: String,
        author: Option<Name>,
        after: u64,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub status: Status,
    pub presence: Vec<Presence>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Matches {
    pub found: Vec<Match>,
    pub more: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Match {
    entry: Entry,
    line: String,
    span: std::ops::Range<usize>,
}

/// The command line's error object, with the exit status that it would have.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    error: Problem,
    exit: u8,
    /// The hint in parts, if it names a remedy. One that only a newer server knows stays text.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "or_none")]
    remedy: Vec<HintPart>,
}

/// An activity as it crosses to or from another machine, where its run is unknown.
pub fn abroad(activity: Activity) -> Activity {
    match activity {
        Activity::Writing { .. } => Activity::Writing { run: None },
        // Its remedy is for the machine that the agent is on.
        Activity::Failed { reason, .. } => {
            Activity::failed(format!("{reason:.MAX_REASON_CHARACTERS$}"))
        }
        // It names another room.
        Activity::Queued { .. } => Activity::Queued {
            reason: "The project's files are being changed by another turn.".into(),
        },
        other => other,
    }
}

fn or_none<'de, D: Deserializer<'de>>(parts: D) -> Result<Vec<HintPart>, D::Error> {
    Ok(serde_json::from_value(Deserialize::deserialize(parts)?).unwrap_or_default())
}

impl Match {
    pub fn found_in(self, room: Name) -> Found {
        let span = Some(self.span).filter(|span| self.line.get(span.clone()).is_some());
        Found { room, entry: self.entry, line: self.line, span: span.unwrap_or_default() }
    }
}

impl From<Found> for Match {
    fn from(Found { entry, line, span, .. }: Found) -> Self {
        Self { entry, line, span }
    }
}

impl From<Problem> for Failure {
    fn from(error: Problem) -> Self {
        Self { exit: error.class as u8, remedy: error.hint.typed_parts(), error }
    }
}

impl From<Failure> for Problem {
    fn from(Failure { error, exit, remedy }: Failure) -> Self {
        let classes = [Class::Usage, Class::Refused, Class::TimedOut, Class::Damaged];
        Self {
            class: classes.into_iter().find(|class| *class as u8 == exit).unwrap_or_default(),
            hint: Hint::received(error.hint, remedy),
            ..error
        }
    }
}
