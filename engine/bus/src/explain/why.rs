//! Walks back from an event along its causes, and says what each decision saw.

use serde::Serialize;
use substrate_kernel::Actor;
use substrate_text::shortened;

use super::{condition, narrate};
use crate::plan::{Reads, Route};
use crate::{Body, Event, Fold, Result, Seq, Timeline, ViewValue};

/// How many of the events behind a view are named.
const SOURCES: usize = 8;

/// One link of the chain.
#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    pub seq: Seq,
    /// The next link. The last link has one too, if the chain was cut short.
    pub cause: Option<Seq>,
    pub kind: String,
    pub subject: Actor,
    pub text: String,
    /// For a decision: its condition, the views as they stood, and where an input came from.
    pub details: Vec<String>,
    /// For a start: the latest of the events that its input was built from.
    pub sources: Vec<Seq>,
}

/// The event itself, then its cause, and so on: up to `limit` links, or to the run's start.
pub fn why(timeline: &Timeline, seq: Seq, limit: usize) -> Result<Vec<Reason>> {
    let mut chain: Vec<Reason> = Vec::new();
    let mut next = Some(seq);
    while let Some(seq) = next.filter(|_| chain.len() < limit) {
        chain.push(reason(timeline, &timeline.event(seq)?)?);
        next = chain.last().and_then(|reason| reason.cause);
    }
    Ok(chain)
}

fn reason(timeline: &Timeline, event: &Event) -> Result<Reason> {
    let (seq, cause, kind, subject) =
        (event.seq, event.cause, event.kind().into(), event.subject().clone());
    let mut reason = Reason {
        seq,
        cause,
        kind,
        subject,
        text: narrate(event),
        details: Vec::new(),
        sources: Vec::new(),
    };
    let Some(cause) = cause else { return Ok(reason) };
    match &event.body {
        Body::Trigger(fired) => {
            let plan = timeline.plan_at(cause)?;
            let Some(&index) = plan.trigger_names.get(&fired.name) else { return Ok(reason) };
            let trigger = &plan.spec.triggers[index];
            let once = if trigger.once { " once," } else { "" };
            let rust = if trigger.rust { ", and is partly in Rust" } else { "" };
            let condition = condition(&trigger.after, &trigger.from, trigger.when.as_deref());
            reason.details.push(format!("it fires{once} {condition}{rust}"));
            reason.details.extend(readings(
                timeline,
                cause,
                &plan.triggers[index].condition.reads,
            )?);
        }
        Body::Stopping(_) => {
            if let Some(stop) = &timeline.plan_at(cause)?.stop {
                reason.details.extend(readings(timeline, cause, &stop.reads)?);
            }
        }
        Body::Started(_) | Body::Cancelled(_) => {
            by_decision(timeline, event, &timeline.event(cause)?, &mut reason)?
        }
        _ => {}
    }
    Ok(reason)
}

/// Adds the decision to a start or a cancel, and to a start its route.
fn by_decision(
    timeline: &Timeline,
    event: &Event,
    decision: &Event,
    reason: &mut Reason,
) -> Result<()> {
    let (Body::Trigger(fired), Some(held)) = (&decision.body, decision.cause) else {
        let opens = matches!(decision.body, Body::RunStarted(_));
        reason.text +=
            if opens { " as one of the opening set" } else { " because the run was ending" };
        return Ok(());
    };
    let verb = if matches!(event.body, Body::Started(_)) { "started" } else { "was cancelled" };
    reason.text = format!("{} {verb} because `{}` held at {held}", event.subject(), fired.name);
    let plan = timeline.plan_at(held)?;
    let route = plan.trigger_names.get(&fired.name).map(|index| &plan.triggers[*index].route);
    let Some(route) = route.filter(|_| matches!(event.body, Body::Started(_))) else {
        return Ok(());
    };
    let (sources, more) = sources(&views_read(timeline, held, &route.reads)?, route, held);
    let named = sources.iter().map(|seq| Ok(format!("{seq} {}", timeline.event(*seq)?.subject())));
    let named = named.collect::<Result<Vec<_>>>()?.join(", ");
    if !named.is_empty() {
        reason
            .details
            .push(format!("input from {named}{}", if more { ", and earlier events" } else { "" }));
    }
    reason.sources = sources;
    Ok(())
}

/// The events that a route read, and whether there were more.
fn sources(views: &[(String, ViewValue)], route: &Route, held: Seq) -> (Vec<Seq>, bool) {
    let views = || views.iter().map(|(_, view)| view);
    let mut sources: Vec<Seq> = views().flat_map(|view| view.sources(SOURCES)).collect();
    let more = views()
        .any(|view| view.fold != Fold::Last && view.count as usize > view.sources(SOURCES).len());
    sources.extend(route.reads.event.then_some(held));
    sources.sort_unstable();
    sources.dedup();
    (sources, more)
}

/// Rebuilding a state is the costly part of an answer, and most decisions read no view.
fn views_read(timeline: &Timeline, seq: Seq, reads: &Reads) -> Result<Vec<(String, ViewValue)>> {
    if reads.views.is_empty() {
        return Ok(Vec::new());
    }
    let state = timeline.state_at(seq)?;
    let views: Vec<(&str, &ViewValue)> = state.views().collect();
    Ok(reads.views.iter().map(|index| (views[*index].0.into(), views[*index].1.clone())).collect())
}

fn readings(timeline: &Timeline, seq: Seq, reads: &Reads) -> Result<Vec<String>> {
    let reading = |(name, view): (String, ViewValue)| match (view.fold, view.count) {
        (Fold::Collect, 1) => format!("views.{name} held 1 item"),
        (Fold::Collect, count) => format!("views.{name} held {count} items"),
        _ => format!("views.{name} was {}", shortened(&view.json().to_string(), 100)),
    };
    Ok(views_read(timeline, seq, reads)?.into_iter().map(reading).collect())
}
