//! The top row: the room, its topic, and how far along it is.

use ratatui::text::{Line, Span};
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};
use substrate_turns::{Kind, Phase};

use super::floor::dotted;
use crate::figures::rounded;
use crate::fit;
use crate::session::Session;

pub(super) fn row(session: &Session, width: usize, theme: &Theme) -> Line<'static> {
    let status = &session.status;
    let left = vec![
        theme.span(Role::Badge, format!(" {} ", status.room)),
        Span::raw(" "),
        theme.span(Role::Strong, escape_line(&status.topic)),
    ];
    let phase = match status.status {
        Phase::Active => None,
        Phase::Paused => Some((Role::FloorPaused, "‖ paused".to_owned())),
        Phase::Ended => Some((Role::FloorEnded, "■ ended".to_owned())),
    };
    let is_open = status.status != Phase::Ended;
    let stage = match (status.poll(), status.blind_since, status.blind_next) {
        (Some(_), ..) => Some("poll"),
        (None, Some(_), _) => Some("blind"),
        (None, None, true) => Some("blind next"),
        _ => None,
    };
    let more = if status.rounds_left > 0 {
        format!(" of {}", status.round + u64::from(status.rounds_left))
    } else {
        String::new()
    };
    let budget = status.budget_left();
    let usage = status.usage.filter(|usage| usage.total() > 0);
    let words = [
        phase,
        session.place.scratch.as_ref().map(|_| (Role::Warning, "not kept".to_owned())),
        stage.filter(|_| is_open).map(|stage| (Role::Warning, stage.to_owned())),
        is_open.then(|| (Role::Muted, format!("round {}{more}", status.round))),
        budget
            .filter(|left| is_open && !left.is_empty())
            .map(|left| (Role::Muted, format!("{left} left"))),
        usage.map(|usage| (Role::Muted, format!("{} tokens", rounded(usage.total())))),
        usage.map(|usage| (Role::Muted, usage.cost())),
    ];
    let words = words.into_iter().flatten().map(|(role, word)| theme.span(role, word)).collect();
    let room = width.saturating_sub(fit::line_width(&left) + 3).max(width * 2 / 5);
    let mut right = dotted(words, room, theme);
    right.push(Span::raw(" "));
    fit::spread(left, right, width)
}

/// A row for as long as some seat is briefed without part of the history.
pub(super) fn left_out(session: &Session, width: usize, theme: &Theme) -> Option<Line<'static>> {
    let words = session.status.what_is_left_out().filter(|_| session.is_open())?;
    let mut spans = vec![theme.span(Role::Warning, format!(" ! {words}."))];
    if session.may(Kind::Summarize) && !session.status.summarizing {
        spans.push(theme.span(Role::HintKey, " /summarize"));
        spans.push(theme.span(Role::Muted, " has a seat sum up."));
    }
    Some(fit::cut(spans, width))
}
