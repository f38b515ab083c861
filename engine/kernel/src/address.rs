//! Where a message comes from and goes to: one actor, or a topic that many follow.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not {what}: {cause}")]
pub struct AddressError {
    text: String,
    what: &'static str,
    cause: &'static str,
}

/// An address: `type/key`, or `type` alone for a singleton. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Actor(Arc<str>);

impl Actor {
    pub fn new(kind: &str, key: impl fmt::Display) -> Result<Self, AddressError> {
        Self::singleton(kind)?;
        format!("{kind}/{key}").parse()
    }

    pub fn singleton(kind: &str) -> Result<Self, AddressError> {
        if kind.contains('/') {
            let cause = "a type can't hold `/`";
            return Err(AddressError { text: kind.into(), what: "an actor", cause });
        }
        kind.parse()
    }

    pub fn system() -> Self {
        Self("system/bootstrap".into())
    }

    pub fn user() -> Self {
        Self("user/default".into())
    }

    /// The type: all that comes before the first `/`.
    pub fn kind(&self) -> &str {
        self.0.split_once('/').map_or(&self.0, |(kind, _)| kind)
    }

    pub fn key(&self) -> Option<&str> {
        self.0.split_once('/').map(|(_, key)| key)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Actor {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let cause = match text.split_once('/') {
            Some(("", _)) => Some("its type is empty"),
            Some((_, "")) => Some("its key is empty"),
            _ => flaw(text),
        };
        match cause {
            Some(cause) => Err(AddressError { text: text.into(), what: "an actor", cause }),
            None => Ok(Self(text.into())),
        }
    }
}

/// A flat channel: a message to it reaches each of its followers. A `/` in it means nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Topic(Arc<str>);

impl Topic {
    /// Where a run's producers say how far they have got.
    pub fn progress(run: &str) -> Result<Self, AddressError> {
        format!("agent.progress/{run}").parse()
    }

    /// Where a run's text goes as it is written.
    pub fn stream(run: &str) -> Result<Self, AddressError> {
        format!("agent.stream/{run}").parse()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Topic {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        match flaw(text) {
            Some(cause) => Err(AddressError { text: text.into(), what: "a topic", cause }),
            None => Ok(Self(text.into())),
        }
    }
}

fn flaw(text: &str) -> Option<&'static str> {
    if text.is_empty() {
        Some("it is empty")
    } else if text.chars().any(|c| c.is_whitespace() || c.is_control()) {
        Some("it holds a space or a control character")
    } else {
        None
    }
}

macro_rules! written_as_text {
    ($($name:ty),*) => {$(
        impl TryFrom<String> for $name {
            type Error = AddressError;

            fn try_from(text: String) -> Result<Self, AddressError> {
                text.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.pad(&self.0)
            }
        }
    )*};
}
written_as_text!(Actor, Topic);

/// In JSON, `{"actor": "judge/1"}` or `{"topic": "news"}`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Actor(Actor),
    Topic(Topic),
}

impl From<Actor> for Target {
    fn from(actor: Actor) -> Self {
        Self::Actor(actor)
    }
}

impl From<Topic> for Target {
    fn from(topic: Topic) -> Self {
        Self::Topic(topic)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Actor(actor) => actor.fmt(out),
            Self::Topic(topic) => write!(out, "topic {topic}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_actor_parses_and_prints() {
        let actor: Actor = "reviewer/a/b".parse().unwrap();
        assert_eq!((actor.kind(), actor.key()), ("reviewer", Some("a/b")));
        assert_eq!(actor.to_string(), "reviewer/a/b");
        assert_eq!(Actor::singleton("judge").unwrap().key(), None);
        assert_eq!(Actor::system().as_str(), "system/bootstrap");
        assert_eq!(Actor::user().as_str(), "user/default");
    }

    #[test]
    fn a_malformed_actor_is_refused_in_json_too() {
        for text in ["", "/key", "kind/", "a b", "a/\n"] {
            assert!(text.parse::<Actor>().is_err(), "{text:?}");
            assert!(serde_json::from_value::<Actor>(text.into()).is_err(), "{text:?}");
        }
        assert!(Actor::new("a/b", 1).is_err());
    }

    #[test]
    fn a_run_has_its_topics() {
        assert_eq!(Topic::progress("7f").unwrap().as_str(), "agent.progress/7f");
        assert_eq!(Topic::stream("7f").unwrap().as_str(), "agent.stream/7f");
    }
}
