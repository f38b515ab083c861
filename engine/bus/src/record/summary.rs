//! One row in a list of runs. For a run that has ended, only its first and last lines are read.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::Serialize;
use substrate_kernel::Usage;

use super::{Record, frame, reader};
use crate::{Body, Event, Result, State, Status};

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub run: String,
    pub topology: String,
    pub status: Status,
    pub reason: String,
    pub started: Option<DateTime<Utc>>,
    /// The time of its last event.
    pub updated: Option<DateTime<Utc>>,
    pub events: u64,
    pub usage: Usage,
    pub made_by: Option<String>,
    /// The record's path.
    pub record: PathBuf,
}

impl Summary {
    /// `id` names the run if its record can't be read.
    pub fn of(record: &Record, id: &str) -> Self {
        Self::from_ends(record).unwrap_or_else(|| Self::of_bus(record, id))
    }

    pub(super) fn of_bus(record: &Record, name: &str) -> Self {
        Self::from_fold(record).unwrap_or_else(|error| Self {
            run: name.into(),
            topology: record
                .header()
                .map(|header| header.topology.name.clone())
                .unwrap_or_default(),
            status: Status::Damaged,
            reason: error.to_string(),
            started: None,
            updated: None,
            events: 0,
            usage: Usage::ZERO,
            made_by: None,
            record: record.path().into(),
        })
    }

    fn from_ends(record: &Record) -> Option<Self> {
        let last = last_event(record)?;
        let Body::RunEnded(ended) = &last.body else { return None };
        let first = record.reader().ok()?.read().ok()??;
        let Body::RunStarted(header) = &first.body else { return None };
        Some(Self {
            run: header.run.clone(),
            topology: header.topology.name.clone(),
            status: ended.status,
            reason: ended.reason.clone(),
            started: Some(first.at),
            updated: Some(last.at),
            events: last.seq,
            usage: ended.usage,
            made_by: header.made_by.clone(),
            record: record.path().into(),
        })
    }

    fn from_fold(record: &Record) -> Result<Self> {
        // Asked first, since a run may end while it is being read.
        let live = record.is_live();
        let state: State = record.state()?;
        let outcome = state.outcome(record);
        Ok(Self {
            run: outcome.run,
            topology: state.header.topology.name.clone(),
            status: state.status_if(live),
            reason: outcome.reason,
            started: Some(state.started_at),
            updated: Some(state.at),
            events: outcome.events,
            usage: outcome.usage,
            made_by: state.header.made_by.clone(),
            record: outcome.record,
        })
    }
}

fn last_event(record: &Record) -> Option<Event> {
    let file = File::open(record.path()).ok()?;
    let size = file.metadata().ok()?.len();
    let mut tail = vec![0; size.min(2 * frame::MAX_INLINE_BYTES as u64) as usize];
    let from = size - tail.len() as u64;
    file.read_exact_at(&mut tail, from).ok()?;
    let line = tail.trim_ascii_end().rsplit(|byte| *byte == b'\n').next()?;
    frame::decode(reader::trimmed(line), &record.blobs()).ok()
}
