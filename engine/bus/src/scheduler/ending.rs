//! How a run ends: by its condition, by a budget, from outside, or by running out of work.

use std::sync::Arc;

use super::conditions::final_result;
use crate::event::Stopping;
use crate::explain::{narrate, stop_condition};
use crate::{Body, Data, Event, Failure, Seq, State, Status, kind};

/// Instances that run or wait for their turn. It bounds the memory of a runaway fan-out.
const MAX_UNFINISHED: usize = 250_000;

pub(super) struct Ending {
    pub stopping: Stopping,
    pub result: Data,
    /// The instance whose event ended the run. It may finish, but not emit again.
    pub finishing: Option<Seq>,
}

impl Ending {
    /// How a run ends that has gone quiet.
    pub fn quiet(
        state: &State,
        unhandled: Option<&Failure>,
        last_emitted: Option<&(Arc<str>, Data)>,
        reason: String,
    ) -> Self {
        let stop = &state.spec().stop;
        let outcome = match unhandled {
            Some(failure) => Err(failure.message.clone()),
            None if stop.has_condition() && stop.quiet.is_none() => {
                let last =
                    last_emitted.map(|(kind, _)| format!("; the last event emitted was `{kind}`"));
                Err(format!(
                    "{reason}, and it was to stop {}{}",
                    stop_condition(stop),
                    last.unwrap_or_default()
                ))
            }
            None => final_result(state, last_emitted.map(|(_, data)| data)),
        };
        let (status, reason, result) = match outcome {
            Ok(result) => (Status::Completed, reason, result),
            Err(reason) => (Status::Failed, reason, Data::default()),
        };
        Self { stopping: Stopping { status, reason }, result, finishing: None }
    }
}

/// `unfinished` counts what runs or is yet to start.
pub(super) fn spent_budget(state: &State, unfinished: usize, event: &Event) -> Option<String> {
    let stop = &state.spec().stop;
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

pub(crate) fn over_budget(key: &str, limit: impl std::fmt::Display, unit: &str) -> String {
    let amount = format!("{limit} {unit}");
    format!("it reached its budget of {} (`stop.{key}`)", amount.trim_end())
}

pub(super) fn failure_in(event: &Event) -> Option<Failure> {
    let failure = match &event.body {
        Body::Failed(failure) => (**failure).clone(),
        Body::Interrupted(_) => Failure::new("interrupted", "")
            .hint("Check what it did. A trigger with `after: interrupted` can act on this."),
        Body::Refused(it) if it.kind == kind::MESSAGE => Failure::new("refused", "")
            .hint("Mend its address. A trigger with `after: refused` can act on this."),
        Body::Refused(_) => {
            Failure::new("refused", "").hint("Mend the producer, or the declared type.")
        }
        _ => return None,
    };
    Some(Failure { message: narrate(event), ..failure })
}
