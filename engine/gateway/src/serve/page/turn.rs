//! The turn under way: what its holder is doing, its steps, and what it asks of the moderator.

use axum::response::Response;
use minijinja::{Value, context};
use serde_json::Map;
use substrate_kernel::{Problem, TurnStep, TurnStepKind, TurnSteps};
use substrate_text::escape_line;
use substrate_turns::export::html;
use substrate_turns::{Activity, Name, Need, Presence, Seat, Status, Time, TurnSoFar};

use super::assets;
use super::diff::named_seq;
use crate::serve::guest::Guest;
use crate::serve::steps;
use crate::waiting::blocking;
use crate::wire::abroad;

/// What someone else is doing with the floor.
pub fn of_holder(holder: &Presence, status: &Status, so_far: &TurnSoFar) -> Value {
    let turn = so_far.steps.as_ref().filter(|_| so_far.turn == status.turn);
    let is_held = status.paused_at.is_some() && turn.is_some_and(|turn| turn.is_finished);
    let (state, reason) = match abroad(holder.activity.clone()) {
        Activity::Away => ("is away", None),
        Activity::Failed { reason, .. } => ("failed", Some(reason)),
        _ if status.request.is_some() => ("is waiting for the moderator", None),
        Activity::Waiting => ("is here", None),
        Activity::Writing { .. } if is_held => ("is done, and posts on resume", None),
        Activity::Writing { .. } if turn.is_some() => ("is working…", None),
        Activity::Writing { .. } => ("is writing…", None),
        Activity::Queued { reason } => ("is waiting", Some(reason)),
    };
    context! {
        name => holder.name.as_str(),
        colour => html::colour(status, &holder.name),
        activity => holder.activity.word(),
        state,
        reason => reason.map(|reason| escape_line(&reason).into_owned()),
        turn => turn.map(shown),
    }
}

/// A seat that is at work in an attempt.
pub fn of_try(seat: &Name, steps: &TurnSteps, status: &Status) -> Value {
    let is_checked =
        status.attempt.as_ref().is_some_and(|it| it.checked_by.is_some() && !it.is_judging);
    let state = match steps.is_finished {
        false => "is working…",
        true if is_checked => "is being checked…",
        true => "is done",
    };
    let (name, colour) = (seat.as_str(), html::colour(status, seat));
    context! { name, colour, state, turn => shown(steps) }
}

/// Whom a note would go to, if it would reach an agent.
pub fn note_for(presence: &[Presence], status: &Status) -> Option<String> {
    // In a blind round a seat names no run.
    if status.blind_since.is_some() {
        let is_writing = |it: &Presence| matches!(it.activity, Activity::Writing { .. });
        return presence.iter().any(is_writing).then(|| "all at work".into());
    }
    let holder = presence.iter().find(|each| each.name == status.floor)?;
    matches!(holder.activity, Activity::Writing { run: Some(_) }).then(|| holder.name.to_string())
}

/// Such as `builder asks a question`, when the reader is the one who is asked.
pub fn call_for_reader(status: &Status) -> Option<String> {
    let open = status.request.filter(|_| status.you.as_ref() == Some(&status.moderator))?;
    Some(format!("{} {}", status.floor, open.needs.in_words()))
}

/// The request that waits for this reader.
pub fn request(guest: &Guest, status: &Status) -> Result<Option<Value>, Problem> {
    let Some((open, headline)) = status.request.zip(call_for_reader(status)) else {
        return Ok(None);
    };
    Ok(guest.seat.entry(open.seq)?.map(|entry| {
        context! {
            seq => open.seq,
            headline,
            body => html::body(&entry.body),
            is_question => open.needs == Need::Reply,
            has_control => guest.room_api.has_control,
            expires => status.request_expires().map(countdown),
        }
    }))
}

/// The script keeps it going.
pub fn countdown(until: Time) -> Value {
    let seconds = until.since(Time::now()).as_secs();
    let left = match seconds / 60 {
        0 => format!("{seconds}s"),
        minutes => format!("{minutes}m {}s", seconds % 60),
    };
    context! { at => until.0.timestamp_millis(), left }
}

/// `GET /steps?seq=N`: those of a posted turn.
pub fn show_steps(
    guest: &Guest,
    given: Map<String, serde_json::Value>,
) -> Result<Response, Problem> {
    let seq = named_seq(given)?;
    let turn = shown(&blocking(|| steps::of_entry(guest, seq))?);
    Ok(assets::page("steps.html", context! { title => format!("The steps of #{seq}"), turn }))
}

fn shown(turn: &TurnSteps) -> Value {
    let step = |step: &TurnStep| match step.kind {
        TurnStepKind::Words => context! { words => html::body(&step.title) },
        TurnStepKind::Call | TurnStepKind::Wait => context! {
            state => format!("{:?} {:?}", step.kind, step.state).to_lowercase(),
            title => escape_line(&step.title).as_ref(),
            outcome => escape_line(&step.outcome).as_ref(),
        },
    };
    context! {
        earlier => turn.earlier,
        steps => turn.steps.iter().map(step).collect::<Vec<_>>(),
        text => html::body(&turn.text),
    }
}
