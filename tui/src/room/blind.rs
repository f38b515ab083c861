//! The answers of a blind round: as they stream below the transcript, and side by side.

use std::sync::Arc;
use std::time::Duration;

use ratatui::text::Line;
use substrate_kernel::{Problem, StepFeed, TurnSteps};
use substrate_text::escape_line;
use substrate_themes::Role;
use substrate_turns::{
    CouncilStep, Details, Entry, Kind, Name, Query, Seat, Space, Status, conclusion_of,
};

use super::remote_turn::RemoteTurn;
use super::transcript::{Block, Look};
use crate::app::Cx;
use crate::dialogs::{Column, Columns, Comparison};
use crate::replay::LiveGraph;
use crate::session::Session;
use crate::{fit, markdown, steps};

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// An answer that is still growing is laid out anew for each frame, so only its end is shown.
const STREAMED_BYTES: usize = 16 << 10;
/// For all seats together, below the transcript.
const TAIL_ROWS: usize = 9;
/// How far from its anchor a round is looked for, besides three entries for each seat.
const NEARBY: usize = 200;

/// What the seats of the round under way have written so far.
#[derive(Default)]
pub(super) struct Streams {
    round: Option<u64>,
    runs: Vec<(Name, LiveGraph, Box<dyn StepFeed>)>,
    /// An attempt on another machine, and the calls that its server has told of.
    remote: Option<RemoteTurn>,
    tries: Vec<(Name, TurnSteps)>,
}

impl Streams {
    /// `space` is that of someone who may watch.
    pub fn follow(&mut self, own: &dyn Seat, space: Option<&Space>, status: &Status, cx: &mut Cx) {
        let remote = || self.remote.take().unwrap_or_else(|| RemoteTurn::follow(own, cx));
        self.remote = status.attempt.is_some().then(remote);
        self.tries = self.remote.as_ref().map(RemoteTurn::tries).unwrap_or_default();
        if std::mem::replace(&mut self.round, status.blind_since) != status.blind_since {
            self.runs.clear();
        }
        let Some(space) = space.filter(|_| status.blind_since.is_some()) else {
            return self.runs.clear();
        };
        for (seat, record) in cx.host.blind_runs(space, status) {
            if self.runs.iter().all(|(_, run, _)| run.record().path() != record.path()) {
                let steps = cx.host.steps_of(&record, false);
                self.runs.push((seat, LiveGraph::new(record), steps));
            }
        }
        for (_, run, steps) in &mut self.runs {
            run.refresh(cx);
            // After damage, the steps before it stay.
            let _ = steps.advance();
        }
        if status.paused_at.is_none() {
            cx.wake_in(BETWEEN_LOOKS);
        }
    }

    /// The end of its text, and whether it is finished.
    fn of(&self, seat: &Name) -> Option<(String, bool)> {
        match self.runs.iter().rfind(|(known, ..)| known == seat) {
            Some((_, run, _)) => Some((run.text(STREAMED_BYTES), run.is_finished())),
            None => self.steps_of(seat).map(|turn| (String::new(), turn.is_finished)),
        }
    }

    pub fn steps_of(&self, seat: &Name) -> Option<&TurnSteps> {
        let here = self.runs.iter().map(|(seat, _, feed)| (seat, feed.steps()));
        let afar = self.tries.iter().map(|(seat, steps)| (seat, steps));
        here.chain(afar).rfind(|(known, _)| *known == seat).map(|(_, steps)| steps)
    }

    /// The last rows of each seat that has yet to post. `None` unless the holder is one of them.
    pub fn block(&self, status: &Status, look: &mut Look) -> Option<Block> {
        self.of(&status.floor).filter(|_| !status.extra)?;
        let (theme, each) = (look.theme, (TAIL_ROWS / status.due.len().max(1)).saturating_sub(1));
        let mut rows = vec![Line::default()];
        for seat in status.due.iter().take(TAIL_ROWS) {
            let (text, is_finished) = self.of(seat).unwrap_or_default();
            let state = match conclusion_of(&text).filter(|_| is_finished) {
                Some(conclusion) => format!("  done: {}", escape_line(&conclusion)),
                None => format!("  {}", doing(status, is_finished)),
            };
            let heading = vec![look.authors.name(seat, theme), theme.span(Role::Accent, state)];
            rows.push(fit::cut(heading, look.width));
            let body = match self.steps_of(seat).filter(|turn| !turn.steps.is_empty()) {
                Some(turn) => {
                    let turn = turn.latest(each, 2048);
                    let words = markdown::render(&turn.text, look.width, theme);
                    [steps::rows(&turn, look.width, theme), words].concat()
                }
                None => markdown::render(fit::tail(&text, 2048), look.width, theme),
            };
            let last = body.into_iter().rev().filter(|row| row.width() > 0).take(each);
            rows.extend(last.collect::<Vec<_>>().into_iter().rev());
        }
        rows.extend(look.sentence(Role::Faint, "/answers shows them side by side."));
        Some(Block { bar: (rows.len() - 1, theme.style(Role::Faint)), rows })
    }
}

fn doing(status: &Status, is_finished: bool) -> String {
    if let Some(attempt) = status.attempt.as_ref().filter(|it| !it.is_judging) {
        let is_checking = is_finished && attempt.checked_by.is_some();
        return if is_checking { "checking…" } else { "working…" }.into();
    }
    let doing = status.council_step().map_or("writing", CouncilStep::doing);
    if is_finished { "done".into() } else { format!("{doing}…") }
}

/// One blind round, or all steps of a council.
struct Round {
    seat: Arc<dyn Seat>,
    /// For someone who may watch.
    space: Option<Space>,
    may_see_early: bool,
    /// The entry that began it.
    start: Entry,
    /// The entries that ended its turns, and its decision, as of this head.
    read: (u64, Vec<Entry>),
    is_over: bool,
    streams: Streams,
}

/// The round that entry `anchor` is part of, or else the latest.
pub(super) fn side_by_side(session: &Session, anchor: Option<u64>) -> Result<Columns, Problem> {
    let (seat, status) = (session.place.seat.clone(), &session.status);
    let through = anchor.map_or(status.head, |seq| seq.saturating_sub(1).max(1));
    let nearby =
        Query { last: Some(reach(status)), max_bytes: 64 << 20, ..Query::range(1, through) };
    let mut entries = seat.read(&nearby.with_passes(true))?.entries.into_iter();
    let start = entries.rfind(begins_round).ok_or_else(|| {
        let hint = "Select one of its answers, or start one with /council QUESTION.";
        Problem::usage("no_round", "There has been no blind round lately.", hint)
    })?;
    if start.kind() == Kind::Attempt {
        return Ok(super::attempt::side_by_side(session, start));
    }
    let may_see_early = session.may_watch_blind();
    let space = session.place.space.clone().filter(|_| may_see_early);
    let (read, is_over, streams) = Default::default();
    let mut round = Round { seat, space, may_see_early, start, read, is_over, streams };
    Ok(Columns::new(move |cx| round.comparison(cx)))
}

pub(super) fn is_in_round(entry: &Entry) -> bool {
    entry.derived.blind || entry.derived.council.is_some() || entry.derived.result.is_some()
}

pub(super) fn reach(status: &Status) -> usize {
    NEARBY + 3 * status.seats.len()
}

fn begins_round(entry: &Entry) -> bool {
    let stage = entry.derived.stage.as_ref();
    matches!(entry.kind(), Kind::Council | Kind::Poll | Kind::Attempt)
        || stage.is_some_and(|it| it.blind && it.council.is_none_or(|it| it == CouncilStep::Answer))
}

impl Round {
    fn catch_up(&mut self, status: &Status) -> Result<(), Problem> {
        let first = self.start.seq + 1;
        let range = Query::range(first, status.head.min(first + reach(status) as u64));
        let query = Query { max_bytes: 64 << 20, ..range.with_passes(true) };
        let mut entries = self.seat.read(&query)?.entries;
        let next = entries.iter().position(|it| begins_round(it) || it.derived.result.is_some());
        entries.truncate(next.map_or(usize::MAX, |next| next + 1));
        self.is_over = next.is_some() || status.blind_since.is_none() && !status.owes_decision;
        let is_early = |entry: &Entry| {
            status.blind_since.is_some_and(|since| entry.seq > since)
                && Some(&entry.author) != status.you.as_ref()
        };
        entries.retain(is_in_round);
        entries.retain(|entry| self.may_see_early || !is_early(entry));
        self.read = (status.head, entries);
        Ok(())
    }

    fn comparison(&mut self, cx: &mut Cx) -> Result<Comparison, Problem> {
        let status = (!self.is_over).then(|| self.seat.status()).transpose()?;
        if let Some(status) = status.as_ref().filter(|status| status.head != self.read.0) {
            self.catch_up(status)?;
        }
        let result = self.read.1.iter().find_map(|entry| entry.derived.result.as_ref());
        let mut columns: Vec<Column> = Vec::new();
        for entry in self.read.1.iter().filter(|entry| entry.derived.result.is_none()) {
            let agrees = result
                .map(|it| it.agreed.contains(&entry.author) || is_judge(entry.derived.council));
            put(&mut columns, posted(entry, agrees));
        }
        let mut note = result.map(ToString::to_string).unwrap_or_default();
        if let Some(status) = status.filter(|_| !self.is_over) {
            self.streams.follow(&*self.seat, self.space.as_ref(), &status, cx);
            let stage = status.stage.as_ref();
            note = stage.map(ToString::to_string).unwrap_or_default();
            let asked =
                stage.map(|it| &it.seats).filter(|it| !it.is_empty()).unwrap_or(&status.seats);
            let is_shown = |seat: &Name| {
                let mut posted = self.read.1.iter().filter(|it| Some(it.seq) > status.blind_since);
                posted.any(|entry| seat_of(entry) == seat)
            };
            for seat in asked.iter().filter(|seat| !is_shown(seat)) {
                put(&mut columns, self.awaited(seat, &status));
            }
        }
        let prompt =
            self.start.derived.stage.as_ref().map(|it| &it.prompt).filter(|it| !it.is_empty());
        let title = fit::prefix(prompt.unwrap_or(&self.start.body), 400);
        let title = format!(
            "#{} {}",
            self.start.seq,
            title.split_whitespace().collect::<Vec<_>>().join(" ")
        );
        Ok(Comparison { title, note, columns, ..Comparison::default() })
    }

    fn awaited(&self, seat: &Name, status: &Status) -> Column {
        let streamed = self.streams.of(seat);
        let is_finished = streamed.as_ref().map_or(!status.due.contains(seat), |it| it.1);
        let text = streamed.map(|it| it.0).unwrap_or_default();
        let summary = match conclusion_of(&text).filter(|_| is_finished) {
            Some(conclusion) => (Role::Strong, conclusion),
            None if self.may_see_early => (Role::Faint, doing(status, is_finished)),
            None => (Role::Faint, "sealed until all have answered".into()),
        };
        let (title, state) = (title(seat, status.council_step()), doing(status, is_finished));
        Column { title, state, summary, text, lay_out: markdown::render, is_growing: !is_finished }
    }
}

fn is_judge(step: Option<CouncilStep>) -> bool {
    step == Some(CouncilStep::Judge)
}

fn title(seat: &Name, step: Option<CouncilStep>) -> String {
    if is_judge(step) { format!("judge ({seat})") } else { seat.to_string() }
}

fn seat_of(entry: &Entry) -> &Name {
    if let Details::Skip { seat: Some(seat), .. } = &entry.details { seat } else { &entry.author }
}

/// A revised answer takes the place of the first.
fn put(columns: &mut Vec<Column>, column: Column) {
    match columns.iter_mut().find(|known| known.title == column.title) {
        Some(known) if column.text.is_empty() => known.state = column.state,
        Some(known) => *known = column,
        None => columns.push(column),
    }
}

/// `agrees` is known once there is a result.
fn posted(entry: &Entry, agrees: Option<bool>) -> Column {
    let (mark, role) = match agrees {
        Some(true) => ("✓ ", Role::Success),
        Some(false) => ("≠ ", Role::Warning),
        None => ("", Role::Strong),
    };
    let summary = match (&entry.details, conclusion_of(&entry.body)) {
        (Details::Message(_), Some(conclusion)) => (role, format!("{mark}{conclusion}")),
        (Details::Message(_), None) if entry.derived.council.is_some() => {
            (Role::Muted, "no conclusion".into())
        }
        (Details::Message(_), None) => {
            (Role::Muted, fit::prefix(entry.body.lines().next().unwrap_or_default(), 200).into())
        }
        (Details::Vote { option }, _) => (role, option.clone()),
        (details, _) => (Role::Error, details.reason().unwrap_or("no answer").into()),
    };
    let step = entry.derived.council;
    let what = match (entry.kind(), step) {
        (Kind::Skip, _) => "failed ",
        (_, Some(CouncilStep::Revise)) => "revised ",
        _ => "",
    };
    Column {
        title: title(seat_of(entry), step),
        state: format!("{what}#{}", entry.seq),
        summary,
        text: entry.body.clone(),
        lay_out: markdown::render,
        is_growing: false,
    }
}
