//! Chooses how long a seat's prompt is cached, where the provider leaves that choice.
//!
//! An hour costs 0.75 more than five minutes on what is new. A lapse costs 1.15 more on the whole
//! prompt, and so soon outweighs it. So a seat asks for an hour from its first slow round on, and
//! for nothing while its rounds outlast even that.

use std::time::Duration;

use substrate_kernel::Usage;
use substrate_turns::Time;

use crate::models::CacheLifetime;

/// A round this long is so near five minutes that the next may well outlast them.
const SLOW: Duration = Duration::from_secs(4 * 60);
const HOUR: Duration = Duration::from_secs(60 * 60);
/// One lapse of an hour's cache is a night or a lunch. This many in a row are the room's pace.
const SILENCES: u32 = 2;
const LONGEST_REST: u32 = 16;

#[derive(Default)]
pub(crate) struct Caching {
    /// The run of the last request, until its usage has been observed.
    pub run: Option<String>,
    is_slow: bool,
    /// How many rounds in a row outlasted an hour.
    silences: u32,
    /// How many more turns write nothing.
    rest: u32,
    /// When the last request was sent.
    asked: Option<Time>,
    /// The tokens that the next request should find cached, and for how long they were written.
    expected: Option<(u64, CacheLifetime)>,
    chosen: CacheLifetime,
}

impl Caching {
    /// For a new driver, from the seat's last turn.
    pub fn after(asked: Time, chosen: CacheLifetime) -> Self {
        let silences = if chosen == CacheLifetime::Off { SILENCES } else { 0 };
        let is_slow = chosen == CacheLifetime::Hour;
        Self { is_slow, silences, asked: Some(asked), ..Self::default() }
    }

    /// For a request that is sent `now`. It is a sequel if it begins as the last one did.
    pub fn choose(&mut self, now: Time, is_sequel: bool) -> CacheLifetime {
        let waited = self.asked.replace(now).map_or(Duration::ZERO, |asked| now.since(asked));
        self.expected.take_if(|_| !is_sequel || waited > HOUR);
        if waited > HOUR {
            self.silences = self.silences.saturating_add(1);
            self.rest = u32::from(self.silences >= SILENCES);
        } else if waited > SLOW {
            (self.is_slow, self.silences, self.rest) = (true, 0, 0);
        }
        self.chosen = match (self.rest, self.is_slow) {
            (1.., _) => CacheLifetime::Off,
            (0, true) => CacheLifetime::Hour,
            (0, false) => CacheLifetime::FiveMinutes,
        };
        self.rest = self.rest.saturating_sub(1);
        self.chosen
    }

    /// Learns from what that request used. A provider can drop a cache before the clock says so.
    pub fn observe(&mut self, usage: Usage) {
        let held = usage.cached.saturating_add(usage.cache_write);
        let expected =
            std::mem::replace(&mut self.expected, (held > 0).then_some((held, self.chosen)));
        match expected {
            Some((tokens, _)) if usage.cached >= tokens / 2 => self.silences = 0,
            Some((_, CacheLifetime::Hour)) => {
                self.silences = self.silences.saturating_add(1);
                if self.silences >= SILENCES {
                    self.rest = 2u32.saturating_pow(self.silences).min(LONGEST_REST);
                }
            }
            Some(_) => self.is_slow = true,
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use CacheLifetime::{FiveMinutes, Hour, Off};

    /// What is chosen after each wait, in minutes, when the cache keeps to its lifetimes.
    fn chosen(waits: &[u64], is_clock_right: bool) -> Vec<CacheLifetime> {
        let (mut caching, mut now, mut last) = (Caching::default(), Time::default(), Off);
        let turn = |wait: &u64| {
            now = now.plus(Duration::from_secs(wait * 60 * u64::from(is_clock_right)));
            let is_hit = last == Hour && *wait < 60 || last == FiveMinutes && *wait < 5;
            last = caching.choose(now, true);
            let held = if last == Off { 0 } else { 5000 };
            let cached = if is_hit { held } else { 0 };
            caching.observe(Usage { cache_write: held - cached, ..Usage::new(5000, cached, 1, 0) });
            last
        };
        waits.iter().map(turn).collect()
    }

    #[test]
    fn quick_rounds_stay_at_five_minutes_even_after_a_night() {
        assert_eq!(chosen(&[0, 1, 2, 600, 1, 1, 600, 1], true), [FiveMinutes; 8]);
    }

    #[test]
    fn one_slow_round_brings_an_hour_by_the_clock_or_by_the_lapse() {
        assert_eq!(chosen(&[0, 1, 9, 1], true), [FiveMinutes, FiveMinutes, Hour, Hour]);
        assert_eq!(chosen(&[0, 1, 9, 1], false), [FiveMinutes, FiveMinutes, FiveMinutes, Hour]);
    }

    #[test]
    fn nothing_is_written_while_rounds_outlast_an_hour() {
        let lifetimes = chosen(&[0, 90, 90, 90, 20, 20], true);
        assert_eq!(lifetimes, [FiveMinutes, FiveMinutes, Off, Off, Hour, Hour]);
    }
}
