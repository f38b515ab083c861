//! The thread behind one seat: it waits for an assignment, has the agent answer, and posts that.

use std::sync::Arc;
use std::time::Duration;

use substrate_kernel::Problem;
use substrate_turns::{Activity, Name, Phase, Seat, Spending};

use super::answer;
use super::claim::{Claim, Owed, Progress};
use super::room::RoomClient;
use super::setup::brief;
use super::threads::shared::Shared;
use super::threads::waiter::Interruption;
use super::turn::{AgentCache, Turn};
use crate::{Agent, Definition, Roster};

const MOMENT: Duration = Duration::from_millis(100);

pub(super) struct Driver {
    pub room: RoomClient,
    claim: Claim,
    cache: AgentCache,
    /// From the command line. Otherwise `agents.yaml` is read again for each turn.
    given: Option<Definition>,
    /// The last notice that no turn can be taken, which is given only once.
    last_warning: Option<String>,
    /// The last try failed, as the room or its agent could not be read.
    is_obstructed: bool,
}

impl Driver {
    pub fn new(
        shared: Arc<Shared>,
        seat: Arc<dyn Seat>,
        agent: &Agent,
        given: Option<Definition>,
    ) -> Result<Self, Problem> {
        let opening = seat.entry(1)?.map(|entry| entry.hash).unwrap_or_default();
        let local = if shared.is_local { Some(seat.status()?.room) } else { None };
        let claim = Claim::take(&shared.space, &opening, local.as_ref(), &agent.name)?;
        let room = RoomClient::new(shared, seat, agent.name.clone());
        match agent.check_presence() {
            Ok(()) => {
                room.seat.announce(Activity::Waiting);
                room.tell(format!("is attending: {}", agent.summary()));
            }
            Err(problem) => room.shared.report(&*room.seat, problem),
        }
        let cache = AgentCache::default();
        Ok(Self { room, claim, cache, given, last_warning: None, is_obstructed: false })
    }

    /// Until the room ends, the seat is removed, or the drivers are stopped.
    pub fn attend(mut self) -> Result<(), Problem> {
        let ended = loop {
            match self.step() {
                Ok(()) => self.is_obstructed = false,
                Err(Interruption::Passed) => match self.room.waiter.take_obstacle() {
                    Some(problem) => self.wait_out(problem),
                    None => self.room.seat.announce(Activity::Waiting),
                },
                Err(Interruption::Leave) => {
                    // The end, or the seat's removal, carried what it had spent.
                    if !self.room.shared.is_stopped() {
                        self.clear_spending();
                        brief::end_session(&self.room);
                    }
                    break Ok(());
                }
                Err(Interruption::Problem(problem) | Interruption::Failed(problem)) => {
                    break Err(problem);
                }
            }
        };
        self.room.seat.announce(Activity::Away);
        ended
    }

    /// Waits a moment after a first failure, which is often only a checkout that is half done.
    fn may_be_temporary(&mut self) -> bool {
        let is_first = !std::mem::replace(&mut self.is_obstructed, true);
        if is_first {
            std::thread::sleep(MOMENT);
        }
        is_first
    }

    fn wait_out(&mut self, problem: Problem) {
        if self.may_be_temporary() {
            return;
        }
        if self.last_warning.replace(problem.message.clone()).as_ref() != Some(&problem.message) {
            self.room.seat.announce(Activity::Waiting);
            self.room.shared.warn(&*self.room.seat, problem);
        }
        self.room.waiter.wait_to_retry();
    }

    /// For when an entry has taken the seat's tokens. A later seat or room of the same name starts
    /// from nothing, and so would seem not to have posted them.
    fn clear_spending(&mut self) {
        self.room.seat.note_spending(Spending::default());
        self.claim.update(|progress| progress.owed = Owed::default());
    }

    fn step(&mut self) -> Result<(), Interruption> {
        let (status, assignment) = self.room.look()?;
        self.room.forget_work(&status);
        let posted = status.usage_of(&self.room.name).total();
        let is_taken = |it: &Progress| it.owed.usage.total() > 0 && it.owed.beyond != posted;
        if self.claim.progress.as_ref().is_some_and(is_taken) {
            self.clear_spending();
        }
        let Some(assignment) = assignment.filter(|_| status.status == Phase::Active) else {
            let notice = (assignment.is_some() && status.is_rewound()).then(|| {
                let resume = format!("substrate resume {} --as {}", status.room, status.moderator);
                format!("waits, as the room was taken away from its latest entry; to have this turn taken here, run `{resume}`")
            });
            if std::mem::replace(&mut self.last_warning, notice.clone()) != notice {
                notice.into_iter().for_each(|notice| self.room.tell(notice));
            }
            self.room.waiter.sleep(&status, None);
            return Ok(());
        };
        let agent =
            match approved(&self.room.shared, &status.room, &self.room.name, self.given.as_ref()) {
                Err(_) if self.may_be_temporary() => return Err(Interruption::Passed),
                agent => agent?,
            };
        if std::mem::take(&mut self.room.is_history_replaced)
            || self.cache.agent.as_ref() != Some(&agent)
        {
            self.cache = AgentCache { agent: Some(agent.clone()), ..AgentCache::default() };
        }
        let _writing = self.room.shared.writing(&self.room.name);
        let turn = Turn::begin(
            &mut self.room,
            &mut self.claim,
            &mut self.cache,
            &agent,
            assignment,
            status,
        )?;
        let request = answer::think(turn)?;
        self.room.shared.turns.note_done(&self.room.name, &request.act);
        let entry = self.room.post(request, assignment)?;
        self.room.seat.announce(match (entry.details.reason(), entry.author.is_system()) {
            (Some(reason), true) => Activity::failed(reason),
            _ => Activity::Waiting,
        });
        self.close_assignment();
        self.room.shared.posted(&self.room.name, entry);
        Ok(())
    }

    /// If git brings this turn back and a person resumes it, it is taken anew: the old answer would
    /// tell of changes to files that git has undone.
    fn close_assignment(&mut self) {
        self.claim.update(|progress| progress.assignment = Default::default());
    }
}

/// A definition that the user typed just now needs no other approval.
pub(super) fn approved(
    shared: &Shared,
    room: &Name,
    name: &Name,
    given: Option<&Definition>,
) -> Result<Agent, Problem> {
    match given {
        Some(definition) => Agent::new(&shared.space, name.clone(), definition.clone()),
        None if shared.is_local => {
            Roster::for_room(&shared.space, room)?.agent(name)?.if_approved()
        }
        None => Roster::load(&shared.space)?.agent(name)?.if_approved(),
    }
    .inspect(Agent::note_keys)
}
