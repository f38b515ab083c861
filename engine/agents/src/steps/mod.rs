//! Reads the run behind a turn as the agent's steps: its words, its tool calls and its waits.
//!
//! A turn under way and a finished one are the same fold, stopped at different events. An agent
//! that was interrupted for a note went on in a further run, whose steps follow those of the first.

mod call;
mod fold;
mod test_counts;

use std::path::Path;

use substrate_bus::{Reader, Record};
use substrate_kernel::{Problem, StepFeed, TurnSteps};
use substrate_turns::Name;

use self::fold::Fold;

/// A run's label for the run that was interrupted for it.
pub(crate) const FOLLOWS: &str = "follows";

/// So that a screen which joins a long run late is not kept waiting.
const EVENTS_AT_ONCE: usize = 2000;
/// Labels that were edited could lead in a circle.
const MOST_RUNS: usize = 64;

/// Follows a record, which need not exist yet.
pub struct StepReader {
    record: Record,
    /// Of the record, and then of those that it follows. The last is read first.
    readers: Vec<Reader>,
    fold: Fold,
}

impl StepReader {
    /// Paths are shown from `project`. The steps have no `input`, `output` or `diff`.
    pub fn new(record: Record, project: &Path) -> Self {
        Self { record, readers: Vec::new(), fold: Fold::new(project) }
    }

    pub fn with_details(mut self) -> Self {
        self.fold.keeps_details = true;
        self
    }

    /// Reads some of what is new, and says whether there was any. It never waits.
    pub fn advance(&mut self) -> Result<bool, Problem> {
        if self.readers.is_empty() && self.record.exists() {
            self.readers.push(self.record.reader()?);
            let earlier = std::iter::successors(followed(&self.record), followed);
            self.readers.extend(earlier.take(MOST_RUNS).map_while(|it| it.reader().ok()));
        }
        for count in 0..EVENTS_AT_ONCE {
            let is_earlier = self.readers.len() > 1;
            let Some(reader) = self.readers.last_mut() else { return Ok(false) };
            match reader.read() {
                Ok(Some(event)) => self.fold.take(&event),
                _ if is_earlier => drop(self.readers.pop()),
                end => return end.map(|_| count > 0).map_err(Problem::from),
            }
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

fn followed(record: &Record) -> Option<Record> {
    let run: Name = record.header().ok()?.options.get(FOLLOWS)?.parse().ok()?;
    Some(Record::in_folder(&record.folder().with_file_name(run.as_str())))
}

impl StepFeed for StepReader {
    fn advance(&mut self) -> Result<bool, Problem> {
        self.advance()
    }

    fn steps(&self) -> &TurnSteps {
        self.steps()
    }
}
