//! One row in a list of runs. For a run that has ended, only its first and last lines are read. For
//! any other that is long, a cache says how far the last listing got, and only the rest is read.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use substrate_kernel::Usage;

use super::location::WORTH_A_CACHE;
use super::{LastRun, Position, Record, frame, reader};
use crate::fold::StatusSnapshot;
use crate::{Body, Error, Event, Result, Status};

const CACHE: &str = "listed";

#[derive(Clone, Debug, PartialEq, Serialize)]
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

/// How far a listing has read.
#[derive(Serialize, Deserialize)]
struct Listed {
    /// Before the run's first event, and before the last that was read.
    start: Position,
    last: Position,
    status: StatusSnapshot,
}

impl Summary {
    /// `id` names the run if its record can't be read. A persistent bus stands for its last run.
    pub fn of(record: &Record, id: &str) -> Self {
        let read = Self::from_ends(record).map_or_else(|| Self::from_fold(record), Ok);
        read.unwrap_or_else(|error| Self {
            run: id.into(),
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
        (!header.is_on_bus()).then(|| Self {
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
        let run = match as_last_listed(record) {
            Some(run) => run.read_on(record.reader()?)?,
            None => LastRun::find(&record.0)?,
        };
        let state = run.state.ok_or_else(|| Error::Empty(record.path().into()))?;
        if run.events_read >= WORTH_A_CACHE {
            let status = StatusSnapshot::of(&state);
            record.0.cache(CACHE, &Listed { start: run.start, last: run.last, status });
        }
        Ok(Self {
            run: state.header.run.clone(),
            topology: state.header.topology.name.clone(),
            status: state.status_if(live),
            reason: state.reason().into(),
            started: Some(state.started_at),
            updated: Some(state.at),
            events: state.events(),
            usage: state.usage,
            made_by: state.header.made_by.clone(),
            record: record.path().into(),
        })
    }
}

/// Its views are of no use.
fn as_last_listed(record: &Record) -> Option<LastRun> {
    let Listed { start, last, status } = record.0.cached(CACHE)?;
    let mut reader = record.reader().ok()?.at(start);
    let first = reader.read().ok()??;
    reader.seek(last);
    let state = Some(status.restore(&first, &reader.read().ok()??)?);
    Some(LastRun { state, start, last, end: reader.position(), ..LastRun::default() })
}

fn last_event(record: &Record) -> Option<Event> {
    let file = File::open(record.path()).ok()?;
    let size = file.metadata().ok()?.len();
    let mut tail = vec![0; size.min(2 * frame::MAX_INLINE_BYTES as u64) as usize];
    let from = size - tail.len() as u64;
    file.read_exact_at(&mut tail, from).ok()?;
    let line = tail.trim_ascii_end().rsplit(|byte| *byte == b'\n').next()?;
    frame::decode(reader::trimmed(line), &record.0.blobs()).ok()
}
