//! Finds a record's last run. On a persistent bus with a long history, a bookmark beside the record
//! says where a recent run begins and what was carried into it, so only the rest is read.
//!
//! A bookmark only saves time. One that is missing, damaged or of another history is passed over.

use std::collections::BTreeMap;
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use substrate_text::durable::{self, Access};

use super::{Position, Reader, Record};
use crate::fold::{Carried, KeptView};
use crate::{Body, Event, Result, State};

/// Reading fewer events than this takes less time than moving the bookmark.
const WORTH_A_BOOKMARK: u64 = 2_000;

/// The last run of a record: on a persistent bus, others come before it.
#[derive(Default)]
pub(crate) struct LastRun {
    pub carried: Carried,
    pub start: Position,
    /// `None` for a record with no event.
    pub state: Option<State>,
    pub end: Position,
    events_read: u64,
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
        let mut reader = record.reader()?;
        let mut last = Self::bookmarked(record, &reader).unwrap_or_default();
        reader.seek(last.end);
        while let Some(event) = reader.read()? {
            match &mut last.state {
                Some(state) => {
                    if let Body::RunStarted(_) = event.body {
                        (last.carried, last.start) = (state.carried(), last.end);
                    }
                    state.apply(&event)?;
                }
                None => last.state = Some(State::new(&event)?),
            }
            (last.end, last.events_read) = (reader.position(), last.events_read + 1);
        }
        Ok(last)
    }

    /// The bookmarked run, as of its first event.
    fn bookmarked(record: &Record, reader: &Reader) -> Option<Self> {
        let text = std::fs::read_to_string(path(record)).ok()?;
        let (_, json) = text.split_once(' ').filter(|(crc, json)| *crc == checksum(json))?;
        let Bookmark { start, started_at, runs, views } = serde_json::from_str(json).ok()?;
        let mut reader = reader.at(start);
        let first = reader.read().ok()?.filter(|first| first.at == started_at)?;
        let views = views.into_iter().map(|(name, kept)| (name, kept.into())).collect();
        let carried = Carried { runs, views, plan: None };
        let state = Some(State::open(&first, None, carried.clone()).ok()?);
        Some(Self { carried, start, state, end: reader.position(), events_read: 0 })
    }

    /// Call it once `next` has begun a further run, while holding the record's lock.
    pub fn move_bookmark(&self, record: &Record, next: &Event) -> Option<()> {
        let state = self.state.as_ref().filter(|_| self.events_read >= WORTH_A_BOOKMARK)?;
        let Carried { runs, views, .. } = state.carried();
        let views = views.into_iter().map(|(name, view)| Some((name, view.kept()?)));
        let views = views.collect::<Option<_>>()?;
        let bookmark = Bookmark { start: self.end, started_at: next.at, runs, views };
        let json = serde_json::to_string(&bookmark).ok()?;
        let text = format!("{} {json}", checksum(&json));
        durable::replace(&path(record), text.as_bytes(), Access::Usual).ok()
    }
}

fn path(record: &Record) -> PathBuf {
    record.path().with_extension("bookmark")
}

fn checksum(json: &str) -> String {
    format!("{:08x}", crc32c::crc32c(json.as_bytes()))
}
