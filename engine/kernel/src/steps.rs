//! What an agent has said and done in one turn, as every screen shows it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Problem;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnSteps {
    /// How many came before `steps`, and are left out.
    pub earlier: usize,
    pub steps: Vec<TurnStep>,
    /// What it has written since its last step. In the end, its answer.
    pub text: String,
    pub is_finished: bool,
    /// The time in which no call ran and it waited for nothing else.
    pub model_ms: u64,
    pub tool_ms: u64,
    /// For a retry, or for the moderator.
    pub wait_ms: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnStep {
    pub kind: TurnStepKind,
    pub state: TurnStepState,
    /// One line, such as `Bash pytest -q`. For words, all of them, in Markdown.
    pub title: String,
    /// Such as `→ 2 failed` or `+2 −1`. A narrow screen cuts the title, and keeps this.
    pub outcome: String,
    pub duration_ms: u64,
    /// The whole command or arguments, where the title lacks some.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub input: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// What it changed, in the unified format.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnStepKind {
    /// What it wrote between two calls.
    Words,
    #[default]
    Call,
    /// A wait, or a note from the moderator.
    Wait,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnStepState {
    Running,
    #[default]
    Done,
    Failed,
}

/// The steps of a turn's run, which may still be going on.
pub trait StepFeed: Send {
    /// Reads some of what is new, and says whether there was any. It never waits.
    fn advance(&mut self) -> Result<bool, Problem>;

    fn steps(&self) -> &TurnSteps;
}

impl TurnSteps {
    pub fn calls(&self) -> usize {
        self.steps.iter().filter(|step| step.kind == TurnStepKind::Call).count()
    }

    /// A copy with the last `steps` steps and the last `bytes` of the text.
    pub fn latest(&self, steps: usize, bytes: usize) -> Self {
        let skipped = self.steps.len().saturating_sub(steps);
        let start = self.text.ceil_char_boundary(self.text.len().saturating_sub(bytes));
        Self {
            earlier: self.earlier + skipped,
            steps: self.steps[skipped..].to_vec(),
            text: self.text[start..].into(),
            ..*self
        }
    }
}

/// Its line: the title, then the outcome.
impl fmt::Display for TurnStep {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.outcome.is_empty() { "" } else { " " };
        write!(out, "{}{gap}{}", self.title, self.outcome)
    }
}
