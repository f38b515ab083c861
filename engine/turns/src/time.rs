//! Moments as entries state them, and lengths of time as people type them.

use std::fmt;
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, SubsecRound, TimeDelta, Utc};
use serde::{Deserialize, Serialize, Serializer};
use substrate_kernel::Problem;
use substrate_text::quantity;

pub(crate) const MAX_MILLISECONDS: u64 = 3650 * 24 * 60 * 60 * 1000;

/// UTC, to the millisecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Time(pub DateTime<Utc>);

impl Time {
    pub fn now() -> Self {
        Self(Utc::now().trunc_subsecs(3))
    }

    /// Zero when `earlier` is not.
    pub fn since(self, earlier: Self) -> Duration {
        (self.0 - earlier.0).to_std().unwrap_or_default()
    }

    pub fn plus(self, length: Duration) -> Self {
        let later =
            TimeDelta::from_std(length).ok().and_then(|delta| self.0.checked_add_signed(delta));
        Self(later.unwrap_or(self.0))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.to_rfc3339_opts(SecondsFormat::Millis, true))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// As [`quantity::duration`], within what a room can store.
pub fn parse_duration(typed: &str) -> Result<Duration, Problem> {
    quantity::duration(typed)
        .filter(|length| length.as_millis() <= MAX_MILLISECONDS.into())
        .ok_or_else(|| {
            let message = format!("`{typed}` is not a length of time of up to ten years.");
            Problem::usage("bad_duration", message, "Write it like 90s, 5m or 1h30m.")
        })
}

pub(crate) fn spell(milliseconds: u64) -> String {
    quantity::spell(Duration::from_millis(milliseconds))
}
