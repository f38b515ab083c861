//! What a server tells of the runs behind turns. Steps are the project's content, so they are for
//! the moderator; anyone else gets only the text that is being written.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use substrate_kernel::{Problem, StepFeed, TurnStepKind, TurnSteps};
use substrate_turns::{Activity, Name, Phase, Presence, Space, Status};

use super::guest::Guest;
use crate::project::Project;

/// A turn under way is sent whole each time it grows, so only its end is.
const MOST_STEPS: usize = 100;
const TEXT_BYTES: usize = 16 << 10;
/// Of the words between two calls.
const WORD_CHARACTERS: usize = 2000;
/// Of each seat in an attempt, so that several fit on a phone.
const CALLS_EACH: usize = 5;

/// Reads the run of whichever seat holds the floor, or those of an attempt.
pub struct RunFollower {
    space: Space,
    project: Arc<dyn Project>,
    run: Option<Run>,
    /// While an attempt is under way, the latest run of each seat.
    tries: Option<HashMap<Name, Run>>,
}

struct Run {
    id: String,
    turn: u64,
    feed: Box<dyn StepFeed>,
    read_at: Option<Instant>,
}

impl Run {
    /// It reads on at most once in each `pace`.
    fn read(&mut self, pace: Duration) -> &TurnSteps {
        if self.read_at.is_none_or(|at| at.elapsed() >= pace) {
            self.read_at = Some(Instant::now());
            // After damage, the steps before it stay.
            drop(self.feed.advance());
        }
        self.feed.steps()
    }
}

impl RunFollower {
    pub fn new(space: Space, project: Arc<dyn Project>) -> Self {
        Self { space, project, run: None, tries: None }
    }

    pub fn is_following(&self) -> bool {
        self.run.is_some() || self.tries.is_some()
    }

    pub fn look(
        &mut self,
        status: &Status,
        presence: &[Presence],
        pace: Duration,
    ) -> Option<TurnSteps> {
        let is_open = status.blind_since.is_none() && status.status != Phase::Ended;
        let holder = presence.iter().find(|each| is_open && each.name == status.floor);
        let Some(Activity::Writing { run: Some(id) }) = holder.map(|it| &it.activity) else {
            self.run = None;
            return None;
        };
        if self.run.as_ref().is_none_or(|run| run.id != *id) {
            let feed = self.project.steps(&self.space, id, true);
            self.run =
                feed.map(|feed| Run { id: id.clone(), turn: status.turn, feed, read_at: None });
        }
        let run = self.run.as_mut()?;
        let is_finished = run.read(pace).is_finished;
        // A seat with two turns in a row still names the first one's run for a moment.
        let is_posted = run.turn != status.turn && is_finished;
        (!is_posted).then(|| end_of(run.feed.steps(), TEXT_BYTES))
    }

    /// The last calls of each seat that is at work in an attempt, for the moderator.
    pub fn look_at_attempt(
        &mut self,
        status: &Status,
        presence: &[Presence],
        pace: Duration,
    ) -> Vec<(Name, TurnSteps)> {
        if status.attempt.is_none() || status.status == Phase::Ended {
            self.tries = None;
            return Vec::new();
        }
        let latest: HashMap<_, _> =
            self.project.blind_runs(&self.space, status).into_iter().collect();
        let tries = self.tries.get_or_insert_default();
        tries.retain(|seat, run| latest.get(seat) == Some(&run.id));
        for (seat, id) in latest {
            if !tries.contains_key(&seat)
                && let Some(feed) = self.project.steps(&self.space, &id, false)
            {
                tries.insert(seat, Run { id, turn: status.turn, feed, read_at: None });
            }
        }
        let calls_of = |each: &Presence| {
            let run = tries.get_mut(&each.name)?;
            Some((each.name.clone(), last_calls(run.read(pace))))
        };
        let at_work = presence.iter().filter(|it| matches!(it.activity, Activity::Writing { .. }));
        at_work.filter_map(calls_of).collect()
    }
}

/// Without its words, which are a blind answer.
fn last_calls(all: &TurnSteps) -> TurnSteps {
    let calls = all.steps.iter().filter(|step| step.kind != TurnStepKind::Words);
    let earlier = calls.clone().count().saturating_sub(CALLS_EACH);
    let steps = calls.skip(earlier).cloned().collect();
    TurnSteps { earlier, steps, is_finished: all.is_finished, ..TurnSteps::default() }
}

pub fn only_text(steps: &TurnSteps) -> TurnSteps {
    TurnSteps { text: steps.text.clone(), is_finished: steps.is_finished, ..TurnSteps::default() }
}

/// Those of a posted turn, without its answer.
pub fn of_entry(guest: &Guest, seq: u64) -> Result<TurnSteps, Problem> {
    let (run, room_api) = (guest.entry_for_moderator(seq)?.work.run, &guest.room_api);
    let feed = run.and_then(|run| room_api.project.steps(&room_api.space, &run, false));
    let mut feed = feed.ok_or_else(|| {
        let hint = "A run stays on the machine that made it, until it is pruned.";
        Problem::usage("no_run", format!("The run behind #{seq} is not here."), hint)
    })?;
    while feed.advance().unwrap_or(false) {}
    Ok(end_of(feed.steps(), 0))
}

fn end_of(all: &TurnSteps, bytes: usize) -> TurnSteps {
    let mut end = all.latest(MOST_STEPS, bytes);
    for step in &mut end.steps {
        step.title = substrate_text::cut(&step.title, WORD_CHARACTERS);
    }
    end
}
