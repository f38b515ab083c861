//! A topology as plain data. A YAML file and the Rust builder both give this, and the first event
//! of a record holds it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use substrate_text::quantity;

use crate::Mistake;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub about: String,
    /// Defaults for the run's input.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Map<String, Value>,
    /// The type of each kind of event that has one.
    #[serde(skip_serializing_if = "is_default")]
    pub events: BTreeMap<String, Value>,
    pub producers: Vec<ProducerSpec>,
    pub views: Vec<View>,
    pub start: Vec<Launch>,
    pub triggers: Vec<TriggerSpec>,
    pub stop: Stop,
    #[serde(skip_serializing_if = "is_default")]
    pub python: Option<PythonSource>,
}

/// Where a topology's Python functions are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PythonSource {
    /// From the run's folder.
    pub file: String,
    /// The one in that file which declares the topology.
    pub function: String,
}

/// What a producer does to the world, which decides when it may start and what a resume does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Touches nothing, so it need not wait for a sync. After a crash it starts over.
    #[default]
    Pure,
    /// Waits until its start is synced, and starts over after a crash. Its `answer` is its last
    /// word: the bus finishes it there, so no recorded answer is asked for twice.
    Model,
    /// Waits until its start is synced. After a crash it is started again, and picks up its own
    /// progress, as a composed run does.
    Resumable,
    /// Waits until its start is synced. After a crash it is `interrupted`, never run again.
    SideEffect,
}

impl Effect {
    /// From the `effect` of a command or a function. Unless it says so, nothing is run twice.
    pub(crate) fn declared(typed: Option<&str>) -> Result<Self, Mistake> {
        let Some(typed) = typed else { return Ok(Self::SideEffect) };
        match &*typed.to_lowercase().replace(['_', '-', ' '], "") {
            "pure" => Ok(Self::Pure),
            "model" => Ok(Self::Model),
            "resumable" => Ok(Self::Resumable),
            "sideeffect" => Ok(Self::SideEffect),
            _ => {
                let known = ["pure", "model", "resumable", "side_effect"];
                Err(Mistake::unknown("effect", typed, known).at("effect"))
            }
        }
    }
}

/// When a producer's instances take messages.
pub(crate) enum Receiving {
    WhileItRuns,
    AtItsStart,
    /// With the reason, as a clause that follows the producer's name.
    Never(&'static str),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProducerSpec {
    pub name: String,
    /// `emit`, `command`, `human`, `topology`, `rust`, or a registered kind such as `model`.
    pub kind: String,
    pub effect: Effect,
    /// The keys that belong to the kind, its own among them.
    pub settings: Map<String, Value>,
    /// The type of its input.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Option<Value>,
    /// The kinds of event that it may emit; None for any.
    #[serde(skip_serializing_if = "is_default")]
    pub emits: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<Span>,
    /// How many instances may run together. Further launches wait their turn.
    #[serde(skip_serializing_if = "is_default")]
    pub at_once: Option<usize>,
    /// The topics whose messages reach its inbox.
    #[serde(skip_serializing_if = "is_default")]
    pub follows: Option<Vec<String>>,
}

/// The keys that every kind of producer takes. The rest are the kind's own.
pub(crate) const SHARED_KEYS: [&str; 5] = ["input", "emits", "timeout", "at_once", "follows"];

impl ProducerSpec {
    /// The settings as written, with templates still in them.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Mistake> {
        crate::mistake::shaped_among(Value::Object(self.settings.clone()), &SHARED_KEYS)
    }

    /// A record must replay without its producers, so this goes by the kind.
    pub(crate) fn receiving(&self) -> Receiving {
        match (&*self.kind, &self.follows) {
            ("model", _) => Receiving::AtItsStart,
            ("command", None) => Receiving::Never("reads no messages; give it `follows: []`"),
            ("python", None) => Receiving::Never("reads no messages; give it a `job` parameter"),
            ("emit" | "human" | "topology" | "tool" | "program" | "preset" | "acp", _) => {
                Receiving::Never("is of a kind that reads no messages; start it with a trigger")
            }
            _ => Receiving::WhileItRuns,
        }
    }

    /// The same, without the keys `others`, which the kind reads apart.
    pub fn parse_except<T: DeserializeOwned>(&self, others: &[&str]) -> Result<T, Mistake> {
        let mut own = self.settings.clone();
        own.retain(|key, _| !others.contains(&key.as_str()));
        super::mistake::shaped_among(Value::Object(own), &[others, &SHARED_KEYS].concat())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fold {
    #[default]
    Collect,
    Count,
    Last,
    Sum,
    /// `value` computes the next value from `view` and `event`.
    Fold,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    pub name: String,
    pub fold: Fold,
    pub kinds: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub from: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub when: Option<String>,
    /// What to take from each event; its data when None.
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub initial: Value,
}

/// One of the opening set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a name, or a map with `producer`")]
pub struct Launch {
    pub producer: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub each: Option<Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub input: Option<Value>,
    /// What follows the `/` in the instance's address, in place of its number.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map such as `{after: found, start: report}`")]
pub struct TriggerSpec {
    pub name: String,
    #[serde(deserialize_with = "names", skip_serializing_if = "is_default")]
    pub after: Vec<String>,
    #[serde(deserialize_with = "names", skip_serializing_if = "is_default")]
    pub from: Vec<String>,
    #[serde(deserialize_with = "condition", skip_serializing_if = "is_default")]
    pub when: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub once: bool,
    #[serde(deserialize_with = "names", skip_serializing_if = "is_default")]
    pub start: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub each: Option<Value>,
    /// The route.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<Value>,
    #[serde(deserialize_with = "names", skip_serializing_if = "is_default")]
    pub cancel: Vec<String>,
    /// Whether its predicate or route is a Rust function, which a record can't hold.
    #[serde(skip_serializing_if = "is_default")]
    pub rust: bool,
}

/// The termination policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map such as `{after: total}`")]
pub struct Stop {
    #[serde(deserialize_with = "names", skip_serializing_if = "is_default")]
    pub after: Vec<String>,
    #[serde(deserialize_with = "names", skip_serializing_if = "is_default")]
    pub from: Vec<String>,
    #[serde(deserialize_with = "condition", skip_serializing_if = "is_default")]
    pub when: Option<String>,
    /// Ends the run once no event has landed for this long.
    #[serde(skip_serializing_if = "is_default")]
    pub quiet: Option<Span>,
    #[serde(skip_serializing_if = "is_default")]
    pub result: Option<Value>,
    pub max_events: u64,
    pub max_bytes: u64,
    /// Time spent running; pauses are free.
    pub max_time: Span,
    pub max_tokens: u64,
    /// Starts of models.
    pub max_calls: u64,
    /// Starts of commands, tools and composed runs.
    pub max_effects: u64,
}

impl Default for Stop {
    fn default() -> Self {
        Self {
            after: Vec::new(),
            from: Vec::new(),
            when: None,
            quiet: None,
            result: None,
            // A step is four events: trigger, started, what it emits, finished.
            max_events: 5_000_000,
            max_bytes: 2 << 30,
            max_time: Span(Duration::from_secs(24 * 3600)),
            max_tokens: 5_000_000,
            max_calls: 200,
            max_effects: 10_000,
        }
    }
}

impl Stop {
    pub fn has_condition(&self) -> bool {
        !self.after.is_empty() || !self.from.is_empty() || self.when.is_some()
    }
}

/// A length of time: `90s`, `2m 30s`, or a number of seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(pub Duration);

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&quantity::spell(self.0))
    }
}

impl Serialize for Span {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(written: D) -> Result<Self, D::Error> {
        let written = Value::deserialize(written)?;
        let seconds =
            written.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let span = seconds.or_else(|| quantity::duration(written.as_str()?));
        let expected =
            || D::Error::custom(format!("{written} is not a time such as `30s` or `5m`"));
        span.filter(|span| !span.is_zero()).map(Self).ok_or_else(expected)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// One name, or a list of them.
pub(crate) fn names<'de, D: Deserializer<'de>>(written: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(written)? {
        Value::String(name) => Ok(vec![name]),
        other => Vec::deserialize(&other)
            .map_err(|_| D::Error::custom(format!("{other} is not a name or a list of names"))),
    }
}

pub(crate) fn condition<'de, D: Deserializer<'de>>(written: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(written)? {
        Value::String(source) => Ok(Some(source)),
        Value::Bool(constant) => Ok(Some(constant.to_string())),
        _ => Err(D::Error::custom("a condition is one expression; put quotes around `{{ }}`")),
    }
}

/// Letters, digits, `_` and `-`: safe as a folder, in an address and in a graph.
pub(crate) fn is_name(text: &str) -> bool {
    let plain = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    (1..=64).contains(&text.chars().count()) && text.chars().all(plain)
}

/// The key of an instance, from text or a whole number. Frames write it without escapes.
pub(crate) fn instance_key(value: &minijinja::Value) -> Result<String, String> {
    let key =
        if value.is_integer() { Some(value.to_string()) } else { value.as_str().map(Into::into) };
    let is_plain = |c: char| !(c.is_whitespace() || c.is_control() || c == '"' || c == '\\');
    key.filter(|key| (1..=128).contains(&key.len()) && key.chars().all(is_plain)).ok_or_else(|| {
        let shown = substrate_text::shortened(&value.to_string(), 80);
        format!(
            "`{shown}` is no key, which is 1 to 128 bytes without spaces, quotes or backslashes"
        )
    })
}
