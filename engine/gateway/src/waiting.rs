//! Waiting on a room without a thread, so that a server can hold thousands of waits.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use substrate_kernel::Problem;
use substrate_turns::{Activity, Scope, Seat, Status, Time};
use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};
use tokio::sync::Notify;
use tokio::time::Instant;

/// Until it is the seat's turn, the room has ended, `is_needed` holds or the time is up. The status
/// says which.
pub async fn for_turn(
    seat: &dyn Seat,
    timeout: Duration,
    is_needed: impl Fn(&Status) -> bool,
) -> Result<Status, Problem> {
    let mut announced = false;
    let status = until(seat, Scope::Entries, timeout, |status| {
        let is_over = status.ends_wait()? || is_needed(status);
        if !is_over && !std::mem::replace(&mut announced, true) {
            seat.announce(Activity::Waiting);
        }
        Ok(is_over)
    })
    .await?;
    if status.your_turn {
        seat.announce(Activity::Writing { run: None });
    }
    Ok(status)
}

/// The status that satisfied `is_over`, or the one that held when the time was up.
pub async fn until(
    seat: &dyn Seat,
    scope: Scope,
    timeout: Duration,
    mut is_over: impl FnMut(&Status) -> Result<bool, Problem>,
) -> Result<Status, Problem> {
    let give_up = Instant::now() + timeout;
    let changed = Arc::new(Notify::new());
    let listener = changed.clone();
    // Before the first look, so that no change falls between the two.
    let _watch = seat.watch(scope, Arc::new(move || listener.notify_one()))?;
    loop {
        let status = seat.keep_time()?;
        let left = give_up.saturating_duration_since(Instant::now());
        if is_over(&status)? || left.is_zero() {
            return Ok(status);
        }
        let alarm = status.next_alarm().map_or(left, |alarm| alarm.since(Time::now()));
        let _ = tokio::time::timeout(left.min(alarm), changed.notified()).await;
    }
}

/// For work that may wait on a lock, a sync or a long scan. It runs on this thread, as handing it to
/// another would add to every turn; a server's other connections move on without it.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    // Tokio compiles a whole task for each type of closure, so it is given only one type.
    fn run(work: Box<dyn FnOnce() + '_>) {
        match Handle::current().runtime_flavor() {
            RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
            // One thread serves one client.
            _ => work(),
        }
    }
    let mut result = None;
    run(Box::new(|| result = Some(work())));
    result.expect("the work has run")
}

/// One thread for the connections of a process that has no runtime of its own.
pub fn background() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        runtime.expect("a thread can be started")
    });
    &RUNTIME
}
