//! Lays out one step of an agent's run, with the start of its diff or the end of its output.

use ratatui::text::Line;
use substrate_kernel::{TurnStep, TurnStepKind, TurnStepState};
use substrate_text::{cut, escape_line};
use substrate_themes::{Role, Theme};

use crate::dialogs::Rows;
use crate::diff::DiffLines;
use crate::{fit, markdown, steps};

const DIFF_LINES: usize = 24;
const OUTPUT_LINES: usize = 8;
/// More than this of a text is for the pager.
const SHOWN_LETTERS: usize = 32 << 10;

pub(super) fn words(text: &str, width: usize, theme: &Theme) -> Rows {
    markdown::render(&cut(text, SHOWN_LETTERS), width, theme)
}

pub(super) fn step(step: &TurnStep, width: usize, theme: &Theme) -> Rows {
    if step.kind == TurnStepKind::Words {
        return words(&step.title, width, theme);
    }
    let took = if step.state == TurnStepState::Running {
        "…".into()
    } else if step.kind == TurnStepKind::Wait && step.duration_ms == 0 {
        String::new()
    } else {
        steps::time(step.duration_ms)
    };
    let line = steps::line(step, width.saturating_sub(fit::width(&took) + 2), theme);
    let mut rows = vec![fit::spread(line.spans, vec![theme.span(Role::EntryDetail, took)], width)];
    let inner = width.saturating_sub(4);
    // What a step only read would bury what the others did.
    let has_output = !step.input.is_empty() || step.state == TurnStepState::Failed;
    let output = if has_output { output(&step.output, inner, theme) } else { Vec::new() };
    for mut row in output.into_iter().chain(diff(step, inner, theme)) {
        row.spans.insert(0, theme.span(Role::Border, "  │ "));
        rows.push(row);
    }
    rows
}

/// The command or arguments, and all of the output.
pub(super) fn whole(step: &TurnStep) -> String {
    let start = if step.input.is_empty() { &step.title } else { &step.input };
    format!("{start}\n\n{}", step.output).trim_end().into()
}

fn output(output: &str, width: usize, theme: &Theme) -> Rows {
    let lines: Vec<_> = output.trim_end().lines().collect();
    let (hidden, shown) = lines.split_at(lines.len().saturating_sub(OUTPUT_LINES));
    let row = |line: &&str| {
        let line = cut(line, 4 * width).replace('\t', "    ");
        fit::cut(theme.span(Role::Muted, escape_line(&line)), width)
    };
    more(hidden.len(), "earlier", theme).into_iter().chain(shown.iter().map(row)).collect()
}

fn diff(step: &TurnStep, width: usize, theme: &Theme) -> Rows {
    let diff = DiffLines::new(step.diff.clone());
    // The title of an edit has named its file.
    let first = usize::from(step.input.is_empty() && !step.diff.contains("\ndiff --git "));
    let end = diff.count().min(first + DIFF_LINES);
    let rows = (first..end).flat_map(|at| diff.rows(at, width, theme).into_iter().take(4));
    rows.chain(more(diff.count() - end, "more", theme)).collect()
}

fn more(lines: usize, which: &str, theme: &Theme) -> Option<Line<'static>> {
    let note = format!("… {lines} {which} line{}", if lines == 1 { "" } else { "s" });
    (lines > 0).then(|| theme.span(Role::Faint, note).into())
}
