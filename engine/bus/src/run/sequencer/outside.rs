//! What reaches a run from outside its producers: the clock, a person's answer, a pause or a cancel.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use substrate_kernel::{Actor, ChatMessage, Message, Payload, Role};

use super::{Sequencer, Signal};
use crate::event::{Paused, Stopping};
use crate::record::Request;
use crate::run::machine::{Draft, over_budget};
use crate::{Body, Effect, Result, Seq, Status};

/// How long the instance whose event ended the run may take to finish.
const LAST_WORD: Duration = Duration::from_secs(1);

impl Sequencer {
    pub(super) fn idle(&mut self, until: Instant) -> Result<()> {
        let state = &self.machine.state;
        if !self.run_options.answers.is_empty() && !state.questions().is_empty() {
            let answer = self.run_options.answers.pop_front().unwrap_or_default();
            return self.answer(&answer);
        }
        let can_start_over = |start: &Seq| self.machine.effect(*start) != Some(Effect::SideEffect);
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

    pub(super) fn tick(&mut self) -> Result<()> {
        self.clock.catch_up();
        if self.is_over() {
            return Ok(());
        }
        if let Some(request) = self.setting.record.request() {
            match request {
                Request::Cancel(reason) => self.take(Signal::Cancel(reason))?,
                Request::Answer(text) => self.answer(&text)?,
            }
            self.sync()?;
            self.setting.record.clear_request();
            return Ok(());
        }
        let (state, stop) = (&self.machine.state, &self.topology.spec().stop);
        let silence = (self.clock.now() - state.at).to_std().unwrap_or_default();
        if let Some(start) = self.machine.spared().filter(|_| silence >= LAST_WORD) {
            let cancel = self.machine.halt(start, state.seq, Body::Cancelled);
            cancel.map(|cancel| self.write(cancel)).transpose()?;
        } else if state.elapsed + silence >= stop.max_time.0 {
            self.stop(Status::Exhausted, over_budget("max_time", stop.max_time, ""))?;
        } else if let Some(quiet) = stop.quiet.filter(|quiet| silence >= quiet.0 && !self.held) {
            self.stop(Status::Completed, format!("it was quiet for {quiet}"))?;
        }
        self.sync()
    }

    pub(super) fn take(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::Offer { start, body, share } => self.offer(start, body, share),
            Signal::Cancel(reason) => self.stop(Status::Cancelled, reason),
            Signal::Answer(text) => self.answer(&text),
            Signal::BreakOff(error) => Err(error),
            Signal::Hold(held) => {
                self.held = held;
                Ok(())
            }
            Signal::Pause(reason) => {
                self.setting.pausing.store(true, Ordering::Release);
                self.append(Draft::scheduled(None, Body::Paused(Paused { reason })), None)
            }
        }
    }

    /// An answer goes to the oldest open question, as a message from the user.
    fn answer(&mut self, text: &str) -> Result<()> {
        let Some(&question) = self.machine.state.questions().first() else { return Ok(()) };
        let said = Payload::Chat(ChatMessage::new(Role::User, self.setting.secrets.blank(text)));
        let message = Message::new(Actor::user(), question.instance.clone(), said);
        self.write(Draft {
            sender: Actor::user(),
            cause: Some(question.seq),
            body: Body::Message(message.into()),
        })
    }

    /// Ends the run from outside, unless it is ending already.
    pub(super) fn stop(&mut self, status: Status, reason: String) -> Result<()> {
        if self.machine.state.stopping.is_some() || self.is_over() {
            return Ok(());
        }
        self.write(Draft::scheduled(None, Body::Stopping(Stopping { status, reason })))
    }
}
