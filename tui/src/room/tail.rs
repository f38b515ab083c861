//! What comes after the last entry: the turn under way, or why nothing is happening.

use ratatui::text::Line;
use substrate_kernel::TurnSteps;
use substrate_text::escape_line;
use substrate_themes::Role;
use substrate_turns::{Activity, Kind, Need};

use super::blind::Streams;
use super::live::Live;
use super::remote_turn::RemoteTurn;
use super::transcript::{Block, Look};
use crate::session::{Session, why_failed};
use crate::{fit, markdown, steps};

pub(super) fn block(
    session: &Session,
    live: Option<&Live>,
    remote_turn: &RemoteTurn,
    streams: &Streams,
    look: &mut Look,
) -> Block {
    let (theme, status) = (look.theme, &session.status);
    if let Some(problem) = &session.trouble {
        let mut block = look
            .aside(Role::Error, &format!("The room cannot be read just now. {}", problem.message));
        block.rows.extend(look.sentence(Role::Muted, &problem.hint.to_string()));
        return block;
    }
    if let Some(reason) = status.reason.as_ref().filter(|_| status.is_rewound()) {
        let mut block = look.aside(Role::Warning, reason);
        let cure = "It goes on when that entry is back. To go on from here instead, the moderator resumes it.";
        block.rows.extend(look.sentence(Role::Muted, cure));
        return block;
    }
    if let Some(live) = live.filter(|live| live.is_current) {
        let turn = live.steps.steps().latest(steps::MOST_STEPS, steps::MOST_TEXT_BYTES);
        let doing = live.graph.running_now().filter(|_| live.graph.nodes() > 1);
        return streamed(session, &turn, doing, look);
    }
    if let Some(turn) = remote_turn.steps(status) {
        return streamed(session, &turn, None, look);
    }
    if let Some(block) = streams.block(status, look) {
        return block;
    }
    let Some(activity) = session.awaited() else { return first_turn(session, look) };
    let (role, state, body) = match activity {
        Activity::Waiting => (Role::Muted, "has the floor", Vec::new()),
        Activity::Writing { .. } => (Role::Accent, "writing…", Vec::new()),
        Activity::Queued { reason } => {
            (Role::Warning, "is waiting", look.sentence(Role::Muted, reason))
        }
        Activity::Failed { reason, remedy } => {
            (Role::Error, "failed", look.sentence(Role::Muted, &why_failed(reason, remedy)))
        }
        Activity::Away => {
            (Role::Warning, "has the floor, but nobody is in this seat", ways_in(session, look))
        }
    };
    let heading =
        vec![look.authors.name(&status.floor, theme), theme.span(role, format!("  {state}"))];
    let rows = [vec![Line::default()], fit::wrap(heading, look.width), body].concat();
    Block { bar: (rows.len() - 1, theme.style(Role::Faint)), rows }
}

/// `doing` names the jobs of a topology that are running.
fn streamed(session: &Session, turn: &TurnSteps, doing: Option<String>, look: &mut Look) -> Block {
    let (theme, seat, text) = (look.theme, &session.status.floor, &turn.text);
    let request = session.status.request;
    let state = match turn.is_finished && session.status.paused_at.is_some() {
        true => "  is done, and posts on resume",
        false if request.is_some() => "  waits for a response",
        false if turn.steps.is_empty() => "  writing…",
        false => "  working…",
    };
    let mut heading = vec![look.authors.name(seat, theme), theme.span(Role::Accent, state)];
    heading.extend(
        doing.map(|doing| theme.span(Role::EntryDetail, format!("  {}", escape_line(&doing)))),
    );
    let mut rows = vec![Line::default(), fit::cut(heading, look.width)];
    // The request is the entry above, which many steps would push off the screen.
    let few = request.map(|it| turn.latest(if it.needs == Need::Reply { 1 } else { 2 }, 0));
    rows.extend(steps::rows(few.as_ref().unwrap_or(turn), look.width, theme));
    rows.extend(markdown::render(text, look.width, theme));
    if let Some(last) = rows.last_mut().filter(|_| !text.is_empty() && !turn.is_finished) {
        last.spans.push(theme.span(Role::Accent, "▍"));
    }
    Block { bar: (rows.len() - 1, look.authors.colour(seat, theme)), rows }
}

fn first_turn(session: &Session, look: &Look) -> Block {
    let status = &session.status;
    if !status.your_turn || status.head > 1 {
        return Block::default();
    }
    let advice = format!(
        "You open the meeting: write below what you want from it. The floor then goes to {} and on round the seats, and comes back to you.",
        status.next
    );
    look.aside(Role::Faint, &advice)
}

fn ways_in(session: &Session, look: &Look) -> Vec<Line<'static>> {
    let seat = &session.status.floor;
    let is_local = session.place.space.is_some();
    let ways = [
        (is_local, session.how_to_join(), "in another terminal"),
        (
            is_local && session.is_moderator(),
            format!("/invite {seat}"),
            "makes a URL for a person or an agent",
        ),
        (is_local && session.is_moderator(), "/agent".into(), "fills it with an agent or a model"),
        (is_local, format!("/as {seat}"), "to answer here yourself"),
        (session.may(Kind::Skip), "/skip".into(), "moves on"),
    ];
    let row = |(_, command, effect): (bool, String, &str)| {
        let spans = vec![
            look.theme.span(Role::CodeInline, command),
            look.theme.span(Role::Muted, format!(" {effect}")),
        ];
        fit::wrap(spans, look.width)
    };
    ways.into_iter().filter(|way| way.0).flat_map(row).collect()
}
