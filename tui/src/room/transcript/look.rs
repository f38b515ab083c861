//! How an entry looks: a message under its author's name, or an act as one quiet line.

use std::sync::Arc;

use chrono::Local;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use substrate_kernel::{Problem, TurnSteps};
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};
use substrate_turns::{Entry, Kind, Seat, Tally, Time, Work};

use crate::figures::rounded;
use crate::markdown::{Highlighter, Sections};
use crate::room::authors::Authors;
use crate::{fit, steps};

/// The cells before each row: the author's bar and a space.
pub(super) const GUTTER: u16 = 2;
const MAX_FILES_NAMED: usize = 8;

/// An entry, or one section of a long one, as rows. An entry's first row is blank, and its second is
/// the heading.
#[derive(Default, PartialEq)]
pub struct Block {
    pub rows: Vec<Line<'static>>,
    /// The bar runs from the heading down to this row. It marks the rows as the author's own, so
    /// that no body can pass for another's entry.
    pub bar: (usize, Style),
}

/// How the reader wants the entry that is being laid out.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Folding {
    #[default]
    Folded,
    /// It came after the reader's last turn.
    Unread,
    Unfolded,
}

pub struct Look<'a> {
    pub width: usize,
    pub folding: Folding,
    /// The start of the entry that this one replies to.
    pub replied_to: Option<String>,
    pub theme: &'a Theme,
    pub authors: &'a mut Authors,
    pub highlighter: &'a Highlighter,
    /// For the attachments of an entry that is unfolded.
    pub seat: Arc<dyn Seat>,
    pub read_steps: &'a ReadSteps,
}

/// The steps of the run behind an entry, if they can be had.
pub type ReadSteps = dyn Fn(&Entry) -> Option<TurnSteps>;

impl Look<'_> {
    pub fn sentence(&self, role: Role, text: &str) -> Vec<Line<'static>> {
        fit::paragraph(role, text, self.width, self.theme)
    }

    pub(super) fn entry(&mut self, entry: &Entry, sections: &Sections, index: usize) -> Block {
        let (theme, section) = (self.theme, &sections.all[index]);
        let has_bar = !entry.body.is_empty() || matches!(entry.kind(), Kind::Message | Kind::Vote);
        let mut rows = Vec::from_iter((index == 0 || section.follows_gap).then(Line::default));
        if index == 0 {
            let start = self.who_did_what(entry, has_bar);
            rows.extend(self.heading(start, entry));
        }
        // A heading of several rows would run into the body.
        rows.extend((rows.len() > 2 && !entry.body.is_empty()).then(Line::default));
        if index == 0 && entry.work.steps > 0 {
            rows.extend(self.steps(entry));
        }
        if !entry.body.is_empty() {
            let quote = self.replied_to.iter().map(|it| theme.span(Role::Faint, escape_line(it)));
            rows.extend(quote.map(|quote| fit::cut(quote, self.width)));
            rows.extend(self.body(entry, sections, index));
        }
        let is_last = index + 1 == sections.all.len() || self.folding != Folding::Unfolded;
        if is_last {
            rows.extend(self.attachments(entry));
            rows.extend(self.changed_files(entry));
        }
        let colour = match entry.kind() {
            Kind::Decision => theme.style(Role::EntryDecision),
            _ => self.authors.colour(&entry.author, theme),
        };
        let bar = (if has_bar { rows.len().saturating_sub(1) } else { 0 }, colour);
        if is_last {
            rows.extend(self.notes(entry));
        }
        Block { rows, bar }
    }

    fn who_did_what(&mut self, entry: &Entry, has_bar: bool) -> Vec<Span<'static>> {
        let (theme, headline) = (self.theme, entry.headline().unwrap_or_default());
        if !has_bar {
            let role = if entry.author.is_system() { Role::Warning } else { Role::EntryAct };
            return vec![theme.span(Role::Faint, "── "), theme.span(role, escape_line(&headline))];
        }
        let deed = escape_line(headline.strip_prefix(entry.author.as_str()).unwrap_or_default());
        let role =
            if entry.kind() == Kind::Decision { Role::EntryDecision } else { Role::EntryAct };
        vec![self.authors.name(&entry.author, theme), theme.span(role, deed)]
    }

    /// `start`, then the time and number, and at the right edge what ran behind the entry.
    fn heading(&self, mut start: Vec<Span<'static>>, entry: &Entry) -> Vec<Line<'static>> {
        let theme = self.theme;
        // No-break spaces keep the time and the number on one row.
        start.push(theme.span(
            Role::EntryDetail,
            format!("  {}\u{a0}\u{a0}#{}", local_time(entry.at), entry.seq),
        ));
        start.extend(
            entry.tags().into_iter().map(|tag| theme.span(Role::Warning, format!("  {tag}"))),
        );
        let mut rows = fit::wrap(start, self.width);
        for span in rows
            .iter_mut()
            .flat_map(|row| &mut row.spans)
            .filter(|span| span.content.contains('\u{a0}'))
        {
            span.content = span.content.replace('\u{a0}', " ").into();
        }
        let usage = entry.work.usage.filter(|usage| usage.total() > 0);
        let tokens = usage.map(|usage| format!("{} tokens", rounded(usage.total())));
        let took = entry.work.duration_ms.map(|ms| format!(" {:.1}s", ms as f64 / 1000.0));
        let run = entry.work.run.as_ref().map(|_| format!("⏎ run{}", took.unwrap_or_default()));
        let last = rows.pop().unwrap_or_default();
        let spare = self.width.saturating_sub(fit::line_width(&last.spans) + 2);
        let parts = [tokens, usage.map(|usage| usage.cost()), run];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        let mut shorter = (0..parts.len()).map(|first| parts[first..].join(" · "));
        let work = shorter.find(|work| fit::width(work) <= spare);
        rows.push(match work {
            Some(work) => {
                fit::spread(last.spans, vec![theme.span(Role::EntryDetail, work)], self.width)
            }
            None => last,
        });
        rows
    }

    fn steps(&mut self, entry: &Entry) -> Vec<Line<'static>> {
        let Work { steps: count, tool_ms, .. } = &entry.work;
        let summary = format!("{} · tools {}", steps::count(*count), steps::time(*tool_ms));
        self.fold(vec![self.theme.span(Role::Muted, summary)], |look| {
            match (look.read_steps)(entry) {
                Some(turn) => steps::rows(&turn, look.width, look.theme),
                None => look.sentence(Role::Faint, "They are on the machine that ran the turn."),
            }
        })
    }

    fn changed_files(&self, entry: &Entry) -> Vec<Line<'static>> {
        let Some(names) = entry.work.files_in_words(MAX_FILES_NAMED) else { return Vec::new() };
        fit::wrap(
            vec![
                self.theme.span(Role::Warning, "± "),
                self.theme.span(Role::Muted, escape_line(&names)),
            ],
            self.width,
        )
    }

    fn notes(&self, entry: &Entry) -> Vec<Line<'static>> {
        let derived = &entry.derived;
        let mut rows = Vec::new();
        for note in entry.notes() {
            match &derived.tally {
                Some(tally) if note == tally.to_string() => {
                    rows.push(Line::default());
                    rows.extend(self.sentence(Role::Strong, &format!("Tally: {}", tally.question)));
                    rows.extend(tally_rows(tally, self.width, self.theme));
                }
                _ if derived.outcome.as_ref() == Some(&note) => {
                    rows.push(Line::default());
                    rows.extend(self.sentence(Role::Warning, &note));
                }
                _ if entry.kind() == Kind::Open => rows.extend(self.sentence(Role::Muted, &note)),
                _ => {
                    rows.push(Line::default());
                    rows.extend(self.sentence(Role::Accent, &format!("» {note}")));
                }
            }
        }
        rows
    }

    pub(super) fn sealed(&self, seq: u64) -> Block {
        self.aside(Role::Faint, &format!("── #{seq} is sealed until the blind round is over"))
    }

    pub(super) fn unreadable(&self, problem: &Problem) -> Block {
        let mut block = self.aside(Role::Error, &problem.message);
        block.rows.extend(self.sentence(Role::Muted, &problem.hint.to_string()));
        block
    }

    pub fn aside(&self, role: Role, text: &str) -> Block {
        Block {
            rows: [vec![Line::default()], self.sentence(role, text)].concat(),
            ..Block::default()
        }
    }
}

/// A bar for each option, with its voters where there is room, so that dissent shows.
pub fn tally_rows(tally: &Tally, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let label = tally
        .counts
        .iter()
        .map(|count| fit::width(&count.option))
        .max()
        .unwrap_or(0)
        .min(width / 2);
    let most = tally.counts.iter().map(|count| count.votes).sum::<usize>().max(1);
    let length = width.saturating_sub(label + 5).min(width / 4).min(12);
    let names = |names: &[substrate_turns::Name]| {
        names.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ")
    };
    let mut rows = Vec::new();
    for count in &tally.counts {
        let won = tally.winner() == Some(count);
        let filled = (count.votes * length).div_ceil(most);
        let option =
            theme.span(if won { Role::Strong } else { Role::Text }, escape_line(&count.option));
        let mut row = fit::column(option, label);
        row.push(theme.span(
            if won { Role::Success } else { Role::Muted },
            format!(" {}", "■".repeat(filled)),
        ));
        row.push(theme.span(Role::Border, "·".repeat(length - filled)));
        row.push(theme.span(Role::Text, format!(" {}", count.votes)));
        if fit::line_width(&row) + 10 < width {
            row.push(theme.span(Role::Muted, format!("  {}", names(&count.voters))));
        }
        rows.push(fit::cut(row, width));
    }
    if !tally.abstained.is_empty() {
        rows.push(fit::cut(
            theme.span(Role::Muted, format!("Abstained: {}", names(&tally.abstained))),
            width,
        ));
    }
    rows
}

/// With the date, unless it is today's.
fn local_time(at: Time) -> String {
    let at = at.0.with_timezone(&Local);
    let format =
        if at.date_naive() == Local::now().date_naive() { "%H:%M" } else { "%Y-%m-%d\u{a0}%H:%M" };
    at.format(format).to_string()
}
