//! Finds a record's last run. On a persistent bus with a long history, a bookmark beside the record
//! says where a recent run begins and what was carried into it, so only the rest is read.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::cache::WORTH_A_CACHE;
use super::{Position, Reader, Record};
use crate::fold::{Carried, KeptView};
use crate::{Body, Event, Result, State};

const CACHE: &str = "bookmark";

/// The last run of a record: on a persistent bus, others come before it.
#[derive(Default)]
pub(crate) struct LastRun {
    pub carried: Carried,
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
    views: BTreeMap<String, KeptView>,
}

impl LastRun {
    pub fn find(record: &Record) -> Result<Self> {
        let reader = record.reader()?;
        Self::bookmarked(record, &reader).unwrap_or_default().read_on(reader)
    }

    pub(super) fn read_on(mut self, mut reader: Reader) -> Result<Self> {
        reader.seek(self.end);
        while let Some(event) = reader.read()? {
            match &mut self.state {
                Some(state) => {
                    if let Body::RunStarted(_) = event.body {
                        (self.carried, self.start) = (state.carried(), self.end);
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
    fn bookmarked(record: &Record, reader: &Reader) -> Option<Self> {
        let Bookmark { start, started_at, runs, views } = record.cached(CACHE)?;
        let mut reader = reader.at(start);
        let first = reader.read().ok()?.filter(|first| first.at == started_at)?;
        let views = views.into_iter().map(|(name, kept)| (name, kept.into())).collect();
        let carried = Carried { runs, views, plan: None };
        let state = Some(State::open(&first, None, carried.clone()).ok()?);
        Some(Self { carried, start, last: start, state, end: reader.position(), events_read: 0 })
    }

    /// Call it once `next` has begun a further run, while holding the record's lock.
    pub fn move_bookmark(&self, record: &Record, next: &Event) -> Option<()> {
        let state = self.state.as_ref().filter(|_| self.events_read >= WORTH_A_CACHE)?;
        let Carried { runs, views, .. } = state.carried();
        let views = views.into_iter().map(|(name, view)| Some((name, view.kept()?)));
        let views = views.collect::<Option<_>>()?;
        record.cache(CACHE, &Bookmark { start: self.end, started_at: next.at, runs, views })
    }
}
