//! An agent's steps as rows: its words, and one line for each call or wait.

use std::time::Duration;

use ratatui::text::{Line, Span};
use substrate_kernel::{TurnStep, TurnStepKind, TurnStepState, TurnSteps};
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use crate::figures::spell;
use crate::{fit, markdown};

/// A turn under way is laid out anew for each frame, so only its end is shown.
pub const MOST_STEPS: usize = 100;
pub const MOST_TEXT_BYTES: usize = 32 << 10;
const MOST_WORD_BYTES: usize = 2 << 10;

/// All but the text that follows the last step.
pub fn rows(turn: &TurnSteps, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let earlier = format!("… {} before these", count(turn.earlier as u64));
    let earlier = (turn.earlier > 0).then(|| fit::cut(theme.span(Role::Faint, earlier), width));
    let each = turn.steps.iter().flat_map(|step| match step.kind {
        TurnStepKind::Words => {
            markdown::render(&substrate_text::cut(&step.title, MOST_WORD_BYTES), width, theme)
        }
        TurnStepKind::Call | TurnStepKind::Wait => vec![line(step, width, theme)],
    });
    earlier.into_iter().chain(each).collect()
}

/// Where both are long, the title and the outcome share the width.
pub fn line(step: &TurnStep, width: usize, theme: &Theme) -> Line<'static> {
    let (sign, role) = match (step.kind, step.state) {
        (TurnStepKind::Wait, TurnStepState::Running) => ("○ ", Role::Warning),
        (TurnStepKind::Wait, _) => ("○ ", Role::Muted),
        (_, TurnStepState::Running) => ("● ", Role::StateRunning),
        (_, TurnStepState::Done) => ("✓ ", Role::StateDone),
        (_, TurnStepState::Failed) => ("✗ ", Role::StateFailed),
    };
    let title = escape_line(&step.title);
    let mut start = vec![theme.span(role, sign)];
    match title.split_at(title.find(' ').unwrap_or(title.len())) {
        _ if step.kind == TurnStepKind::Wait => start.push(theme.span(role, &*title)),
        (tool, rest) => {
            start.extend([theme.span(Role::Strong, tool), theme.span(Role::Text, rest)])
        }
    }
    let spare = width.saturating_sub(fit::line_width(&start)).max(width * 2 / 5);
    let outcome = fit::cut(outcome(step, theme), spare).spans;
    let mut line = fit::cut(start, width.saturating_sub(fit::line_width(&outcome)));
    line.spans.extend(outcome);
    line
}

fn outcome(step: &TurnStep, theme: &Theme) -> Vec<Span<'static>> {
    let text = escape_line(&step.outcome);
    let span = |role, text: &str| theme.span(role, format!(" {text}"));
    match text.split_once(' ') {
        None => Vec::new(),
        Some((added, removed)) if added.starts_with('+') => {
            vec![span(Role::DiffAdded, added), span(Role::DiffRemoved, removed)]
        }
        _ if step.state == TurnStepState::Failed => vec![span(Role::StateFailed, &text)],
        _ => vec![span(Role::Muted, &text)],
    }
}

/// Such as `4 steps`.
pub fn count(steps: u64) -> String {
    format!("{steps} step{}", if steps == 1 { "" } else { "s" })
}

pub fn time(ms: u64) -> String {
    if ms < 10 { format!("{ms} ms") } else { spell(Duration::from_millis(ms)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_line_cuts_the_title_and_keeps_the_outcome() {
        let (title, outcome) =
            ("Bash pytest -q tests/\x1b[2Jdeep/down".into(), "→ 2 failed".into());
        let step = TurnStep { title, outcome, state: TurnStepState::Failed, ..TurnStep::default() };
        let shown = |width| line(&step, width, &Theme::default()).to_string();
        assert_eq!(shown(80), "✗ Bash pytest -q tests/␛[2Jdeep/down → 2 failed");
        assert_eq!(shown(30), "✗ Bash pytest -q t… → 2 failed");
        assert!((0..50).all(|width| fit::width(&shown(width)) <= width));
    }
}
