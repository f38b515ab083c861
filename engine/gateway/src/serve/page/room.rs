//! The whole page: the last entries with the present below them, or a stretch of earlier ones.

use std::time::Duration;

use axum::http::Uri;
use axum::response::{IntoResponse, Redirect, Response};
use minijinja::context;
use serde_json::{Map, Value};
use substrate_kernel::Problem;
use substrate_text::escape_line;
use substrate_turns::{Entry, Phase, Query, Seat, Status, Time};

use super::cursor::Cursor;
use super::present::{self, PAGE_BYTES, PAGE_ENTRIES, View};
use super::{assets, entries, turn};
use crate::room_api::URL_WAIT;
use crate::room_api::page::{Piece, Pinned};
use crate::serve::guest::Guest;
use crate::waiting;
use crate::wire::HOLD_MS;

/// Browsers give up after 20.
const MAX_REDIRECTS: u64 = 15;

pub async fn show(
    guest: &Guest,
    uri: &Uri,
    given: Map<String, Value>,
) -> Result<Response, Problem> {
    let number = |name: &str| given.get(name)?.as_str()?.parse::<u64>().ok();
    let last_step = uri.path().rsplit('/').next().unwrap_or_default();
    let home = home(guest, last_step.eq_ignore_ascii_case(guest.token.as_str()));
    let view = View {
        home,
        waits: last_step == "wait" || given.contains_key("follow"),
        ..View::default()
    };
    let stretch = match (number("after"), number("through")) {
        (Some(after), _) => Some(Query {
            after,
            passes: true,
            max_bytes: PAGE_BYTES,
            through: Some(after.saturating_add(PAGE_ENTRIES as u64)),
            ..Query::default()
        }),
        (None, Some(through)) => Some(last_entries(through)),
        (None, None) => None,
    };
    if let Some(query) = stretch {
        return earlier(guest, &query, view);
    }
    let hold = match number("round") {
        _ if last_step != "wait" => Duration::ZERO,
        Some(_) => Duration::from_millis(HOLD_MS),
        None => URL_WAIT,
    };
    if guest.seat.name().is_some() && !hold.is_zero() {
        guest.seat.take_requests_awhile();
        let status = waiting::for_turn(&guest.seat, hold, is_asked).await?;
        // While it follows redirects a browser shows the old page, so the reader's place stays.
        if let Some(round) = number("round").filter(|round| *round < MAX_REDIRECTS)
            && !status.ends_wait()?
            && !is_asked(&status)
        {
            return Ok(Redirect::to(&format!("wait?round={}", round + 1)).into_response());
        }
    }
    latest(guest, view)
}

pub fn is_asked(status: &Status) -> bool {
    turn::call_for_reader(status).is_some()
}

/// What comes before a route in a link, from a page whose address may end in the bare token. Links
/// are relative, so that they work behind any proxy.
pub fn home(guest: &Guest, is_bare: bool) -> String {
    if is_bare { format!("{}/", guest.token.as_str()) } else { "./".into() }
}

pub fn last_entries(through: u64) -> Query {
    let last = Query::last(PAGE_ENTRIES).with_passes(true);
    Query { through: Some(through), max_bytes: PAGE_BYTES, ..last }
}

pub fn latest(guest: &Guest, mut view: View) -> Result<Response, Problem> {
    let seat = &guest.seat;
    let snapshot = guest.feed()?.borrow().clone()?;
    let status = seat.keep_time()?;
    guest.show_presence(&status)?;
    let entries = seat.read(&last_entries(status.head))?.entries;
    let mut cursor = Cursor {
        is_bare: view.home != home(guest, false),
        seen: snapshot.digest(guest.is_moderator(&status)),
        ..Cursor::default()
    };
    cursor.advance(&status, &entries);
    view.waits &= status.you.is_some() && !status.your_turn && status.status != Phase::Ended;
    view.waits &= !is_asked(&status);

    let mut pinned = Pinned::of(seat, &status, seat.entry(1)?)?.entries;
    pinned.retain(|piece| entries.iter().all(|entry| entry.seq != piece.entry.seq));
    let shown = |piece: &Piece| {
        let rest = piece.rest().map(|_| piece.entry.seq);
        context! { rest, ..entries::shown(guest, &status, &piece.entry) }
    };
    let values = context! {
        present => present::render(guest, &status, &snapshot, &cursor, &view)?,
        pinned => pinned.iter().map(shown).collect::<Vec<_>>(),
        cursor => cursor.encode(),
        time => Time::now().0.timestamp_millis(),
        reload => view.waits.then(|| format!("{}wait?round=1", view.home)),
        is_present => true,
        ..transcript(guest, &status, &entries, &view.home)
    };
    Ok(assets::page("room.html", values))
}

fn earlier(guest: &Guest, query: &Query, view: View) -> Result<Response, Problem> {
    let status = guest.seat.status()?;
    let page = guest.seat.read(query)?;
    let end = match page.entries.last() {
        Some(last) if page.more && query.last.is_none() => last.seq,
        _ => query.through.unwrap_or(u64::MAX),
    };
    let later = (end < status.head).then_some(end);
    let values = context! { later, ..transcript(guest, &status, &page.entries, &view.home) };
    Ok(assets::page("room.html", values))
}

/// The values for the heading, for `entries.html` and for `earlier.html`.
pub fn transcript(
    guest: &Guest,
    status: &Status,
    entries: &[Entry],
    home: &str,
) -> minijinja::Value {
    let shown = |entry| entries::shown(guest, status, entry);
    context! {
        home,
        title => title(status),
        topic => escape_line(&status.topic).as_ref(),
        room => status.room.as_str(),
        you => status.you.as_ref().map(|you| you.as_str()),
        entries => entries.iter().map(shown).collect::<Vec<_>>(),
        earlier => entries.first().map(|first| first.seq - 1),
    }
}

pub fn title(status: &Status) -> String {
    let call = turn::call_for_reader(status).map(|call| call + " · ");
    let state = match status.status {
        _ if let Some(call) = &call => call,
        Phase::Active if status.your_turn => "Your turn · ",
        Phase::Active => "",
        Phase::Paused => "Paused · ",
        Phase::Ended => "Ended · ",
    };
    format!("{state}{}", escape_line(&status.topic))
}
