//! The sequencer's loop. It takes what producers offer, and what comes from outside them: the clock,
//! a person's answer, a pause or a cancel.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use substrate_kernel::{Actor, ChatMessage, Message, Payload, Role};

use super::Sequencer;
use crate::event::Paused;
use crate::record::Request;
use crate::run::recover::InstanceHistory;
use crate::run::signal::Signal;
use crate::scheduler::{Draft, over_budget};
use crate::{Body, Data, Effect, Error, Outcome, Result, Seq, Status};

/// How often it looks at the clock and for requests from other processes, and syncs at the latest.
const TICK: Duration = Duration::from_millis(100);
/// How much work it does before a launch that waits for a sync gets one.
const BATCH: usize = 512;
/// How long the end of a run waits for its stopped producers to be dropped.
const SHUTDOWN_TIME: Duration = Duration::from_secs(3);
/// How long the instance whose event ended the run may take to finish.
const TIME_TO_FINISH: Duration = Duration::from_secs(1);

impl Sequencer {
    /// `history` is what a resume knows of the unfinished instances.
    pub fn run(mut self, history: Option<BTreeMap<Seq, InstanceHistory>>) -> Result<Outcome> {
        let ran = match history {
            Some(history) => self.resume(history),
            None => self.begin(),
        };
        let ran = match ran.and_then(|()| self.sequence()) {
            // Nothing is wrong with the record, and a resume needs all of it.
            Err(error @ Error::Python(_)) => self.sync().and(Err(error)),
            ran => ran,
        };
        self.stop_jobs();
        self.tasks.close();
        if !self.tasks.is_empty() {
            let wait = async { tokio::time::timeout(SHUTDOWN_TIME, self.tasks.wait()).await };
            // A producer that blocks can't be dropped, and must not hold up the end.
            let _ = tokio::runtime::Handle::current().block_on(wait);
        }
        ran.map(|()| self.scheduler.state.outcome(&self.context.record))
    }

    fn begin(&mut self) -> Result<()> {
        std::mem::take(&mut self.run_options.messages)
            .into_iter()
            .try_for_each(|it| self.send(it))?;
        self.settle()
    }

    fn resume(&mut self, history: BTreeMap<Seq, InstanceHistory>) -> Result<()> {
        let state = &self.scheduler.state;
        let waits_on = state.paused.is_some()
            && state.is_waiting()
            && !self.run_options.stay
            && self.run_options.answers.is_empty();
        if state.ended.is_some() || waits_on {
            return Ok(());
        }
        for (start, InstanceHistory { said, mail }) in history {
            self.register(start);
            self.recorded.insert(start, said);
            mail.into_iter().for_each(|envelope| self.deliver(start, envelope));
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

    fn idle(&mut self, until: Instant) -> Result<()> {
        let state = &self.scheduler.state;
        if !self.run_options.answers.is_empty() && !state.questions().is_empty() {
            let answer = self.run_options.answers.pop_front().unwrap_or_default();
            return self.answer(&answer);
        }
        let can_start_over =
            |start: &Seq| self.scheduler.effect(*start) != Some(Effect::SideEffect);
        if !self.run_options.stay && state.is_waiting() && self.jobs.keys().all(can_start_over) {
            return self.take(Signal::Pause("it waits for an answer".into()));
        }
        if self.urgent {
            self.sync()?
        } else {
            self.writer.flush()?
        }
        match self.signals.recv_timeout(until.saturating_duration_since(Instant::now())) {
            Ok(signal) => self.take(signal),
            Err(_) => Ok(()),
        }
    }

    fn tick(&mut self) -> Result<()> {
        self.clock.catch_up();
        if self.is_over() {
            return Ok(());
        }
        if let Some(request) = self.context.record.request() {
            match request {
                Request::Cancel(reason) => self.take(Signal::Cancel(reason))?,
                Request::Answer(text) => self.answer(&text)?,
                Request::Send(message) => self.send(*message).and_then(|()| self.settle())?,
            }
            self.sync()?;
            self.context.record.clear_request();
            return Ok(());
        }
        let (state, stop) = (&self.scheduler.state, &self.topology.spec().stop);
        let silence = (self.clock.now() - state.at).to_std().unwrap_or_default();
        if let Some(start) = self.scheduler.finishing().filter(|_| silence >= TIME_TO_FINISH) {
            let cancel = self.scheduler.halt(start, state.seq, Body::Cancelled);
            cancel.map(|cancel| self.write(cancel)).transpose()?;
        } else if state.elapsed + silence >= stop.max_time.0 {
            self.stop(Status::Exhausted, over_budget("max_time", stop.max_time, ""))?;
        } else if let Some(quiet) = stop.quiet.filter(|quiet| silence >= quiet.0 && !self.held) {
            self.stop(Status::Completed, format!("it was quiet for {quiet}"))?;
        }
        self.sync()
    }

    fn take(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::Offer { start, body, share } => self.offer(start, body, share),
            Signal::Cancel(reason) => self.stop(Status::Cancelled, reason),
            Signal::Answer(text) => self.answer(&text),
            Signal::Abort(error) => Err(error),
            Signal::Hold(held) => {
                self.held = held;
                Ok(())
            }
            Signal::Pause(reason) => {
                self.context.pausing.store(true, Ordering::Release);
                self.append(Draft::scheduled(None, Body::Paused(Paused { reason })), None)
            }
        }
    }

    /// A message from outside. Its sender learns from the record whether it was taken.
    fn send(&mut self, message: Message) -> Result<()> {
        let blanked =
            |data: Data| serde_json::from_str(&self.context.secrets.blank(data.json().ok()?)).ok();
        let message: Option<Message> = Data::new(&message).ok().and_then(blanked);
        let is_taken = |it: &Message| !self.is_over() && self.scheduler.takes(it);
        let Some(message) = message.filter(is_taken) else { return Ok(()) };
        let sender = message.sender.clone();
        self.append(Draft { sender, cause: None, body: Body::Message(message.into()) }, None)
    }

    /// An answer goes to the oldest open question, as a message from the user.
    fn answer(&mut self, text: &str) -> Result<()> {
        let Some(&question) = self.scheduler.state.questions().first() else { return Ok(()) };
        let said = Payload::Chat(ChatMessage::new(Role::User, self.context.secrets.blank(text)));
        let message = Message::new(Actor::user(), question.instance.clone(), said);
        self.write(Draft {
            sender: Actor::user(),
            cause: Some(question.seq),
            body: Body::Message(message.into()),
        })
    }
}
