//! Runs calls. Every interface ends here, so the policy and the journal hold for all of them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Instant;

use parking_lot::Mutex;
use substrate_kernel::ToolCall;

use crate::cancel::{Cancel, Limit};
use crate::commands::Commands;
use crate::error::{Error, Result};
use crate::journal::{CallKey, Journal, Record, Start};
use crate::outcome::{Effect, Outcome, now};
use crate::policy::Policy;
use crate::tools::bash::Bash;
use crate::tools::change::Replacement;
use crate::tools::search::Search;
use crate::tools::{Action, Tool};
use crate::writes::{self, Planned};
use substrate_workspace::Workspace;
use substrate_workspace::stamp::Hashing;
use substrate_workspace::walk::Walker;

const MAX_ID_BYTES: usize = 256;

/// A call with its arguments checked, ready to wait for its turn.
pub struct Job {
    call: CallKey,
    pub tool: Tool,
    action: Action,
    cancel: Cancel,
}

impl Job {
    pub fn new(session: &str, call: &ToolCall, cancel: &Cancel) -> Result<Self> {
        let (tool, action) = Action::of(call)?;
        if tool.changes() && !(1..=MAX_ID_BYTES).contains(&call.id.len()) {
            let cause = format!("{} needs an id of 1 to {MAX_ID_BYTES} bytes.", tool.name());
            return Err(Error::invalid("bad_request", cause, "Give each call its own short id."));
        }
        let fingerprint = if tool.changes() { fingerprint(tool, call) } else { String::new() };
        let call = CallKey { session: session.into(), id: call.id.clone(), fingerprint };
        Ok(Self { call, tool, action, cancel: cancel.clone() })
    }

    pub fn can_share_syncs(&self) -> bool {
        self.tool == Tool::Write
    }
}

/// Journals hold it, so it must not change. No tool has arguments that are objects in turn.
fn fingerprint(tool: Tool, call: &ToolCall) -> String {
    let sorted: BTreeMap<_, _> = call.input.as_object().into_iter().flatten().collect();
    let mut text = Hashing::new(io::sink());
    let named = write!(text, "{} ", tool.name()).map_err(serde_json::Error::io);
    named.and_then(|()| serde_json::to_writer(&mut text, &sorted)).expect("a sink takes anything");
    text.hash().to_string()
}

/// What only the running call may touch.
pub struct ToolState {
    pub walker: Walker,
    pub commands: Commands,
}

pub struct Executor<'a> {
    pub workspace: &'a Workspace,
    pub policy: &'a Policy,
    pub journal: &'a Mutex<Journal>,
    pub ended: &'a Cancel,
    pub state: &'a mut ToolState,
}

#[allow(clippy::large_enum_variant, reason = "one exists at a time")]
enum Step {
    Done(Outcome),
    Store(Planned),
}

impl Executor<'_> {
    /// Runs jobs as if one after another, and returns one outcome for each.
    pub fn run(mut self, jobs: Vec<Job>) -> Vec<Outcome> {
        let (mut outcomes, mut batch) = (Vec::new(), Vec::new());
        let (workspace, journal) = (self.workspace, self.journal);
        let flush = |outcomes: &mut Vec<Outcome>, batch: &mut Vec<Planned>| {
            if !batch.is_empty() {
                outcomes.extend(writes::store(workspace, journal, &std::mem::take(batch)));
            }
        };
        for job in jobs {
            if batch.iter().any(|earlier| self.depends_on(&job, earlier)) {
                flush(&mut outcomes, &mut batch);
            }
            match self.step(job).unwrap_or_else(|error| Step::Done(error.into())) {
                Step::Store(planned) => batch.push(planned),
                Step::Done(outcome) => {
                    flush(&mut outcomes, &mut batch);
                    outcomes.push(outcome);
                }
            }
        }
        flush(&mut outcomes, &mut batch);
        outcomes
    }

    fn depends_on(&self, job: &Job, earlier: &Planned) -> bool {
        let (Action::Write(write), other) = (&job.action, &earlier.replacement.path) else {
            return true;
        };
        let overlaps =
            |path: std::path::PathBuf| path.starts_with(other) || other.starts_with(path);
        job.call.is_same_id(&earlier.start.call) || write.locate(self.workspace).is_ok_and(overlaps)
    }

    fn step(&mut self, Job { call, tool, action, cancel }: Job) -> Result<Step> {
        tracing::debug!(tool = tool.name(), "tool call");
        let milliseconds = self.policy.max_duration_ms;
        let limit = Limit { cancels: [&cancel, self.ended], started: Instant::now(), milliseconds };
        if tool.changes() {
            let mut journal = self.journal.lock();
            writes::settle(self.workspace, &mut journal, &self.state.commands)?;
            if let Some(first) = journal.earlier(&call)? {
                return Ok(Step::Done(first));
            }
        }
        limit.check()?;
        let (workspace, max_bytes) = (self.workspace, self.policy.max_output_bytes);
        let search = Search { workspace, walker: &mut self.state.walker, limit, max_bytes };
        let outcome = match action {
            Action::Read(read) => read.run(workspace, max_bytes),
            Action::List(list) => search.list(list),
            Action::Glob(glob) => search.glob(glob),
            Action::Grep(grep) => search.grep(grep),
            Action::Write(write) => return self.replace(call, tool, write.plan(workspace)),
            Action::Edit(edit) => return self.replace(call, tool, edit.plan(workspace)),
            Action::Bash(bash) => self.bash(call, bash, limit),
        };
        outcome.map(Step::Done)
    }

    fn replace(&self, call: CallKey, tool: Tool, planned: Result<Replacement>) -> Result<Step> {
        let effect = effect(&call, tool);
        match planned {
            Ok(replacement) => Ok(Step::Store(Planned::new(call, effect, replacement))),
            Err(error) => self.finish(call, error.into()).map(Step::Done),
        }
    }

    fn bash(&mut self, call: CallKey, bash: Bash, limit: Limit) -> Result<Outcome> {
        if let Err(refusal) = bash.check(self.policy) {
            return self.finish(call, refusal.into());
        }
        let effect = Effect { command: Some(bash.command.clone()), ..effect(&call, Tool::Bash) };
        let start = Start { call: call.clone(), effect: effect.clone(), rename: None };
        self.state.commands.prepare(self.workspace, &effect)?;
        self.journal.lock().commit(Record::Started(start))?;
        let ran = self.state.commands.run(bash, self.workspace, self.policy, limit, effect);
        self.finish(call, ran.unwrap_or_else(Outcome::from))
    }

    fn finish(&self, call: CallKey, mut outcome: Outcome) -> Result<Outcome> {
        outcome.id.clone_from(&call.id);
        self.journal.lock().commit(Record::Finished { call, outcome: outcome.clone() })?;
        Ok(outcome)
    }
}

fn effect(call: &CallKey, tool: Tool) -> Effect {
    Effect {
        session_id: call.session.clone(),
        call_id: call.id.clone(),
        tool: tool.name().into(),
        at: now(),
        ..Effect::default()
    }
}
