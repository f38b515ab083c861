//! Becomes the writer of a run's record, and starts its sequencer. The record is a new one, a
//! persistent bus, or one to be resumed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::mpsc;

use serde_json::{Map, Value};
use substrate_durable::Scratch;
use substrate_durable::folder_of;
use substrate_kernel::Secrets;
use substrate_text::git_ignore::ignore_contents;

use super::clock::Clock;
use super::job::RunContext;
use super::recover::{self, InstanceHistory};
use super::sequencer::Sequencer;
use super::{Control, Place, Run, RunHandle, WORKSPACE};
use crate::data::Blob;
use crate::event::{FORMAT, Reference, Stopping};
use crate::record::{Delivery, LastRun, Request, Writer, check_name};
use crate::scheduler::{Draft, Scheduler};
use crate::{Body, Data, Error, Event, Header, Record, Result, Seq, State, Status, Store};

struct Opened {
    record: Record,
    writer: Writer,
    scheduler: Scheduler,
    history: Option<BTreeMap<Seq, InstanceHistory>>,
}

impl Run {
    /// Call it inside a tokio runtime, where producers that wait will run. When it returns, the
    /// record exists.
    pub fn start(self) -> Result<RunHandle> {
        let secrets = self.topology.registry.secrets(self.topology.spec());
        let Opened { record, writer, scheduler, history } = self.open(&secrets)?;
        let header = &scheduler.state.header;
        let mut scratch = self.scratch;
        if scratch.is_none() && header.options.contains_key(WORKSPACE) {
            scratch = Some(
                Scratch::new().map_err(|it| Error::io(it.action, &it.path)(it.source))?.into(),
            );
        }
        let (signals, received) = mpsc::channel();
        let (id, control) = (header.run.clone(), Control(signals.clone()));
        let context = RunContext {
            id: id.clone(),
            record: record.clone(),
            folder: self.folder,
            scratch,
            variables: scheduler.state.variables(),
            secrets,
            signals,
            pausing: false.into(),
        };
        let sequencer =
            Sequencer::new(self.topology, scheduler, writer, context, received, self.run_options);
        let (report, outcome) = tokio::sync::oneshot::channel();
        let runtime = tokio::runtime::Handle::current();
        let thread = std::thread::Builder::new().name("sequencer".into()).stack_size(16 << 20);
        let spawned = thread.spawn(move || {
            let _entered = runtime.enter();
            let ended = sequencer.run(history);
            match &ended {
                Ok(it) => tracing::info!(run = it.run, status = ?it.status, events = it.events, "run ended"),
                Err(_) => tracing::warn!("a run broke off"),
            }
            // Nobody may be waiting any more.
            let _ = report.send(ended);
        });
        spawned.map_err(Error::io("start a thread for", record.path()))?;
        tracing::info!(run = id, "run started");
        Ok(RunHandle { id, record, control, outcome })
    }

    fn open(&self, secrets: &Secrets) -> Result<Opened> {
        let (record, id) = match &self.place {
            Place::Resumed(record) => return self.reopen(record),
            Place::Bus { store, name } => return self.open_bus(store, name, secrets),
            Place::New { store, id } => (check_name(id).map(|()| store.record(id))?, id),
            Place::Inside { record, id } => (record.clone(), id),
        };
        let (first, scheduler) = self.begin(id.clone(), None, secrets)?;
        let writer = Writer::create(&record.0, &first)?;
        if let Place::New { .. } = self.place {
            keep_out_of_git(&record)?;
        }
        Ok(Opened { writer, record, scheduler, history: None })
    }

    fn open_bus(&self, store: &Store, name: &str, secrets: &Secrets) -> Result<Opened> {
        check_name(name)?;
        let record = store.bus(name);
        // A run that is refused must not leave an empty bus behind.
        self.header(name.into(), secrets)?;
        let mut writer = Writer::open_or_create(&record.0)?;
        keep_out_of_git(&record)?;
        let last = take_over(&record, &mut writer)?;
        let before = last.state.as_ref();
        if before.is_some_and(|before| before.ended.is_none()) {
            return Err(Error::Unfinished(name.into()));
        }
        let id = format!("{name}@{}", before.map_or(0, |before| before.runs) + 1);
        let (first, scheduler) = self.begin(id, before, secrets)?;
        writer.append(&first)?;
        writer.flush()?;
        last.move_bookmark(&record.0, &first);
        Ok(Opened { record, writer, scheduler, history: None })
    }

    fn reopen(&self, record: &Record) -> Result<Opened> {
        let mut writer = Writer::open(&record.0)?;
        let last = take_over(record, &mut writer)?;
        let (scheduler, history) = match &last.state {
            Some(state) if state.ended.is_some() => {
                (Scheduler::without_history(state.clone()), BTreeMap::new())
            }
            _ => recover::recover(&last, record, &self.topology, &self.folder)?,
        };
        Ok(Opened { record: record.clone(), writer, scheduler, history: Some(history) })
    }

    fn begin(
        &self,
        id: String,
        before: Option<&State>,
        secrets: &Secrets,
    ) -> Result<(Event, Scheduler)> {
        let (header, named) = self.header(id, secrets)?;
        let at = Clock::not_before(before.map(|before| before.at).unwrap_or_default()).now();
        let seq = before.map_or(0, |before| before.seq) + 1;
        let first = Draft::scheduled(None, Body::RunStarted(header.into())).numbered(seq, at);
        let previous = before.map(State::for_next_run).unwrap_or_default();
        let scheduler = recover::start(
            &first,
            Some(&self.topology),
            previous,
            named,
            (&self.topology.registry, Some(&self.folder)),
        )?;
        Ok((first, scheduler))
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

/// For a record in a store's `runs/` or `buses/`.
fn keep_out_of_git(record: &Record) -> Result<()> {
    let folder = folder_of(record.folder());
    ignore_contents(folder).map_err(Error::io("write in", folder))
}

/// Drops what a record's last writer left behind: a request that it never took, and a torn write.
fn take_over(record: &Record, writer: &mut Writer) -> Result<LastRun> {
    record.clear_request();
    let last = LastRun::find(&record.0)?;
    writer.keep(last.end)?;
    Ok(last)
}

impl Record {
    /// Ends the run, whether it is live, paused or crashed. One that has ended is left as it is.
    pub fn cancel(&self, reason: &str) -> Result<()> {
        match self.deliver(&Request::Cancel(reason.into()))? {
            Delivery::Delivered => Ok(()),
            Delivery::NotLive => cancel_not_live(self, reason),
        }
    }
}

/// Ends a run that no process is writing.
fn cancel_not_live(record: &Record, reason: &str) -> Result<()> {
    let mut writer = Writer::open(&record.0)?;
    let last = take_over(record, &mut writer)?;
    let state = last.state.ok_or_else(|| Error::Empty(record.path().into()))?;
    let clock = Clock::not_before(state.at);
    let stopping = Stopping { status: Status::Cancelled, reason: reason.into() };
    let mut next = state.ended.is_none().then(|| Draft::scheduled(None, Body::Stopping(stopping)));
    let mut scheduler = Scheduler::without_history(state);
    while let Some(draft) = next {
        let event = draft.numbered(scheduler.state.seq + 1, clock.now());
        writer.append(&event)?;
        scheduler.apply(&event)?;
        next = scheduler.decide();
    }
    writer.sync()
}
