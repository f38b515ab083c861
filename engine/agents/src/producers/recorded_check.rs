//! The `check` kind, as far as replaying a check's record needs it. Only a room's driver runs one.

use std::sync::Arc;

use futures::FutureExt;
use substrate_bus::{BoxFuture, Effect, Failure, Job, Producer};

pub(super) struct RecordedCheck;

impl Producer for RecordedCheck {
    fn effect(&self) -> Effect {
        Effect::SideEffect
    }

    fn run(self: Arc<Self>, _: Job) -> BoxFuture<'static, Result<(), Failure>> {
        let failure = Failure::new("not_a_seat", "A check runs only as a seat, or in an attempt.");
        std::future::ready(Err(failure.hint("In a topology, use `program`."))).boxed()
    }
}
