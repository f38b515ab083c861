//! All that follows the last entry: the turn under way, who is there, and the reader's forms.

use std::collections::BTreeMap;

use minijinja::context;
use substrate_kernel::Problem;
use substrate_turns::export::html;
use substrate_turns::{Activity, Kind, Name, Phase, Presence, Query, Seat, Status, markup};

use super::cursor::{Cursor, LostTurn};
use super::{assets, turn};
use crate::room_api::page::{Page, Piece, Pinned};
use crate::serve::feed::Snapshot;
use crate::serve::guest::Guest;

pub const PAGE_ENTRIES: usize = 30;
pub const PAGE_BYTES: usize = 48 << 10;

/// What the request adds to the room's state.
#[derive(Default)]
pub struct View {
    pub home: String,
    /// Without the script, the page loads itself again when it is this seat's turn.
    pub waits: bool,
    /// Why the form that was sent did nothing.
    pub problem: Option<String>,
    /// The query that sends it again, if all it lacked was a yes to a secret.
    pub send_anyway: Option<String>,
    /// What that form held and the room did not take, by field.
    pub typed: BTreeMap<String, String>,
}

pub fn render(
    guest: &Guest,
    status: &Status,
    snapshot: &Snapshot,
    cursor: &Cursor,
    view: &View,
) -> Result<String, Problem> {
    let (you, describer) = (status.you.as_ref(), guest.room_api.describer(status));
    let (ended, moderates) = (status.status == Phase::Ended, guest.is_moderator(status));
    // A snapshot may be a moment older than a hand that this request has raised.
    let presence = guest.seat.presence()?;
    let may = |kind| you.is_some_and(|you| status.may(you, kind).is_ok());
    let names = |names: &[Name]| names.iter().map(ToString::to_string).collect::<Vec<_>>();
    let person = |each: &Presence| {
        let (name, colour) = (each.name.as_str(), html::colour(status, &each.name));
        let activity = match each.activity {
            _ if Some(&each.name) == you => "you",
            Activity::Waiting => "here",
            _ => each.activity.word(),
        };
        context! { name, colour, activity, hand => each.hand }
    };
    let holder = presence.iter().find(|each| each.name == status.floor && Some(&each.name) != you);
    let so_far = snapshot.turn_so_far(moderates);
    let tries = &so_far.tries;
    let holder = holder.filter(|it| !ended && tries.iter().all(|(seat, _)| *seat != it.name));
    let tries = tries.iter().map(|(seat, steps)| turn::of_try(seat, steps, status));
    // A seat can choose before its turn, and during a pause.
    let poll = status.poll().filter(|_| !ended && you.is_some_and(|you| status.due.contains(you)));
    let values = context! {
        home => view.home.as_str(),
        waits => view.waits,
        problem => view.problem.as_deref(),
        send_anyway => view.send_anyway.as_deref(),
        typed => view.typed.clone(),
        you => you.map(Name::as_str),
        your_turn => status.your_turn,
        turn => status.turn,
        head => status.head,
        ended,
        moderates,
        holder => holder.map(|holder| turn::of_holder(holder, status, so_far)),
        tries => tries.collect::<Vec<_>>(),
        note_for => turn::note_for(&presence, status).filter(|_| may(Kind::Note)),
        sent_note => cursor.note.filter(|seq| *seq > status.turn),
        request => turn::request(guest, status)?,
        withholds => status.blind_since.is_some() && !moderates,
        notice => cursor.lost_turn.filter(|_| !ended).and_then(|lost| notice(lost, status)),
        floor => describer.floor().replace("&lt;", "<"),
        stage => status.stage_of_turn().map(ToString::to_string),
        summarizing => status.summarizing && status.your_turn,
        retrying => status.retrying.filter(|_| status.your_turn),
        deadline => status.deadline().map(turn::countdown),
        budget => status.budget_left(),
        people => presence.iter().map(person).collect::<Vec<_>>(),
        hand => presence.iter().any(|each| Some(&each.name) == you && each.hand),
        seats => names(&status.seats),
        nominees => names(status.nominees()),
        poll => status.blind_since,
        options => poll.map(|poll| poll.options.clone()).unwrap_or_default(),
        may => context! {
            say => may(Kind::Message),
            vote => may(Kind::Vote),
            hand => !moderates && you != Some(&status.floor),
            pause => may(Kind::Pause),
            resume => may(Kind::Resume),
            skip => may(Kind::Skip),
            poll => may(Kind::Poll),
            council => may(Kind::Council),
        },
        briefing => status.your_turn.then(|| briefing(guest, status)).transpose()?,
        for_fetchers => describer.next(),
    };
    Ok(assets::render("present.html", values))
}

fn notice(lost: LostTurn, status: &Status) -> Option<&'static str> {
    match (lost, status.your_turn) {
        (LostTurn::Passed, false) => Some("You passed."),
        (LostTurn::Passed, true) => None,
        (LostTurn::Skipped, false) => {
            Some("You were skipped. Your draft is kept for your next turn.")
        }
        (LostTurn::Skipped, true) => Some("You were skipped earlier, and have the floor again."),
    }
}

/// For a person to paste into a chat. It holds no URL, so the invite stays with the person.
fn briefing(guest: &Guest, status: &Status) -> Result<String, Problem> {
    let seat = &guest.seat;
    let page =
        Page::whole(seat.read(&Query { max_bytes: PAGE_BYTES, ..Query::last(PAGE_ENTRIES) })?);
    let mut pinned = Pinned::of(seat, status, seat.entry(1)?)?;
    pinned.leave_out(&page);
    let describer = guest.room_api.describer(status);
    let mut words = format!("{}{}\n\n", describer.heading(), markup::LEGEND);
    for piece in &pinned.entries {
        words.extend(seat.entry(piece.entry.seq)?.as_ref().map(markup::entry));
    }
    if let Some(first) = page.entries.first().map(|first| first.entry.seq).filter(|seq| *seq > 1) {
        words += &format!("[The other entries before {first} are left out.]\n");
    }
    words.extend(page.entries.iter().map(Piece::text));
    words.extend(describer.tasks().iter().map(|task| format!("\n{task}")));
    Ok(words + &format!("\nIt is your turn. Reply with only what {} says.", status.floor))
}
