//! Concurrent jobs on one log that can be replayed and questioned.
//!
//! A [`Topology`] says which [`Producer`]s start, and what their [`Event`]s start in turn. A [`Run`]
//! writes those events and the scheduler's own choices to a [`Record`]. [`State`] is the one fold
//! over them, [`Replay`] checks a record, and [`explain`] answers questions about one.
//!
//! It knows no model and no tool: those are kinds of producer, added to a [`Registry`].
//!
//! To read it from the bottom up: `spec` is a topology as data, and `plan` is that compiled. `fold`
//! applies events to a state, and `record` stores them. `scheduler` decides what comes next, and
//! `run` does it.

mod data;
mod error;
mod event;
pub mod explain;
mod fold;
mod message;
mod mistake;
mod plan;
mod producers;
mod python;
mod record;
mod replay;
mod run;
mod scheduler;
mod spec;
mod template;
mod topology;

pub use data::{Data, DataError, MAX_DATA_BYTES};
pub use error::{Error, Failure, Result};
pub use event::{
    Body, Ended, Event, FORMAT, Fired, Halted, Header, Paused, Reference, Refused, Seq, Spent,
    Started, Status, Stopping, kind,
};
pub use fold::{Question, Running, State, Tally, ViewValue};
pub use mistake::Mistake;
pub use producers::{BoxFuture, Process, Producer, Registry, function};
pub use record::{
    Delivery, Outcome, Position, Reader, Record, Store, Summary, Timeline, new_run_id,
};
pub use replay::{Checked, Replay, StartedWith};
pub use run::{Control, Job, REPEATS, Run, RunHandle, time_limit_step};
pub use scheduler::Scope;
pub use spec::{
    Effect, Fold, Launch, ProducerSpec, PythonSource, Span, Spec, Stop, TriggerSpec, View,
};
pub use topology::{AttachedPython, Builder, Topology, Trigger, parse_input};

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(8785);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
