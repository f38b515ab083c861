//! Walks a machine through a record, checking each event against what the machine allows there.
//! A resume does this to get back to where the run was; replay levels 2 and 3b, for its own sake.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use substrate_kernel::{Actor, Message};
use substrate_text::shortened;

use super::inbox::addressed;
use super::machine::{Draft, Machine};
use crate::data::Blob;
use crate::explain::narrate;
use crate::fold::{Carried, run_variable};
use crate::record::LastRun;
use crate::topology::plan::Plan;
use crate::{Body, Data, Effect, Error, Event, Header, Record, Registry, Result, Seq, State, kind};

/// What an unfinished instance had sent and been sent.
#[derive(Default)]
pub(super) struct Past {
    pub said: HashMap<String, u64>,
    pub mail: Vec<Arc<Message>>,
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

/// The machine after a run's first event. `plan` is needed where the topology holds Rust functions.
pub(super) fn start(
    first: &Event,
    plan: Option<Arc<Plan>>,
    carried: Carried,
    named: Vec<(String, Data)>,
) -> Result<Machine> {
    let mut state = State::open(first, plan, carried)?;
    let lost = |it: &&crate::Trigger| {
        it.rust && it.functions.predicate.is_none() && it.functions.route.is_none()
    };
    if let Some(trigger) = state.spec().triggers.iter().find(lost) {
        return Err(Error::Native(format!("trigger `{}`", trigger.name)));
    }
    if !named.is_empty() {
        let values =
            named.into_iter().map(|(name, data)| Ok((name, data.for_expressions()?.clone())));
        state.run = run_variable(&state.header, values.collect::<Result<_>>()?);
    }
    Machine::start(state, first)
}

/// The same for a run that is on record.
pub(crate) fn restart(
    first: &Event,
    plan: Option<&Arc<Plan>>,
    carried: Carried,
    registry: &Registry,
) -> Result<Machine> {
    let Body::RunStarted(header) = &first.body else {
        return Err(crate::fold::unexplained(first, "the start of a run"));
    };
    if plan.is_some_and(|plan| plan.spec != header.topology) {
        let (expected, found) = ("the given topology".into(), "another".into());
        return Err(Error::Unexplained { seq: first.seq, expected, found });
    }
    start(first, plan.cloned(), carried, resolve(header, registry)?)
}

/// Checks that `event` may come next, and applies it. Returns the machine's own version of it, if
/// it is one of the machine's decisions.
pub(crate) fn follow(machine: &mut Machine, event: &Event) -> Result<Option<Draft>> {
    // A crash may have kept decisions off the log. These two come before them.
    let cuts_in = matches!((&event.body, event.cause), (Body::Resumed | Body::Stopping(_), None));
    let decision = if cuts_in { None } else { machine.decide() };
    let expected = match &decision {
        Some(decision) if decision.is(event) => None,
        Some(Draft { sender, cause, body }) => Some(describe(&Event {
            sender: sender.clone(),
            cause: *cause,
            body: body.clone(),
            ..*event
        })),
        None if cuts_in || comes_from_outside(machine, event) => None,
        None => Some("a valid event from a running producer".into()),
    };
    if let Some(expected) = expected {
        return Err(Error::Unexplained { seq: event.seq, expected, found: describe(event) });
    }
    machine.apply(event)?;
    Ok(decision)
}

pub(crate) fn describe(event: &Event) -> String {
    let data = shortened(event.data().json().unwrap_or_default(), 160);
    format!("“{}” ({data}, cause {})", narrate(event), event.cause.unwrap_or_default())
}

fn comes_from_outside(machine: &Machine, event: &Event) -> bool {
    match (&event.body, event.start()) {
        (Body::Paused(_), _) => true,
        (Body::Message(_), None) => {
            let asked = machine.state.questions().first().map(|question| question.seq);
            event.sender == Actor::user() && asked.is_some() && asked == event.cause
        }
        (Body::Cancelled(_), start) => start == machine.spared(),
        (Body::Started(_) | Body::Interrupted(_), _) | (_, None) => false,
        (body, Some(start)) => {
            machine.admit(start, body.clone()).is_some_and(|draft| draft.is(event))
        }
    }
}

impl LastRun {
    /// The machine as it was at the last event, and the past of each instance that starts over.
    pub(super) fn recover(
        &self,
        record: &Record,
        plan: &Arc<Plan>,
        registry: &Registry,
    ) -> Result<(Machine, BTreeMap<Seq, Past>)> {
        let mut reader = record.reader()?.at(self.start);
        let first = reader.read()?.ok_or_else(|| Error::Empty(record.path().into()))?;
        let mut machine = restart(&first, Some(plan), self.carried.clone(), registry)?;
        let mut pasts: BTreeMap<Seq, Past> = BTreeMap::new();
        while let Some(event) = reader.read()? {
            follow(&mut machine, &event)?;
            if event.body == Body::Resumed {
                withdraw_streams(&mut pasts, &machine.state);
            }
            if let Some((message, recipients)) = addressed(&event, &machine.state) {
                for start in recipients {
                    pasts.entry(start).and_modify(|past| past.mail.push(message.clone()));
                }
            }
            let Some(start) = event.start() else { continue };
            match machine.effect(start) {
                None | Some(Effect::SideEffect) => drop(pasts.remove(&start)),
                Some(effect) => {
                    let past = pasts.entry(start).or_default();
                    if let Some(kind) = repeatable_kind(&event.body, effect) {
                        *past.said.entry(kind.into()).or_default() += 1;
                    }
                }
            }
        }
        withdraw_streams(&mut pasts, &machine.state);
        Ok((machine, pasts))
    }
}

/// An instance that starts over streams its text anew, so followers must not get the old text too.
fn withdraw_streams(pasts: &mut BTreeMap<Seq, Past>, state: &State) {
    let starts_over = pasts.keys().filter_map(|start| state.instance(*start));
    let senders: HashSet<&Actor> = starts_over.map(|running| &running.instance).collect();
    let is_withdrawn = |message: &Message| {
        message.metadata.get("kind").is_some_and(|it| it == kind::DELTA)
            && senders.contains(&message.sender)
    };
    pasts.values_mut().for_each(|past| past.mail.retain(|message| !is_withdrawn(message)));
}
