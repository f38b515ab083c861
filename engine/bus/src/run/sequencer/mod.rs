//! The one thread that orders a run's events. It appends what producers offer and what the scheduler
//! decides, commits in groups, and starts an instance that touches the outside only after a sync.

mod event_loop;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;

use substrate_kernel::Message;
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::task::TaskTracker;

use super::clock::Clock;
use super::inbox::Envelope;
use super::job::RunContext;
use super::recover::repeatable_kind;
use super::signal::Signal;
use super::supervise;
use crate::event::Stopping;
use crate::record::Writer;
use crate::scheduler::{Draft, Scheduler, inline_events, over_budget};
use crate::{Body, Effect, Event, Job, Result, Seq, State, Status, Topology, kind};

type Observer = Box<dyn FnMut(&Event, &State) + Send>;

/// The choices of whoever started the run.
#[derive(Default)]
pub(super) struct RunOptions {
    pub stay: bool,
    pub answers: VecDeque<String>,
    /// For the mailboxes, before anything starts.
    pub messages: Vec<Message>,
    pub observer: Option<Observer>,
}

pub(super) struct Sequencer {
    topology: Topology,
    scheduler: Scheduler,
    writer: Writer,
    context: Arc<RunContext>,
    signals: Receiver<Signal>,
    run_options: RunOptions,
    clock: Clock,
    tasks: TaskTracker,
    jobs: BTreeMap<Seq, Job>,
    /// For an instance that starts over, how many events of each kind the record already holds.
    recorded: BTreeMap<Seq, HashMap<String, u64>>,
    /// Started on the log, and yet to run: the pure ones, and those that wait for a sync.
    ready: VecDeque<Seq>,
    gated: Vec<Seq>,
    held: bool,
    /// Whether anything but streamed text is unsynced.
    urgent: bool,
}

impl Sequencer {
    pub fn new(
        topology: Topology,
        scheduler: Scheduler,
        writer: Writer,
        context: RunContext,
        signals: Receiver<Signal>,
        run_options: RunOptions,
    ) -> Self {
        Self {
            clock: Clock::not_before(scheduler.state.at),
            topology,
            scheduler,
            writer,
            context: Arc::new(context),
            signals,
            run_options,
            tasks: TaskTracker::new(),
            jobs: BTreeMap::new(),
            recorded: BTreeMap::new(),
            ready: VecDeque::new(),
            gated: Vec::new(),
            held: false,
            urgent: true,
        }
    }

    fn offer(&mut self, start: Seq, body: Body, share: Option<OwnedSemaphorePermit>) -> Result<()> {
        let effect = self.scheduler.effect(start);
        let held = self
            .recorded
            .get_mut(&start)
            .and_then(|said| said.get_mut(repeatable_kind(&body, effect?)?));
        if let Some(held @ 1..) = held {
            *held -= 1;
            return Ok(());
        }
        let Some(draft) = self.scheduler.admit(start, body) else { return Ok(()) };
        self.append(draft, share)?;
        self.settle()?;
        let limit = self.topology.spec().stop.max_bytes;
        if self.writer.bytes > limit {
            self.stop(Status::Exhausted, over_budget("max_bytes", limit, "bytes"))?;
        }
        Ok(())
    }

    fn write(&mut self, draft: Draft) -> Result<()> {
        self.append(draft, None)?;
        self.settle()
    }

    /// Writes all that the scheduler has decided.
    fn settle(&mut self) -> Result<()> {
        while let Some(decision) = self.scheduler.decide() {
            self.append(decision, None)?;
        }
        Ok(())
    }

    fn append(&mut self, draft: Draft, share: Option<OwnedSemaphorePermit>) -> Result<()> {
        let event = self.scheduler.next_event(draft, self.clock.now())?;
        self.writer.append(&event)?;
        self.scheduler.apply(&event)?;
        self.urgent |= event.kind() != kind::DELTA;
        if let Body::Started(_) = event.body {
            self.register(event.seq);
        } else if let Some(start) = event.start().filter(|_| event.ends_instance()) {
            self.jobs.remove(&start).inspect(|job| job.stop());
            self.recorded.remove(&start);
        }
        if !self.scheduler.deliveries.is_empty() {
            let (is_answer, share) = (event.is_answer(), share.map(Arc::new));
            for (start, message) in &self.scheduler.deliveries {
                self.deliver(
                    *start,
                    Envelope { message: message.clone(), is_answer, _share: share.clone() },
                );
            }
        }
        if let Some(observer) = &mut self.run_options.observer {
            observer(&event, &self.scheduler.state);
        }
        Ok(())
    }

    fn deliver(&self, start: Seq, envelope: Envelope) {
        if let Some(job) = self.jobs.get(&start) {
            job.deliver(envelope);
        }
    }

    /// Gives a started instance its inbox, and its place in line.
    fn register(&mut self, start: Seq) {
        let Some(running) = self.scheduler.state.instance(start) else { return };
        if let Some(built) = &self.topology.producers[running.producer] {
            let (context, input) = (self.context.clone(), self.scheduler.input(start));
            self.jobs.insert(
                start,
                Job::new(context, running.instance.clone(), start, input, built.settings.clone()),
            );
        }
        match self.scheduler.effect(start) {
            Some(Effect::Pure) => self.ready.push_back(start),
            _ => self.gated.push(start),
        }
    }

    fn launch(&mut self, start: Seq) -> Result<()> {
        let Some(running) = self.scheduler.state.instance(start) else { return Ok(()) };
        let producer = running.producer;
        if let Some(bodies) =
            inline_events(&self.scheduler.state, running, self.scheduler.input(start))
        {
            return bodies.into_iter().try_for_each(|body| self.offer(start, body, None));
        }
        if let Some((built, job)) =
            self.topology.producers[producer].as_ref().zip(self.jobs.get(&start))
        {
            let limit = self.topology.spec().producers[producer].timeout;
            supervise::launch(&self.tasks, built.producer.clone(), job.clone(), limit);
        }
        Ok(())
    }

    /// Ends the run from outside, unless it is ending already.
    fn stop(&mut self, status: Status, reason: String) -> Result<()> {
        if self.scheduler.state.stopping.is_some() || self.is_over() {
            return Ok(());
        }
        self.write(Draft::scheduled(None, Body::Stopping(Stopping { status, reason })))
    }

    fn is_over(&self) -> bool {
        self.scheduler.state.ended.is_some() || self.scheduler.state.paused.is_some()
    }

    fn sync(&mut self) -> Result<()> {
        self.urgent = false;
        self.writer.sync()
    }

    fn stop_jobs(&mut self) {
        // A run that could not go on is left to be resumed, and so are the runs inside it.
        self.context.pausing.fetch_or(self.scheduler.state.ended.is_none(), Ordering::Release);
        std::mem::take(&mut self.jobs).values().for_each(Job::stop);
    }
}

/// Also when a predicate or an observer panics.
impl Drop for Sequencer {
    fn drop(&mut self) {
        self.stop_jobs();
    }
}
