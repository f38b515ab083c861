//! The time of each event: the wall clock's, except that it never goes back.

use std::time::Instant;

use chrono::{DateTime, Utc};

pub(super) struct Clock {
    micros: i64,
    since: Instant,
}

impl Clock {
    pub fn not_before(last: DateTime<Utc>) -> Self {
        Self { micros: Utc::now().max(last).timestamp_micros(), since: Instant::now() }
    }

    pub fn now(&self) -> DateTime<Utc> {
        let micros = self.micros + self.since.elapsed().as_micros() as i64;
        DateTime::from_timestamp_micros(micros).unwrap_or(DateTime::<Utc>::MAX_UTC)
    }

    /// The monotonic clock stands still while a laptop sleeps.
    pub fn catch_up(&mut self) {
        *self = Self::not_before(self.now());
    }
}
