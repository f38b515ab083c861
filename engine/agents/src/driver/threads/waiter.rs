//! How a driver waits: until the room changes, its run ends, a clock runs out, or it must stop.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use substrate_kernel::{Class, Problem};
use substrate_turns::{Seat, Status, Time, is_unreadable};

use super::shared::Shared;
use super::wakeups::Wakeups;

const BETWEEN_TRIES: Duration = Duration::from_secs(1);

/// Why a driver drops what it is doing.
pub(in crate::driver) enum Interruption {
    /// The assignment for the answer has passed.
    Passed,
    /// The room has ended, the seat is gone, or the drivers are stopped.
    Leave,
    /// The turn can't be taken. That goes on record, and the driver stays.
    Failed(Problem),
    /// The driver can't go on.
    Problem(Problem),
}

impl Interruption {
    pub fn failed(error: impl Into<Problem>) -> Self {
        Self::Failed(error.into())
    }
}

impl From<Problem> for Interruption {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

pub(in crate::driver) struct Waiter {
    shared: Arc<Shared>,
    seat: Arc<dyn Seat>,
    pub wakeups: Wakeups,
    /// Why the room could not be read at the last try.
    obstacle: RefCell<Option<Problem>>,
}

impl Waiter {
    pub fn new(shared: Arc<Shared>, seat: Arc<dyn Seat>, wakeups: Wakeups) -> Self {
        Self { shared, seat, wakeups, obstacle: RefCell::default() }
    }

    pub fn take_obstacle(&self) -> Option<Problem> {
        self.obstacle.take()
    }

    pub fn wait_to_retry(&self) {
        self.wakeups.wait(BETWEEN_TRIES);
    }

    pub fn sleep(&self, status: &Status, limit: Option<Duration>) {
        let alarm = status.next_alarm().map(|alarm| alarm.since(Time::now()));
        self.wakeups.wait(alarm.into_iter().chain(limit).min().unwrap_or(Duration::MAX));
    }

    /// Outlasts a server that is down or a disk that is full, so that no answer is lost to either.
    /// A room that git has taken away or tangled may come back as another, so that ends the assignment.
    pub fn retry<T>(
        &self,
        mut call: impl FnMut() -> Result<T, Problem>,
    ) -> Result<T, Interruption> {
        let mut is_reported = false;
        while !self.shared.is_stopped() {
            match call() {
                Err(problem) if is_unreadable(&problem) => {
                    self.obstacle.replace(Some(problem));
                    return Err(Interruption::Passed);
                }
                Err(problem) if problem.class == Class::Failed => {
                    if !std::mem::replace(&mut is_reported, true) {
                        self.shared.warn(&*self.seat, problem);
                    }
                    self.wait_to_retry();
                }
                result => return Ok(result?),
            }
        }
        Err(Interruption::Leave)
    }
}
