//! Running drivers as their owner sees them, and what their threads share.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use substrate_kernel::{Problem, hint};
use substrate_turns::{Activity, Entry, Name, Seat, Space};
use substrate_workspace::History;
use tokio::runtime::Runtime;

use super::Driver;
use super::supervisor::Supervisor;
use super::waiter::{Waker, Wakeups};
use crate::{Definition, Error, Roster};

/// Something that a driver did or met.
#[derive(Clone, Debug)]
pub struct Notice {
    pub seat: Name,
    /// Follows the seat's name, to make a sentence.
    pub text: String,
    pub problem: Option<Problem>,
    pub entry: Option<Entry>,
}

/// Whether a seat's room is in the attending space, or behind an invite URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remote {
    No,
    Yes,
}

pub(super) type Ended = Result<(), Problem>;

/// Dropping it stops its runs. Their turns stay open, for whoever attends next.
pub struct Drivers {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<Ended>>,
}

/// Stops the drivers from another thread.
pub struct Stopper(Arc<Shared>);

pub(super) struct Shared {
    pub space: Space,
    pub is_local: bool,
    pub runtime: Runtime,
    notify: Box<dyn Fn(Notice) + Send + Sync>,
    is_stopped: AtomicBool,
    /// By seat; the supervisor's own has none.
    wakers: Mutex<HashMap<Option<Name>, Waker>>,
    writing: Mutex<HashSet<Name>>,
    /// One for all seats, as it holds an index of the project.
    history: Mutex<Option<History>>,
}

impl Drivers {
    /// Drives the room's agents, including those seated, defined or approved later.
    pub fn start(
        space: &Space,
        room: &Name,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Self, Problem> {
        let onlooker = space.seat(room, None)?;
        let shared = Shared::new(space, Remote::No, notify)?;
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
        let shared = Shared::new(space, remote, notify)?;
        let agent = super::approved(&shared, &name, given.as_ref())?;
        let driver = Driver::new(shared.clone(), seat.clone(), &agent, given)?;
        let watch = driver.waiter.wakeups.follow(&*seat)?;
        let thread = thread::spawn(move || {
            let _watch = watch;
            driver.attend()
        });
        Ok(Self { shared, thread: Some(thread) })
    }

    /// Fails unless some seat of the room has an agent that may run.
    pub fn check(space: &Space, room: &Name) -> Result<(), Problem> {
        let (roster, status) = (Roster::load(space)?, space.seat(room, None)?.status()?);
        let defined = status.seats.iter().filter(|seat| roster.definition(seat).is_some());
        let checks = defined.map(|seat| roster.agent(seat)?.if_approved().map(drop));
        checks
            .reduce(|so_far, next| so_far.or_else(|first| next.map_err(|_| first)))
            .unwrap_or_else(|| Err(Error::NobodyToDrive(status.room.clone()).into()))
    }

    /// The seats whose answers are under way, or waiting to be posted.
    pub fn writing(&self) -> Vec<Name> {
        self.shared.writing.lock().iter().cloned().collect()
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

pub(super) fn join(thread: JoinHandle<Ended>) -> Ended {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Shared {
    fn new(
        space: &Space,
        remote: Remote,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Arc<Self>, Problem> {
        if space.local("snapshots").is_dir() {
            // If this fails they stay readable where they are, and the next drivers try again.
            let _ = crate::changes::history(space).map(|history| history.move_format_1());
        }
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        Ok(Arc::new(Self {
            space: space.clone(),
            is_local: remote == Remote::No,
            runtime: runtime.map_err(Error::Threads)?,
            notify: Box::new(notify),
            is_stopped: AtomicBool::new(false),
            wakers: Mutex::default(),
            writing: Mutex::default(),
            history: Mutex::default(),
        }))
    }

    /// For a seat's driver, or without a seat for the supervisor.
    pub fn wakeups(&self, seat: Option<Name>) -> Wakeups {
        let wakeups = Wakeups::new();
        self.wakers.lock().insert(seat, wakeups.waker());
        wakeups
    }

    pub fn history(&self) -> Result<History, Problem> {
        let mut kept = self.history.lock();
        let history = kept.take().filter(|history| history.root() == self.space.project());
        Ok(kept.insert(history.map_or_else(|| crate::changes::history(&self.space), Ok)?).clone())
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        self.wake_all();
    }

    pub fn wake(&self, seat: &Name) {
        self.wakers.lock().get(&Some(seat.clone())).inspect(|waker| waker.wake());
    }

    pub fn wake_all(&self) {
        self.wakers.lock().values().for_each(Waker::wake);
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::SeqCst)
    }

    /// Counts the seat as writing until the returned value is dropped.
    pub fn writing(self: &Arc<Self>, seat: &Name) -> impl Drop + use<> {
        struct Writing(Arc<Shared>, Name);
        impl Drop for Writing {
            fn drop(&mut self) {
                self.0.writing.lock().remove(&self.1);
            }
        }
        self.writing.lock().insert(seat.clone());
        Writing(self.clone(), seat.clone())
    }

    pub fn tell(&self, notice: Notice) {
        (self.notify)(notice);
    }

    pub fn posted(&self, seat: &Name, entry: Entry) {
        use substrate_turns::Kind::{Pass, Pause, Skip, Vote};
        let deed = match entry.kind {
            Pass => "passed",
            Vote => "voted",
            Skip => "was skipped",
            Pause => "paused the room",
            _ => "spoke",
        };
        let reason = entry.details.reason.as_ref().map(|reason| format!(": {reason}"));
        let text = format!("{deed} (#{}){}", entry.seq, reason.unwrap_or_default());
        self.tell(Notice { seat: seat.clone(), text, problem: None, entry: Some(entry) });
    }

    pub fn warn(&self, seat: &dyn Seat, problem: Problem) {
        let text = format!("has a problem: {} {}", problem.message, problem.hint);
        let seat = seat.name().cloned().unwrap_or_else(Name::system);
        self.tell(Notice { seat, text, problem: Some(problem), entry: None });
    }

    /// Also shows it in the seat's presence.
    pub fn report(&self, seat: &dyn Seat, problem: Problem) {
        seat.announce(Activity::failed(hint![&problem.message, " ", problem.hint.clone()]));
        self.warn(seat, problem);
    }
}
