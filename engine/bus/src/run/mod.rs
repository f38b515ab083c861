//! Starts and resumes runs.

mod clock;
mod conditions;
mod handle;
mod inbox;
mod job;
pub(crate) mod machine;
pub(crate) mod recover;
mod secrets;
mod sequencer;
mod supervise;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

pub use handle::{Control, RunHandle};
pub use job::Job;
pub(crate) use job::emission;
use serde_json::{Map, Value};
use substrate_kernel::{Actor, Payload};
use tempfile::TempDir;

use self::clock::Clock;
use self::job::Setting;
use self::machine::{Draft, Machine};
use self::recover::{LastRun, Past};
use self::secrets::Secrets;
use self::sequencer::{Sequencer, Wishes};
use crate::data::Blob;
use crate::event::{FORMAT, Reference, Stopping};
use crate::record::{Writer, check_name};
use crate::{
    Body, Data, Error, Event, Header, Record, Registry, Result, Seq, State, Status, Store,
    Topology, new_run_id,
};

/// The label of a run that repeats another at replay level 3a.
pub const REPEATS: &str = "repeats";

/// The label of a run whose tools work in a scratch folder.
const WORKSPACE: &str = "workspace";

type Observer = Box<dyn FnMut(&Event, &State) + Send>;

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
    scratch: Option<Arc<TempDir>>,
    wishes: Wishes,
}

enum Place {
    New { store: Store, id: String },
    Bus { store: Store, name: String },
    Inside { record: Record, id: String },
    Resumed(Record),
}

struct Opened {
    record: Record,
    writer: Writer,
    machine: Machine,
    past: Option<BTreeMap<Seq, Past>>,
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
        let topology = Topology::recorded(record.state()?.spec(), registry)?;
        Ok(Self::resume_with(record, topology))
    }

    /// For a topology with parts in Rust, which a record can't hold. It must be the same one.
    pub fn resume_with(record: Record, topology: Topology) -> Self {
        // `ROOT/.substrate/runs/ID/record.jsonl`
        let root = record.path().ancestors().nth(4).filter(|root| root.is_dir()).map(PathBuf::from);
        Self::at(Place::Resumed(record), topology).folder(root.unwrap_or_else(|| ".".into()))
    }

    /// Replay level 3a: a new run of `topology` on the recorded input, with a scratch workspace.
    /// What people answered stands in for them.
    pub fn repeat(store: &Store, record: &Record, topology: Topology) -> Result<Self> {
        let mut answers = Vec::new();
        let state = record.fold(None, |event, _| {
            match &event.body {
                Body::RunStarted(_) => answers.clear(),
                Body::Message(message) if message.sender == Actor::user() => {
                    if let Payload::Chat(answer) = &message.payload {
                        answers.push(answer.text());
                    }
                }
                _ => {}
            }
            Ok::<_, Error>(())
        })?;
        let header = &state.header;
        let named = recover::resolve(header, &topology.registry)?;
        let mut run = Self::new(store, topology)
            .input(header.input.clone().into())
            .label(REPEATS, &header.run)
            .in_scratch();
        for (name, data) in named {
            run = run.input_by_reference(
                &name,
                header.references[&name].reference.clone(),
                data.value()?,
            );
        }
        Ok(answers.into_iter().fold(run, Self::answer))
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
        let (named, labels, folder, wishes) = Default::default();
        Self { topology, place, input: Value::Null, named, labels, folder, scratch: None, wishes }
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
        self.wishes.stay = true;
        self
    }

    /// An answer to give as soon as there is an open question.
    pub fn answer(mut self, text: impl Into<String>) -> Self {
        self.wishes.answers.push_back(text.into());
        self
    }

    /// Shows `observer` each event after the first, on the scheduler's thread and before the event
    /// is synced. It must be quick.
    pub fn observe(mut self, observer: impl FnMut(&Event, &State) + Send + 'static) -> Self {
        self.wishes.observer = Some(Box::new(observer));
        self
    }

    /// Call it inside a tokio runtime, where producers that wait will run. When it returns, the
    /// record exists.
    pub fn start(self) -> Result<RunHandle> {
        let secrets = Secrets::gather(&self.topology.registry);
        let Opened { record, writer, machine, past } = self.open(&secrets)?;
        let header = &machine.state.header;
        let mut scratch = self.scratch;
        if scratch.is_none() && header.options.contains_key(WORKSPACE) {
            scratch =
                Some(TempDir::new().map_err(Error::io("write in", &std::env::temp_dir()))?.into());
        }
        let (signals, received) = mpsc::channel();
        let (id, control) = (header.run.clone(), Control(signals.clone()));
        let setting = Setting {
            id: id.clone(),
            record: record.clone(),
            folder: self.folder,
            scratch,
            run: machine.state.run.clone(),
            secrets,
            signals,
            pausing: false.into(),
        };
        let sequencer =
            Sequencer::new(self.topology, machine, writer, setting, received, self.wishes);
        let (report, outcome) = tokio::sync::oneshot::channel();
        let runtime = tokio::runtime::Handle::current();
        let thread = std::thread::Builder::new().name("sequencer".into()).stack_size(16 << 20);
        let spawned = thread.spawn(move || {
            let _entered = runtime.enter();
            // Nobody may be waiting any more.
            let _ = report.send(sequencer.run(past));
        });
        spawned.map_err(Error::io("start a thread for", record.path()))?;
        Ok(RunHandle { id, record, control, outcome })
    }

    fn open(&self, secrets: &Secrets) -> Result<Opened> {
        let (record, id) = match &self.place {
            Place::Resumed(record) => return self.reopen(record),
            Place::Bus { store, name } => return self.open_bus(store, name, secrets),
            Place::New { store, id } => (check_name(id).map(|()| store.record(id))?, id),
            Place::Inside { record, id } => (record.clone(), id),
        };
        let (first, machine) = self.begin(id.clone(), None, secrets)?;
        Ok(Opened { writer: Writer::create(&record, &first)?, record, machine, past: None })
    }

    fn open_bus(&self, store: &Store, name: &str, secrets: &Secrets) -> Result<Opened> {
        check_name(name)?;
        let record = store.bus(name);
        // A run that is refused must not leave an empty bus behind.
        self.header(name.into(), secrets)?;
        let (mut writer, LastRun { state: before, .. }) = take_over(&record, true)?;
        if before.as_ref().is_some_and(|before| before.ended.is_none()) {
            return Err(Error::Unfinished(name.into()));
        }
        let id = format!("{name}@{}", before.as_ref().map_or(0, |before| before.runs) + 1);
        let (first, machine) = self.begin(id, before.as_ref(), secrets)?;
        writer.append(&first)?;
        writer.flush()?;
        Ok(Opened { record, writer, machine, past: None })
    }

    fn reopen(&self, record: &Record) -> Result<Opened> {
        let (writer, last) = take_over(record, false)?;
        let (machine, past) = match &last.state {
            Some(state) if state.ended.is_some() => {
                (Machine::without_history(state.clone()), BTreeMap::new())
            }
            _ => last.recover(record, &self.topology.plan, &self.topology.registry)?,
        };
        Ok(Opened { record: record.clone(), writer, machine, past: Some(past) })
    }

    fn begin(
        &self,
        id: String,
        before: Option<&State>,
        secrets: &Secrets,
    ) -> Result<(Event, Machine)> {
        let (header, named) = self.header(id, secrets)?;
        let at = Clock::not_before(before.map(|before| before.at).unwrap_or_default()).now();
        let seq = before.map_or(0, |before| before.seq) + 1;
        let first = Draft::scheduled(None, Body::RunStarted(header.into())).numbered(seq, at);
        let machine = recover::start(&first, Some(self.topology.plan.clone()), before, named)?;
        Ok((first, machine))
    }

    /// Also returns the inputs that it only names.
    fn header(&self, run: String, secrets: &Secrets) -> Result<(Header, Vec<(String, Data)>)> {
        let recordable =
            |value: &Value| Data::new(value).map_err(|error| Error::Input(error.to_string()));
        let mut input = self.topology.spec().input.clone();
        match recordable(&self.input)?.value()? {
            Value::Object(given) => input.extend(given),
            Value::Null => {}
            _ => return Err(Error::Input("it is not a map of names to values".into())),
        }
        let (mut references, mut named) = (BTreeMap::new(), Vec::new());
        for (name, reference, value) in &self.named {
            let (reference, data) = (recordable(reference)?.value()?, recordable(value)?);
            references.insert(
                name.clone(),
                Reference { reference, sha256: Blob::of(data.json()?).sha256 },
            );
            named.push((name.clone(), data));
            input.remove(name);
        }
        let names: Map<_, _> =
            input.keys().chain(references.keys()).map(|name| (name.clone(), Value::Null)).collect();
        self.topology.check_input(&names)?;

        let (mut options, made_by) = self.topology.registry.for_header();
        options.extend(self.labels.clone());
        let topology = self.topology.spec().clone();
        let header = Header { format: FORMAT, run, topology, input, references, options, made_by };
        if !secrets.is_empty()
            && matches!(
                secrets.blank(&serde_json::to_string(&header).unwrap_or_default()),
                Cow::Owned(_)
            )
        {
            let cause = "it, or the topology, holds an API key, which must stay in the environment";
            return Err(Error::Input(cause.into()));
        }
        Ok((header, named))
    }
}

/// Becomes a record's one writer, and drops a torn write at its end.
fn take_over(record: &Record, create: bool) -> Result<(Writer, LastRun)> {
    let mut writer = Writer::open(record, create)?;
    record.clear_request();
    let last = LastRun::find(record)?;
    writer.keep(last.end)?;
    Ok((writer, last))
}

/// Ends a run that no process is writing.
pub(crate) fn cancel_at_rest(record: &Record, reason: &str) -> Result<()> {
    let (mut writer, last) = take_over(record, false)?;
    let state = last.state.ok_or_else(|| Error::Empty(record.path().into()))?;
    let clock = Clock::not_before(state.at);
    let stopping = Stopping { status: Status::Cancelled, reason: reason.into() };
    let mut next = state.ended.is_none().then(|| Draft::scheduled(None, Body::Stopping(stopping)));
    let mut machine = Machine::without_history(state);
    while let Some(draft) = next {
        let event = draft.numbered(machine.state.seq + 1, clock.now());
        writer.append(&event)?;
        machine.apply(&event)?;
        next = machine.decide();
    }
    writer.sync()
}
