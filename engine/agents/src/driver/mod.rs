//! Takes turns for agents: waits for the floor, briefs the agent, runs it on the bus, and posts
//! what it answered.
//!
//! [`Drivers`] has one thread for each seat, a `Driver`. A driver answers each `Assignment`
//! once, and stops its run as soon as the assignment has passed.

mod attempt;
mod brief;
mod claim;
mod drivers;
mod placement;
mod plan;
mod reply;
mod supervisor;
mod tracking;
mod trial;
mod turn;
mod verdict;
mod waiter;
mod withheld;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use brief::MISSED;
pub use drivers::{Drivers, Notice, Remote, Stopper};
pub(crate) use placement::Traits;
pub(crate) use plan::briefing_input;
use substrate_bus::Topology;
use substrate_kernel::{Class, Problem};
use substrate_turns::{
    Act, Activity, Entry, Kind, Name, Phase, Query, Request, Seat, Spending, Status, transcript,
};
pub use trial::Trial;
pub(crate) use withheld::record_anywhere;
pub use withheld::{record_of, release_runs};

use self::claim::{Claim, Note, Owed};
use self::drivers::Shared;
use self::plan::TurnSettings;
use self::waiter::{Interruption, Waiter};
use crate::briefing::Window;
use crate::producers::{Meter, Workplace};
use crate::{Agent, Definition, Roster};

const MOMENT: Duration = Duration::from_millis(100);

/// A reason to answer. It lasts as long as the answer would still be wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Assignment {
    /// The entry that brought it about.
    since: u64,
    /// In a blind round a seat thinks at once, and posts when its turn comes.
    is_blind: bool,
}

struct Driver {
    shared: Arc<Shared>,
    seat: Arc<dyn Seat>,
    name: Name,
    /// From the command line. Otherwise `agents.yaml` is read again for each turn.
    given: Option<Definition>,
    waiter: Waiter,
    claim: Claim,
    note: Option<Note>,
    cache: AgentCache,
    was_blind: bool,
    has_sandbox: bool,
    /// The turn for which `Seat::note_work` holds something.
    noted_turn: Option<u64>,
    /// How far `last_steer` has read, and what it found.
    steered: (u64, u64),
    /// The last entry that was seen while there was something to answer, with its hash.
    seen: Option<(u64, String)>,
    /// The last notice that no turn can be taken, which is given only once.
    hindrance: Option<String>,
    /// The last try failed, as the room or its agent could not be read.
    is_obstructed: bool,
}

/// What a driver keeps from turn to turn, for as long as its agent stays the same.
#[derive(Default)]
struct AgentCache {
    agent: Option<Agent>,
    window: Window,
    /// The smaller context that the agent was found to have.
    context: Option<u64>,
    /// The last topology that was built. It holds the open connections and the sandbox.
    plan: Option<(TurnSettings, Topology)>,
    meter: Meter,
    workplace: Workplace,
}

impl Driver {
    fn new(
        shared: Arc<Shared>,
        seat: Arc<dyn Seat>,
        agent: &Agent,
        given: Option<Definition>,
    ) -> Result<Self, Problem> {
        let name = agent.name.clone();
        let opening = seat.entry(1)?.map(|entry| entry.hash).unwrap_or_default();
        let local = if shared.is_local { Some(seat.status()?.room) } else { None };
        let claim = Claim::take(&shared.space, &opening, local.as_ref(), &name)?;
        let waiter = Waiter::new(shared.clone(), seat.clone(), shared.wakeups(Some(name.clone())));
        let driver = Self {
            note: claim.left_behind(),
            cache: AgentCache::default(),
            // So that its first look releases the runs of a round that ended without a driver.
            was_blind: true,
            has_sandbox: false,
            noted_turn: None,
            steered: (0, 0),
            seen: None,
            hindrance: None,
            is_obstructed: false,
            shared,
            seat,
            name,
            given,
            waiter,
            claim,
        };
        match agent.check_presence() {
            Ok(()) => {
                driver.seat.announce(Activity::Waiting);
                driver.tell(format!("is attending: {}", agent.summary()));
            }
            Err(problem) => driver.shared.report(&*driver.seat, problem),
        }
        Ok(driver)
    }

    /// Until the room ends, the seat is removed, or the drivers are stopped.
    fn attend(mut self) -> Result<(), Problem> {
        let ended = loop {
            match self.step() {
                Ok(()) => self.is_obstructed = false,
                Err(Interruption::Passed) => match self.waiter.take_obstacle() {
                    Some(problem) => self.wait_out(problem),
                    None => self.seat.announce(Activity::Waiting),
                },
                Err(Interruption::Leave) => {
                    // The end, or the seat's removal, carried what it had spent.
                    if !self.shared.is_stopped() {
                        self.close_account();
                        self.end_session();
                    }
                    break Ok(());
                }
                Err(Interruption::Problem(problem) | Interruption::Failed(problem)) => {
                    break Err(problem);
                }
            }
        };
        self.seat.announce(Activity::Away);
        ended
    }

    /// Waits a moment after a first failure, which is often only a checkout that is half done.
    fn may_be_passing(&mut self) -> bool {
        let is_first = !std::mem::replace(&mut self.is_obstructed, true);
        if is_first {
            std::thread::sleep(MOMENT);
        }
        is_first
    }

    fn wait_out(&mut self, problem: Problem) {
        if self.may_be_passing() {
            return;
        }
        if self.hindrance.replace(problem.message.clone()).as_ref() != Some(&problem.message) {
            self.seat.announce(Activity::Waiting);
            self.shared.warn(&*self.seat, problem);
        }
        self.waiter.wait_to_retry();
    }

    /// For when an entry has taken the seat's tokens. A later seat or room of the same name starts
    /// from nothing, and so would seem not to have posted them.
    fn close_account(&mut self) {
        self.seat.note_spending(Spending::default());
        if let Some(note) = &mut self.note {
            note.owed = Owed::default();
            let _ = self.claim.note(note);
        }
    }

    fn step(&mut self) -> Result<(), Interruption> {
        let (status, assignment) = self.look()?;
        self.forget_work(&status);
        let posted = status.usage_of(&self.name).total();
        let is_taken = |note: &Note| note.owed.usage.total() > 0 && note.owed.beyond != posted;
        if self.note.as_ref().is_some_and(is_taken) {
            self.close_account();
        }
        let Some(assignment) = assignment.filter(|_| status.status == Phase::Active) else {
            let notice = (assignment.is_some() && status.is_rewound()).then(|| {
                let resume = format!("substrate resume {} --as {}", status.room, status.moderator);
                format!("waits, as the room was taken away from its latest entry; to have this turn taken here, run `{resume}`")
            });
            if std::mem::replace(&mut self.hindrance, notice.clone()) != notice {
                notice.into_iter().for_each(|notice| self.tell(notice));
            }
            self.waiter.sleep(&status, None);
            return Ok(());
        };
        let agent = match approved(&self.shared, &self.name, self.given.as_ref()) {
            Err(_) if self.may_be_passing() => return Err(Interruption::Passed),
            agent => agent?,
        };
        if self.cache.agent.as_ref() != Some(&agent) {
            self.cache = AgentCache { agent: Some(agent.clone()), ..AgentCache::default() };
        }
        let _writing = self.shared.writing(&self.name);
        let request = self.think(&agent, assignment, status)?;
        let entry = self.post(request, assignment)?;
        self.seat.announce(match (&entry.details.reason, entry.author.is_system()) {
            (Some(reason), true) => Activity::failed(reason),
            _ => Activity::Waiting,
        });
        self.close_assignment();
        self.shared.posted(&self.name, entry);
        Ok(())
    }

    /// If git brings this turn back and a person resumes it, it is taken anew: the old answer would
    /// tell of changes to files that git has undone.
    fn close_assignment(&mut self) {
        if let Some(note) = &mut self.note {
            note.assignment = Default::default();
            let _ = self.claim.note(note);
        }
    }

    /// The room as it is now, and what there is to answer.
    fn look(&mut self) -> Result<(Status, Option<Assignment>), Interruption> {
        let status = self.waiter.retry(|| self.seat.keep_time())?;
        let is_blind = status.blind_since.is_some();
        if std::mem::replace(&mut self.was_blind, is_blind) {
            withheld::release_room(&self.shared, &status);
        }
        if status.status == Phase::Ended || status.participant(&self.name).is_none() {
            return Err(Interruption::Leave);
        }
        if status.floor == self.name || is_blind && status.due.contains(&self.name) {
            self.check_history(&status)?;
        }
        let assignment = match status.blind_since {
            Some(round) if !status.extra && status.due.contains(&self.name) => {
                Some(Assignment { since: self.last_steer(&status, round)?, is_blind })
            }
            _ => (status.floor == self.name)
                .then_some(Assignment { since: status.turn, is_blind: false }),
        };
        Ok((status, assignment))
    }

    /// Entries go by their numbers, which mean others once git has put another history in place.
    fn check_history(&mut self, status: &Status) -> Result<(), Interruption> {
        let hash_at = |seq| self.waiter.retry(|| Ok(self.seat.entry(seq)?.map(|it| it.hash)));
        let is_replaced = match &self.seen {
            Some((seq, hash)) => hash_at(*seq)?.as_ref() != Some(hash),
            None => false,
        };
        let last_open = status.blind_since.unwrap_or(status.head);
        if is_replaced || self.seen.as_ref().is_none_or(|(seq, _)| *seq != last_open) {
            self.seen = hash_at(last_open)?.map(|hash| (last_open, hash));
        }
        if is_replaced {
            // The next turn then starts from nothing.
            (self.cache.agent, self.steered) = (None, (0, 0));
            return Err(Interruption::Passed);
        }
        Ok(())
    }

    /// The last entry of a blind round after which this seat should think again.
    fn last_steer(&mut self, status: &Status, round: u64) -> Result<u64, Interruption> {
        let (read, steer) = (self.steered.0.max(round), self.steered.1.max(round));
        let new = || transcript(&*self.seat, Query::range(read + 1, status.head)).collect();
        let new: Vec<Entry> = if read < status.head { self.waiter.retry(new)? } else { vec![] };
        let steers = |entry: &&Entry| {
            let is_heard = [&self.name, &status.moderator].contains(&&entry.author);
            entry.kind == Kind::Redirect || entry.kind == Kind::Message && is_heard
        };
        self.steered = (status.head, new.iter().rfind(steers).map_or(steer, |entry| entry.seq));
        Ok(self.steered.1)
    }

    /// The room as it is now, while `assignment` lasts.
    fn look_during(&mut self, assignment: Assignment) -> Result<Status, Interruption> {
        let (status, now) = self.look()?;
        if now == Some(assignment) { Ok(status) } else { Err(Interruption::Passed) }
    }

    /// Waits out a pause, or the seats that go first in a blind round.
    fn post(
        &mut self,
        mut request: Request,
        assignment: Assignment,
    ) -> Result<Entry, Interruption> {
        loop {
            let status = self.look_during(assignment)?;
            if !status.your_turn {
                self.waiter.sleep(&status, None);
                continue;
            }
            request.turn = Some(status.turn);
            fit_to(&mut request.act, &status);
            match self.waiter.retry(|| self.seat.act(request.clone())) {
                // The moderator was quicker, and the next look tells how.
                Err(Interruption::Problem(problem))
                    if problem.class == Class::Refused && self.look()?.0.head != status.head => {}
                Err(Interruption::Problem(problem))
                    if problem.class == Class::Usage && request.act.kind().is_answer() =>
                {
                    let reason = format!("The room refused the answer. {}", problem.message);
                    request.act = Act::GiveUp { reason };
                }
                posted => {
                    // Sooner than the file watcher would.
                    self.shared.wake(&status.next);
                    return posted;
                }
            }
        }
    }

    fn tell(&self, text: String) {
        self.shared.tell(Notice { seat: self.name.clone(), text, problem: None, entry: None });
    }
}

/// The room may have changed since the agent was briefed, in ways that leave its answer good.
fn fit_to(act: &mut Act, status: &Status) {
    match act {
        Act::Say { next, .. } | Act::Pass { next, .. } => {
            next.take_if(|next| !status.nominees().contains(next));
        }
        Act::GiveUp { reason } if status.may(&Name::system(), Kind::Skip).is_err() => {
            *act = Act::Halt { reason: std::mem::take(reason) };
        }
        _ => {}
    }
}

/// A definition that the user typed just now needs no other approval.
fn approved(shared: &Shared, name: &Name, given: Option<&Definition>) -> Result<Agent, Problem> {
    match given {
        Some(definition) => Agent::new(&shared.space, name.clone(), definition.clone()),
        None => Roster::load(&shared.space)?.agent(name)?.if_approved(),
    }
    .inspect(|agent| crate::keys::note(&shared.space, agent))
}
