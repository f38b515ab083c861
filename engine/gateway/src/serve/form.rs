//! The page that a browser gets: the end of the transcript and a form, with no script.

use std::time::Duration;

use axum::http::Uri;
use axum::response::{IntoResponse, Redirect, Response};
use minijinja::{Environment, context};
use serde_json::{Map, Value};
use substrate_kernel::Problem;
use substrate_turns::export::html;
use substrate_turns::{Entry, Kind, Phase, Query, Seat, Status, markup};

use super::guest::Guest;
use super::request;
use super::response::{self, HTML, status_of};
use crate::room_api::URL_WAIT;
use crate::room_api::page::{Page, Piece, Pinned};
use crate::room_api::table::{Call, Effect, Tool};
use crate::waiting;

const TEMPLATE: &str = include_str!("form.html");
const PAGE_ENTRIES: usize = 30;
const PAGE_BYTES: usize = 48 << 10;

#[derive(Default)]
struct View {
    /// What comes before a route in a link. Links are relative, so they work behind any proxy.
    home: String,
    /// An earlier page ends at this entry.
    through: Option<u64>,
    /// The page loads itself again until it is this seat's turn.
    follows: bool,
    problem: Option<Problem>,
    draft: String,
}

pub async fn show(
    guest: &Guest,
    uri: &Uri,
    given: Map<String, Value>,
) -> Result<Response, Problem> {
    let last_step = uri.path().rsplit('/').next().unwrap_or_default();
    let is_bare = last_step.eq_ignore_ascii_case(guest.token.as_str());
    let waits = last_step == "wait";
    let view = View {
        home: if is_bare { format!("{last_step}/") } else { "./".into() },
        through: given.get("through").and_then(|seq| seq.as_str()?.parse().ok()),
        follows: waits || given.contains_key("follow"),
        ..View::default()
    };
    let status =
        waiting::for_turn(&guest.seat, if waits { URL_WAIT } else { Duration::ZERO }, |_| false)
            .await?;
    render(guest, &status, view)
}

/// All the buttons beside the text box send the text, so that it comes back unless it was posted.
pub async fn submit(
    guest: &Guest,
    query: Map<String, Value>,
    body: &[u8],
) -> Result<Response, Problem> {
    let tool = query.get("call").and_then(|route| Tool::at(route.as_str()?));
    let tool = tool.filter(|tool| tool.effect != Effect::Reads).ok_or_else(|| {
        Problem::usage(
            "no_such_route",
            "This route is for the page's own forms.",
            "Reload the page.",
        )
    })?;
    let mut given = request::fields(body)?;
    let draft = given
        .get("draft")
        .or(given.get("text"))
        .and_then(Value::as_str)
        .unwrap_or_default()
        .to_owned();
    let has_draft = given.contains_key("draft") && !draft.trim().is_empty();
    given.retain(|name, _| tool.parameters.iter().any(|parameter| parameter.name == name));
    let posts_draft = matches!(tool.call, Call::Say | Call::Vote);
    if posts_draft {
        given.insert("text".into(), draft.as_str().into());
    }
    let outcome = match tool.call {
        Call::Pass if has_draft => {
            Err(Problem::usage("has_draft", "To pass, first clear your text.", ""))
        }
        _ => guest.room_api.call(tool, given).await,
    };
    if outcome.is_ok() && (posts_draft || !has_draft) {
        return Ok(Redirect::to(if tool.call == Call::Moderate { "./" } else { "./?follow=yes" })
            .into_response());
    }
    let problem = outcome.err().map(|problem| guest.room_api.explain(problem));
    let code = problem.as_ref().map(status_of).unwrap_or_default();
    let view = View { home: "./".into(), problem, draft, ..View::default() };
    Ok((code, render(guest, &guest.seat.status()?, view)?).into_response())
}

fn render(guest: &Guest, status: &Status, view: View) -> Result<Response, Problem> {
    let (seat, you) = (&guest.seat, guest.room_api.participant()?);
    let query = Query { through: view.through, max_bytes: PAGE_BYTES, ..Query::last(PAGE_ENTRIES) };
    let page = Page::whole(seat.read(&query)?);
    let mut pinned = Pinned::of(seat, status, seat.entry(1)?)?;
    pinned.leave_out(&page);
    let describer = guest.room_api.describer(status);
    let shown = |piece: &Piece| {
        context! { html => html::entry(status, &piece.entry), rest => piece.rest().map(|_| piece.entry.seq) }
    };
    let may = |kind| status.may(you, kind).is_ok();
    let earlier = page.entries.first().map(|first| first.entry.seq - 1).filter(|seq| *seq > 0);
    let stage = status.stage_of_turn();
    let values = context! {
        style => html::STYLE,
        home => view.home,
        topic => substrate_text::escape_line(&status.topic).as_ref(),
        room => status.room.as_str(),
        you => you.as_str(),
        turn => status.turn,
        seats => status.seats.iter().map(ToString::to_string).collect::<Vec<_>>(),
        nominees => status.nominees().iter().map(ToString::to_string).collect::<Vec<_>>(),
        floor => describer.floor().replace("&lt;", "<"),
        stage => stage.map(ToString::to_string),
        options => stage.filter(|_| may(Kind::Vote)).map(|stage| stage.options.clone()),
        summarizing => status.summarizing && status.your_turn,
        pinned => pinned.entries.iter().map(shown).collect::<Vec<_>>(),
        entries => page.entries.iter().map(shown).collect::<Vec<_>>(),
        earlier,
        is_earlier => view.through.is_some(),
        withheld => page.withheld,
        your_turn => status.your_turn,
        ended => status.status == Phase::Ended,
        follows => view.follows && !status.your_turn && status.status != Phase::Ended,
        moderates => may(Kind::End),
        paused => status.status == Phase::Paused,
        may_skip => may(Kind::Skip),
        problem => view.problem.map(|problem| problem.message),
        draft => view.draft,
        briefing => status.your_turn.then(|| briefing(guest, status, &pinned, &page)).transpose()?,
        for_fetchers => describer.next(),
    };
    let page = Environment::new().render_named_str("form.html", TEMPLATE, values);
    Ok(response::of_type(HTML, page.expect("the template fits its values")))
}

/// For a person to paste into a chat. It holds no URL, so the invite stays with the person.
fn briefing(
    guest: &Guest,
    status: &Status,
    pinned: &Pinned,
    page: &Page,
) -> Result<String, Problem> {
    let mut entries: Vec<Entry> = Vec::new();
    for piece in &pinned.entries {
        entries.extend(guest.seat.entry(piece.entry.seq)?);
    }
    let describer = guest.room_api.describer(status);
    let mut words = format!("{}{}\n\n", describer.heading(), markup::LEGEND);
    words.extend(entries.iter().map(markup::entry));
    if let Some(first) = page.entries.first().map(|first| first.entry.seq).filter(|seq| *seq > 1) {
        words += &format!("[The other entries before {first} are left out.]\n");
    }
    words.extend(page.entries.iter().map(Piece::text));
    words.extend(describer.tasks().iter().map(|task| format!("\n{task}")));
    Ok(words + &format!("\nIt is your turn. Reply with only what {} says.", status.floor))
}
