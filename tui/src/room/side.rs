//! The column beside the transcript: the floor, then whatever the room is busy with or has reached.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::Padding;
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};
use substrate_turns::{CouncilStep, Order, Phase, Stage, Status};

use super::transcript::tally_rows;
use super::{RoomScreen, floor};
use crate::figures::clock;
use crate::{fit, pane};

/// A frame around one row.
const SMALLEST: u16 = 3;

type Pane = (String, Vec<Line<'static>>);

/// What a participant takes in the header besides its name: a sign, a word such as `writing`, a gap.
const CELLS_BESIDE_A_NAME: usize = 12;

impl RoomScreen {
    /// Zero when the header says as much. A turn as such never changes it, or the transcript would
    /// be wrapped anew at each one.
    pub(super) fn side_width(&self, screen: u16) -> u16 {
        let status = &self.session.status;
        let has_graph = self.live.as_ref().is_some_and(|live| live.graph.nodes() > 1);
        let names = status.participants().map(|it| fit::width(it.as_str()) + CELLS_BESIDE_A_NAME);
        let has_more = has_graph
            || names.sum::<usize>() > screen.into()
            || status.stage.as_ref().is_some_and(|stage| !stage.prompt.is_empty())
            || status.status != Phase::Ended && !status.plan.is_empty()
            || status.tally.is_some()
            || !self.pinned.is_empty();
        match self.wants_side.unwrap_or(has_more) {
            false => 0,
            true if has_graph || self.wants_side.is_some() => (screen / 3).min(56),
            true => (screen / 4).clamp(33, 48),
        }
    }

    pub(super) fn draw_side(&mut self, frame: &mut Frame, mut area: Rect, theme: &Theme) {
        let (status, width) = (&self.session.status, usize::from(area.width - 4));
        let most_seats = usize::from(area.height / 2).max(3);
        let seats =
            floor::rows(&self.session, &mut self.transcript.authors, (width, most_seats), theme);
        let mut panes = vec![("Floor".to_owned(), seats)];
        panes.extend(round(status, width, theme));
        panes.extend(self.decisions(width, theme));
        // An agent's steps are in the transcript, and a graph of one box would add nothing.
        let mut live = self.live.as_mut().filter(|live| live.graph.nodes() > 1);
        let for_live = match &mut live {
            Some(live) => live.height(area.width, area.height / 2),
            None => {
                panes.push(("Room".into(), facts(status, width, theme)));
                0
            }
        };
        let count = panes.len();
        for (index, (title, rows)) in panes.into_iter().enumerate() {
            let still_to_come = SMALLEST * (count - 1 - index) as u16 + for_live;
            let wanted = rows.len().min(area.height.into()) as u16 + 2;
            let height = wanted.min(area.height.saturating_sub(still_to_come).max(SMALLEST));
            let takes_the_rest = still_to_come == 0 || area.height < height + SMALLEST;
            let place;
            [place, area] = Layout::vertical([
                Length(if takes_the_rest { area.height } else { height }),
                Fill(1),
            ])
            .areas(area);
            let block = pane::block(&title, false, theme).padding(Padding::horizontal(1));
            pane::rows(frame, block.inner(place), &rows);
            frame.render_widget(block, place);
        }
        if let Some(live) = live {
            live.draw(frame, area, theme);
        }
    }

    /// The newest first.
    fn decisions(&self, width: usize, theme: &Theme) -> Option<Pane> {
        let rows = self.pinned.iter().rev().flat_map(|(seq, text)| {
            let mut spans = fit::cut(theme.span(Role::Text, escape_line(text)), 3 * width).spans;
            spans.push(theme.span(Role::EntryDetail, format!(" #{seq}")));
            fit::hanging_indent(theme.span(Role::EntryDecision, "◆ "), spans, width)
        });
        let count = self.session.status.decisions.len();
        (count > 0).then(|| (format!("Decisions · {count}"), rows.collect()))
    }
}

/// What this round is for, or else how the last poll went.
fn round(status: &Status, width: usize, theme: &Theme) -> Option<Pane> {
    let wrap = |text: &str| fit::paragraph(Role::Text, text, width, theme);
    let option = |option: &String| {
        fit::hanging_indent(
            theme.span(Role::Accent, "○ "),
            vec![theme.span(Role::Muted, escape_line(option))],
            width,
        )
    };
    match (&status.stage, &status.tally) {
        (Some(Stage { prompt, options, .. }), _) if !prompt.is_empty() => {
            let title = if options.is_empty() { "This round" } else { "Poll" };
            Some((
                title.into(),
                wrap(prompt).into_iter().chain(options.iter().flat_map(option)).collect(),
            ))
        }
        (_, Some(tally)) => Some((
            "Last poll".into(),
            [wrap(&tally.question), tally_rows(tally, width, theme)].concat(),
        )),
        _ => None,
    }
}

fn facts(status: &Status, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let order = match status.order {
        Order::Fixed => "fixed",
        Order::Rotate => "rotates each round",
        Order::Nominated => "the holder picks",
    };
    let deadline = |ms| format!("{} a turn", clock(std::time::Duration::from_millis(ms)));
    let mut facts = vec![
        ("Entries", Some(status.head.to_string())),
        ("Order", Some(order.to_owned())),
        ("Rounds", (status.rounds > 1).then(|| format!("{} at a time", status.rounds))),
        ("Deadline", status.deadline_ms.map(deadline)),
        ("Summary", status.summary.map(|seq| format!("#{seq}"))),
        (
            "Fork of",
            status.origin.as_ref().map(|origin| format!("{} at #{}", origin.room, origin.seq)),
        ),
    ];
    let planned = status.plan.iter().filter(|_| status.status != Phase::Ended);
    facts.extend(planned.map(|stage| {
        let is_poll = stage.vote_for_seat || !stage.options.is_empty();
        let words = match stage.council {
            Some(CouncilStep::Answer) => "each seat answers alone",
            Some(CouncilStep::Revise) => "criticism, if there is no majority",
            Some(CouncilStep::Judge) => "a judge, if there is no majority",
            None => &stage.prompt,
        };
        (if is_poll { "Poll" } else { "To come" }, Some(words.into()))
    }));
    let rows = |(label, value): (&str, Option<String>)| {
        let label = theme.span(Role::EntryDetail, format!("{label:9}"));
        Some(fit::hanging_indent(label, vec![theme.span(Role::Muted, escape_line(&value?))], width))
    };
    facts.into_iter().filter_map(rows).flatten().collect()
}
