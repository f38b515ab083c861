//! A scratch store, and short ways to run topologies in it and read their records.

use std::sync::Arc;

use serde_json::Value;
use substrate_bus::{Event, Outcome, Record, Registry, Replay, Run, Store, Topology};
use tempfile::TempDir;

pub const TALLY: &str = include_str!("tally.yaml");

pub struct Bench {
    pub folder: Arc<TempDir>,
    pub store: Store,
}

pub struct Ran {
    pub outcome: Outcome,
    pub record: Record,
    pub events: Vec<Event>,
    /// Keeps the record, even after its bench is gone.
    _folder: Option<Arc<TempDir>>,
}

impl Bench {
    pub fn new() -> Self {
        let folder = Arc::new(TempDir::new().unwrap());
        Self { store: Store::new(folder.path().join(".substrate")), folder }
    }

    pub async fn yaml(&self, text: &str) -> Ran {
        self.run(&parsed(text), Value::Null).await
    }

    pub async fn run(&self, topology: &Topology, input: Value) -> Ran {
        let ran = finish(Run::new(&self.store, topology.clone()).input(input), topology).await;
        Ran { _folder: Some(self.folder.clone()), ..ran }
    }
}

pub fn parsed(text: &str) -> Topology {
    Topology::parse(text, &Registry::new()).unwrap()
}

/// Every record that these tests make must also replay at level 3b, which includes level 2.
pub async fn finish(run: Run, topology: &Topology) -> Ran {
    let outcome = run.start().unwrap().wait().await.unwrap();
    let record = Record::at(&outcome.record);
    Replay::of(&record).topology(topology).run_again(None).unwrap();
    Ran {
        outcome,
        events: record.events().unwrap().map(Result::unwrap).collect(),
        record,
        _folder: None,
    }
}

impl Ran {
    pub fn of(&self, kind: &str) -> Vec<&Event> {
        self.events.iter().filter(|event| event.kind() == kind).collect()
    }

    pub fn data(&self, kind: &str) -> Vec<Value> {
        self.of(kind).into_iter().map(|event| event.data().value().unwrap()).collect()
    }

    pub fn subjects(&self, kind: &str) -> Vec<&str> {
        self.of(kind).into_iter().map(|event| event.subject().as_str()).collect()
    }
}

/// With all of the record indexed, or all that comes before any damage.
pub fn whole_timeline(record: &Record) -> substrate_bus::Timeline {
    let mut timeline = substrate_bus::Timeline::open(record).unwrap();
    timeline.advance(u64::MAX, |_, _| {});
    timeline
}
