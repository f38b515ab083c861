//! Walks a scheduler through a record, checking each event against what the scheduler allows there.
//! A resume does this to get back to where the run was; replay levels 2 and 3b, for its own sake.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use substrate_kernel::{Actor, Message};
use substrate_text::shortened;

use super::inbox::Envelope;
use crate::data::Blob;
use crate::explain::narrate;
use crate::fold::{PreviousRuns, run_variable};
use crate::record::LastRun;
use crate::scheduler::{Draft, Scheduler};
use crate::{
    Body, Data, Effect, Error, Event, Header, Record, Registry, Result, Seq, State, Topology, kind,
    python,
};

/// With the folder in which a topology's Python may be run, if it may.
type Python<'a> = (&'a Registry, Option<&'a Path>);

/// What an unfinished instance had sent and been sent.
#[derive(Default)]
pub(super) struct InstanceHistory {
    pub said: HashMap<String, u64>,
    pub mail: Vec<Envelope>,
}

/// The kind under which `body` counts as said already when its sender starts over. Streamed text is
/// withdrawn instead, and a model's second call really does cost again.
pub(super) fn repeatable_kind(body: &Body, effect: Effect) -> Option<&str> {
    let kind = match body {
        Body::Emitted { .. } | Body::Message(_) => body.kind(),
        Body::Refused(refused) => &refused.kind,
        _ => return None,
    };
    (kind != kind::DELTA && !(kind == kind::USAGE && effect == Effect::Model)).then_some(kind)
}

/// The values of the inputs that a header only names.
pub(super) fn resolve(header: &Header, registry: &Registry) -> Result<Vec<(String, Data)>> {
    let resolved = header.references.iter().map(|(name, named)| {
        let unresolved = |cause: String| Error::Unresolved { name: name.clone(), cause };
        let value = registry.resolve(&named.reference).map_err(unresolved)?;
        let data = Data::new(&value).map_err(|error| unresolved(error.to_string()))?;
        if Blob::of(data.json()?).sha256 != named.sha256 {
            return Err(unresolved("what it names has changed since".into()));
        }
        Ok((name.clone(), data))
    });
    resolved.collect()
}

/// The scheduler after a run's first event. `topology` is needed where it holds Rust functions.
pub(super) fn start(
    first: &Event,
    topology: Option<&Topology>,
    previous: PreviousRuns,
    named: Vec<(String, Data)>,
    (registry, folder): Python,
) -> Result<Scheduler> {
    let mut state = State::open(first, topology.map(|it| it.plan.clone()), previous)?;
    let functions = topology.map(|it| it.functions.clone()).unwrap_or_default();
    let mut triggers = state.spec().triggers.iter().enumerate();
    if let Some((_, lost)) = triggers.find(|(at, it)| it.rust && !functions.contains_key(at)) {
        return Err(Error::Native(format!("trigger `{}`", lost.name)));
    }
    // A replay runs no producer, so it needs the file only if a decision does.
    if let Some(source) =
        state.spec().python.as_ref().filter(|_| topology.is_some() || state.plan.calls_python)
    {
        let folder = folder.ok_or_else(|| Error::NeedsPython(source.file.clone()))?;
        state.python =
            python::variable(registry.python.program(source).load_for(state.spec(), folder)?);
    }
    if !named.is_empty() {
        let values =
            named.into_iter().map(|(name, data)| Ok((name, data.for_expressions()?.clone())));
        state.run = run_variable(&state.header, values.collect::<Result<_>>()?);
    }
    Scheduler::start(state, functions, first)
}

/// The same for a run that is on record.
pub(crate) fn restart(
    first: &Event,
    topology: Option<&Topology>,
    previous: PreviousRuns,
    python: Python,
) -> Result<Scheduler> {
    let Body::RunStarted(header) = &first.body else {
        return Err(crate::fold::unexplained(first, "the start of a run"));
    };
    if topology.is_some_and(|it| *it.spec() != header.topology) {
        let (expected, found) = ("the given topology".into(), "another".into());
        return Err(Error::Unexplained { seq: first.seq, expected, found });
    }
    start(first, topology, previous, resolve(header, python.0)?, python)
}

/// Checks that `event` may come next, and applies it. Returns the scheduler's own version of it, if
/// it is one of the scheduler's decisions.
pub(crate) fn follow(scheduler: &mut Scheduler, event: &Event) -> Result<Option<Draft>> {
    // A crash may have kept decisions off the log. These come before them, as do the messages that
    // a repeated run begins with.
    let cuts_in = matches!(
        (&event.body, event.cause),
        (Body::Resumed | Body::Stopping(_) | Body::Message(_), None)
    );
    let decision = if cuts_in { None } else { scheduler.decide() };
    let expected = match &decision {
        Some(decision) if decision.is(event) => None,
        Some(Draft { sender, cause, body }) => Some(describe(&Event {
            sender: sender.clone(),
            cause: *cause,
            body: body.clone(),
            views: None,
            ..*event
        })),
        None if comes_from_outside(scheduler, event) => None,
        None => Some("a valid event from a running producer".into()),
    };
    if let Some(expected) = expected {
        return Err(Error::Unexplained { seq: event.seq, expected, found: describe(event) });
    }
    if scheduler.state.plan.calls_python {
        let computed = scheduler.state.python_views(event)?;
        python::check_alive(&scheduler.state.python)?;
        if computed != event.views {
            let shown = |views: &Option<Data>| {
                let json = views.as_ref().and_then(|it| it.json().ok());
                format!("{} for the views", shortened(json.unwrap_or("nothing"), 160))
            };
            let (expected, found) = (shown(&computed), shown(&event.views));
            return Err(Error::Unexplained { seq: event.seq, expected, found });
        }
    }
    scheduler.apply(event)?;
    Ok(decision)
}

pub(crate) fn describe(event: &Event) -> String {
    let data = shortened(event.data().json().unwrap_or_default(), 160);
    format!("“{}” ({data}, cause {})", narrate(event), event.cause.unwrap_or_default())
}

fn comes_from_outside(scheduler: &Scheduler, event: &Event) -> bool {
    match (&event.body, event.start()) {
        (Body::Paused(_), _) => true,
        (Body::Resumed | Body::Stopping(_), _) => event.cause.is_none(),
        (Body::Message(message), None) if event.cause.is_none() => {
            event.sender == message.sender && scheduler.takes(message)
        }
        (Body::Message(_), None) => {
            let asked = scheduler.state.questions().first().map(|question| question.seq);
            event.sender == Actor::user() && asked.is_some() && asked == event.cause
        }
        (Body::Cancelled(_), start) => start == scheduler.finishing(),
        (Body::Started(_) | Body::Interrupted(_), _) | (_, None) => false,
        (body, Some(start)) => {
            scheduler.admit(start, body.clone()).is_some_and(|draft| draft.is(event))
        }
    }
}

/// The scheduler as it was at the last event, and the history of each instance that starts over.
pub(super) fn recover(
    last: &LastRun,
    record: &Record,
    topology: &Topology,
    folder: &Path,
) -> Result<(Scheduler, BTreeMap<Seq, InstanceHistory>)> {
    let mut reader = record.reader()?.at(last.start);
    let first = reader.read()?.ok_or_else(|| Error::Empty(record.path().into()))?;
    let mut scheduler =
        restart(&first, Some(topology), last.previous.clone(), (&topology.registry, Some(folder)))?;
    let mut histories: BTreeMap<Seq, InstanceHistory> = BTreeMap::new();
    while let Some(event) = reader.read()? {
        follow(&mut scheduler, &event)?;
        if event.body == Body::Resumed {
            withdraw_streams(&mut histories, &scheduler.state);
        }
        for (start, message) in &scheduler.deliveries {
            if scheduler.effect(*start) != Some(Effect::SideEffect) {
                let envelope = Envelope {
                    message: message.clone(),
                    is_answer: event.is_answer(),
                    _share: None,
                };
                histories.entry(*start).or_default().mail.push(envelope);
            }
        }
        let Some(start) = event.start() else { continue };
        match scheduler.effect(start) {
            None | Some(Effect::SideEffect) => drop(histories.remove(&start)),
            Some(effect) => {
                let history = histories.entry(start).or_default();
                if let Some(kind) = repeatable_kind(&event.body, effect) {
                    *history.said.entry(kind.into()).or_default() += 1;
                }
            }
        }
    }
    withdraw_streams(&mut histories, &scheduler.state);
    Ok((scheduler, histories))
}

/// An instance that starts over streams its text anew, so followers must not get the old text too.
fn withdraw_streams(histories: &mut BTreeMap<Seq, InstanceHistory>, state: &State) {
    let starts_over = histories.keys().filter_map(|start| state.instance(*start));
    let senders: HashSet<&Actor> = starts_over.map(|running| &running.instance).collect();
    let is_withdrawn = |message: &Message| {
        message.metadata.get("kind").is_some_and(|it| it == kind::DELTA)
            && senders.contains(&message.sender)
    };
    histories.values_mut().for_each(|history| history.mail.retain(|it| !is_withdrawn(&it.message)));
}
