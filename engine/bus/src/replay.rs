//! Replay without running any model, command or tool: levels 1, 2 and 3b. Level 3a is a new run,
//! `Run::repeat`, and a `diff` of the two records.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use substrate_kernel::{Actor, Message};

use crate::data::MAX_DATA_BYTES;
use crate::plan::Plan;
use crate::plan::compiler::Purpose;
use crate::record::Writer;
use crate::record::frame::Encoder;
use crate::run::recover::{describe, follow, restart};
use crate::scheduler::{Draft, Scheduler, inline_events};
use crate::{Body, Data, Error, Event, Header, Record, Registry, Result, Seq, State, Topology};

#[derive(Clone)]
#[must_use]
pub struct Replay {
    record: Record,
    registry: Registry,
    topology: Option<Topology>,
    last: Option<Seq>,
    python_folder: Option<PathBuf>,
}

/// What a replay went through without finding a fault.
#[derive(Debug, Serialize)]
pub struct Checked {
    #[serde(skip)]
    pub state: State,
    pub events: u64,
    /// The scheduler's events, which were derived again.
    pub decisions: u64,
    /// At level 3b, the events of `emit` producers, which were computed again.
    pub computed: u64,
}

/// All that one instance of a recorded run was given as it started.
pub struct StartedWith {
    pub header: Arc<Header>,
    pub instance: Actor,
    pub input: Data,
    /// From its mailbox.
    pub messages: Vec<Message>,
}

/// Where a walk gets the events of `emit` producers.
#[derive(PartialEq)]
enum Emits {
    AsRecorded,
    Computed,
}

impl Replay {
    pub fn of(record: &Record) -> Self {
        Self {
            record: record.clone(),
            registry: Registry::new(),
            topology: None,
            last: None,
            python_folder: None,
        }
    }

    /// For a record that names inputs without holding them: the registry's resolver finds them.
    pub fn registry(self, registry: &Registry) -> Self {
        Self { registry: registry.clone(), ..self }
    }

    /// For a topology whose predicates or routes are in Rust.
    pub fn topology(self, topology: &Topology) -> Self {
        Self { topology: Some(topology.clone()), ..self.registry(&topology.registry) }
    }

    /// The Python files that levels 2 and 3b would run, since decisions are made in them.
    pub fn python_files(&self) -> Result<Vec<String>> {
        let (mut files, is_on_bus) = (Vec::new(), self.record.header()?.is_on_bus());
        for event in self.record.events()?.take(if is_on_bus { usize::MAX } else { 1 }).flatten() {
            if let Body::RunStarted(header) = &event.body
                && let Some(source) =
                    header.topology.python.as_ref().filter(|it| !files.contains(&it.file))
                && Plan::compile(header.topology.clone(), Purpose::Reading)?.calls_python
            {
                files.push(source.file.clone());
            }
        }
        Ok(files)
    }

    /// Lets it run those files, in the run's folder.
    pub fn run_python_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { python_folder: Some(folder.into()), ..self }
    }

    /// Stops after this event.
    pub fn up_to(self, last: impl Into<Option<Seq>>) -> Self {
        Self { last: last.into(), ..self }
    }

    /// Level 1: checks every frame and payload, and rebuilds the views and the running set.
    pub fn fold(&self) -> Result<State> {
        self.record.fold(self.last, |event, _| match &event.body {
            Body::Emitted { data, .. } => data.json().map(drop),
            _ => Ok(()),
        })
    }

    /// Level 2: derives every decision again from the events, and checks it against the record.
    pub fn decide(&self) -> Result<Checked> {
        self.walk(Emits::AsRecorded, |_| Ok(())).map(|(checked, _)| checked)
    }

    /// Level 3b: runs the topology again. The scheduler decides and `emit` producers compute; the
    /// record stands in for all other producers, and for the clock. Each new frame must have the
    /// bytes of the old one. With `out`, the new record is written there.
    pub fn run_again(&self, out: Option<&Path>) -> Result<Checked> {
        let mut writer = out.map(Writer::export).transpose()?;
        let (mut encoder, mut frame, mut old) =
            (Encoder::default(), Vec::new(), self.record.reader()?);
        let (checked, _) = self.walk(Emits::Computed, |event| {
            frame.clear();
            encoder.encode(event, &mut frame)?;
            if old.raw_frame()? != frame.trim_ascii_end() {
                let (expected, found) =
                    ("canonical bytes".into(), "the same event in other bytes".into());
                return Err(Error::Unexplained { seq: event.seq, expected, found });
            }
            writer.as_mut().map_or(Ok(()), |writer| writer.append(event))
        })?;
        writer.as_mut().map(Writer::sync).transpose()?;
        Ok(checked)
    }

    /// The input of the instance that started at `start`, derived from its route.
    pub fn input(self, start: Seq) -> Result<Data> {
        self.started_with(start).map(|started| started.input)
    }

    pub fn started_with(self, start: Seq) -> Result<StartedWith> {
        let (_, scheduler) = self.up_to(start).walk(Emits::AsRecorded, |_| Ok(()))?;
        let running = scheduler.state.instance(start);
        let running =
            running.ok_or_else(|| Error::Input(format!("nothing starts at event {start}")))?;
        let input = Data::from_expression(&scheduler.input(start), MAX_DATA_BYTES);
        Ok(StartedWith {
            header: scheduler.state.header.clone(),
            instance: running.instance.clone(),
            input: input.map_err(|error| Error::Input(error.to_string()))?,
            messages: scheduler.deliveries.iter().map(|(_, message)| (**message).clone()).collect(),
        })
    }

    /// Shows `each` every event, as made anew wherever it can be.
    fn walk(
        &self,
        emits: Emits,
        each: impl FnMut(&Event) -> Result<()>,
    ) -> Result<(Checked, Scheduler)> {
        let walked = self.derive(emits, each);
        if let (Err(Error::Unexplained { .. }), None) = (&walked, &self.topology) {
            // A template that this version refuses is no sign that the record was edited.
            Plan::compile(self.record.header()?.topology.clone(), Purpose::Running)?;
        }
        walked
    }

    fn derive(
        &self,
        emits: Emits,
        mut each: impl FnMut(&Event) -> Result<()>,
    ) -> Result<(Checked, Scheduler)> {
        let (topology, python) =
            (self.topology.as_ref(), (&self.registry, self.python_folder.as_deref()));
        let mut reader = self.record.reader()?;
        let first = reader.read()?.ok_or_else(|| Error::Empty(self.record.path().into()))?;
        let mut scheduler = restart(&first, topology, Default::default(), python)?;
        each(&first)?;
        let (mut decisions, mut computed) = (0, 0);
        let mut due: BTreeMap<Seq, VecDeque<Body>> = BTreeMap::new();
        while self.last != Some(scheduler.state.seq) {
            let Some(event) = reader.read()? else { break };
            if scheduler.state.ended.is_some() {
                scheduler = restart(&event, topology, scheduler.state.for_next_run(), python)?;
                each(&event)?;
                continue;
            }
            let own = recompute(&scheduler, &event, &mut due)?;
            let decision = follow(&mut scheduler, &event)?;
            computed += u64::from(own.is_some());
            decisions += u64::from(decision.is_some());
            if emits == Emits::Computed
                && let (Body::Started(_), Some(running)) =
                    (&event.body, scheduler.state.instance(event.seq))
            {
                let bodies = inline_events(&scheduler.state, running, scheduler.input(event.seq));
                due.extend(bodies.map(|bodies| (event.seq, bodies.into())));
            }
            let anew = decision.or(own).map(|draft| draft.numbered(event.seq, event.at));
            each(&anew.map(|it| Event { views: event.views.clone(), ..it }).unwrap_or(event))?;
        }
        let state = scheduler.state.clone();
        match self.last {
            Some(seq) if seq != state.seq => Err(Error::NoSuchEvent { seq, last: state.seq }),
            _ => Ok((Checked { events: state.seq, state, decisions, computed }, scheduler)),
        }
    }
}

/// The event that an `emit` producer gives next, if the record has one of that producer's here.
fn recompute(
    scheduler: &Scheduler,
    event: &Event,
    due: &mut BTreeMap<Seq, VecDeque<Body>>,
) -> Result<Option<Draft>> {
    let Some((start, bodies)) = event.start().and_then(|start| Some((start, due.get_mut(&start)?)))
    else {
        return Ok(None);
    };
    let next = bodies.pop_front().filter(|_| !matches!(event.body, Body::Cancelled(_)));
    if event.ends_instance() {
        due.remove(&start);
    }
    match next.and_then(|body| scheduler.admit(start, body)) {
        Some(draft) if !draft.is(event) => {
            let expected = describe(&draft.numbered(event.seq, event.at));
            Err(Error::Unexplained { seq: event.seq, expected, found: describe(event) })
        }
        same => Ok(same),
    }
}
