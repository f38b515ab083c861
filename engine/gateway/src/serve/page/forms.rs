//! `POST /form`: a button was pressed. The script is answered in JSON; without it, the page comes
//! back with every text that the room did not take.

use std::collections::BTreeMap;

use axum::http::header::{HeaderName, SET_COOKIE};
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::{Map, Value, json};
use substrate_kernel::Problem;
use substrate_turns::{HOLDS_SECRET, Kind, OnSecret, Query, Request, Seat, Time, transcript};

use super::buttons::{Button, TEXTS};
use super::present::View;
use super::room;
use crate::room_api::URL_WAIT;
use crate::room_api::transport::Transport;
use crate::serve::guest::Guest;
use crate::serve::request;
use crate::serve::response::{self, status_of};
use crate::waiting::{self, blocking};

/// How far back a form that is sent again is looked for.
const REPEAT_WINDOW: u64 = 1000;

type Typed = BTreeMap<String, String>;

pub async fn submit(
    guest: &Guest,
    query: Map<String, Value>,
    body: &[u8],
) -> Result<Response, Problem> {
    let call = query.get("call").and_then(Value::as_str).unwrap_or_default();
    let text = |(name, value): (String, Value)| Some((name, value.as_str()?.to_owned()));
    let mut typed: Typed = request::fields(body)?.into_iter().filter_map(text).collect();
    typed.extend(query.get("seq").and_then(|seq| text(("seq".into(), seq.clone()))));
    let button = Button::named(call);
    let outcome = match (button, call) {
        (Some(button), _) => {
            blocking(|| press(guest, button, &typed, &query)).map_err(in_our_words)
        }
        (_, "hand" | "lower") => guest.raise_hand(call == "hand").map(|()| true),
        (_, "refresh" | "wait") => Ok(true),
        _ => {
            let message = "This route is for the page's own forms.";
            Err(Problem::usage("no_such_route", message, "Reload the page."))
        }
    };
    let fields = button.filter(|_| outcome == Ok(true)).map_or(&[][..], |button| button.fields);
    let used: Vec<_> = fields.iter().map(|(field, _)| *field).collect();
    if matches!(guest.room_api.transport, Transport::Json) {
        return Ok(response::json(&json!({ "done": outcome?, "used": used })));
    }

    typed.retain(|field, text| !used.contains(&field.as_str()) && !text.trim().is_empty());
    let has_draft = TEXTS.iter().chain(&["option"]).any(|field| typed.contains_key(*field));
    if outcome.is_ok() && !has_draft {
        let waits = ["say", "pass", "vote", "wait"].contains(&call)
            && !guest.is_moderator(&guest.seat.status()?);
        let next = Redirect::to(if waits || call == "wait" { "./?follow=yes" } else { "./" });
        return Ok((forget_earlier_pages(), next).into_response());
    }
    if call == "wait" {
        waiting::for_turn(&guest.seat, URL_WAIT, room::is_asked).await?;
    }
    let problem = outcome.err().map(|problem| guest.room_api.explain(problem));
    let code = problem.as_ref().map(status_of).unwrap_or_default();
    let seq = typed.get("seq").and_then(|seq| seq.parse::<u64>().ok()).unwrap_or_default();
    let send_anyway = (problem.as_ref().is_some_and(|problem| problem.code == HOLDS_SECRET))
        .then(|| format!("call={call}&seq={seq}&allow_secret=yes"));
    let problem = problem.map(|problem| problem.message);
    let view = View { home: room::home(guest, false), waits: false, problem, send_anyway, typed };
    Ok((code, forget_earlier_pages(), room::latest(guest, view)?).into_response())
}

/// Chromium keeps even a `no-store` page for its Back button, with the text that has been posted
/// since, unless a cookie changes. Nothing reads this one.
fn forget_earlier_pages() -> [(HeaderName, String); 1] {
    let now = Time::now().0.timestamp_millis();
    [(SET_COOKIE, format!("substrate_posted={now}; Max-Age=1; HttpOnly; SameSite=Strict"))]
}

/// The page says "Not sent" by itself, and shows no hint.
fn in_our_words(mut problem: Problem) -> Problem {
    if problem.code == HOLDS_SECRET {
        let finding = problem.message.trim_end_matches(" Nothing was sent.");
        problem.message =
            format!("{finding} It would go to every seat, and stay in the room's files.");
    }
    problem
}

/// Whether the room has the act now. One that it got since the page last looked is not done again,
/// so neither a retry nor a reload acts twice.
fn press(
    guest: &Guest,
    button: &Button,
    typed: &Typed,
    query: &Map<String, Value>,
) -> Result<bool, Problem> {
    let number = |field: &str| typed.get(field)?.parse::<u64>().ok();
    let on_secret = OnSecret::unless_allowed(query.contains_key("allow_secret"));
    let mut request = Request { on_secret, ..button.request(typed)? };
    request.blank_own_keys(guest.room_api.space.path())?;
    let kind = request.act.kind();
    // These are about the turn that the reader saw. Anything else is meant for now.
    let is_for_one_turn = kind.is_answer() || matches!(kind, Kind::Skip | Kind::Note);
    loop {
        let status = guest.seat.status()?;
        let seen =
            number("seen").unwrap_or(status.head).max(status.head.saturating_sub(REPEAT_WINDOW));
        let since = Query::range(seen.saturating_add(1), status.head).with_passes(true);
        for entry in transcript(&guest.seat, since) {
            let entry = entry?;
            if status.you.as_ref() == Some(&entry.author) && request.is_recorded_as(&entry) {
                return Ok(true);
            }
        }
        if query.contains_key("check") {
            return Ok(false);
        }
        let turn = if is_for_one_turn { number("turn").unwrap_or(0) } else { status.turn };
        match guest.room_api.perform(&guest.seat, Request { turn: Some(turn), ..request.clone() }) {
            Err(problem) if problem.code == "stale_turn" && !is_for_one_turn => {}
            outcome => return outcome.map(|_| true),
        }
    }
}
