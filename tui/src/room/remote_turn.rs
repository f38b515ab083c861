//! The turn under way in a room on another machine, as its server tells of it.

use std::sync::Arc;

use parking_lot::Mutex;
use substrate_kernel::TurnSteps;
use substrate_turns::{Name, Seat, Status, Subscription, TurnSoFar};

use crate::app::Cx;

pub(super) struct RemoteTurn {
    /// With the turn's number, as it may be heard of before or after the floor moves.
    latest: Arc<Mutex<TurnSoFar>>,
    _watch: Option<Subscription>,
}

impl RemoteTurn {
    pub fn follow(seat: &dyn Seat, cx: &Cx) -> Self {
        let (latest, waker) = (Arc::new(Mutex::default()), cx.waker());
        let heard = latest.clone();
        let _watch = seat.watch_steps(Box::new(move |so_far| {
            *heard.lock() = so_far;
            waker.wake();
        }));
        Self { latest, _watch }
    }

    /// Always `None` in a room on this machine.
    pub fn steps(&self, status: &Status) -> Option<TurnSteps> {
        let TurnSoFar { turn, steps, .. } = &*self.latest.lock();
        steps.clone().filter(|_| *turn == status.turn)
    }

    pub fn tries(&self) -> Vec<(Name, TurnSteps)> {
        self.latest.lock().tries.clone()
    }
}
