//! Sends a person's message to a run that another process is writing.

use substrate_kernel::Message;

use crate::record::{Delivery, LastRun, Request};
use crate::{Body, Error, Record, Result, Seq, Status};

impl Record {
    /// Returns the message's event, which is on disk by then.
    pub fn send(&self, message: Message) -> Result<Seq> {
        let refused = |cause: &str| Err(Error::Undeliverable(cause.into()));
        let last = LastRun::find(&self.0)?;
        let state = last.state.ok_or_else(|| Error::Empty(self.path().into()))?;
        if state.status().has_ended() {
            return refused("the run has ended");
        }
        if let Some(cause) = state.unreachable(&message.target) {
            return refused(&cause);
        }
        if self.deliver(&Request::Send(message.clone().into()))? == Delivery::NotLive {
            return refused(match state.status() {
                Status::Waiting => "the run has paused for an answer; give that first",
                _ => "no process is at work on the run; resume it first",
            });
        }
        let mut reader = self.reader()?.at(last.end);
        while let Some(event) = reader.read()? {
            if let (Body::Message(sent), None) = (&event.body, event.cause)
                && (&sent.sender, &sent.target) == (&message.sender, &message.target)
            {
                return Ok(event.seq);
            }
        }
        let cause = self.state()?.unreachable(&message.target);
        refused(cause.as_deref().unwrap_or("the run is ending, or its mailboxes are full"))
    }
}
