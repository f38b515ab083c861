//! The one thread that orders a run's events. It appends what producers offer and what the machine
//! decides, commits in groups, and starts an instance that touches the outside only after a sync.

mod outside;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use tokio::sync::OwnedSemaphorePermit;
use tokio_util::task::TaskTracker;

use super::clock::Clock;
use super::inbox::{Delivered, addressed};
use super::job::Setting;
use super::machine::{Draft, Machine, over_budget};
use super::recover::{Past, repeatable_kind};
use super::{Observer, supervise};
use crate::record::Writer;
use crate::{Body, Effect, Job, Outcome, Result, Seq, Status, Topology, kind};

/// How often it looks at the clock and for requests from other processes, and syncs at the latest.
const TICK: Duration = Duration::from_millis(100);
/// How much work it does before a launch that waits for a sync gets one.
const BATCH: usize = 512;
/// How long the end of a run waits for its stopped producers to be dropped.
const WIND_DOWN: Duration = Duration::from_secs(3);

pub(super) enum Signal {
    Offer {
        start: Seq,
        body: Body,
        share: Option<OwnedSemaphorePermit>,
    },
    Cancel(String),
    Pause(String),
    Hold(bool),
    Answer(String),
    /// The disk failed a run inside this one.
    BreakOff(crate::Error),
}

/// The choices of whoever started the run.
#[derive(Default)]
pub(super) struct RunOptions {
    pub stay: bool,
    pub answers: VecDeque<String>,
    pub observer: Option<Observer>,
}

pub(super) struct Sequencer {
    topology: Topology,
    machine: Machine,
    writer: Writer,
    setting: Arc<Setting>,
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
        machine: Machine,
        writer: Writer,
        setting: Setting,
        signals: Receiver<Signal>,
        run_options: RunOptions,
    ) -> Self {
        Self {
            clock: Clock::not_before(machine.state.at),
            topology,
            machine,
            writer,
            setting: Arc::new(setting),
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

    /// `past` is what a resume knows of the unfinished instances.
    pub fn run(mut self, past: Option<BTreeMap<Seq, Past>>) -> Result<Outcome> {
        let ran = match past {
            Some(past) => self.resume(past),
            None => self.settle(),
        };
        let ran = ran.and_then(|()| self.sequence());
        self.stop_jobs();
        self.tasks.close();
        if !self.tasks.is_empty() {
            let wait = async { tokio::time::timeout(WIND_DOWN, self.tasks.wait()).await };
            // A producer that blocks can't be dropped, and must not hold up the end.
            let _ = tokio::runtime::Handle::current().block_on(wait);
        }
        ran.map(|()| self.machine.state.outcome(&self.setting.record))
    }

    fn resume(&mut self, past: BTreeMap<Seq, Past>) -> Result<()> {
        let state = &self.machine.state;
        let waits_on = state.paused.is_some()
            && state.is_waiting()
            && !self.run_options.stay
            && self.run_options.answers.is_empty();
        if state.ended.is_some() || waits_on {
            return Ok(());
        }
        for (start, Past { said, mail }) in past {
            self.enlist(start);
            self.recorded.insert(start, said);
            for message in mail {
                self.deliver(&[start], Delivered { message, _share: None });
            }
        }
        self.write(Draft::scheduled(None, Body::Resumed))
    }

    fn sequence(&mut self) -> Result<()> {
        let mut next_tick = Instant::now() + TICK;
        while !self.is_over() {
            let busy = self.work()?;
            if Instant::now() >= next_tick {
                self.tick()?;
                next_tick = Instant::now() + TICK;
            }
            if !self.gated.is_empty() && !self.held && !self.is_over() {
                self.sync()?;
                std::mem::take(&mut self.gated)
                    .into_iter()
                    .try_for_each(|start| self.launch(start))?;
            } else if !busy && !self.is_over() {
                self.idle(next_tick)?;
            }
        }
        self.sync()
    }

    fn is_over(&self) -> bool {
        self.machine.state.ended.is_some() || self.machine.state.paused.is_some()
    }

    /// Takes pure launches and signals in turn. Returns whether there may be more.
    fn work(&mut self) -> Result<bool> {
        for _ in 0..BATCH {
            let ready = self.ready.pop_front();
            ready.map(|start| self.launch(start)).transpose()?;
            match self.signals.try_recv() {
                _ if self.is_over() => return Ok(false),
                Ok(signal) => self.take(signal)?,
                Err(_) if ready.is_none() => return Ok(false),
                Err(_) => {}
            }
            if self.is_over() {
                break;
            }
        }
        Ok(true)
    }

    fn offer(&mut self, start: Seq, body: Body, share: Option<OwnedSemaphorePermit>) -> Result<()> {
        let effect = self.machine.effect(start);
        let held = self
            .recorded
            .get_mut(&start)
            .and_then(|said| said.get_mut(repeatable_kind(&body, effect?)?));
        if let Some(held @ 1..) = held {
            *held -= 1;
            return Ok(());
        }
        let Some(draft) = self.machine.admit(start, body) else { return Ok(()) };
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

    /// Writes all that the machine has decided.
    fn settle(&mut self) -> Result<()> {
        while let Some(decision) = self.machine.decide() {
            self.append(decision, None)?;
        }
        Ok(())
    }

    fn append(&mut self, draft: Draft, share: Option<OwnedSemaphorePermit>) -> Result<()> {
        let event = draft.numbered(self.machine.state.seq + 1, self.clock.now());
        self.writer.append(&event)?;
        self.machine.apply(&event)?;
        self.urgent |= event.kind() != kind::DELTA;
        if let Body::Started(_) = event.body {
            self.enlist(event.seq);
        } else if let Some(start) = event.start().filter(|_| event.ends_instance()) {
            self.jobs.remove(&start).inspect(|job| job.stop());
            self.recorded.remove(&start);
        } else if let Some((message, recipients)) = addressed(&event, &self.machine.state) {
            self.deliver(&recipients, Delivered { message, _share: share.map(Arc::new) });
        }
        if let Some(observer) = &mut self.run_options.observer {
            observer(&event, &self.machine.state);
        }
        Ok(())
    }

    fn deliver(&self, recipients: &[Seq], letter: Delivered) {
        recipients
            .iter()
            .filter_map(|start| self.jobs.get(start))
            .for_each(|job| job.deliver(letter.clone()));
    }

    /// Gives a started instance its inbox, and its place in line.
    fn enlist(&mut self, start: Seq) {
        let Some(running) = self.machine.state.instance(start) else { return };
        if let Some(worker) = &self.topology.workers[running.producer] {
            let (setting, input) = (self.setting.clone(), self.machine.input(start));
            self.jobs.insert(
                start,
                Job::new(setting, running.instance.clone(), start, input, worker.settings.clone()),
            );
        }
        match self.machine.effect(start) {
            Some(Effect::Pure) => self.ready.push_back(start),
            _ => self.gated.push(start),
        }
    }

    fn launch(&mut self, start: Seq) -> Result<()> {
        let Some(running) = self.machine.state.instance(start) else { return Ok(()) };
        let producer = running.producer;
        if let Some(bodies) = crate::producers::without_worker(
            &self.machine.state,
            running,
            self.machine.input(start),
        ) {
            return bodies.into_iter().try_for_each(|body| self.offer(start, body, None));
        }
        if let Some((worker, job)) =
            self.topology.workers[producer].as_ref().zip(self.jobs.get(&start))
        {
            let limit = self.topology.spec().producers[producer].timeout;
            supervise::launch(&self.tasks, worker.producer.clone(), job.clone(), limit);
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        self.urgent = false;
        self.writer.sync()
    }

    fn stop_jobs(&mut self) {
        // A run that could not go on is left to be resumed, and so are the runs inside it.
        self.setting.pausing.fetch_or(self.machine.state.ended.is_none(), Ordering::Release);
        std::mem::take(&mut self.jobs).values().for_each(Job::stop);
    }
}

/// Also when a predicate or an observer panics.
impl Drop for Sequencer {
    fn drop(&mut self) {
        self.stop_jobs();
    }
}
