//! Follows a remote room with one held request after another, and remembers what it last heard, so
//! that a front end can look at the room without waiting on the network.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use substrate_kernel::Problem;
use substrate_turns::{Activity, Listener, Scope, StepListener, Subscription, TurnSoFar};
use tokio_util::task::AbortOnDropHandle;

use super::link::Link;
use crate::waiting::background;
use crate::wire::{Ask, Snapshot};

const TICK: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// What a seat shares with its watches.
pub struct Shared {
    pub link: Link,
    known: Mutex<Known>,
    /// Keeps announcements in order.
    pub announcing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub struct Known {
    watches: usize,
    latest: Option<Result<Snapshot, Problem>>,
    /// The last entry that this seat wrote. What was heard before it is out of date.
    pub written: u64,
    pub activity: Option<Activity>,
}

struct Watch {
    shared: Arc<Shared>,
    _task: AbortOnDropHandle<()>,
}

impl Shared {
    pub fn new(link: Link) -> Self {
        Self { link, known: Mutex::default(), announcing: tokio::sync::Mutex::default() }
    }

    pub fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock()
    }

    /// What a watch last heard, if one is running.
    pub fn latest(&self) -> Option<Result<Snapshot, Problem>> {
        let known = self.known();
        let latest = known.latest.clone().filter(|_| known.watches > 0)?;
        (!latest.as_ref().is_ok_and(|heard| heard.status.head < known.written)).then_some(latest)
    }
}

pub fn watch(shared: &Arc<Shared>, scope: Scope, listener: Listener) -> Subscription {
    shared.known().watches += 1;
    let (following, ticking) = (follow(shared.clone(), scope, listener.clone()), async move {
        loop {
            tokio::time::sleep(TICK).await;
            listener();
        }
    });
    let task = background().spawn(async { _ = tokio::join!(following, ticking) });
    Box::new(Watch { shared: shared.clone(), _task: AbortOnDropHandle::new(task) })
}

async fn follow(shared: Arc<Shared>, scope: Scope, listener: Listener) {
    let mut seen = None;
    loop {
        let head = seen.as_ref().map(|(head, _)| *head);
        let ask = Ask::Look { seen, activity: shared.known().activity.clone() };
        let heard = shared.link.ask::<Snapshot>(&ask).await;
        seen = heard.as_ref().ok().map(|heard| (heard.status.head, heard.presence.clone()));
        shared.known().latest = Some(heard);
        if scope == Scope::EntriesAndPresence || head != seen.as_ref().map(|(head, _)| *head) {
            listener();
        }
        if seen.is_none() {
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}

pub fn watch_steps(shared: Arc<Shared>, listener: StepListener) -> Subscription {
    Box::new(AbortOnDropHandle::new(background().spawn(async move {
        let mut seen = None;
        loop {
            match shared.link.ask(&Ask::Steps { seen }).await {
                Ok(TurnSoFar { digest, .. }) if seen == Some(digest) => {}
                Ok(so_far) => {
                    seen = Some(so_far.digest);
                    listener(so_far);
                }
                // The room's own watch reports it.
                Err(_) => tokio::time::sleep(TICK).await,
            }
        }
    })))
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut known = self.shared.known();
        known.watches -= 1;
        if known.watches == 0 {
            known.latest = None;
        }
    }
}
