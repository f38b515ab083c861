//! Wakes a thread that waits for its room to change.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use substrate_kernel::Problem;
use substrate_turns::{Scope, Seat, Subscription};

/// A wake-up means only "look again", so many of them count as one.
pub(in crate::driver) struct Wakeups {
    waker: Waker,
    received: Receiver<()>,
}

#[derive(Clone)]
pub(in crate::driver) struct Waker(SyncSender<()>);

impl Waker {
    pub fn wake(&self) {
        let _ = self.0.try_send(());
    }
}

impl Wakeups {
    pub fn new() -> Self {
        let (waker, received) = mpsc::sync_channel(1);
        Self { waker: Waker(waker), received }
    }

    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Has it woken at each change of the room, until the result is dropped.
    pub fn follow(&self, room: &dyn Seat) -> Result<Subscription, Problem> {
        let waker = self.waker();
        room.watch(Scope::Entries, Arc::new(move || waker.wake()))
    }

    pub fn wait(&self, limit: Duration) {
        let _ = self.received.recv_timeout(limit);
    }
}
