//! The one interface to a room, whether its files are here or behind an invite URL.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use substrate_kernel::{Problem, TurnSteps};
use substrate_rooms::{Listener, Name};

use crate::wording::refusal;
use crate::{
    Activity, Entry, Page, Phase, Presence, Query, Refusal, Request, Spending, Status, Time,
    Upload, Work, is_unreadable,
};

/// Ends a [`Seat::watch`] when it is dropped.
pub type Subscription = Box<dyn Send + Sync>;

pub type StepListener = Box<dyn Fn(TurnSoFar) + Send>;

/// What the agents at work have said and done, as far as one reader may know.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct TurnSoFar {
    pub turn: u64,
    /// The holder's. `None` when no run is under way there, or a blind round withholds it.
    pub steps: Option<TurnSteps>,
    /// The last calls of each seat in an attempt.
    pub tries: Vec<(Name, TurnSteps)>,
    pub digest: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Entries,
    EntriesAndPresence,
    /// An entry while it is being written, so that reading it overlaps its last sync. It costs
    /// several more looks for each entry, so it is for the one seat that is next.
    Writes,
}

/// One participant's, or an onlooker's, way into one room. Calls block, and all but `wait` are short.
pub trait Seat: Send + Sync {
    /// `None` for an onlooker, who can only read.
    fn name(&self) -> Option<&Name>;

    fn status(&self) -> Result<Status, Problem>;

    /// Never gives what a blind round withholds from this seat.
    fn read(&self, query: &Query) -> Result<Page, Problem>;

    /// An attachment of entry `seq`, checked against its hash. `number` counts from 1. It is
    /// withheld whenever its entry is.
    fn attachment(&self, seq: u64, number: usize) -> Result<Upload, Problem>;

    /// The entry is on disk when this returns.
    fn act(&self, request: Request) -> Result<Entry, Problem>;

    /// As `status`, after recording a missed deadline or a spent time budget. Whoever waits on a
    /// room calls this, and again by `Meeting::next_alarm`.
    fn keep_time(&self) -> Result<Status, Problem>;

    /// Calls `listener`, on another thread, when the room may have changed, and about once a
    /// second besides.
    fn watch(&self, scope: Scope, listener: Listener) -> Result<Subscription, Problem>;

    /// Who is behind each participant, the moderator first.
    fn presence(&self) -> Result<Vec<Presence>, Problem>;

    /// Shows what this seat is doing, until the next call or until the seat is dropped. Presence is
    /// a courtesy, so a failure is not reported.
    fn announce(&self, activity: Activity);

    /// Keeps count for a turn under way, for the act that may stop it. A room on another machine
    /// is not told.
    fn note_spending(&self, _: Spending) {}

    /// The same for the files that the turn of this number has changed so far.
    fn note_work(&self, _turn: u64, _: &Work) {}

    /// Tells drivers that the moderator is there to answer their agents, until the result is
    /// dropped. `None` for anyone else, and for a room on another machine.
    fn take_requests(&self) -> Option<Subscription> {
        None
    }

    /// Whether some process holds `take_requests`.
    fn are_requests_taken(&self) -> bool {
        false
    }

    /// For a room on another machine, whose runs can't be read here: tells of the turn under way as
    /// it grows. Only the moderator gets its steps, and anyone else its text.
    fn watch_steps(&self, _: StepListener) -> Option<Subscription> {
        None
    }

    /// The same for the turn behind entry `seq`, for the moderator.
    fn steps_of(&self, _seq: u64) -> Option<TurnSteps> {
        None
    }

    /// Shows the moderator that this seat wants the floor, until it has had it.
    fn raise_hand(&self, raised: bool) -> Result<(), Problem>;

    /// `None` when there is no such entry, or it is withheld.
    fn entry(&self, seq: u64) -> Result<Option<Entry>, Problem> {
        Ok(self.read(&Query::range(seq, seq).with_passes(true))?.entries.pop())
    }

    /// Those of the checks' latest verdicts that are about other files than the project now has.
    fn outdated_verdicts(&self, status: &Status) -> Result<Vec<u64>, Problem> {
        let mut outdated = Vec::new();
        for verdict in &status.verdicts {
            outdated.extend(self.entry(verdict.seq)?.filter(|it| it.outdated).map(|it| it.seq));
        }
        Ok(outdated)
    }

    /// Blocks until it is this seat's turn, the room has ended or the time is up. The status says
    /// which.
    fn wait(&self, timeout: Option<Duration>) -> Result<Status, Problem> {
        let give_up = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let (changed, changes) = mpsc::sync_channel(1);
        let wake: Listener = Arc::new(move || _ = changed.try_send(()));
        let (mut entries, mut writes) = (None, None);
        loop {
            let looked = self.keep_time();
            let left = give_up.map(|give_up| give_up.saturating_duration_since(Instant::now()));
            // A wait that has begun outlasts a checkout or a merge.
            if looked.as_ref().is_err_and(is_unreadable)
                && entries.is_some()
                && left != Some(Duration::ZERO)
            {
                let _ = changes.recv_timeout(left.unwrap_or(Duration::MAX));
                continue;
            }
            let status = looked?;
            if status.ends_wait()? || left == Some(Duration::ZERO) {
                return Ok(status);
            }
            if writes.is_none() && status.you.as_ref() == Some(&status.next) {
                writes = Some(self.watch(Scope::Writes, wake.clone())?);
            }
            if entries.is_none() {
                entries = Some(self.watch(Scope::Entries, wake.clone())?);
                self.announce(Activity::Waiting);
                // The floor may have moved before the watch began.
                continue;
            }
            let alarm = status.next_alarm().map(|alarm| alarm.since(Time::now()));
            let _ =
                changes.recv_timeout(left.into_iter().chain(alarm).min().unwrap_or(Duration::MAX));
        }
    }
}

impl Status {
    /// Whether a wait is over: it is this seat's turn, or the room has ended. It fails for someone
    /// whose turn can never come.
    pub fn ends_wait(&self) -> Result<bool, Problem> {
        self.seated(self.you.as_ref().ok_or_else(refusal::nameless)?)?;
        Ok(self.your_turn || self.status == Phase::Ended)
    }

    /// As `participant`, but a stranger is refused.
    pub fn seated(&self, name: &Name) -> Result<&Name, Problem> {
        self.participant(name).ok_or_else(|| self.refusal(&Refusal::NotSeated(name.clone())))
    }

    pub fn refusal(&self, refusal: &Refusal) -> Problem {
        refusal.explain(&self.room, self)
    }
}
