//! Who is in the room and whose turn it is: as a pane, or as one row of the header when the
//! terminal is narrow. Each state has its own symbol, so none depends on colour.

use ratatui::text::{Line, Span};
use substrate_themes::{Role, Theme};
use substrate_turns::{Activity, Name, Phase, Time};

use super::authors::Authors;
use crate::figures::{clock, rounded, short_cost};
use crate::fit;
use crate::session::Session;

struct Standing {
    symbol: Span<'static>,
    name: Span<'static>,
    /// Most important first.
    words: Vec<Span<'static>>,
    holds_floor: bool,
}

fn standing(name: &Name, session: &Session, authors: &mut Authors, theme: &Theme) -> Standing {
    let status = &session.status;
    let is_open = status.status != Phase::Ended;
    let is_known = is_open && session.trouble.is_none();
    let holds_floor = is_known && *name == status.floor;
    let is_moderator = *name == status.moderator;
    let has_had_turn =
        is_open && !is_moderator && !status.due.is_empty() && !status.due.contains(name);
    let symbol = match status.status {
        Phase::Paused if holds_floor => theme.span(Role::FloorPaused, "‖"),
        _ if holds_floor && *name == session.me => theme.span(Role::FloorYours, "▶"),
        _ if holds_floor => theme.span(Role::FloorHolder, "▶"),
        _ if has_had_turn => theme.span(Role::Success, "✓"),
        _ => theme.span(Role::Faint, if is_moderator { "◇" } else { "·" }),
    };
    let presence = session.presence_of(name).filter(|_| is_known);
    let doing = match presence.map(|presence| &presence.activity) {
        _ if *name == session.me => Some((Role::Muted, "you".to_owned())),
        _ if holds_floor && status.request.is_some() => Some((Role::Warning, "asking".into())),
        Some(Activity::Writing { .. }) if holds_floor && status.status == Phase::Active => Some((
            Role::Accent,
            format!("writing {}", clock(Time::now().since(status.turn_started))),
        )),
        Some(Activity::Writing { .. }) => Some((Role::Accent, "writing".into())),
        Some(Activity::Queued { .. }) => Some((Role::Warning, "queued".into())),
        Some(Activity::Failed { .. }) => Some((Role::Error, "failed".into())),
        Some(Activity::Away) => {
            Some((if holds_floor { Role::Warning } else { Role::Faint }, "away".into()))
        }
        Some(Activity::Waiting) | None => None,
    };
    let words = [
        presence.filter(|presence| presence.hand).map(|_| (Role::Warning, "hand up".to_owned())),
        (is_known && !holds_floor && *name == status.next).then(|| (Role::Muted, "next".into())),
        doing,
        is_moderator.then(|| (Role::Faint, "moderator".into())),
    ];
    let words = words.into_iter().flatten().map(|(role, word)| theme.span(role, word)).collect();
    Standing { symbol, name: authors.name(name, theme), words, holds_floor }
}

/// As many of `words` as fit in `room`, with dots between them.
pub(super) fn dotted(words: Vec<Span<'static>>, room: usize, theme: &Theme) -> Vec<Span<'static>> {
    let mut spans = Vec::new();
    for word in words {
        if spans.is_empty() {
            spans.push(word);
        } else if fit::line_width(&spans) + 3 + fit::width(&word.content) <= room {
            spans.extend([theme.span(Role::Faint, " · "), word]);
        }
    }
    spans
}

/// Where not all seats are in view, a raised hand must still be.
fn hands_up(session: &Session, theme: &Theme) -> Option<Span<'static>> {
    let raised =
        session.presence.iter().filter(|it| it.hand && session.status.status != Phase::Ended);
    match &raised.map(|it| it.name.as_str()).collect::<Vec<_>>()[..] {
        [] => None,
        [name] => Some(format!("hand up: {name}")),
        names => Some(format!("{} hands up: {}", names.len(), names.join(", "))),
    }
    .map(|words| theme.span(Role::Warning, words))
}

/// At most `height` rows, which include the holder's. The last counts any who are left out.
pub(super) fn rows(
    session: &Session,
    authors: &mut Authors,
    (width, height): (usize, usize),
    theme: &Theme,
) -> Vec<Line<'static>> {
    let status = &session.status;
    let names: Vec<&Name> = status.participants().collect();
    let height = height - usize::from(names.len() > height);
    let holder = names.iter().position(|name| **name == status.floor).unwrap_or(0);
    let first = holder.saturating_sub(height / 2).min(names.len().saturating_sub(height));
    let column =
        names.iter().map(|name| fit::width(name.as_str())).max().unwrap_or(0).min(width / 2);
    let row = |name: &&Name| {
        let Standing { symbol, name: shown, words, holds_floor } =
            standing(name, session, authors, theme);
        let tokens = match status.usage_of(name) {
            usage if usage.total() == 0 => String::new(),
            usage => format!("{} {}", rounded(usage.total()), short_cost(usage)),
        };
        let mut left = vec![symbol, Span::raw(" ")];
        left.extend(fit::column(shown, column));
        left.push(Span::raw("  "));
        left.extend(dotted(
            words,
            width.saturating_sub(column + 4 + tokens.len() + usize::from(!tokens.is_empty())),
            theme,
        ));
        let row = fit::spread(left, vec![theme.span(Role::EntryDetail, tokens)], width);
        if holds_floor { row.style(theme.style(Role::Selection)) } else { row }
    };
    let mut rows: Vec<_> = names.iter().skip(first).take(height).map(row).collect();
    if let left_out @ 1.. = names.len() - rows.len() {
        let count = theme.span(Role::Faint, format!("  {left_out} more  "));
        rows.push(fit::cut(
            Vec::from_iter([count].into_iter().chain(hands_up(session, theme))),
            width,
        ));
    }
    rows
}

/// Starts later in the order where that is needed to show the holder.
pub(super) fn strip(
    session: &Session,
    authors: &mut Authors,
    width: usize,
    theme: &Theme,
) -> Line<'static> {
    let mut parts: Vec<Vec<Span>> = Vec::new();
    let mut holder = 0;
    // Each takes more than four cells, so those further from the holder cannot be in view.
    let place = session.status.participants().position(|name| *name == session.status.floor);
    let skipped = place
        .filter(|_| session.status.status != Phase::Ended)
        .unwrap_or(0)
        .saturating_sub(width / 4);
    for name in session.status.participants().skip(skipped).take(width / 2 + 1) {
        let Standing { symbol, name, mut words, holds_floor } =
            standing(name, session, authors, theme);
        if holds_floor {
            holder = parts.len();
        }
        words.retain(|word| word.content != "moderator");
        let gap = Span::raw(if words.is_empty() { "" } else { " " });
        parts.push(
            [
                vec![symbol, Span::raw(" "), name, gap],
                dotted(words, 16, theme),
                vec![Span::raw("   ")],
            ]
            .concat(),
        );
    }
    let reach = |first: usize| {
        parts[first..=holder].iter().map(|part| fit::line_width(part)).sum::<usize>()
    };
    let first =
        (0..holder).rev().take_while(|first| reach(*first) <= width).last().unwrap_or(holder);
    let mut spans = parts[first..].concat();
    spans.pop();
    let is_whole = skipped + first == 0 && fit::line_width(&spans) <= width;
    match hands_up(session, theme).filter(|_| !is_whole) {
        Some(hands) => fit::spread(spans, fit::cut(hands, width / 2).spans, width),
        None => fit::cut(spans, width),
    }
}
