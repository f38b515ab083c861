//! An attempt side by side: each seat's steps while it works, and then its patch, verdict and cost.

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::text::Line;
use substrate_kernel::{Problem, TurnStepKind, TurnStepState, TurnSteps, Usage};
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};
use substrate_turns::{Details, Entry, Name, Query, Ranking, Seat, Space, Status};

use super::RoomScreen;
use super::blind::{Streams, reach};
use crate::app::{Cx, Layer};
use crate::dialogs::{Column, Columns, Comparison, OnPatch};
use crate::diff::DiffLines;
use crate::figures::{rounded, short_cost};
use crate::session::{Action, Session};
use crate::{fit, markdown, steps};

/// A column is laid out whole, and the diff's own screen has the rest.
const MOST_DIFF_LINES: usize = 2000;

struct Attempt {
    seat: Arc<dyn Seat>,
    /// For the moderator, who alone sees steps and diffs.
    space: Option<Space>,
    start: Entry,
    /// The entries that ended its turns, as of this head.
    read: (u64, Vec<Entry>),
    is_over: bool,
    diffs: HashMap<u64, String>,
    streams: Streams,
}

/// `start` is the entry that began it.
pub(super) fn side_by_side(session: &Session, start: Entry) -> Columns {
    let space = session.place.space.clone().filter(|_| session.is_moderator());
    let (seat, has_files) = (session.place.seat.clone(), space.is_some());
    let (read, is_over, diffs, streams) = Default::default();
    let mut attempt = Attempt { seat, space, start, read, is_over, diffs, streams };
    let columns = Columns::new(move |cx| attempt.comparison(cx));
    if has_files { columns.with_patches(run_in_room) } else { columns }
}

fn run_in_room(wanted: OnPatch, seq: u64, cx: &mut Cx) {
    let action = match wanted {
        OnPatch::Review => Action::Changes,
        OnPatch::Adopt => Action::Adopt,
    };
    cx.with(move |room: &mut RoomScreen, cx| room.run(action, &seq.to_string(), cx));
}

impl Attempt {
    fn catch_up(&mut self, status: &Status, cx: &Cx) -> Result<(), Problem> {
        let first = self.start.seq + 1;
        let range = Query::range(first, status.head.min(first + reach(status) as u64));
        let query = Query { max_bytes: 64 << 20, ..range.with_passes(true) };
        let mut entries = self.seat.read(&query)?.entries;
        let last = entries.iter().position(|it| it.derived.ranking.is_some());
        entries.truncate(last.map_or(usize::MAX, |last| last + 1));
        entries.retain(|it| it.ends_turn_of().is_some() || it.derived.ranking.is_some());
        let with_patch = entries.iter().filter(|it| has_patch(it));
        for (space, entry) in with_patch.filter_map(|it| Some((self.space.as_ref()?, it))) {
            let diff = || cx.host.diff(space, entry).unwrap_or_else(|it| it.message + "\n");
            self.diffs.entry(entry.seq).or_insert_with(diff);
        }
        self.is_over = status.blind_since != Some(self.start.seq);
        self.read = (status.head, entries);
        Ok(())
    }

    fn ranking(&self) -> Option<&Ranking> {
        self.read.1.last()?.derived.ranking.as_ref()
    }

    fn comparison(&mut self, cx: &mut Cx) -> Result<Comparison, Problem> {
        let status = (!self.is_over).then(|| self.seat.status()).transpose()?;
        if let Some(status) = status.as_ref().filter(|status| status.head != self.read.0) {
            self.catch_up(status, cx)?;
        }
        let status = status.filter(|_| !self.is_over);
        if let Some(status) = &status {
            self.streams.follow(&*self.seat, self.space.as_ref(), status, cx);
        }
        let Details::Attempt(asked) = &self.start.details else { return Ok(Comparison::default()) };
        let is_judging = status.iter().flat_map(|it| &it.attempt).any(|it| it.is_judging);
        let is_due = |seat: &Name| status.as_ref().is_some_and(|it| it.due.contains(seat));
        let mut comparison = Comparison { title: self.title(), ..Comparison::default() };
        // The order stays as it is when the ranking comes, so that no key lands on another patch.
        for seat in &asked.with {
            let tries = self.tries(seat);
            let last = tries.iter().rfind(|it| it.work.patch.is_some()).or(tries.last());
            let last = last.filter(|_| is_judging || !is_due(seat));
            comparison.patches.push(last.filter(|it| has_patch(it)).map(|it| it.seq));
            comparison.columns.push(match last {
                Some(entry) => self.posted(seat, entry, &tries),
                None => self.awaited(seat, is_due(seat), !tries.is_empty()),
            });
        }
        if let Some(judge) = &asked.judge {
            let title = format!("judge ({judge})");
            let working = is_judging.then(|| self.awaited(judge, true, false));
            let column = working.or_else(|| self.review(judge).map(reviewed));
            comparison.columns.extend(column.map(|column| Column { title, ..column }));
        }
        comparison.note = match (self.ranking(), &asked.checked_by) {
            (Some(ranking), _) => ranking.to_string(),
            (None, _) if self.is_over => "It was stopped before the patches were ranked.".into(),
            (None, Some(check)) => format!("Your files do not change. The check is: {check}"),
            (None, None) => "Your files do not change. There is no check.".into(),
        };
        Ok(comparison)
    }

    fn title(&self) -> String {
        let task: Vec<_> = fit::prefix(&self.start.body, 400).split_whitespace().collect();
        format!("#{} {}", self.start.seq, task.join(" "))
    }

    /// A judge speaks last, and only if there is a patch to choose.
    fn review(&self, judge: &Name) -> Option<&Entry> {
        let ranking = self.ranking().filter(|ranking| ranking.best.is_some())?;
        let is_try = |entry: &Entry| ranking.attempts.iter().any(|it| it.seq == entry.seq);
        self.read.1.last().filter(|it| it.ends_turn_of() == Some(judge) && !is_try(it))
    }

    /// After a try that has not failed the check, the next turn is no try.
    fn tries(&self, seat: &Name) -> Vec<&Entry> {
        let mut own: Vec<_> =
            self.read.1.iter().filter(|it| it.ends_turn_of() == Some(seat)).collect();
        let has_second = own.first().and_then(|it| it.work.check).is_some_and(|it| !it.passed);
        own.truncate(1 + usize::from(has_second));
        own
    }

    fn posted(&self, seat: &Name, entry: &Entry, tries: &[&Entry]) -> Column {
        let work = &entry.work;
        let is_flagged = work.patch.as_ref().is_some_and(|patch| patch.changes_tests);
        let (role, verdict) = match (entry.details.reason(), work.check) {
            (Some(reason), _) => (Role::Error, format!("✗ {reason}")),
            _ if !has_patch(entry) => (Role::Muted, "no patch".into()),
            (_, Some(verdict)) if !verdict.passed => (Role::Error, "✗ failed".into()),
            (_, Some(_)) if is_flagged => (Role::Warning, "✓ passed".into()),
            (_, Some(_)) => (Role::Success, "✓ passed".into()),
            (_, None) => (Role::Strong, "not checked".into()),
        };
        let size = work.patch.as_ref().filter(|_| has_patch(entry));
        let usage: Usage = tries.iter().filter_map(|it| it.work.usage).sum();
        let cost = format!("{} tokens · {}", rounded(usage.total()), short_cost(usage));
        let facts = [
            Some(verdict),
            entry.outdated.then(|| "out of date".into()),
            is_flagged.then(|| "changes tests".into()),
            size.map(|patch| format!("+{} −{}", patch.added, patch.removed)),
            Some(steps::time(tries.iter().filter_map(|it| it.work.duration_ms).sum())),
            (usage.total() > 0).then_some(cost),
        ];
        let is_best = self.ranking().is_some_and(|ranking| ranking.best == Some(entry.seq));
        let again = if tries.len() > 1 { "second try " } else { "" };
        let diff = self.diffs.get(&entry.seq);
        Column {
            title: format!("{seat}{}", if is_best { " (best)" } else { "" }),
            state: format!("{again}#{}", entry.seq),
            summary: (role, facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")),
            text: diff.map_or_else(|| entry.body.clone(), |it| format!("{it}\n{}", entry.body)),
            lay_out: if diff.is_some() { patch_rows } else { markdown::render },
            is_growing: false,
        }
    }

    fn awaited(&self, seat: &Name, is_due: bool, is_second_try: bool) -> Column {
        let turn = self.streams.steps_of(seat).filter(|_| is_due);
        let doing = match turn {
            _ if !is_due && self.is_over => "stopped",
            _ if !is_due => "sealed until all have finished",
            Some(turn) if turn.is_finished => "checking…",
            _ if is_second_try => "working again…",
            _ => "working…",
        };
        let calls = turn.map_or(0, TurnSteps::calls) as u64;
        let calls = if calls > 0 { format!(" {}", steps::count(calls)) } else { String::new() };
        Column {
            title: seat.to_string(),
            state: if is_second_try { "second try".into() } else { String::new() },
            summary: (Role::Muted, format!("{doing}{calls}")),
            text: turn.map(steps_as_text).unwrap_or_default(),
            lay_out: step_rows,
            is_growing: true,
        }
    }
}

fn has_patch(entry: &Entry) -> bool {
    entry.work.patch.is_some() && !entry.work.changed.is_empty()
}

fn reviewed(entry: &Entry) -> Column {
    let summary = match (entry.details.reason(), entry.work.prefers) {
        (Some(reason), _) => (Role::Error, format!("✗ {reason}")),
        (None, Some(seq)) => (Role::Strong, format!("prefers #{seq}")),
        (None, None) => (Role::Muted, "no choice".into()),
    };
    let (title, state, text) = (String::new(), format!("#{}", entry.seq), entry.body.clone());
    Column { title, state, summary, text, lay_out: markdown::render, is_growing: false }
}

/// `text` is a diff, which has no empty line, and then an entry's body.
fn patch_rows(text: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let (diff, body) = text.split_once("\n\n").unwrap_or((text, ""));
    let diff = DiffLines::new(diff.into());
    let shown = diff.count().min(MOST_DIFF_LINES);
    let mut rows: Vec<_> = (0..shown).flat_map(|at| diff.rows(at, width, theme)).collect();
    if shown < diff.count() {
        let rest = format!("… {} more lines. Open the diff to see them.", diff.count() - shown);
        rows.extend(fit::paragraph(Role::Faint, &rest, width, theme));
    }
    rows.push(Line::default());
    rows.extend(markdown::render(body, width, theme));
    rows
}

fn steps_as_text(turn: &TurnSteps) -> String {
    let turn = turn.latest(steps::MOST_STEPS, steps::MOST_TEXT_BYTES);
    let each = turn.steps.iter().map(|step| match (step.kind, step.state) {
        (TurnStepKind::Words, _) => format!("{}\n", step.title.trim_end()),
        (TurnStepKind::Wait, _) => format!("○ {step}\n"),
        (_, TurnStepState::Running) => format!("● {step}\n"),
        (_, TurnStepState::Done) => format!("✓ {step}\n"),
        (_, TurnStepState::Failed) => format!("✗ {step}\n"),
    });
    each.collect::<String>() + &turn.text
}

fn step_rows(text: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let rows = |line: &str| {
        let (sign, rest) = line.split_at(line.ceil_char_boundary(line.len().min(1)));
        let role = match sign {
            "○" => Role::Warning,
            "●" => Role::StateRunning,
            "✓" => Role::StateDone,
            "✗" => Role::StateFailed,
            _ => return fit::paragraph(Role::Muted, line, width, theme),
        };
        let rest = theme.span(Role::Text, escape_line(rest.trim_start()));
        fit::hanging_indent(theme.span(role, format!("{sign} ")), vec![rest], width)
    };
    text.lines().flat_map(rows).collect()
}
