//! The server's side of a remote seat.
//!
//! A guest's runs and files are on another machine, so what it says of them is never taken for
//! anything here.

use std::ops::ControlFlow;
use std::time::Duration;

use axum::response::Response;
use substrate_kernel::Problem;
use substrate_turns::{Act, Activity, Entry, Name, Presence, Query, Request, Scope, Search, Seat};

use super::feed::next_snapshot;
use super::guest::Guest;
use super::response::json;
use super::steps;
use crate::room_api::arguments::bad;
use crate::waiting::{self, blocking};
use crate::wire::{Ask, HOLD_MS, Matches, Snapshot, abroad};

const MAX_PAGE_BYTES: usize = 4 << 20;

pub async fn answer(guest: &Guest, ask: Ask) -> Result<Response, Problem> {
    let seat = &guest.seat;
    Ok(match ask {
        Ask::Look { seen, activity } => json(&look(guest, seen, activity).await?),
        Ask::Wait { timeout_ms } => {
            guest.room_api.participant()?;
            json(
                &waiting::for_turn(seat, Duration::from_millis(timeout_ms.min(HOLD_MS)), |_| false)
                    .await?,
            )
        }
        Ask::Steps { seen } => {
            let is_moderator = guest.is_moderator(&seat.status()?);
            // Only a screen asks this, and whoever sits at it can answer an agent's question.
            seat.take_requests_awhile();
            let news = next_snapshot(guest.feed()?, |snapshot| {
                Some(snapshot.turn_so_far(is_moderator).digest) != seen
            });
            let snapshot = news.await?;
            // The seat may have been removed during the wait.
            let status = seat.status()?;
            status.you.as_ref().map(|you| status.seated(you)).transpose()?;
            json(snapshot.turn_so_far(is_moderator))
        }
        Ask::StepsOf { seq } => json(&blocking(|| steps::of_entry(guest, seq))?),
        Ask::Read(query) => {
            let query = Query { max_bytes: query.max_bytes.min(MAX_PAGE_BYTES), ..query };
            json(&blocking(|| guest.seat.read(&query))?)
        }
        Ask::Attachment { seq, number } => json(&blocking(|| seat.attachment(seq, number))?),
        Ask::Act(request) => json(&blocking(|| act(guest, request))?),
        Ask::Announce(activity) => json(&seat.announce(abroad(activity))),
        Ask::Hand(raised) => json(&guest.raise_hand(raised)?),
        Ask::Search { text, author, after } => {
            json(&blocking(|| search(guest, text, author, after))?)
        }
    })
}

async fn look(
    guest: &Guest,
    seen: Option<(u64, Vec<Presence>)>,
    activity: Option<Activity>,
) -> Result<Snapshot, Problem> {
    let (seat, mut presence, mut first) = (&guest.seat, Vec::new(), None);
    guest.room_api.note_presence(seat);
    if let Some(activity) = activity {
        seat.announce(abroad(activity));
    }
    let hold = Duration::from_millis(HOLD_MS);
    let status = waiting::until(seat, Scope::EntriesAndPresence, hold, |status| {
        // This fails for a seat that was removed meanwhile.
        status.you.as_ref().map(|you| status.seated(you)).transpose()?;
        let told = |each: Presence| match each.activity {
            // Its run tells the moderator's screen that there is an agent to steer.
            Activity::Writing { .. } if guest.is_moderator(status) => each,
            activity => Presence { activity: abroad(activity), ..each },
        };
        presence = seat.presence()?.into_iter().map(told).collect();
        // Git can put another history of the same length in place.
        let is_replaced = first.get_or_insert_with(|| status.clone()) != status;
        let is_news = |(head, there): &(u64, _)| *head != status.head || *there != presence;
        Ok(is_replaced || seen.as_ref().is_none_or(is_news))
    });
    Ok(Snapshot { status: status.await?, presence })
}

fn act(guest: &Guest, mut request: Request) -> Result<Entry, Problem> {
    let work = &mut request.work;
    work.list_files_of(Default::default());
    (work.check, work.files_hash, work.prefers) = (None, None, None);
    request.blank_own_keys(guest.room_api.space.path())?;
    // These are recorded under the name `system`, whose words they are not.
    if let Act::GiveUp { reason } | Act::Halt { reason } = &mut request.act {
        *reason = format!("{} reports: {reason}", guest.room_api.participant()?);
    }
    if request.turn.is_none() {
        return Err(bad("`turn` is missing.".into(), "Add the room's current turn.".into()));
    }
    Ok(guest.room_api.perform(&guest.seat, request)?.0)
}

fn search(
    guest: &Guest,
    text: String,
    author: Option<Name>,
    after: u64,
) -> Result<Matches, Problem> {
    let (room, reader) = (Some(guest.seat.room_name().to_string()), guest.room_api.name.clone());
    let (mut matches, mut bytes) = (Matches::default(), 0);
    guest.room_api.space.search(&Search { text, room, author, reader }, |found| {
        matches.more = bytes > MAX_PAGE_BYTES;
        if matches.more {
            return ControlFlow::Break(());
        }
        if found.entry.seq > after {
            bytes += found.entry.body.len() + found.line.len() + size_of::<Entry>();
            matches.found.push(found.into());
        }
        ControlFlow::Continue(())
    })?;
    Ok(matches)
}
