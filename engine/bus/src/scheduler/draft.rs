//! An event that is decided, and not yet on the log.

use substrate_kernel::Actor;

use crate::event::runtime;
use crate::{Body, Event, Seq};

/// An event without its number and time.
#[derive(Debug, PartialEq)]
pub(crate) struct Draft {
    pub sender: Actor,
    pub cause: Option<Seq>,
    pub body: Body,
}

impl Draft {
    pub fn scheduled(cause: Option<Seq>, body: Body) -> Self {
        Self { sender: runtime(), cause, body }
    }

    pub fn is(&self, event: &Event) -> bool {
        (&self.sender, self.cause, &self.body) == (&event.sender, event.cause, &event.body)
    }

    pub fn numbered(self, seq: Seq, at: chrono::DateTime<chrono::Utc>) -> Event {
        Event { seq, at, sender: self.sender, cause: self.cause, body: self.body, views: None }
    }
}
