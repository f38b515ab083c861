//! The state of one turn, with what its driver keeps from turn to turn.

use std::sync::Arc;
use std::time::{Duration, Instant};

use substrate_bus::{Store, Topology, new_run_id};
use substrate_kernel::Usage;
use substrate_turns::{Attempting, Stage, Status};
use substrate_workspace::Checkout;

use super::claim::{Claim, Owed, Progress};
use super::placement::{self, Placement, Round};
use super::room::{Assignment, RoomClient};
use super::setup::topology::TurnSettings;
use super::threads::waiter::Interruption;
use super::withheld;
use crate::briefing::{Ask, Window};
use crate::producers::{BYTES_PER_TOKEN, Meter, Tracker, Workplace};
use crate::{Agent, Kind};

/// What a driver keeps from turn to turn, for as long as its agent stays the same.
#[derive(Default)]
pub(super) struct AgentCache {
    pub agent: Option<Agent>,
    pub window: Window,
    /// The smaller context that the agent was found to have.
    pub context: Option<u64>,
    /// The last topology that was built. It holds the open connections and the sandbox.
    pub topology: Option<(TurnSettings, Topology)>,
    pub meter: Meter,
    pub workplace: Workplace,
}

pub(super) struct Turn<'a> {
    pub room: &'a mut RoomClient,
    pub claim: &'a mut Claim,
    pub cache: &'a mut AgentCache,
    pub agent: &'a Agent,
    pub assignment: Assignment,
    /// The room when the agent was last briefed.
    pub status: Status,
    /// The last entry that its briefing had no room for.
    pub left_out: Option<u64>,
    pub placement: Placement,
    pub tracker: Option<Arc<Tracker>>,
    pub checkout: Option<Arc<Checkout>>,
    pub store: Store,
    pub progress: Progress,
    /// The new attachments that the last briefing did not hold whole.
    pub unseen: Vec<String>,
    /// Its last run was interrupted, to give the agent a note.
    pub was_steered: bool,
    pub started: Instant,
    /// The clock stands still while the room is paused, or a request is open.
    pub time_left: Duration,
}

impl<'a> Turn<'a> {
    pub fn begin(
        room: &'a mut RoomClient,
        claim: &'a mut Claim,
        cache: &'a mut AgentCache,
        agent: &'a Agent,
        assignment: Assignment,
        status: Status,
    ) -> Result<Self, Interruption> {
        let only_reads = status.blind_since.is_some() || room.shared.is_away;
        let round = if only_reads { Round::Blind } else { Round::Open };
        let attempt =
            status.attempt.as_ref().filter(|_| assignment.is_blind && room.shared.has_project());
        let rights = attempt.filter(|it| !it.is_judging).and_then(|_| agent.attempt_rights().ok());
        let round = rights.map_or(round, Round::Attempt);
        let context = cache.context.unwrap_or(agent.context());
        Ok(Self {
            started: Instant::now(),
            placement: placement::place(agent.traits(), round, || room.shared.sandbox(agent)),
            left_out: None,
            tracker: None,
            unseen: Vec::new(),
            checkout: None,
            was_steered: false,
            store: withheld::store(&room.shared, &status),
            progress: first_progress(room, claim, context, assignment, &status)?,
            time_left: agent.time_limit,
            room,
            claim,
            cache,
            agent,
            assignment,
            status,
        })
    }

    /// The step of a council that this turn is part of.
    pub fn council(&self) -> Option<&Stage> {
        self.status.stage.as_ref().filter(|it| it.council.is_some() && self.assignment.is_blind)
    }

    /// How many bytes its briefing may have. The rest of the context is for the answer, and for
    /// what the tools return.
    pub fn capacity(&self) -> usize {
        let (agent, context) = (self.agent, self.progress.context);
        let reserved = agent.max_tokens(context).unwrap_or(context / 4);
        let has_tools = matches!(agent.kind, Kind::Model(_)) && agent.rights().is_some();
        let bytes = context.saturating_sub(reserved).saturating_mul(BYTES_PER_TOKEN);
        (bytes / if has_tools { 2 } else { 1 }) as usize
    }

    /// The attempt that this turn is a try in, or judges. Its patches are kept where the room is.
    pub fn attempt(&self) -> Option<&Attempting> {
        self.status
            .attempt
            .as_ref()
            .filter(|_| self.assignment.is_blind && self.room.shared.has_project())
    }

    pub fn ask(&self) -> Ask {
        match Ask::of(&self.status, &self.agent.name) {
            Ask::Vote(options) if self.progress.asks_again => Ask::VoteAgain(options),
            ask => ask,
        }
    }
}

/// Goes on from an earlier try at this assignment, by this driver or by one that was killed.
fn first_progress(
    room: &RoomClient,
    claim: &Claim,
    context: u64,
    assignment: Assignment,
    status: &Status,
) -> Result<Progress, Interruption> {
    let entry = room.waiter.retry(|| room.seat.entry(assignment.since))?;
    let assignment = (entry.map(|entry| entry.hash).unwrap_or_default(), assignment.is_blind);
    let beyond = status.usage_of(&room.name).total();
    let mut owed = Owed { beyond, ..Owed::default() };
    if let Some(mut old) = claim.progress.clone() {
        if old.owed.beyond != beyond {
            old.owed = owed;
        }
        if old.assignment == assignment {
            return Ok(old);
        }
        // The act that stopped that turn did not carry what it spent, as in a remote room.
        owed.usage = old.owed.usage;
        if old.owed.is_behind {
            let record = withheld::record_anywhere(&room.shared.space, &old.run());
            owed.usage += record.state().map_or(Usage::ZERO, |state| state.usage);
        }
    }
    Ok(Progress { assignment, first_run: new_run_id(), tries: 0, context, asks_again: false, owed })
}
