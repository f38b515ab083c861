//! One numbered fact of a run. Producers emit some; the scheduler writes its own choices as the
//! rest, so the log alone explains the run.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use substrate_kernel::{Actor, Message, Usage};
use substrate_text::{cut, shortened};

use crate::{Data, DataError, Failure, Result, Spec};

/// An event's place in its record, from 1. It is also its line.
pub type Seq = u64;

pub const FORMAT: u64 = 2;

/// The kinds of event that have a meaning to the bus.
pub mod kind {
    /// `{text}`: a piece of streamed text. With `retract`, the text so far is withdrawn.
    pub const DELTA: &str = "delta";
    /// `{text, …}`: what a model or a person said.
    pub const ANSWER: &str = "answer";
    /// `{model, input, cached, output, reasoning}`: what one model call cost.
    pub const USAGE: &str = "usage";
    /// `{text}`: a line that a command printed.
    pub const TEXT: &str = "text";
    /// `{text}`: its sender waits for a person.
    pub const QUESTION: &str = "question";
    /// The result of a composed run.
    pub const RESULT: &str = "result";
    pub const MESSAGE: &str = "message";

    /// What the scheduler writes about an instance, which triggers and views may follow.
    pub const OF_INSTANCES: [&str; 7] =
        ["started", "finished", "failed", "cancelled", "interrupted", "refused", MESSAGE];
    /// What it writes about the run as a whole.
    pub const OF_RUNS: [&str; 6] =
        ["run_started", "trigger", "paused", "resumed", "stopping", "run_ended"];

    /// What any producer may emit, whatever it declares.
    pub(crate) const ALWAYS_ALLOWED: [&str; 3] = [DELTA, USAGE, QUESTION];

    /// Whether only the scheduler may write this kind.
    pub fn is_reserved(kind: &str) -> bool {
        OF_INSTANCES.contains(&kind) || OF_RUNS.contains(&kind)
    }
}

/// The sender of the scheduler's own events.
pub fn runtime() -> Actor {
    static RUNTIME: LazyLock<Actor> = LazyLock::new(|| "runtime".parse().expect("it is a name"));
    RUNTIME.clone()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub seq: Seq,
    pub at: DateTime<Utc>,
    pub sender: Actor,
    /// For all that an instance sends, its `started` event.
    pub cause: Option<Seq>,
    pub body: Body,
    /// What the views that call Python took from it, so that the record reads without Python.
    pub(crate) views: Option<Data>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    RunStarted(Arc<Header>),
    Trigger(Fired),
    Started(Started),
    Emitted {
        kind: Arc<str>,
        data: Data,
    },
    Message(Arc<Message>),
    /// An event that broke its declared type, and was kept out.
    Refused(Arc<Refused>),
    Finished,
    Failed(Arc<Failure>),
    Cancelled(Halted),
    /// A side effect was under way when its process died. It is never run again.
    Interrupted(Halted),
    Paused(Paused),
    /// Every unfinished instance without side effects starts over here.
    Resumed,
    Stopping(Stopping),
    RunEnded(Arc<Ended>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u64,
    pub run: String,
    pub topology: Spec,
    pub input: serde_json::Map<String, Value>,
    /// Inputs that are stored elsewhere, and only named here.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub references: BTreeMap<String, Reference>,
    /// The registry's options, and the run's labels.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<String, String>,
    /// The model or script that gave the answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_by: Option<String>,
}

impl Header {
    pub(crate) fn is_on_bus(&self) -> bool {
        self.run.contains('@')
    }

    /// In format 1, a message reached only the instances that were running, and none was refused.
    pub(crate) fn has_mailboxes(&self) -> bool {
        self.format >= 2
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    pub reference: Value,
    pub sha256: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fired {
    pub name: Arc<str>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Started {
    /// A copy for readers, when it is small. Every input can be derived again from its route.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::data::from_frame")]
    pub input: Option<Data>,
    pub instance: Actor,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refused {
    pub instance: Actor,
    pub kind: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Halted {
    pub instance: Actor,
    /// The instance's `started` event.
    pub start: Seq,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Paused {
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stopping {
    pub status: Status,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ended<R = Data> {
    pub status: Status,
    pub reason: String,
    pub result: R,
    pub usage: Usage,
    /// In a failed run, the first failure that no trigger acted on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    /// Paused until a person answers.
    Waiting,
    Paused,
    /// Its process died. It can be resumed.
    Crashed,
    Completed,
    Failed,
    Cancelled,
    /// It reached a budget.
    Exhausted,
    /// Only in a list of runs: its record can't be read.
    Damaged,
}

impl Status {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled | Self::Exhausted)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The data of a `usage` event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    #[serde(default)]
    pub model: String,
    #[serde(flatten)]
    pub usage: Usage,
}

impl Event {
    pub fn kind(&self) -> &str {
        self.body.kind()
    }

    /// The payload as it stands in the record, for any kind.
    pub fn data(&self) -> Data {
        // It was written once already, or read from JSON.
        self.body.data().unwrap_or_default()
    }

    /// The payload, if a producer emitted this event with this kind.
    pub fn emitted(&self, wanted: &str) -> Option<&Data> {
        match &self.body {
            Body::Emitted { kind, data } if **kind == *wanted => Some(data),
            _ => None,
        }
    }

    /// Whom it is about: its sender, unless the scheduler wrote it about an instance.
    pub fn subject(&self) -> &Actor {
        match &self.body {
            Body::Started(Started { instance, .. })
            | Body::Cancelled(Halted { instance, .. })
            | Body::Interrupted(Halted { instance, .. }) => instance,
            Body::Refused(refused) => &refused.instance,
            _ => &self.sender,
        }
    }

    /// The `started` event of the instance that it is about, which identifies that instance.
    pub fn start(&self) -> Option<Seq> {
        match &self.body {
            Body::Started(_) => Some(self.seq),
            Body::Cancelled(halted) | Body::Interrupted(halted) => Some(halted.start),
            Body::Emitted { .. } | Body::Refused(_) | Body::Finished | Body::Failed(_) => {
                self.cause
            }
            Body::Message(_) if self.sender.kind() != "user" => self.cause,
            _ => None,
        }
    }

    /// Whether it is a person's answer to a question, which is its cause.
    pub fn is_answer(&self) -> bool {
        matches!(self.body, Body::Message(_))
            && self.sender.kind() == "user"
            && self.cause.is_some()
    }

    /// Whether it is an instance's last event.
    pub fn ends_instance(&self) -> bool {
        use Body::{Cancelled, Failed, Finished, Interrupted};
        matches!(self.body, Finished | Failed(_) | Cancelled(_) | Interrupted(_))
    }
}

impl Body {
    pub fn kind(&self) -> &str {
        match self {
            Self::RunStarted(_) => "run_started",
            Self::Trigger(_) => "trigger",
            Self::Started(_) => "started",
            Self::Emitted { kind, .. } => kind,
            Self::Message(_) => kind::MESSAGE,
            Self::Refused(_) => "refused",
            Self::Finished => "finished",
            Self::Failed(_) => "failed",
            Self::Cancelled(_) => "cancelled",
            Self::Interrupted(_) => "interrupted",
            Self::Paused(_) => "paused",
            Self::Resumed => "resumed",
            Self::Stopping(_) => "stopping",
            Self::RunEnded(_) => "run_ended",
        }
    }

    pub(crate) fn data(&self) -> Result<Data, DataError> {
        match self {
            Self::Emitted { data, .. } => Ok(data.clone()),
            Self::Finished | Self::Resumed => Ok(Data::from_canonical("{}".into())),
            Self::RunStarted(header) => Data::wrapping(header),
            Self::Trigger(fired) => Data::wrapping(fired),
            Self::Started(started) => Data::wrapping(started),
            Self::Message(message) => Data::wrapping(message),
            Self::Refused(refused) => Data::wrapping(refused),
            Self::Failed(failure) => Data::wrapping(failure),
            Self::Cancelled(halted) | Self::Interrupted(halted) => Data::wrapping(halted),
            Self::Paused(paused) => Data::wrapping(paused),
            Self::Stopping(stopping) => Data::wrapping(stopping),
            Self::RunEnded(ended) => Data::wrapping(ended),
        }
    }

    /// The scheduler's event of this kind, or None for a kind that producers emit.
    pub(crate) fn parse(kind: &str, json: &str) -> serde_json::Result<Option<Self>> {
        use serde_json::from_str;
        Ok(Some(match kind {
            "run_started" => Self::RunStarted(from_str(json)?),
            "trigger" => Self::Trigger(from_str(json)?),
            "started" => Self::Started(from_str(json)?),
            kind::MESSAGE => Self::Message(from_str(json)?),
            "refused" => Self::Refused(from_str(json)?),
            "finished" => Self::Finished,
            "failed" => Self::Failed(from_str(json)?),
            "cancelled" => Self::Cancelled(from_str(json)?),
            "interrupted" => Self::Interrupted(from_str(json)?),
            "paused" => Self::Paused(from_str(json)?),
            "resumed" => Self::Resumed,
            "stopping" => Self::Stopping(from_str(json)?),
            "run_ended" => Self::RunEnded(from_str(json)?),
            _ => return Ok(None),
        }))
    }
}

pub(crate) fn timestamp(at: DateTime<Utc>) -> String {
    at.to_rfc3339_opts(chrono::SecondsFormat::Micros, true)
}

/// The same object as in the record, but with a large payload in place.
impl Serialize for Event {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Whole<'a> {
            at: String,
            cause: Option<Seq>,
            data: Data,
            kind: &'a str,
            sender: &'a Actor,
            seq: Seq,
        }
        let Self { seq, cause, ref sender, .. } = *self;
        let (at, data, kind) = (timestamp(self.at), self.data(), self.kind());
        Whole { at, cause, data, kind, sender, seq }.serialize(serializer)
    }
}

/// An event, or its refusal when its data can't be recorded.
pub(crate) fn emission(instance: &Actor, kind: Arc<str>, data: Result<Data, DataError>) -> Body {
    match data {
        Ok(data) => Body::Emitted { kind, data },
        Err(error) => refusal(instance, &kind, &error.to_string()),
    }
}

pub(crate) fn refusal(instance: &Actor, kind: &str, cause: &str) -> Body {
    let (kind, message) = (shortened(kind, 128), cut(cause, 300));
    Body::Refused(Arc::new(Refused { instance: instance.clone(), kind, message }))
}
