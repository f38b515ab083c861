//! Runs one instance, and turns its error, panic or time-out into its last event.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::task::{Context, Waker};

use futures::FutureExt;
use tokio_util::task::TaskTracker;

use crate::{Failure, Job, Producer, Span};

/// The first poll is made here, on the scheduler's thread, so a producer that has nothing to wait
/// for costs no hand-off. One that waits moves to the runtime.
pub(super) fn launch(
    tasks: &TaskTracker,
    producer: Arc<dyn Producer>,
    job: Job,
    limit: Option<Span>,
) {
    let mut supervised = Box::pin(supervise(producer, job, limit));
    if supervised.poll_unpin(&mut Context::from_waker(Waker::noop())).is_pending() {
        tasks.spawn(supervised);
    }
}

async fn supervise(producer: Arc<dyn Producer>, job: Job, limit: Option<Span>) {
    let grace = producer.grace();
    let work = AssertUnwindSafe(async { producer.run(job.clone()).await }).catch_unwind();
    let mut work = std::pin::pin!(work);
    let deadline = async {
        let Some(limit) = limit else { return std::future::pending().await };
        super::time_limit::run_out(limit.0).await;
        limit
    };
    tokio::select! {
        biased;
        () = job.cancelled() => {}
        limit = deadline => {
            let failure = Failure::new("timed_out", format!("it did not finish within {limit}"));
            job.done(Err(failure.hint("Raise the producer's `timeout`.")));
            job.stop();
        }
        outcome = &mut work => return job.done(outcome.unwrap_or_else(|panic| Err(panicked(&*panic)))),
    }
    if !grace.is_zero() {
        // Its end is on the log already, so how it winds down changes nothing.
        let _ = tokio::time::timeout(grace, work).await;
    }
}

fn panicked(panic: &(dyn std::any::Any + Send)) -> Failure {
    let text = panic
        .downcast_ref::<&str>()
        .copied()
        .or(panic.downcast_ref::<String>().map(String::as_str));
    Failure::new("panicked", format!("it panicked: {}", text.unwrap_or("no message")))
}
