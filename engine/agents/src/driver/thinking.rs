//! From an occasion to the request that answers it: one or more runs, under one time limit, inside
//! one snapshot of the workspace.

use std::sync::mpsc::{self, TryRecvError};
use std::time::{Duration, Instant};

use serde_json::json;
use substrate_bus::{Outcome, Run, Store, Topology, new_run_id};
use substrate_kernel::{Problem, Usage};
use substrate_tools::WritingTurn;
use substrate_turns::{Act, Activity, Phase, Request, Status, Work};

use super::claim::Note;
use super::lookout::Interruption;
use super::plan::{self, Terms};
use super::verdict::{self, Verdict};
use super::{Driver, Occasion, reply, withheld};
use crate::Rights;
use crate::briefing::{Ask, Persona};
use crate::producers::registry_with;
use crate::{Agent, Kind, changes};

/// Prose has about four, but code and other scripts have fewer.
const BYTES_PER_TOKEN: u64 = 3;
const SMALLEST_CONTEXT: u64 = 512;
const LOOK_FOR_LOCK: Duration = Duration::from_millis(100);
/// The list of changed files on an entry is cut here. Its diff has them all.
const MOST_CHANGED_BYTES: usize = 64 << 10;

struct Turn<'a> {
    agent: &'a Agent,
    occasion: Occasion,
    /// The room when the agent was last briefed.
    status: Status,
    rights: Option<Rights>,
    store: Store,
    /// The clock stands still while the room is paused.
    time_left: Duration,
    usage: Usage,
}

impl Driver {
    pub(super) fn think(
        &mut self,
        agent: &Agent,
        occasion: Occasion,
        status: Status,
    ) -> Result<Request, Interruption> {
        if let Err(problem) = agent.check_presence() {
            return Ok(verdict::could_not_start(&problem).into());
        }
        let started = Instant::now();
        let most = if status.blind_since.is_some() { Rights::Read } else { Rights::Exec };
        let mut turn = Turn {
            agent,
            occasion,
            rights: agent.rights().map(|rights| rights.min(most)),
            store: withheld::store(&self.shared.space, &status, self.shared.is_local),
            time_left: agent.definition.time_limit().map_err(Problem::from)?,
            usage: Usage::ZERO,
            status,
        };
        let mut note = self.first_note(&turn)?;
        let snapshot = match self.snapshot(&turn, &note)? {
            Ok(snapshot) => snapshot,
            Err(problem) => return Ok(halt("The workspace can't be snapshotted", &problem).into()),
        };
        let answered = self.answer(&mut turn, &mut note);
        let changed = snapshot.map(|snapshot| self.finish(snapshot)).unwrap_or_default();
        if answered.is_err() && !changed.is_empty() {
            let (room, run) = (&turn.status.room, &note.first_run);
            self.tell(format!(
                "was stopped after changing files; see `substrate changes {room} {run}`"
            ));
        }
        let (act, cut) = answered?;
        let work = Work {
            run: Some(note.run()).filter(|run| turn.store.record(run).exists()),
            usage: Some(turn.usage).filter(|usage| *usage != Usage::ZERO),
            duration_ms: Some(started.elapsed().as_millis() as u64),
            // After a pause the same turn goes on, and its entry will list them.
            changed: if matches!(act, Act::Halt { .. }) { Vec::new() } else { changed },
            cut,
        };
        Ok(Request { act, turn: None, work })
    }

    /// Goes on from an earlier try at this occasion, by this driver or by one that was killed.
    fn first_note(&mut self, turn: &Turn) -> Result<Note, Interruption> {
        let entry = self.lookout.insist(|| self.seat.entry(turn.occasion.since))?;
        let occasion = (entry.map(|entry| entry.hash).unwrap_or_default(), turn.occasion.is_blind);
        let defined = turn.agent.context();
        let context = self.shrunk.filter(|shrunk| shrunk.0 == defined).map_or(defined, |it| it.1);
        let new =
            Note { occasion, first_run: new_run_id(), attempt: 0, context, asks_again: false };
        Ok(self.note.take().filter(|note| note.occasion == new.occasion).unwrap_or(new))
    }

    /// Waits for any other writing turn in the workspace, in whichever room.
    fn snapshot(
        &mut self,
        turn: &Turn,
        note: &Note,
    ) -> Result<Result<Option<WritingTurn>, Problem>, Interruption> {
        if turn.rights < Some(Rights::Write) {
            return Ok(Ok(None));
        }
        self.seat.announce(Activity::Writing { run: None });
        loop {
            match changes::history(&self.shared.space).begin(&note.first_run) {
                Ok(None) => {
                    let status = self.look_during(turn.occasion)?;
                    self.lookout.sleep(&status, Some(LOOK_FOR_LOCK));
                }
                begun => return Ok(begun.map_err(Problem::from)),
            }
        }
    }

    fn finish(&self, snapshot: WritingTurn) -> Vec<String> {
        let changes = snapshot.finish().unwrap_or_else(|error| {
            self.shared.warn(&*self.seat, error.into());
            Vec::new()
        });
        let mut bytes = 0;
        let fits = |path: &String| {
            bytes += path.len() + 3;
            bytes <= MOST_CHANGED_BYTES
        };
        changes.into_iter().map(|change| change.path).take_while(fits).collect()
    }

    /// The act, and whether the answer in it was cut.
    fn answer(&mut self, turn: &mut Turn, note: &mut Note) -> Result<(Act, bool), Interruption> {
        let mut recovered = self.recover(turn, note)?;
        loop {
            let outcome = match recovered.take() {
                Some(outcome) => outcome,
                None => match self.try_once(turn, note)? {
                    Ok(outcome) => outcome,
                    Err(problem) => return Ok((verdict::could_not_start(&problem), false)),
                },
            };
            turn.usage += outcome.usage;
            if turn.time_left.is_zero() && outcome.status != substrate_bus::Status::Completed {
                let limit = turn.agent.definition.time_limit().map_err(Problem::from)?;
                let limit = humantime::format_duration(limit);
                let reason = format!("It gave no answer within its time limit of {limit}.");
                return Ok((Act::GiveUp { reason }, false));
            }
            // Tools that have run must not run again.
            let did_work = turn.rights >= Some(Rights::Write) && outcome.usage != Usage::ZERO;
            match verdict::judge(&outcome, &self.ask(turn, note), &self.name, turn.status.head) {
                Verdict::Answer { act, was_cut } => {
                    self.shrunk = Some((turn.agent.context(), note.context));
                    return Ok((act, was_cut));
                }
                Verdict::NoVote if !note.asks_again => note.asks_again = true,
                Verdict::NoVote => {
                    let reason = "Asked twice, it named none of the poll's options.".into();
                    return Ok((Act::GiveUp { reason }, false));
                }
                Verdict::Overflow(_) if note.context / 2 >= SMALLEST_CONTEXT && !did_work => {
                    note.context /= 2;
                }
                Verdict::Overflow(act) | Verdict::Failed(act) => return Ok((act, false)),
            }
        }
    }

    /// The outcome of the noted run, if it has an answer or can still reach one.
    fn recover(&mut self, turn: &mut Turn, note: &Note) -> Result<Option<Outcome>, Interruption> {
        let record = turn.store.record(&note.run());
        let Some(state) = (note.attempt > 0).then(|| record.state().ok()).flatten() else {
            return Ok(None);
        };
        let outcome = if state.ended.is_some() {
            Some(state.outcome(&record))
        } else {
            // The topology is built anew: a record on disk is nothing that the user approved.
            match self.topology(turn, note) {
                Ok(topology) => self.follow(turn, note, Run::resume_with(record, topology))?.ok(),
                Err(_) => None,
            }
        };
        let has_answer =
            |it: &Outcome| it.status == substrate_bus::Status::Completed && !it.result.is_null();
        Ok(outcome.filter(has_answer))
    }

    fn try_once(
        &mut self,
        turn: &mut Turn,
        note: &mut Note,
    ) -> Result<Result<Outcome, Problem>, Interruption> {
        while note.attempt > 0 && {
            turn.status = self.look_during(turn.occasion)?;
            turn.status.status == Phase::Paused
        } {
            self.lookout.sleep(&turn.status, None);
        }
        note.attempt = note.attempt.saturating_add(1);
        let (agent, status) = (turn.agent, &turn.status);
        let is_model = matches!(agent.kind, Kind::Model(_));
        let (role, tools) = (agent.definition.role.as_deref(), agent.rights());
        let persona = Persona { name: &self.name, role, tools, is_model };
        // The rest of the context is for the answer, and for what the tools return.
        let reserved = agent.max_tokens(note.context).unwrap_or(note.context / 4);
        let shares = if is_model && tools.is_some() { 2 } else { 1 };
        let capacity =
            note.context.saturating_sub(reserved).saturating_mul(BYTES_PER_TOKEN) / shares;
        let (ask, window) = (self.ask(turn, note), &mut self.window);
        let brief = || window.brief(&*self.seat, status, &persona, &ask, capacity as usize);
        let (outline, briefing) = self.lookout.insist(brief)?;

        let topology =
            self.claim.note(note).map_err(Problem::from).and_then(|()| self.topology(turn, note));
        let topology = match topology {
            Ok(topology) => topology,
            Err(problem) => return Ok(Err(problem)),
        };
        self.note = Some(note.clone());
        let input = plan::briefing_input(&topology).unwrap_or("briefing").to_owned();
        let run = Run::new(&turn.store, topology).id(&note.run());
        // Only here can a replay look the entries up.
        let run = if self.shared.is_local {
            run.input_by_reference(&input, json!(outline), briefing)
        } else {
            run.input(json!({input: briefing}))
        };
        let run = run.label("room", status.room.as_str()).label("seat", self.name.as_str());
        self.follow(turn, note, run)
    }

    fn ask(&self, turn: &Turn, note: &Note) -> Ask {
        match Ask::of(&turn.status, &self.name) {
            Ask::Vote(options) if note.asks_again => Ask::VoteAgain(options),
            ask => ask,
        }
    }

    fn topology(&self, turn: &Turn, note: &Note) -> Result<Topology, Problem> {
        let schema = match self.ask(turn, note) {
            Ask::VoteAgain(options) => Some(reply::vote_schema(&options)),
            _ => None,
        };
        let terms =
            Terms { room: &turn.status.room, rights: turn.rights, context: note.context, schema };
        let options = turn.agent.definition.options(turn.rights);
        let connections = self.shared.connections.clone();
        plan::topology(
            turn.agent,
            &terms,
            &registry_with(&options, self.shared.space.project(), connections),
        )
    }

    /// Runs to the end. It holds the run while the room is paused, and cancels it when the occasion
    /// or the time has passed.
    fn follow(
        &mut self,
        turn: &mut Turn,
        note: &Note,
        run: Run,
    ) -> Result<Result<Outcome, Problem>, Interruption> {
        let (sender, outcomes) = mpsc::channel();
        let control = {
            let _inside = self.shared.runtime.enter();
            let handle = match run.folder(self.shared.space.project()).stay().start() {
                Ok(handle) => handle,
                Err(error) => return Ok(Err(error.into())),
            };
            let (control, ringer) = (handle.control(), self.lookout.bell.ringer());
            tokio::spawn(async move {
                let _ = sender.send(handle.wait().await.map_err(Problem::from));
                ringer.ring();
            });
            control
        };
        let run = turn.status.blind_since.is_none().then(|| note.run());
        self.seat.announce(Activity::Writing { run });

        let died = || Problem::failed("run_died", "Its run stopped unexpectedly.", "Try again.");
        let (mut status, mut since) = (turn.status.clone(), Instant::now());
        let interruption = loop {
            let is_paused = status.status == Phase::Paused;
            self.lookout.sleep(&status, (!is_paused).then_some(turn.time_left));
            let spent = std::mem::replace(&mut since, Instant::now()).elapsed();
            if !is_paused {
                turn.time_left = turn.time_left.saturating_sub(spent);
            }
            match outcomes.try_recv() {
                Err(TryRecvError::Empty) if turn.time_left.is_zero() => break None,
                Err(TryRecvError::Empty) => {}
                ended => return Ok(ended.unwrap_or_else(|_| Err(died()))),
            }
            match self.look_during(turn.occasion) {
                Ok(now) => status = now,
                Err(interruption) => break Some(interruption),
            }
            if is_paused != (status.status == Phase::Paused) {
                control.hold(!is_paused);
            }
        };
        control.cancel(match interruption {
            None => "its time was up",
            Some(Interruption::Passed) => "the floor moved on",
            Some(_) => "its driver left the room",
        });
        let outcome = outcomes.recv().unwrap_or_else(|_| Err(died()));
        interruption.map_or(Ok(outcome), Err)
    }
}

fn halt(what: &str, problem: &Problem) -> Act {
    Act::Halt { reason: format!("{what}. {} {}", problem.message, problem.hint) }
}
