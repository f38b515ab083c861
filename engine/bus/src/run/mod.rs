//! Starts and resumes runs.

mod clock;
mod handle;
mod inbox;
mod job;
pub(crate) mod recover;
mod repeat;
mod send;
mod sequencer;
mod signal;
mod start;
mod supervise;
mod time_limit;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use handle::{Control, RunHandle};
pub use job::Job;
use serde_json::Value;
use substrate_durable::Scratch;

pub use self::repeat::REPEATS;
use self::sequencer::RunOptions;
pub use self::time_limit::time_limit_step;
use crate::{Event, Record, Registry, Result, State, Store, Topology, new_run_id};

/// The label of a run whose tools work in a scratch folder.
const WORKSPACE: &str = "workspace";

/// A run that has yet to start, or to go on.
#[must_use]
pub struct Run {
    topology: Topology,
    place: Place,
    input: Value,
    /// Name, reference and value.
    named: Vec<(String, Value, Value)>,
    labels: BTreeMap<String, String>,
    folder: PathBuf,
    scratch: Option<Arc<Scratch>>,
    run_options: RunOptions,
}

enum Place {
    New { store: Store, id: String },
    Bus { store: Store, name: String },
    Inside { record: Record, id: String },
    Resumed(Record),
}

impl Run {
    pub fn new(store: &Store, topology: Topology) -> Self {
        Self::at(Place::New { store: store.clone(), id: new_run_id() }, topology)
            .folder(store.root())
    }

    /// A further run on the persistent bus `name`, whose views carry over.
    pub fn on_bus(store: &Store, name: &str, topology: Topology) -> Self {
        Self::at(Place::Bus { store: store.clone(), name: name.into() }, topology)
            .folder(store.root())
    }

    /// Goes on with a paused or crashed run. For one that has ended, it gives the recorded outcome.
    pub fn resume(record: Record, registry: &Registry) -> Result<Self> {
        let topology = Topology::recorded(&record.last_header()?.topology, registry)?;
        Ok(Self::resume_with(record, topology))
    }

    /// For a topology with parts in Rust, which a record can't hold. It must be the same one.
    pub fn resume_with(record: Record, topology: Topology) -> Self {
        // `ROOT/.substrate/runs/ID/record.jsonl`
        let root = record.path().ancestors().nth(4).filter(|root| root.is_dir()).map(PathBuf::from);
        Self::at(Place::Resumed(record), topology).folder(root.unwrap_or_else(|| ".".into()))
    }

    /// The composed run that `job` stands for, new or resumed.
    pub(crate) fn inside(job: &Job, topology: Topology) -> Self {
        let record = job.record().child(job.start());
        let id = format!("{}.{}", job.run_id(), job.start());
        let place =
            if record.exists() { Place::Resumed(record) } else { Place::Inside { record, id } };
        let run = Self { scratch: job.shared_scratch(), ..Self::at(place, topology) };
        if run.scratch.is_some() { run.in_scratch() } else { run }.folder(job.folder())
    }

    fn at(place: Place, topology: Topology) -> Self {
        let (named, labels, folder, run_options) = Default::default();
        Self {
            topology,
            place,
            input: Value::Null,
            named,
            labels,
            folder,
            scratch: None,
            run_options,
        }
    }

    /// For a new run whose id must be known beforehand; see `new_run_id`.
    pub fn id(mut self, chosen: &str) -> Self {
        if let Place::New { id, .. } = &mut self.place {
            *id = chosen.into();
        }
        self
    }

    /// An object, whose fields override the topology's defaults.
    pub fn input(self, input: Value) -> Self {
        Self { input, ..self }
    }

    /// A field of the input that is stored elsewhere. The record holds only `reference` and the
    /// hash of `value`; a resume or a deep replay gets the value from the registry's resolver.
    pub fn input_by_reference(
        mut self,
        name: &str,
        reference: Value,
        value: impl Into<Value>,
    ) -> Self {
        self.named.push((name.into(), reference, value.into()));
        self
    }

    /// A note in the record's first event, among its `options`.
    pub fn label(mut self, key: &str, value: impl ToString) -> Self {
        self.labels.insert(key.into(), value.to_string());
        self
    }

    /// Where commands run, if not in the folder that holds the store.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Gives its tools an empty folder in place of the real workspace, also after a resume.
    pub fn in_scratch(self) -> Self {
        self.label(WORKSPACE, "scratch")
    }

    /// When only a person can move the run on, wait for them here instead of pausing.
    pub fn stay(mut self) -> Self {
        self.run_options.stay = true;
        self
    }

    /// An answer to give as soon as there is an open question.
    pub fn answer(mut self, text: impl Into<String>) -> Self {
        self.run_options.answers.push_back(text.into());
        self
    }

    /// Shows `observer` each event after the first, on the scheduler's thread and before the event
    /// is synced. It must be quick.
    pub fn observe(mut self, observer: impl FnMut(&Event, &State) + Send + 'static) -> Self {
        self.run_options.observer = Some(Box::new(observer));
        self
    }
}
