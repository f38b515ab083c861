//! Finds a record's last run. On a persistent bus with a long history, a bookmark beside the record
//! says where a recent run begins and what was carried into it, so only the rest is read.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::location::{Location, WORTH_A_CACHE};
use super::{Position, Reader};
use crate::fold::{PreviousRuns, StoredView};
use crate::{Body, Event, Result, State};

const CACHE: &str = "bookmark";

/// The last run of a record: on a persistent bus, others come before it.
#[derive(Default)]
pub(crate) struct LastRun {
    pub previous: PreviousRuns,
    /// Before its first event, before its last, and after that.
    pub start: Position,
    pub last: Position,
    pub end: Position,
    /// `None` for a record with no event.
    pub state: Option<State>,
    pub events_read: u64,
}

#[derive(Serialize, Deserialize)]
struct Bookmark {
    /// Before the run's first event, whose time tells this history from any other.
    start: Position,
    started_at: DateTime<Utc>,
    runs: u64,
    views: BTreeMap<String, StoredView>,
}

impl LastRun {
    pub fn find(record: &Location) -> Result<Self> {
        let reader = Reader::open(record)?;
        Self::bookmarked(record, &reader).unwrap_or_default().read_on(reader)
    }

    pub(super) fn read_on(mut self, mut reader: Reader) -> Result<Self> {
        reader.seek(self.end);
        while let Some(event) = reader.read()? {
            match &mut self.state {
                Some(state) => {
                    if let Body::RunStarted(_) = event.body {
                        (self.previous, self.start) = (state.for_next_run(), self.end);
                    }
                    state.apply(&event)?;
                }
                None => self.state = Some(State::new(&event)?),
            }
            (self.last, self.end) = (self.end, reader.position());
            self.events_read += 1;
        }
        Ok(self)
    }

    /// The bookmarked run, as of its first event.
    fn bookmarked(record: &Location, reader: &Reader) -> Option<Self> {
        let Bookmark { start, started_at, runs, views } = record.cached(CACHE)?;
        let mut reader = reader.at(start);
        let first = reader.read().ok()?.filter(|first| first.at == started_at)?;
        let views = views.into_iter().map(|(name, view)| (name, view.into())).collect();
        let previous = PreviousRuns { runs, views, plan: None };
        let state = Some(State::open(&first, None, previous.clone()).ok()?);
        Some(Self { previous, start, last: start, state, end: reader.position(), events_read: 0 })
    }

    /// Call it once `next` has begun a further run, while holding the record's lock.
    pub fn move_bookmark(&self, record: &Location, next: &Event) -> Option<()> {
        let state = self.state.as_ref().filter(|_| self.events_read >= WORTH_A_CACHE)?;
        let PreviousRuns { runs, views, .. } = state.for_next_run();
        let views = views.into_iter().map(|(name, view)| Some((name, view.to_stored()?)));
        let views = views.collect::<Option<_>>()?;
        record.cache(CACHE, &Bookmark { start: self.end, started_at: next.at, runs, views })
    }
}
