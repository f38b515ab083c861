//! Running drivers as their owner sees them.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use substrate_kernel::Problem;
use substrate_turns::{Name, Seat, Space};

use super::seat::{Driver, approved};
use super::supervisor::{Ended, Supervisor, join};
use super::threads::shared::{Notice, Remote, Shared};
use super::threads::turns_under_way::TurnUnderWay;
use crate::{Definition, Error, Roster};

/// Dropping it stops its runs. Their turns stay open, for whoever attends next.
pub struct Drivers {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<Ended>>,
}

/// Stops the drivers from another thread.
pub struct Stopper(Arc<Shared>);

impl Drivers {
    /// Drives the room's agents, including those seated, defined or approved later.
    pub fn start(
        space: &Space,
        room: &Name,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Self, Problem> {
        let onlooker = space.seat(room, None)?;
        let shared = Shared::new(space, Some(room), notify)?;
        let supervisor = Supervisor::new(shared.clone(), onlooker)?;
        let thread = thread::spawn(move || supervisor.work());
        Ok(Self { shared, thread: Some(thread) })
    }

    /// Drives one seat, with `given` or else with the agent of that name.
    pub fn of_seat(
        space: &Space,
        seat: Arc<dyn Seat>,
        remote: Remote,
        given: Option<Definition>,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Self, Problem> {
        let status = seat.status()?;
        status.ends_wait()?;
        let name = status.you.expect("a seat that can wait has a name");
        let shared = Shared::new(space, (remote == Remote::No).then_some(&status.room), notify)?;
        let agent = approved(&shared, &status.room, &name, given.as_ref())?;
        let driver = Driver::new(shared.clone(), seat.clone(), &agent, given)?;
        let watch = driver.room.waiter.wakeups.follow(&*seat)?;
        let thread = thread::spawn(move || {
            let _watch = watch;
            driver.attend()
        });
        Ok(Self { shared, thread: Some(thread) })
    }

    /// Fails unless some seat of the room has an agent that may run.
    pub fn check(space: &Space, room: &Name) -> Result<(), Problem> {
        let (roster, status) = (Roster::for_room(space, room)?, space.seat(room, None)?.status()?);
        let defined = status.seats.iter().filter(|seat| roster.has(seat));
        let checks = defined.map(|seat| roster.agent(seat)?.if_approved().map(drop));
        checks
            .reduce(|so_far, next| so_far.or_else(|first| next.map_err(|_| first)))
            .unwrap_or_else(|| Err(Error::NobodyToDrive(status.room.clone()).into()))
    }

    /// The seats whose answers are under way, or waiting to be posted.
    pub fn writing(&self) -> Vec<Name> {
        self.turns().into_keys().collect()
    }

    /// The same, with how far each has come.
    pub fn turns(&self) -> HashMap<Name, TurnUnderWay> {
        self.shared.turns.all()
    }

    pub fn stopper(&self) -> Stopper {
        Stopper(self.shared.clone())
    }

    /// Until the room ends, or it is stopped.
    pub fn wait(mut self) -> Ended {
        self.thread.take().map_or(Ok(()), join)
    }
}

impl Drop for Drivers {
    fn drop(&mut self) {
        self.shared.stop();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Stopper {
    pub fn stop(&self) {
        self.0.stop();
    }
}
