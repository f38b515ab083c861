//! The run of one agent, as its steps. Its prompt and its events are each one key away.

mod parts;

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use substrate_bus::{Record, State, Status};
use substrate_kernel::{Problem, StepFeed, TurnStep, TurnSteps};
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use super::payload::Payload;
use super::run::status_role;
use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::commands::commands;
use crate::dialogs::{Rows, Viewport};
use crate::diff::Review;
use crate::figures::{rounded, short_cost};
use crate::{fit, pane, steps};

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

commands! {
    pub enum StepAction in "steps", "An agent's run" {
        Up { name: "up", keys: "up k", hint: "move", about: "The step before", key_only: true }
        Down { name: "down", keys: "down j", hint: "move", about: "The next step", key_only: true }
        Open { name: "open", keys: "enter", hint: "open", about: "Open all of the step's output, or an edit's diff" }
        Diff { name: "diff", keys: "d", hint: "diff", about: "Open what the step changed" }
        Prompt { name: "prompt", keys: "p", hint: "prompt", about: "Show the prompt that the agent was sent" }
        Events { name: "events", keys: "e", hint: "events", about: "Open the run's events in the replay screen" }
        Back { name: "back", keys: "esc q", hint: "back", about: "Leave the screen" }
        PageUp { name: "page-up", keys: "pageup", about: "A page up", key_only: true }
        PageDown { name: "page-down", keys: "pagedown space", about: "A page down", key_only: true }
        First { name: "first", keys: "home g", about: "The first step", key_only: true }
        Last { name: "last", keys: "end G", about: "The last step, and follow", key_only: true }
    }
}

pub(super) struct StepsScreen {
    record: Record,
    /// As of when it was opened, or when its writer let go.
    state: State,
    is_live: bool,
    feed: Box<dyn StepFeed>,
    viewport: Viewport,
    /// A step, or after the last of them the answer.
    cursor: usize,
    open_events: fn(Record, &mut Cx) -> Outcome,
}

impl StepsScreen {
    pub fn new(
        record: Record,
        open_events: fn(Record, &mut Cx) -> Outcome,
        cx: &Cx,
    ) -> Result<Self, Problem> {
        let (is_live, state) = (record.is_live(), record.state()?);
        let (feed, mut viewport) = (cx.host.steps_of(&record, true), Viewport::default());
        if is_live {
            viewport.show_end();
        }
        let cursor = if is_live { usize::MAX } else { 0 };
        Ok(Self { record, state, is_live, feed, viewport, cursor, open_events })
    }

    fn seat(&self) -> &str {
        self.state.header.options.get("seat").map_or("", String::as_str)
    }

    fn chosen(&self) -> Option<&TurnStep> {
        self.feed.steps().steps.get(self.cursor)
    }

    fn go(&mut self, part: usize) {
        self.cursor = part.min(self.feed.steps().steps.len());
        self.viewport.show(self.cursor);
    }

    fn heading(&self, width: usize, theme: &Theme) -> Line<'static> {
        let (status, usage) = (self.state.status_if(self.is_live), self.state.usage);
        let left = vec![
            theme.span(Role::Badge, format!(" {} ", escape_line(self.seat()))),
            theme.span(status_role(status), format!(" {status}")),
            theme.span(Role::Muted, format!("  run {}", escape_line(&self.state.header.run))),
        ];
        let spent = format!("{} tokens · {} ", rounded(usage.total()), short_cost(usage));
        let is_known = usage.total() > 0 && !self.is_live;
        fit::spread(
            left,
            Vec::from_iter(is_known.then(|| theme.span(Role::EntryDetail, spent))),
            width,
        )
    }

    /// A command has no model, and all of its time is its own.
    fn times(&self, theme: &Theme) -> Vec<Span<'static>> {
        let TurnSteps { model_ms, tool_ms, wait_ms, .. } = *self.feed.steps();
        let is_command = self.state.spec().producers.iter().any(|it| it.kind == "program");
        let own = format!("{} {}", if is_command { "ran" } else { "model" }, steps::time(model_ms));
        let others = [("tools", tool_ms), ("waiting", wait_ms)].into_iter().filter(|it| it.1 > 0);
        let others = others.map(|(name, ms)| format!(" · {name} {}", steps::time(ms)));
        vec![theme.span(Role::Muted, own + &others.collect::<String>())]
    }

    fn open(&self, wants_diff: bool, cx: &mut Cx) {
        match self.chosen() {
            Some(step) if wants_diff || step.input.is_empty() && !step.diff.is_empty() => {
                let subject = format!("an edit by {}", self.seat());
                cx.open(Review::new(step.to_string(), subject, step.diff.clone()));
            }
            Some(step) => cx.open(Payload::text(&parts::whole(step)).pager("Step".into())),
            None => cx.open(Payload::text(&self.feed.steps().text).pager("Answer".into())),
        }
    }
}

/// What follows the steps: the answer, or why there is none.
fn ending(turn: &TurnSteps, state: &State, width: usize, theme: &Theme) -> Rows {
    let mut rows = parts::words(&turn.text, width, theme);
    if let Some(ended) = state.ended.as_ref().filter(|it| it.status != Status::Completed) {
        let cause = ended.failure.as_ref().map(|it| format!("{} {}", it.message, it.hint));
        let cause =
            cause.unwrap_or_else(|| format!("The run is {}: {}.", ended.status, ended.reason));
        rows.extend(fit::paragraph(status_role(ended.status), &cause, width, theme));
    }
    if rows.is_empty() {
        rows.push(
            theme.span(Role::Faint, if turn.is_finished { "No answer." } else { "…" }).into(),
        );
    }
    rows
}

impl Layer for StepsScreen {
    type Action = StepAction;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        let (theme, turn) = (&cx.theme, self.feed.steps());
        let [top, rest] = Layout::vertical([Length(1), Fill(1)]).areas(area);
        frame.render_widget(self.heading(top.width.into(), theme), top);
        let title =
            if turn.calls() > 0 { steps::count(turn.calls() as u64) } else { "Answer".into() };
        let inside = pane::framed(frame, rest, &title, self.times(theme), !cx.is_covered(), theme);
        let width = usize::from(inside.width).max(4);
        self.viewport.fit(turn.steps.len() + 1, inside.as_size(), |part| {
            match turn.steps.get(part) {
                Some(step) => [parts::step(step, width, theme), vec![Line::default()]].concat(),
                None => ending(turn, &self.state, width, theme),
            }
        });
        let in_view = self.viewport.parts_in_view();
        self.cursor = self.cursor.clamp(*in_view.start(), *in_view.end());
        let is_marked = |part, row| part == self.cursor && row == 0 && !turn.steps.is_empty();
        self.viewport.draw(frame, inside, is_marked, theme);
    }

    fn offer(&self, action: StepAction) -> Offer {
        match action {
            StepAction::Diff => {
                Offer::Hinted.when(self.chosen().is_some_and(|it| !it.diff.is_empty()))
            }
            _ => Offer::Hinted,
        }
    }

    fn run(&mut self, action: StepAction, _: &str, cx: &mut Cx) -> Outcome {
        match action {
            StepAction::Up => self.go(self.cursor.saturating_sub(1)),
            StepAction::Down => self.go(self.cursor.saturating_add(1)),
            StepAction::First => self.go(0),
            StepAction::Last => {
                self.cursor = self.feed.steps().steps.len();
                self.viewport.show_end();
            }
            StepAction::PageUp => self.viewport.turn_page(-1),
            StepAction::PageDown => self.viewport.turn_page(1),
            StepAction::Open | StepAction::Diff => self.open(action == StepAction::Diff, cx),
            StepAction::Prompt => {
                let (host, record) = (cx.host.clone(), self.record.clone());
                let title = format!("The prompt of {}", self.seat());
                cx.spawn(
                    move || host.prompt_of(&record),
                    |prompt, cx| prompt.map(|it| cx.open(Payload::text(&it).pager(title))),
                );
            }
            StepAction::Events => return (self.open_events)(self.record.clone(), cx),
            StepAction::Back => cx.close(),
        }
        Ok(())
    }

    fn input(&mut self, input: Input, _: &mut Cx) -> Outcome {
        self.viewport.follow_wheel(&input);
        Ok(())
    }

    fn refresh(&mut self, cx: &mut Cx) -> Outcome {
        let is_following = self.is_live
            && self.viewport.is_at_end()
            && self.cursor >= self.feed.steps().steps.len();
        // A writer's last events come before it lets go.
        let has_let_go = self.is_live && !self.record.is_live();
        if self.feed.advance()? {
            self.viewport.forget_layout();
            cx.wake_in(Duration::from_millis(10));
        } else if self.is_live {
            cx.wake_in(BETWEEN_LOOKS);
        }
        if is_following {
            self.run(StepAction::Last, "", cx)?;
        }
        if has_let_go {
            self.is_live = false;
            self.state = self.record.state()?;
            self.viewport.forget_layout();
        }
        Ok(())
    }

    fn title(&self) -> Option<String> {
        Some(format!("{} · steps", self.seat()))
    }
}
