//! Concurrent jobs on one log that can be replayed and questioned.
//!
//! A [`Topology`] says which [`Producer`]s start, and what their [`Event`]s start in turn. A [`Run`]
//! writes those events and the scheduler's own choices to a [`Record`]. [`State`] is the one fold
//! over them, [`Replay`] checks a record, and [`explain`] answers questions about one.
//!
//! It knows no model and no tool: those are kinds of producer, added to a [`Registry`].

mod data;
mod error;
mod event;
pub mod explain;
mod fold;
mod producers;
mod record;
mod replay;
mod run;
mod topology;

pub use data::{Data, DataError, MAX_DATA_BYTES};
pub use error::{Error, Failure, Result};
pub use event::{
    Body, Ended, Event, FORMAT, Fired, Halted, Header, Paused, Reference, Refused, Seq, Spent,
    Started, Status, Stopping, kind,
};
pub use fold::{Outcome, Question, Running, Scope, State, Tally, Timeline, ViewValue};
pub use producers::{BoxFuture, Process, Producer, Registry, function};
pub use record::{Delivery, Position, Reader, Record, Store, Summary, new_run_id};
pub use replay::{Checked, Replay};
pub use run::{Control, Job, REPEATS, Run, RunHandle, time_limit_step};
pub use topology::{
    Builder, Effect, Fold, Launch, Mistake, ProducerSpec, Span, Spec, Stop, Topology, Trigger,
    View, parse_input,
};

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
