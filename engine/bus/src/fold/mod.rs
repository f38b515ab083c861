//! The one fold. A live run, a resume, every replay level and the replay screen all get their
//! state by applying events to a `State`. It runs nothing and decides nothing.

mod previous_runs;
mod status;
mod status_snapshot;
mod views;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use minijinja::Value;
use minijinja::value::Serde;
pub(crate) use previous_runs::{PreviousRuns, StoredView};
use serde::{Deserialize, Serialize};
pub(crate) use status_snapshot::StatusSnapshot;
use substrate_kernel::{Actor, Target, Usage};
pub use views::ViewValue;
use views::Views;

use crate::data::Fields;
use crate::event::{Ended, Paused, Stopping};
use crate::plan::Plan;
use crate::plan::compiler::Purpose;
use crate::template::Variables;
use crate::{Body, Data, Error, Event, Header, Result, Seq, Spec, kind};

/// Streamed text past this is in the record, but not in `Running::text`.
const MAX_TEXT_BYTES: usize = 16 << 20;

/// A run as of one event. A clone shares the views, so it is a cheap checkpoint.
#[derive(Clone)]
pub struct State {
    /// The last event that was applied, and its time.
    pub seq: Seq,
    pub at: DateTime<Utc>,
    pub header: Arc<Header>,
    /// The run's first event, which is 1 unless it is a later run on a persistent bus.
    pub first: Seq,
    pub started_at: DateTime<Utc>,
    /// How many runs the record has held, this one included.
    pub runs: u64,
    /// Time spent running, without pauses and crashes.
    pub elapsed: Duration,
    pub usage: Usage,
    pub refused_messages: u64,
    /// In the order of the topology's producers.
    pub tallies: Vec<Tally>,
    /// How often each trigger has fired, in the order of the topology's triggers.
    pub fired: Vec<u64>,
    /// The last `answer` event.
    pub answer: Option<Event>,
    pub paused: Option<Paused>,
    pub stopping: Option<Stopping>,
    pub ended: Option<Arc<Ended>>,
    pub(crate) running: BTreeMap<Seq, Running>,
    pub(crate) views: Arc<Views>,
    /// Views of earlier runs on this bus that this run does not declare.
    undeclared: Arc<BTreeMap<String, ViewValue>>,
    pub(crate) plan: Arc<Plan>,
    /// `run`, in an expression.
    pub(crate) run: Value,
    /// `python` there. Only a run that is live, or is being checked, has it.
    pub(crate) python: Value,
    /// Why a view could not take the last event.
    pub(crate) view_error: Option<String>,
}

/// An instance that has started and not ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Running {
    pub instance: Actor,
    /// Its index among the topology's producers.
    #[serde(skip)]
    pub producer: usize,
    /// Its `started` event.
    pub start: Seq,
    pub since: DateTime<Utc>,
    /// What it has streamed so far.
    #[serde(skip)]
    pub text: Option<Arc<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Box<Question>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Question {
    pub instance: Actor,
    /// Its `question` event.
    pub seq: Seq,
    pub text: String,
}

/// What has become of one producer's instances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub started: u64,
    pub finished: u64,
    pub failed: u64,
    pub cancelled: u64,
    pub interrupted: u64,
    /// `usage` events.
    pub calls: u64,
    pub usage: Usage,
}

impl Tally {
    pub fn running(&self) -> u64 {
        self.started - self.finished - self.failed - self.cancelled - self.interrupted
    }
}

impl State {
    /// The state after a record's first event.
    pub fn new(first: &Event) -> Result<Self> {
        Self::open(first, None, PreviousRuns::default())
    }

    /// `plan` saves compiling the header's topology.
    pub(crate) fn open(
        first: &Event,
        plan: Option<Arc<Plan>>,
        previous: PreviousRuns,
    ) -> Result<Self> {
        let Body::RunStarted(header) = &first.body else {
            return Err(unexplained(first, "the start of a run"));
        };
        let PreviousRuns { runs, views: mut undeclared, plan: earlier } = previous;
        let same = || earlier.filter(|plan| plan.spec == header.topology);
        let plan = match plan.or_else(same) {
            Some(plan) => plan,
            None => Arc::new(Plan::compile(header.topology.clone(), Purpose::Reading)?),
        };
        let views = Views::new(&plan, |view| {
            undeclared.remove(&view.name).filter(|it| it.fold == view.fold)
        });
        let mut state = Self {
            seq: first.seq,
            at: first.at,
            header: header.clone(),
            first: first.seq,
            started_at: first.at,
            runs: runs + 1,
            elapsed: Duration::ZERO,
            usage: Usage::ZERO,
            tallies: vec![Tally::default(); plan.producers.len()],
            fired: vec![0; plan.triggers.len()],
            answer: None,
            paused: None,
            stopping: None,
            ended: None,
            running: BTreeMap::new(),
            views: Arc::new(views),
            undeclared: Arc::new(undeclared),
            plan,
            run: run_variable(header, Vec::new()),
            python: Value::UNDEFINED,
            view_error: None,
            refused_messages: 0,
        };
        state.fold_views(first)?;
        Ok(state)
    }

    pub(crate) fn for_next_run(&self) -> PreviousRuns {
        let mut views = (*self.undeclared).clone();
        views.extend(self.views().map(|(name, view)| (name.into(), view.clone())));
        PreviousRuns { runs: self.runs, views, plan: Some(self.plan.clone()) }
    }

    pub fn spec(&self) -> &Spec {
        &self.plan.spec
    }

    /// In the order in which they started.
    pub fn running(&self) -> impl DoubleEndedIterator<Item = &Running> + ExactSizeIterator {
        self.running.values()
    }

    /// The running instance whose `started` event is `start`.
    pub fn instance(&self, start: Seq) -> Option<&Running> {
        self.running.get(&start)
    }

    pub fn views(&self) -> impl Iterator<Item = (&str, &ViewValue)> {
        self.views.iter()
    }

    pub fn view(&self, name: &str) -> Option<&ViewValue> {
        self.views.get(name)
    }

    /// Takes the next event of the record. It fails at one that no run could have written there.
    pub fn apply(&mut self, event: &Event) -> Result<()> {
        match (&event.body, &self.ended) {
            (Body::RunStarted(_), Some(_)) => {
                return Self::open(event, None, self.for_next_run()).map(|next| *self = next);
            }
            (Body::RunStarted(_), None) => {
                return Err(unexplained(event, "the end of the run before"));
            }
            (_, Some(_)) => return Err(unexplained(event, "nothing after the run's end")),
            _ => {}
        }
        match &event.body {
            Body::Started(started) => {
                let producer = self.plan.producers.get_index_of(started.instance.kind());
                let producer = producer.ok_or_else(|| unexplained(event, "a declared producer"))?;
                let (instance, start, since) = (started.instance.clone(), event.seq, event.at);
                self.running.insert(
                    start,
                    Running { instance, producer, start, since, text: None, question: None },
                );
                self.tallies[producer].started += 1;
            }
            Body::Trigger(fired) => {
                let trigger = self.plan.trigger_names.get(&fired.name);
                self.fired[*trigger.ok_or_else(|| unexplained(event, "a declared trigger"))?] += 1;
            }
            Body::Emitted { kind, data } => self.emitted(event, kind, data)?,
            Body::Message(message) if event.is_answer() => {
                let asked = event.cause.and_then(|question| {
                    self.running
                        .values_mut()
                        .find(|it| it.question.as_ref().is_some_and(|it| it.seq == question))
                });
                asked
                    .filter(|it| message.target == Target::Actor(it.instance.clone()))
                    .map(|it| it.question.take());
            }
            Body::Refused(it) => self.refused_messages += u64::from(it.kind == kind::MESSAGE),
            Body::Paused(paused) => self.paused = Some(paused.clone()),
            Body::Resumed => {
                self.paused = None;
                self.at = event.at;
                self.running.values_mut().for_each(|running| running.text = None);
            }
            Body::Stopping(stopping) => self.stopping = Some(stopping.clone()),
            Body::RunEnded(ended) => self.ended = Some(ended.clone()),
            _ if event.ends_instance() => self.end_instance(event)?,
            _ => {}
        }
        self.elapsed += (event.at - self.at).to_std().unwrap_or_default();
        (self.seq, self.at) = (event.seq, event.at);
        self.fold_views(event)
    }

    /// Those that every expression of the run can see.
    pub(crate) fn variables(&self) -> Variables {
        Variables { run: self.run.clone(), python: self.python.clone(), ..Variables::default() }
    }

    /// What goes into the next event for the views that call Python. A run that is ending may be
    /// written by a process without it.
    pub(crate) fn python_views(&self, event: &Event) -> Result<Option<Data>> {
        if !self.plan.calls_python || self.stopping.is_some() {
            return Ok(None);
        }
        self.views.compute_in_python(&self.plan, self.variables(), event)
    }

    fn fold_views(&mut self, event: &Event) -> Result<()> {
        self.view_error = self.views.apply(&self.plan, &self.run, event)?;
        Ok(())
    }

    fn emitted(&mut self, event: &Event, kind: &str, data: &Data) -> Result<()> {
        #[derive(Deserialize)]
        struct Delta {
            text: String,
            #[serde(default)]
            retract: bool,
        }
        let sender = event.cause.and_then(|start| self.running.get_mut(&start));
        let sender =
            sender.ok_or_else(|| unexplained(event, "an event from a running producer"))?;
        match kind {
            kind::DELTA => {
                let Some(Delta { text, retract }) = data.parse() else { return Ok(()) };
                sender.text.take_if(|_| retract);
                let so_far = sender.text.get_or_insert_default();
                if so_far.len() < MAX_TEXT_BYTES {
                    Arc::make_mut(so_far).push_str(&text);
                }
            }
            kind::USAGE => {
                let usage = data.parse().unwrap_or_default();
                self.usage += usage;
                self.tallies[sender.producer].usage += usage;
                self.tallies[sender.producer].calls += 1;
            }
            kind::QUESTION => {
                let (instance, text) = (sender.instance.clone(), data.text().unwrap_or_default());
                sender.question = Some(Box::new(Question { instance, seq: event.seq, text }));
            }
            kind::ANSWER => self.answer = Some(event.clone()),
            _ => {}
        }
        Ok(())
    }

    fn end_instance(&mut self, event: &Event) -> Result<()> {
        let ended = event.start().and_then(|start| self.running.remove(&start));
        let ended = ended.ok_or_else(|| unexplained(event, "the end of a running producer"))?;
        let tally = &mut self.tallies[ended.producer];
        match event.body {
            Body::Finished => tally.finished += 1,
            Body::Failed(_) => tally.failed += 1,
            Body::Cancelled(_) => tally.cancelled += 1,
            _ => tally.interrupted += 1,
        }
        Ok(())
    }
}

/// Whether both are the same run at the same event, with the same content.
impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        (self.seq, self.elapsed, &self.header, &self.tallies, &self.fired, &self.running)
            == (
                other.seq,
                other.elapsed,
                &other.header,
                &other.tallies,
                &other.fired,
                &other.running,
            )
            && (&self.answer, &self.paused, &self.stopping, &self.ended, &self.views.values)
                == (
                    &other.answer,
                    &other.paused,
                    &other.stopping,
                    &other.ended,
                    &other.views.values,
                )
    }
}

impl std::fmt::Debug for State {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = out.debug_struct("State");
        fields
            .field("seq", &self.seq)
            .field("tallies", &self.tallies)
            .field("running", &self.running);
        fields.field("views", &self.views).finish_non_exhaustive()
    }
}

/// `resolved` holds the inputs that the record only names.
pub(crate) fn run_variable(header: &Header, resolved: Vec<(String, Value)>) -> Value {
    let recorded = header.input.iter().map(|(name, value)| (name.into(), Serde(value).into()));
    let named = resolved.into_iter().map(|(name, value)| (name.into(), value));
    let input = Fields::value(recorded.chain(named).collect());
    Fields::value(vec![
        ("input".into(), input),
        ("name".into(), header.topology.name.as_str().into()),
    ])
}

pub(crate) fn unexplained(event: &Event, expected: &str) -> Error {
    let found = format!("`{}` about {}", event.kind(), event.subject());
    Error::Unexplained { seq: event.seq, expected: expected.into(), found }
}
