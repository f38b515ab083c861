//! An environment: a workspace, a policy and a journal, shared by any number of sessions.

use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use substrate_kernel::ToolCall;

use crate::baseline::Baseline;
use crate::cancel::Cancel;
use crate::commands::Commands;
use crate::error::{Error, Result};
use crate::executor::{Executor, Job, ToolState};
use crate::journal::{EffectPage, Journal, Record, Session};
use crate::outcome::{Outcome, now};
use crate::policy::{Policy, roots};
use crate::queue::Queue;
use crate::tools::Tool;
use crate::writes;
use substrate_workspace::protection::Secrets;
use substrate_workspace::walk::Walker;
use substrate_workspace::{Origin, Workspace};

pub struct Environment {
    workspace: Workspace,
    policy: Policy,
    journal: Mutex<Journal>,
    queue: Queue<Job, Outcome>,
    state: Mutex<ToolState>,
    last_command: Mutex<Instant>,
    ended: Cancel,
}

/// Where an environment's files are.
pub struct Places<'a> {
    pub workspace: &'a Path,
    /// For the journal and the sandbox's own files.
    pub folder: &'a Path,
    /// Whether `folder` outlives this process.
    pub lasts: bool,
    /// Hidden, should it lie inside the workspace.
    pub private: &'a Path,
    /// For a workspace that is a private checkout.
    pub origin: Option<Origin>,
}

impl Environment {
    pub fn open(places: Places, policy: Policy, secrets: Secrets) -> Result<Self> {
        policy.check()?;
        let workspace = Workspace {
            read_roots: roots(&policy.read_roots)?,
            write_roots: roots(&policy.write_roots)?,
            origin: places.origin,
            ..Workspace::open(places.workspace, secrets, places.private)?
        };
        let mut journal = Journal::open(&places.folder.join("journal.jsonl"))?;
        let baseline = places.lasts.then(|| Baseline::at(places.folder.join("baseline")));
        let commands = Commands::new(places.folder.join("sandbox"), baseline);
        writes::settle(&workspace, &mut journal, &commands)?;
        Ok(Self {
            workspace,
            policy,
            journal: Mutex::new(journal),
            queue: Queue::new(),
            state: Mutex::new(ToolState { walker: Walker::default(), commands }),
            last_command: Mutex::new(Instant::now()),
            ended: Cancel::default(),
        })
    }

    /// Asking again for a session that is open returns it.
    pub fn open_session(&self, id: &str) -> Result<Session> {
        let mut journal = self.journal.lock();
        if journal.session(id).is_err() && !journal.was_closed(id) {
            let session = Session { id: id.into(), created_at: now() };
            journal.append(vec![Record::SessionOpened(session)])?;
        }
        journal.sync()?;
        journal.session(id).cloned()
    }

    pub fn session(&self, id: &str) -> Result<Session> {
        self.journal.lock().session(id).cloned()
    }

    pub fn sessions(&self) -> Vec<Session> {
        self.journal.lock().sessions()
    }

    pub fn close_session(&self, id: &str) -> Result<()> {
        let mut journal = self.journal.lock();
        if journal.was_closed(id) {
            return journal.sync();
        }
        journal.session(id)?;
        journal.commit(Record::SessionClosed { id: id.into() })
    }

    pub fn effects(&self, session: Option<&str>, cursor: u64) -> Result<EffectPage> {
        self.journal.lock().effects(session, cursor)
    }

    /// Waits for the call's turn, and runs it.
    pub fn call(&self, session: &str, call: &ToolCall, cancel: &Cancel) -> Outcome {
        let outcome = Job::new(session, call, cancel).and_then(|job| {
            let ran = self.queue.run(job, Job::can_share_syncs, |jobs| self.execute(jobs));
            ran.ok_or(Error::Interrupted)
        });
        Outcome { id: call.id.clone(), ..outcome.unwrap_or_else(Outcome::from) }
    }

    /// Runs the call only if it need not wait.
    pub fn try_call(&self, session: &str, call: &ToolCall) -> Option<Outcome> {
        let job = Job::new(session, call, &Cancel::default()).ok()?;
        let _turn = self.queue.try_turn()?;
        Some(Outcome { id: call.id.clone(), ..self.execute(vec![job]).pop()? })
    }

    fn execute(&self, jobs: Vec<Job>) -> Vec<Outcome> {
        let runs_command = jobs.iter().any(|job| job.tool == Tool::Bash);
        let Self { workspace, policy, journal, ended, .. } = self;
        let state = &mut self.state.lock();
        let outcomes = Executor { workspace, policy, journal, ended, state }.run(jobs);
        if runs_command {
            *self.last_command.lock() = Instant::now();
        }
        outcomes
    }

    /// No call runs meanwhile, so `read` sees one moment.
    pub fn with_workspace<T>(&self, read: impl FnOnce(&Workspace) -> T) -> T {
        let _state = self.state.lock();
        read(&self.workspace)
    }

    /// For how long its sandbox has been alive with nothing to do, if it has.
    pub fn idle_sandbox(&self) -> Option<Duration> {
        let has_sandbox = self.state.try_lock().is_some_and(|it| it.commands.has_sandbox());
        has_sandbox.then(|| self.last_command.lock().elapsed())
    }

    pub fn rest(&self) {
        if let Some(mut state) = self.state.try_lock() {
            state.commands.rest();
        }
    }

    /// Stops the running call, refuses the waiting ones, and returns once no process is left.
    pub fn end(&self) {
        self.ended.cancel();
        self.state.lock().commands.rest();
    }
}
