//! A run that is under way, as the program that started it holds it.

use std::sync::mpsc::Sender;

use tokio::sync::oneshot;

use super::signal::Signal;
use crate::{Error, Outcome, Record, Result};

/// Dropping it cancels the run.
#[must_use = "dropping a run cancels it"]
pub struct RunHandle {
    pub(super) id: String,
    pub(super) record: Record,
    pub(super) control: Control,
    pub(super) outcome: oneshot::Receiver<Result<Outcome>>,
}

impl RunHandle {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Until the run ends or pauses. By then its record is synced and its producers are gone. A run
    /// that fails is an `Outcome`; an error means that it could not be recorded.
    pub async fn wait(mut self) -> Result<Outcome> {
        (&mut self.outcome).await.unwrap_or(Err(Error::Panicked))
    }
}

impl Drop for RunHandle {
    fn drop(&mut self) {
        self.control.cancel("the program that started it let it go");
    }
}

/// Steers a run from any thread. Once the run is over, it does nothing.
#[derive(Clone)]
pub struct Control(pub(super) Sender<Signal>);

impl Control {
    /// Ends the run for good, and stops its producers.
    pub fn cancel(&self, reason: impl Into<String>) {
        self.send(Signal::Cancel(reason.into()));
    }

    /// Stops its producers, and leaves the run to be resumed.
    pub fn pause(&self, reason: impl Into<String>) {
        self.send(Signal::Pause(reason.into()));
    }

    /// While held, what is under way goes on, but no model, command or tool begins.
    pub fn hold(&self, held: bool) {
        self.send(Signal::Hold(held));
    }

    /// Answers the oldest open question.
    pub fn answer(&self, text: impl Into<String>) {
        self.send(Signal::Answer(text.into()));
    }

    fn send(&self, signal: Signal) {
        let _ = self.0.send(signal);
    }
}
