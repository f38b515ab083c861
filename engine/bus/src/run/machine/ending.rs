//! How a run ends: by its condition, by a budget, from outside, or by running out of work.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Draft, Machine, Step};
use crate::event::{Ended, Stopping};
use crate::explain::{narrate, stop_condition};
use crate::run::conditions::final_result;
use crate::{Body, Data, Event, Failure, Seq, Status, kind};

/// Instances that run or wait for their turn. It bounds the memory of a runaway fan-out.
const MAX_UNFINISHED: usize = 250_000;

pub(super) struct Ending {
    pub stopping: Stopping,
    pub result: Data,
    /// The instance whose event ended the run. It may finish, but not emit again.
    pub spared: Option<Seq>,
}

impl Machine {
    pub(super) fn spent_budget(&self, event: &Event) -> Option<String> {
        let (state, stop) = (&self.state, &self.state.spec().stop);
        let unfinished = state.running().len() + self.steps.len() + self.held_back;
        if unfinished == 0 {
            None
        } else if state.events() >= stop.max_events {
            Some(over_budget("max_events", stop.max_events, "events"))
        } else if state.usage.total() > stop.max_tokens && event.kind() != kind::USAGE {
            // Not at the `usage` event itself, so that the answer it paid for still lands.
            Some(over_budget("max_tokens", stop.max_tokens, "tokens"))
        } else {
            (unfinished > MAX_UNFINISHED)
                .then(|| format!("more than {MAX_UNFINISHED} launches were unfinished at once"))
        }
    }

    pub(super) fn stop(&mut self, cause: Seq, status: Status, reason: String) {
        self.steps.retain(|step| matches!(step, Step::Finish { .. } | Step::Interrupt { .. }));
        self.steps.push_back(Step::Stop { cause });
        self.begin_ending(Stopping { status, reason });
    }

    fn begin_ending(&mut self, stopping: Stopping) {
        self.queued.iter_mut().for_each(VecDeque::clear);
        self.ending = Some(Ending { stopping, result: Data::default(), spared: None });
    }

    pub(super) fn stopping(&mut self, event: &Event, stopping: &Stopping) {
        // Without a cause it came from outside: a cancel, or the clock.
        if event.cause.is_none() {
            self.steps.clear();
            self.begin_ending(stopping.clone());
            if stopping.status == Status::Completed {
                let ending = self.ran_out(stopping.reason.clone());
                self.ending = Some(ending);
            }
        }
        let spared = self.spared();
        let others = self.state.running().filter(|running| Some(running.start) != spared);
        self.steps
            .extend(others.map(|running| Step::Cancel { start: running.start, cause: event.seq }));
    }

    pub(super) fn end(&mut self) -> Draft {
        let ending =
            self.ending.take().unwrap_or_else(|| self.ran_out("nothing was left to do".into()));
        let Ending { stopping: Stopping { status, reason }, result, .. } = ending;
        let failure = self.trouble.take().filter(|_| status == Status::Failed);
        // Whatever counts producers have reported, this event must be one that can be written.
        let usage = self.state.usage.capped(1 << 53);
        let ended = Ended { status, reason, result, usage, failure };
        Draft::scheduled(Some(self.state.seq), Body::RunEnded(Arc::new(ended)))
    }

    /// How a run ends that has gone quiet.
    fn ran_out(&self, reason: String) -> Ending {
        let stop = &self.state.spec().stop;
        let outcome = match &self.trouble {
            Some(failure) => Err(failure.message.clone()),
            None if stop.has_condition() && stop.quiet.is_none() => {
                let last = self
                    .last_emitted
                    .as_ref()
                    .map(|(kind, _)| format!("; the last event emitted was `{kind}`"));
                Err(format!(
                    "{reason}, and it was to stop {}{}",
                    stop_condition(stop),
                    last.unwrap_or_default()
                ))
            }
            None => final_result(&self.state, self.last_emitted.as_ref().map(|(_, data)| data)),
        };
        let (status, reason, result) = match outcome {
            Ok(result) => (Status::Completed, reason, result),
            Err(reason) => (Status::Failed, reason, Data::default()),
        };
        Ending { stopping: Stopping { status, reason }, result, spared: None }
    }
}

pub(crate) fn over_budget(key: &str, limit: impl std::fmt::Display, unit: &str) -> String {
    let amount = format!("{limit} {unit}");
    format!("it reached its budget of {} (`stop.{key}`)", amount.trim_end())
}

pub(super) fn failure_in(event: &Event) -> Option<Failure> {
    let failure = match &event.body {
        Body::Failed(failure) => (**failure).clone(),
        Body::Interrupted(_) => Failure::new("interrupted", "")
            .hint("Check what it did. A trigger with `after: interrupted` can act on this."),
        Body::Refused(_) => {
            Failure::new("refused", "").hint("Mend the producer, or the declared type.")
        }
        _ => return None,
    };
    Some(Failure { message: narrate(event), ..failure })
}
