//! What each seat of an attempt is doing, in a few words for its line of progress.

use std::collections::HashMap;
use std::path::PathBuf;

use substrate_agents::{StepReader, blind_runs};
use substrate_kernel::TurnStepKind;
use substrate_turns::{Name, Space, Status};

#[derive(Default)]
pub struct LatestSteps(HashMap<PathBuf, StepReader>);

impl LatestSteps {
    /// Of each seat's latest run.
    pub fn read(&mut self, space: &Space, status: &Status) -> HashMap<Name, String> {
        let runs: HashMap<_, _> = blind_runs(space, status).into_iter().collect();
        let latest = runs.into_iter().filter_map(|(seat, record)| {
            let reader = self.0.entry(record.folder().into());
            let reader = reader.or_insert_with(|| StepReader::new(record, space.project()));
            let steps = &reader.catch_up().ok()?.steps;
            Some((seat, steps.iter().rfind(|it| it.kind != TurnStepKind::Words)?.to_string()))
        });
        latest.collect()
    }
}
