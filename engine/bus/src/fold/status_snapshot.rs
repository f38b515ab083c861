//! The part of a state that its status and its totals depend on, in a form that can be stored. A
//! fold can go on from it, for one who has no use for the views, the tallies or the result.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use substrate_kernel::{Actor, Usage};

use crate::{Ended, Event, Paused, Question, Running, Seq, State, Status};

#[derive(Serialize, Deserialize)]
pub(crate) struct StatusSnapshot {
    seq: Seq,
    at: DateTime<Utc>,
    usage: Usage,
    paused: Option<Paused>,
    ended: Option<(Status, String)>,
    /// Each instance with its start, and its open question.
    running: Vec<(Actor, Seq, Option<Seq>)>,
}

impl StatusSnapshot {
    pub fn of(state: &State) -> Self {
        let ended = state.ended.as_deref().map(|it| (it.status, it.reason.clone()));
        let running = state
            .running()
            .map(|it| (it.instance.clone(), it.start, it.question.as_ref().map(|it| it.seq)));
        let (seq, at, usage, paused) = (state.seq, state.at, state.usage, state.paused.clone());
        Self { seq, at, usage, paused, ended, running: running.collect() }
    }

    /// The state after `last`, in the run that `first` began. `None` if this was taken elsewhere:
    /// an event's time tells one history from any other.
    pub fn restore(self, first: &Event, last: &Event) -> Option<State> {
        let Self { seq, at, usage, paused, ended, running } = self;
        let mut state = State::new(first).ok().filter(|_| (last.seq, last.at) == (seq, at))?;
        for (instance, start, asked) in running {
            let producer = state.plan.producers.get_index_of(instance.kind())?;
            let question = asked.map(|seq| {
                Box::new(Question { instance: instance.clone(), seq, text: String::new() })
            });
            let running = Running { instance, producer, start, since: at, text: None, question };
            state.running.insert(start, running);
        }
        let ended = ended.map(|(status, reason)| {
            Arc::new(Ended { status, reason, result: Default::default(), usage, failure: None })
        });
        Some(State { seq, at, usage, paused, ended, ..state })
    }
}
