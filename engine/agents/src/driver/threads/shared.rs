//! What the threads of one process's drivers share, and what they tell their owner.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use substrate_durable::Scratch;
use substrate_kernel::{Problem, hint};
use substrate_sandbox::{CAN_MOUNT, Profile};
use substrate_text::OrLog;
use substrate_turns::{Activity, Entry, Name, Seat, Space};
use substrate_workspace::History;
use tokio::runtime::Runtime;

use super::turns_under_way::TurnsUnderWay;
use super::wakeups::{Waker, Wakeups};
use crate::driver::placement::Sandbox;
use crate::{Agent, Away, Error, Lineup};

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

pub(in crate::driver) struct Shared {
    pub space: Space,
    pub is_local: bool,
    /// The room is kept outside its project, so no turn may change a file there.
    pub is_away: bool,
    pub runtime: Runtime,
    notify: Box<dyn Fn(Notice) + Send + Sync>,
    is_stopped: AtomicBool,
    has_sandbox: AtomicBool,
    /// By seat; the supervisor's own has none.
    wakers: Mutex<HashMap<Option<Name>, Waker>>,
    pub turns: TurnsUnderWay,
    /// One for all seats, as it holds an index of the project.
    history: Mutex<Option<History>>,
    _empty_folder: Option<Scratch>,
}

impl Shared {
    /// `room` is `None` for one behind an invite URL.
    pub fn new(
        space: &Space,
        room: Option<&Name>,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Arc<Self>, Problem> {
        if space.local("snapshots").is_dir() {
            // If this fails they stay readable where they are, and the next drivers try again.
            if let Ok(history) = crate::changes::history(space) {
                history.move_format_1().or_log("move snapshots to the state folder");
            }
        }
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let away =
            room.map(|room| Lineup::of_room(space, room)).transpose()?.and_then(|it| it.away);
        let (space, _empty_folder) = match &away {
            None => (space.clone(), None),
            Some(Away::Project(folder)) if folder.is_dir() => (space.working_in(folder), None),
            Some(_) => {
                let empty = Scratch::new().map_err(substrate_workspace::Error::from)?;
                (space.working_in(empty.path()), Some(empty))
            }
        };
        Ok(Arc::new(Self {
            space,
            is_local: room.is_some(),
            is_away: away.is_some(),
            _empty_folder,
            runtime: runtime.map_err(Error::Threads)?,
            notify: Box::new(notify),
            is_stopped: AtomicBool::new(false),
            has_sandbox: AtomicBool::new(false),
            wakers: Mutex::default(),
            turns: TurnsUnderWay::default(),
            history: Mutex::default(),
        }))
    }

    /// For a seat's driver, or without a seat for the supervisor.
    pub fn wakeups(&self, seat: Option<Name>) -> Wakeups {
        let wakeups = Wakeups::new();
        self.wakers.lock().insert(seat, wakeups.waker());
        wakeups
    }

    /// Whether the room is on this machine, in the project that it is about.
    pub fn has_project(&self) -> bool {
        self.is_local && !self.is_away
    }

    pub fn history(&self) -> Result<History, Problem> {
        let mut kept = self.history.lock();
        let history = kept.take().filter(|history| history.root() == self.space.project());
        Ok(kept.insert(history.map_or_else(|| crate::changes::history(&self.space), Ok)?).clone())
    }

    /// Only a success is remembered, as the user may mend a failure.
    pub fn sandbox(&self, agent: &Agent) -> Sandbox {
        let works = || Profile::with_project_read_only(self.space.project())?.words();
        if !self.has_sandbox.load(Ordering::Relaxed) && works().is_err() {
            return Sandbox::None;
        }
        self.has_sandbox.store(true, Ordering::Relaxed);
        let can_mount = CAN_MOUNT && (!agent.has_own_sandbox() || Profile::can_nest());
        if can_mount { Sandbox::WithMounts } else { Sandbox::WithoutMounts }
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
                self.0.turns.end(&self.1);
            }
        }
        self.turns.begin(seat);
        Writing(self.clone(), seat.clone())
    }

    pub fn tell(&self, notice: Notice) {
        (self.notify)(notice);
    }

    pub fn posted(&self, seat: &Name, entry: Entry) {
        use substrate_turns::Kind::{Pass, Pause, Skip, Vote};
        let deed = match entry.kind() {
            Pass => "passed",
            Vote => "voted",
            Skip => "was skipped",
            Pause => "paused the room",
            _ => "spoke",
        };
        let reason = entry.details.reason().map(|reason| format!(": {reason}"));
        let unseen = entry.work.unseen_in_words().map(|words| format!(", and {words}"));
        let verdict = entry.work.check.filter(|_| !entry.derived.blind);
        let verdict =
            verdict.map(|it| if it.passed { ": it passed" } else { ": it failed" }.into());
        let more = reason.or(unseen).or(verdict).unwrap_or_default();
        let outcome = entry.derived.outcome.as_ref().map(|it| format!(". {it}"));
        let text = format!("{deed} (#{}){more}", entry.seq);
        let text = outcome.map(|it| text.trim_end_matches('.').to_owned() + &it).unwrap_or(text);
        self.tell(Notice { seat: seat.clone(), text, problem: None, entry: Some(entry) });
    }

    pub fn warn(&self, seat: &dyn Seat, problem: Problem) {
        tracing::warn!(seat = seat.name().map(Name::as_str), code = %problem.code, "driver has a problem");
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
