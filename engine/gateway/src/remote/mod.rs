//! A seat in a room on another machine, reached through an invite URL.
//!
//! It reconnects by itself, and an act whose answer was lost is never recorded twice.

mod link;
mod watch;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::Value;
use substrate_kernel::{HintPart, Problem, Remedy, TurnSteps};
use substrate_turns::{
    Activity, Entry, Found, Listener, Name, Page, Presence, Query, Request, Scope, Search, Seat,
    Status, StepListener, Subscription, Upload, transcript,
};

pub use self::link::is_invite;
use self::link::{Link, UNREACHABLE};
use self::watch::Shared;
use crate::waiting::background;
use crate::wire::{Ask, HOLD_MS, Matches, Snapshot};

/// How long a call goes on trying to reach the server.
pub const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Told once when a call finds the server gone and begins to try again.
pub type OnLoss = fn(&Problem);

pub struct RemoteSeat {
    shared: Arc<Shared>,
    name: Option<Name>,
    room: Name,
    /// `None` is for ever.
    patience: Option<Duration>,
    on_loss: OnLoss,
}

impl RemoteSeat {
    /// Tries for as long as `patience`, now and in each later call.
    pub fn reach(url: &str, patience: Option<Duration>, on_loss: OnLoss) -> Result<Self, Problem> {
        let shared = Arc::new(Shared::new(Link::to(url)?));
        let unknown = Self { shared, name: None, room: Name::system(), patience, on_loss };
        let Status { you, room, .. } = unknown.look()?.status;
        Ok(Self { name: you, room, ..unknown })
    }

    /// For a front end, which would sooner show that the server is gone than wait for it.
    pub fn without_retries(self) -> Self {
        Self { patience: Some(Duration::ZERO), ..self }
    }

    /// As `Space::search`, in this seat's room.
    pub fn search(
        &self,
        search: &Search,
        mut each: impl FnMut(Found) -> ControlFlow<()>,
    ) -> Result<(), Problem> {
        let mut after = 0;
        loop {
            let ask =
                Ask::Search { text: search.text.clone(), author: search.author.clone(), after };
            let Matches { found, more } = self.ask(ask)?;
            for found in found.into_iter().map(|found| found.found_in(self.room.clone())) {
                after = found.entry.seq;
                if each(found).is_break() {
                    return Ok(());
                }
            }
            if !more {
                return Ok(());
            }
        }
    }

    /// Calls the room tool at `route`. It is tried once, as a lost answer may be that of a deed done.
    pub fn call(&self, route: &'static str, arguments: Value) -> Result<Value, Problem> {
        let shared = self.shared.clone();
        let call = background().spawn(async move { shared.link.post(route, &arguments).await });
        futures::executor::block_on(call).expect("a request does not panic")
    }

    fn ask_once<T: DeserializeOwned + Send + 'static>(&self, ask: &Arc<Ask>) -> Result<T, Problem> {
        if self.patience == Some(Duration::ZERO)
            && let Some(Err(problem)) = self.shared.latest()
        {
            return Err(problem);
        }
        let (shared, ask) = (self.shared.clone(), ask.clone());
        // Not `block_on`, which would panic for a caller who is inside another runtime.
        let answer = futures::executor::block_on(
            background().spawn(async move { shared.link.ask(&ask).await }),
        );
        answer.expect("a request does not panic").map_err(|problem| self.reword(problem))
    }

    fn ask<T: DeserializeOwned + Send + 'static>(&self, ask: Ask) -> Result<T, Problem> {
        let ask = Arc::new(ask);
        self.persist(self.patience, || self.ask_once(&ask))
    }

    /// Repeats `attempt` while the server cannot be reached, or git has taken its room away.
    fn persist<T>(
        &self,
        patience: Option<Duration>,
        mut attempt: impl FnMut() -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let (started, mut pause) = (Instant::now(), Duration::ZERO);
        loop {
            match attempt() {
                Err(problem)
                    if [UNREACHABLE, substrate_turns::ROOM_AWAY].contains(&&*problem.code) =>
                {
                    let left =
                        patience.map_or(Duration::MAX, |all| all.saturating_sub(started.elapsed()));
                    if left.is_zero() {
                        return Err(problem);
                    }
                    if pause.is_zero() {
                        (self.on_loss)(&problem);
                    }
                    pause = LONGEST_PAUSE.min(pause * 2 + Duration::from_millis(20));
                    std::thread::sleep(pause.min(left));
                }
                outcome => return outcome,
            }
        }
    }

    /// Here the room has no name but its URL.
    fn reword(&self, problem: Problem) -> Problem {
        let hint = problem.hint.map(|mut part| {
            if let HintPart::Remedy(remedy) | HintPart::Run(remedy) = &mut part
                && let Remedy::InRoom { room, .. } = remedy
            {
                room.take_if(|room| room == self.room.as_str());
            }
            part
        });
        Problem { hint, ..problem }
    }

    fn look(&self) -> Result<Snapshot, Problem> {
        self.ask(Ask::Look { seen: None, activity: None })
    }

    fn snapshot(&self) -> Result<Snapshot, Problem> {
        self.shared.latest().and_then(Result::ok).map_or_else(|| self.look(), Ok)
    }

    /// For an act that names no turn, or that the room would take twice in one: it is sent for the
    /// turn of the moment, and looked for in the record before it is sent again.
    fn act_with_care(&self, request: &Request) -> Result<Entry, Problem> {
        let before = self.look()?.status;
        let ask = Arc::new(Ask::Act(Request {
            turn: request.turn.or(Some(before.turn)),
            ..request.clone()
        }));
        let mut was_sent = false;
        self.persist(self.patience, || {
            if std::mem::replace(&mut was_sent, true) {
                for entry in
                    transcript(self, Query::range(before.head + 1, u64::MAX).with_passes(true))
                {
                    let entry = entry?;
                    if entry.kind() == request.act.kind() && Some(&entry.author) == self.name() {
                        return Ok(entry);
                    }
                }
            }
            self.ask_once(&ask)
        })
    }
}

impl Seat for RemoteSeat {
    fn name(&self) -> Option<&Name> {
        self.name.as_ref()
    }

    fn status(&self) -> Result<Status, Problem> {
        Ok(self.snapshot()?.status)
    }

    fn read(&self, query: &Query) -> Result<Page, Problem> {
        self.ask(Ask::Read(query.clone()))
    }

    fn attachment(&self, seq: u64, number: usize) -> Result<Upload, Problem> {
        self.ask(Ask::Attachment { seq, number })
    }

    fn act(&self, mut request: Request) -> Result<Entry, Problem> {
        // The server does not know the keys of this machine.
        request.check_secrets(".".as_ref())?;
        let entry = loop {
            if request.turn.is_some() && request.act.kind().is_answer() {
                break self.ask::<Entry>(Ask::Act(request))?;
            }
            match self.act_with_care(&request) {
                // The moderator meant now, whichever turn that has become. An answer was for one turn.
                Err(problem)
                    if problem.code == "stale_turn"
                        && request.turn.is_none()
                        && !is_for_one_turn(&request) => {}
                outcome => break outcome?,
            }
        };
        let mut known = self.shared.known();
        known.written = known.written.max(entry.seq);
        Ok(entry)
    }

    /// The server keeps the time whenever it is asked for the status.
    fn keep_time(&self) -> Result<Status, Problem> {
        self.status()
    }

    fn watch(&self, scope: Scope, listener: Listener) -> Result<Subscription, Problem> {
        Ok(watch::watch(&self.shared, scope, listener))
    }

    fn watch_steps(&self, listener: StepListener) -> Option<Subscription> {
        Some(watch::watch_steps(self.shared.clone(), listener))
    }

    fn steps_of(&self, seq: u64) -> Option<TurnSteps> {
        self.ask(Ask::StepsOf { seq }).ok()
    }

    fn presence(&self) -> Result<Vec<Presence>, Problem> {
        Ok(self.snapshot()?.presence)
    }

    fn announce(&self, activity: Activity) {
        self.shared.known().activity = Some(activity);
        let shared = self.shared.clone();
        background().spawn(async move {
            let _in_order = shared.announcing.lock().await;
            let newest = shared.known().activity.clone().unwrap_or_default();
            let _ = shared.link.ask::<()>(&Ask::Announce(newest)).await;
        });
    }

    fn raise_hand(&self, raised: bool) -> Result<(), Problem> {
        self.ask(Ask::Hand(raised))
    }

    /// Tries to reconnect for as long as it was asked to wait.
    fn wait(&self, timeout: Option<Duration>) -> Result<Status, Problem> {
        let started = Instant::now();
        let left = || timeout.map(|timeout| timeout.saturating_sub(started.elapsed()));
        loop {
            let status: Status = self.persist(left(), || {
                let timeout_ms = left().map_or(HOLD_MS, |left| {
                    left.as_micros().div_ceil(1000).min(HOLD_MS.into()) as u64
                });
                self.ask_once(&Arc::new(Ask::Wait { timeout_ms }))
            })?;
            if status.ends_wait()? || left() == Some(Duration::ZERO) {
                return Ok(status);
            }
        }
    }
}

fn is_for_one_turn(request: &Request) -> bool {
    let kind = request.act.kind();
    kind.is_answer() || kind == substrate_turns::Kind::Skip
}
