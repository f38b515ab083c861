//! How the producers of a writing turn tell its recording when they may be changing files.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use substrate_bus::Failure;
use substrate_kernel::{Problem, ToolResult};
use substrate_workspace::{Error, Recording, Step, StepId, StepKind, Summary};

use super::Workplace;

const LOOK_FOR_LOCK: Duration = Duration::from_millis(50);

/// A larger one is left out of the run's record. The turn's own diff has it.
const MAX_STEP_DIFF_BYTES: usize = 256 << 10;

type Begin = Box<dyn Fn() -> Result<Recording, Error> + Send>;

/// One turn's recording, which ends for each pause and begins again after it.
pub(crate) struct Tracker(Mutex<State>);

struct State {
    /// `None` once the turn is over.
    begin: Option<Begin>,
    recording: Option<Recording>,
    /// How many `Hold`s there are.
    holds: usize,
    summary: Summary,
    failure: Option<Error>,
}

/// While it lives, the turn keeps the project's lock, and its step is open if it has one.
pub(crate) struct Hold {
    tracker: Arc<Tracker>,
    step: Option<StepId>,
    was_early: bool,
}

impl Tracker {
    pub fn new(begin: impl Fn() -> Result<Recording, Error> + Send + 'static) -> Arc<Self> {
        let (begin, summary) = (Some(Box::new(begin) as Begin), Summary::default());
        Arc::new(Self(Mutex::new(State {
            begin,
            recording: None,
            holds: 0,
            summary,
            failure: None,
        })))
    }

    pub fn acquire(&self) -> Result<(), Error> {
        self.0.lock().acquire()
    }

    /// False while something holds it.
    pub fn release(&self) -> bool {
        let mut state = self.0.lock();
        if state.holds == 0 {
            state.end_recording();
        }
        state.holds == 0
    }

    pub fn finish(&self) -> (Summary, Option<Error>) {
        let mut state = self.0.lock();
        state.end_recording();
        state.begin = None;
        (state.summary.clone(), state.failure.take())
    }

    /// Waits for the lock, if a pause gave it away.
    pub async fn hold(self: &Arc<Self>, mut step: Option<Step>) -> Result<Hold, Failure> {
        loop {
            let (tracker, asked) = (self.clone(), step.clone());
            let tried = tokio::task::spawn_blocking(move || tracker.try_hold(asked)).await;
            match tried.map_err(|error| error.to_string())? {
                Err(Error::Locked(_)) => tokio::time::sleep(LOOK_FOR_LOCK).await,
                held => return Ok(held.map_err(Problem::from)?),
            }
            // It can't have begun before the lock was ours.
            step.iter_mut().for_each(|step| step.lag = Duration::ZERO);
        }
    }

    /// What the turn has changed since this was last asked. It is only for showing a step.
    pub fn new_diff(&self) -> Option<String> {
        let diff =
            tokio::task::block_in_place(|| Some(self.0.lock().recording.as_ref()?.new_diff()));
        diff?.ok().filter(|diff| (1..=MAX_STEP_DIFF_BYTES).contains(&diff.len()))
    }

    fn try_hold(self: Arc<Self>, step: Option<Step>) -> Result<Hold, Error> {
        let mut state = self.0.lock();
        state.acquire()?;
        state.holds += 1;
        let step = state.recording.as_ref().zip(step).map(|(recording, step)| recording.open(step));
        Ok(Hold { tracker: self.clone(), step, was_early: false })
    }
}

impl State {
    fn acquire(&mut self) -> Result<(), Error> {
        if self.recording.is_none() {
            self.recording = self.begin.as_ref().map(|begin| begin()).transpose()?;
        }
        Ok(())
    }

    fn end_recording(&mut self) {
        if let Some((summary, failure)) = self.recording.take().map(Recording::finish) {
            (self.summary, self.failure) = (summary, failure.or(self.failure.take()));
        }
    }
}

impl Drop for Hold {
    /// The step must be closed before anyone hears that it has ended, however it ends.
    fn drop(&mut self) {
        tokio::task::block_in_place(|| {
            let mut state = self.tracker.0.lock();
            state.holds -= 1;
            if let Some((recording, step)) = state.recording.as_ref().zip(self.step) {
                recording.close(step, self.was_early);
            }
        });
    }
}

/// The tool calls of a coding agent, which runs them itself and tells of them as it goes.
pub(crate) struct Calls {
    /// A turn that only reads is tracked from its first allowed call on.
    workplace: Workplace,
    open: HashMap<String, Hold>,
    /// It keeps the lock through a pause, as the agent goes on. `None` in a turn that is not tracked.
    agent: Option<Hold>,
    /// How long a call may have run when its start is read.
    pub lag: Duration,
}

impl Calls {
    pub fn new(workplace: &Workplace, agent: Option<Hold>, lag: Duration) -> Self {
        Self { workplace: workplace.clone(), open: HashMap::new(), agent, lag }
    }

    /// Again for the same call, it replaces what was known of it.
    pub async fn begin(&mut self, id: &str, kind: Option<StepKind>) -> Result<(), Failure> {
        if let Some((agent, kind)) = self.agent.as_ref().zip(kind) {
            let hold = agent.tracker.hold(Some(Step { kind, lag: self.lag })).await?;
            self.open.insert(id.into(), hold);
        } else {
            self.open.remove(id);
        }
        Ok(())
    }

    /// The data of the `tool_result` event for a call that has ended. `told` has what the agent
    /// itself says of it: a `diff` or an `exit_code`.
    pub fn result(&self, result: ToolResult, told: Map<String, Value>) -> Value {
        let mut data = json!(result);
        if let Some(diff) = self.workplace.new_diff() {
            data["diff"] = diff.into();
        }
        told.into_iter().for_each(|(key, value)| data[key] = value);
        data
    }

    pub fn end(&mut self, id: &str, has_succeeded: bool) {
        if let Some(mut hold) = self.open.remove(id) {
            hold.was_early = has_succeeded;
        }
    }
}
