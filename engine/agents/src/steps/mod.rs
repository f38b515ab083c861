//! Reads the run behind a turn as the agent's steps: its words, its tool calls and its waits.
//!
//! A turn under way and a finished one are the same fold, stopped at different events.

mod call;
mod fold;
mod test_counts;

use std::path::Path;

use substrate_bus::{Reader, Record};
use substrate_kernel::{Problem, StepFeed, TurnSteps};

use self::fold::Fold;

/// So that a screen which joins a long run late is not kept waiting.
const EVENTS_AT_ONCE: usize = 2000;

/// Follows a record, which need not exist yet.
pub struct StepReader {
    record: Record,
    reader: Option<Reader>,
    fold: Fold,
}

impl StepReader {
    /// Paths are shown from `project`. The steps have no `input`, `output` or `diff`.
    pub fn new(record: Record, project: &Path) -> Self {
        Self { record, reader: None, fold: Fold::new(project) }
    }

    pub fn with_details(mut self) -> Self {
        self.fold.keeps_details = true;
        self
    }

    /// Reads some of what is new, and says whether there was any. It never waits.
    pub fn advance(&mut self) -> Result<bool, Problem> {
        if self.reader.is_none() && self.record.exists() {
            self.reader = Some(self.record.reader()?);
        }
        let Some(reader) = &mut self.reader else { return Ok(false) };
        for count in 0..EVENTS_AT_ONCE {
            let Some(event) = reader.read()? else { return Ok(count > 0) };
            self.fold.take(&event);
        }
        Ok(true)
    }

    /// Reads all that is new. After damage, the steps before it stay.
    pub fn catch_up(&mut self) -> Result<&TurnSteps, Problem> {
        while self.advance()? {}
        Ok(self.steps())
    }

    pub fn steps(&self) -> &TurnSteps {
        &self.fold.turn
    }
}

impl StepFeed for StepReader {
    fn advance(&mut self) -> Result<bool, Problem> {
        self.advance()
    }

    fn steps(&self) -> &TurnSteps {
        self.steps()
    }
}
