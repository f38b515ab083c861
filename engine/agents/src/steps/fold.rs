//! Turns a run's events into steps, and divides its time between the model, tools and waits.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use substrate_bus::{Body, Data, Event, Header, Seq, Status, kind};
use substrate_kernel::{ToolCall, TurnStep, TurnStepKind, TurnStepState, TurnSteps};
use substrate_text::shortened;

use super::FOLLOWS;
use super::call::{Begun, Call, Finished, Roots};
use crate::producers::moderator::{ASKED, NOTE, RESPONDED};

#[derive(Deserialize)]
struct Delta {
    text: String,
    #[serde(default)]
    retract: bool,
}

#[derive(Deserialize)]
struct Answer {
    text: String,
    #[serde(default)]
    tool_calls: Vec<ToolCall>,
}

#[derive(Deserialize)]
struct Retry {
    reason: String,
    /// Codex does not say how long it waits.
    wait_ms: Option<u64>,
}

struct OpenCall {
    /// Its place among the steps.
    index: usize,
    call: Call,
    /// A model's calls are run one after another, and a coding agent's perhaps at once.
    is_queued: bool,
}

struct OpenWait {
    index: usize,
    left_ms: Option<u64>,
}

#[derive(Default)]
pub(super) struct Fold {
    pub turn: TurnSteps,
    pub keeps_details: bool,
    roots: Roots,
    header: Option<Arc<Header>>,
    at: DateTime<Utc>,
    /// The instance whose text is `turn.text`, and the texts of the others that still stream.
    writer: Option<Seq>,
    other_texts: BTreeMap<Seq, String>,
    calls: Vec<OpenCall>,
    wait: Option<OpenWait>,
    /// How many calls wait for the moderator.
    requests: usize,
}

impl Fold {
    pub fn new(project: &Path) -> Self {
        Self { roots: Roots::of(project), ..Self::default() }
    }

    pub fn take(&mut self, event: &Event) {
        let passed = event.at.timestamp_millis() - self.at.timestamp_millis();
        self.at = event.at;
        if !matches!(event.body, Body::RunStarted(_) | Body::Resumed) {
            self.count_time(passed.max(0) as u64);
        }
        match &event.body {
            Body::RunStarted(header) => {
                self.keep_words();
                self.turn.is_finished = false;
                if header.options.contains_key(FOLLOWS) {
                    self.mark("interrupted for the moderator's note", String::new());
                }
                self.header = Some(header.clone());
            }
            Body::Emitted { kind, data } => drop(self.emitted(event, kind, data)),
            Body::Resumed => {
                (self.turn.text, self.other_texts, self.requests) = Default::default();
            }
            Body::RunEnded(ended) => {
                self.end_wait();
                for open in std::mem::take(&mut self.calls) {
                    let step = &mut self.turn.steps[open.index];
                    let was_stopped = ended.status == Status::Cancelled;
                    step.outcome = if was_stopped { "→ stopped" } else { "→ no result" }.into();
                    step.state = TurnStepState::Failed;
                }
                (self.writer, self.other_texts, self.requests) = Default::default();
                self.turn.is_finished = true;
            }
            _ if event.ends_instance() => {
                event.start().and_then(|start| self.other_texts.remove(&start));
            }
            _ => {}
        }
    }

    /// `None` for an event of another shape, as a topology may emit anything.
    fn emitted(&mut self, event: &Event, kind: &str, data: &Data) -> Option<()> {
        match kind {
            kind::DELTA => {
                let Delta { text, retract } = data.parse()?;
                self.listen_to(event.cause);
                match retract {
                    // A coding agent takes back what was not its answer, and a model what broke off.
                    true if self.is_from(event, &["preset", "acp"]) => self.keep_words(),
                    true => self.turn.text.clear(),
                    false => {}
                }
                self.turn.text.push_str(&text);
            }
            kind::ANSWER => {
                let Answer { text, tool_calls } = data.parse()?;
                self.listen_to(event.cause);
                self.turn.text = text;
                if !tool_calls.is_empty() {
                    self.keep_words();
                }
                tool_calls.into_iter().for_each(|call| self.begin_call(call.into(), true));
            }
            "tool_call" => self.begin_call(data.parse()?, false),
            "tool_result" => self.end_call(data.parse()?)?,
            "retry" => self.begin_wait(data.parse()?),
            ASKED => self.requests += 1,
            RESPONDED => self.requests = self.requests.saturating_sub(1),
            NOTE if self.is_from(event, &["preset", "acp", "model"]) => {
                self.mark("was sent the moderator's note", data.parse::<Delta>()?.text);
            }
            _ => {}
        }
        Some(())
    }

    fn is_from(&self, event: &Event, kinds: &[&str]) -> bool {
        let mut producers = self.header.iter().flat_map(|header| &header.topology.producers);
        producers.any(|it| it.name == event.sender.kind() && kinds.contains(&&*it.kind))
    }

    /// In a topology several may stream at once. The text on show is that of the last to write.
    fn listen_to(&mut self, instance: Option<Seq>) {
        self.end_wait();
        if self.writer != instance {
            let text = instance.and_then(|it| self.other_texts.remove(&it)).unwrap_or_default();
            let earlier = std::mem::replace(&mut self.turn.text, text);
            self.other_texts
                .extend(std::mem::replace(&mut self.writer, instance).zip(Some(earlier)));
        }
    }

    fn keep_words(&mut self) {
        let title = std::mem::take(&mut self.turn.text).trim().to_owned();
        if !title.is_empty() {
            self.push(TurnStep { kind: TurnStepKind::Words, title, ..TurnStep::default() });
        }
    }

    fn push(&mut self, step: TurnStep) -> usize {
        self.end_wait();
        self.turn.steps.push(step);
        self.turn.steps.len() - 1
    }

    /// Something that befell the agent. It ends no wait.
    fn mark(&mut self, title: &str, output: String) {
        let output = if self.keeps_details { output } else { String::new() };
        let (kind, title) = (TurnStepKind::Wait, title.into());
        self.turn.steps.push(TurnStep { kind, title, output, ..TurnStep::default() });
    }

    fn begin_call(&mut self, call: Begun, is_queued: bool) {
        let call = Call::new(call, &self.roots);
        let input = if self.keeps_details { call.input() } else { String::new() };
        let (title, state) = (call.title(), TurnStepState::Running);
        let index = self.push(TurnStep { title, state, input, ..TurnStep::default() });
        self.calls.push(OpenCall { index, call, is_queued });
    }

    fn end_call(&mut self, finished: Finished) -> Option<()> {
        let place = self.calls.iter().position(|open| open.call.id() == finished.result.id)?;
        let OpenCall { index, call, .. } = self.calls.remove(place);
        // An agent may give up on a request.
        self.requests = self.requests.min(self.calls.len());
        let step = &mut self.turn.steps[index];
        step.state =
            if finished.result.is_error { TurnStepState::Failed } else { TurnStepState::Done };
        let (outcome, output, diff) = call.conclude(finished);
        step.outcome = outcome;
        if self.keeps_details {
            (step.output, step.diff) = (output, diff);
        }
        Some(())
    }

    fn begin_wait(&mut self, Retry { reason, wait_ms }: Retry) {
        let said = reason.to_lowercase().replace('_', " ");
        let is_limit = said.contains("429") || said.contains("rate limit");
        let length = wait_ms.map(|ms| format!(" {} s", ((ms + 500) / 1000).max(1)));
        let (length, why) = (length.unwrap_or_default(), shortened(&reason, 200));
        let title = match wait_ms {
            Some(0) => format!("trying again: {why}"),
            _ if is_limit => format!("waiting{length} for the rate limit"),
            _ => format!("waiting{length} to try again: {why}"),
        };
        let output = if self.keeps_details { reason } else { String::new() };
        let (kind, state) = (TurnStepKind::Wait, TurnStepState::Running);
        let index = self.push(TurnStep { kind, state, title, output, ..TurnStep::default() });
        self.wait = Some(OpenWait { index, left_ms: wait_ms });
    }

    fn end_wait(&mut self) {
        if let Some(wait) = self.wait.take() {
            self.turn.steps[wait.index].state = TurnStepState::Done;
        }
    }

    fn count_time(&mut self, mut passed: u64) {
        if let Some(wait) = &mut self.wait {
            let waited = wait.left_ms.map_or(passed, |left| left.min(passed));
            wait.left_ms.iter_mut().for_each(|left| *left -= waited);
            self.turn.steps[wait.index].duration_ms += waited;
            self.turn.wait_ms += waited;
            passed -= waited;
        }
        if self.requests > 0 {
            self.turn.wait_ms += passed;
            return;
        }
        let running = self.calls.iter().enumerate().filter(|(at, it)| *at == 0 || !it.is_queued);
        running.for_each(|(_, open)| self.turn.steps[open.index].duration_ms += passed);
        match self.calls.is_empty() {
            true => self.turn.model_ms += passed,
            false => self.turn.tool_ms += passed,
        }
    }
}
