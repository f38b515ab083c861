//! What other threads send to a run's sequencer.

use tokio::sync::OwnedSemaphorePermit;

use crate::{Body, Seq};

pub(super) enum Signal {
    Offer {
        start: Seq,
        body: Body,
        share: Option<OwnedSemaphorePermit>,
    },
    Cancel(String),
    Pause(String),
    Hold(bool),
    Answer(String),
    /// The disk failed a run inside this one.
    Abort(crate::Error),
}
