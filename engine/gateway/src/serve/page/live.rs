//! `GET /live`: held until the room differs from what a page has seen, then gives what changed.
//!
//! Each answer is whole, so a proxy that buffers delays nothing, and a lost one loses nothing.

use axum::response::Response;
use minijinja::context;
use serde_json::{Map, Value, json};
use substrate_kernel::Problem;
use substrate_turns::{Phase, Query, Seat, Time};

use super::cursor::Cursor;
use super::present::{self, PAGE_BYTES, View};
use super::room::{home, last_entries, title, transcript};
use super::{assets, entries};
use crate::serve::feed::{Snapshot, next_snapshot};
use crate::serve::guest::Guest;
use crate::serve::response;

/// A page that is further behind starts again from the end of the room.
const MAX_BEHIND: u64 = 1000;

pub async fn next_update(guest: &Guest, given: Map<String, Value>) -> Result<Response, Problem> {
    let cursor = given.get("cursor").and_then(|text| Cursor::decode(text.as_str()?));
    let (cursor, feed) = (cursor.unwrap_or_default(), guest.feed()?);
    let is_moderator = {
        let status = guest.seat.status()?;
        guest.show_presence(&status)?;
        guest.is_moderator(&status)
    };
    // When the time is up, the page is told the same again.
    let is_urgent = given.contains_key("now");
    let snapshot =
        next_snapshot(feed, |it| is_urgent || it.digest(is_moderator) != cursor.seen).await?;
    update(guest, &snapshot, cursor)
}

fn update(guest: &Guest, snapshot: &Snapshot, mut cursor: Cursor) -> Result<Response, Problem> {
    let (seat, status) = (&guest.seat, guest.seat.status()?);
    // The seat may have been removed during the wait.
    status.you.as_ref().map(|you| status.seated(you)).transpose()?;
    // It must last until the page asks again.
    guest.show_presence(&status)?;
    let after = cursor.complete_through(&status);
    let goes_on = status.head.checked_sub(after).is_some_and(|behind| behind <= MAX_BEHIND)
        && seat.entry(cursor.last)?.is_some_and(|last| last.hash == cursor.hash);
    let page = seat.read(&match goes_on {
        true => {
            Query { passes: true, max_bytes: PAGE_BYTES, ..Query::range(after + 1, status.head) }
        }
        false => last_entries(status.head),
    })?;
    let is_behind = goes_on && page.more;
    cursor.advance(&status, &page.entries);
    cursor.seen = if is_behind { 0 } else { snapshot.digest(guest.is_moderator(&status)) };

    let view = View { home: home(guest, cursor.is_bare), ..View::default() };
    let values =
        context! { is_present => true, ..transcript(guest, &status, &page.entries, &view.home) };
    let changed = entries::changed_by(guest, &status, &page.entries)?;
    Ok(response::json(&json!({
        "cursor": cursor.encode(),
        "earlier": (!goes_on).then(|| assets::render("earlier.html", values.clone())),
        "entries": assets::render("entries.html", values),
        "changed": assets::render("entries.html", transcript(guest, &status, &changed, &view.home)),
        "present": present::render(guest, &status, snapshot, &cursor, &view)?,
        "title": title(&status),
        "topic": substrate_text::escape_line(&status.topic),
        "time": Time::now().0.timestamp_millis(),
        "ended": status.status == Phase::Ended && !is_behind,
    })))
}
