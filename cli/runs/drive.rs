//! Sees a run through to its end, and pauses it at a signal to stop.

use substrate_bus::{Run, RunHandle};
use substrate_kernel::Problem;
use tokio::signal::unix::{SignalKind, signal};

use super::progress::RunProgress;
use crate::context::{self, Context};

/// Runs until it ends or pauses. A signal to stop pauses it.
pub fn wait(context: &Context, run: Run) -> Result<substrate_bus::Outcome, Problem> {
    let (run, progress) = RunProgress::of(context, run);
    drive(run, progress, |_| {})
}

pub fn drive(
    run: Run,
    progress: RunProgress,
    once_started: impl FnOnce(&RunHandle),
) -> Result<substrate_bus::Outcome, Problem> {
    context::single_thread_runtime()?.block_on(async {
        let listen = |kind| {
            signal(kind)
                .map_err(|error| Problem::failed("signals", error.to_string(), "Try again."))
        };
        let (mut interrupt, mut terminate) =
            (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        let run = run.start()?;
        once_started(&run);
        let control = run.control();
        let mut outcome = std::pin::pin!(run.wait());
        loop {
            tokio::select! {
                outcome = &mut outcome => return Ok(outcome?),
                _ = interrupt.recv() => control.pause("it was interrupted"),
                _ = terminate.recv() => control.pause("it was asked to terminate"),
                () = progress.show() => {}
            }
        }
    })
}
