//! Turns the passing of real time into a place in the history.

use std::time::{Duration, Instant};

use super::index::{Index, Seq};

/// However long nothing happened, playing goes on after this.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// Unless the user says otherwise, a history plays for at least about this long.
const SHORTEST_PLAY: Duration = Duration::from_secs(3);
const FRAME: Duration = Duration::from_millis(16);
/// As powers of two.
const SPEEDS: std::ops::RangeInclusive<f64> = -16.0..=20.0;

#[derive(Default)]
pub struct Clock {
    chosen: Option<f64>,
    playing: Option<Playing>,
}

struct Playing {
    /// The place on the time axis, and when it was reached.
    tick: f64,
    at: Instant,
    /// The event there, and since when it has been shown.
    seq: Seq,
    since: Instant,
}

impl Clock {
    pub fn is_playing(&self) -> bool {
        self.playing.is_some()
    }

    pub fn speed(&self, index: &Index) -> f64 {
        let fitting = index.tick(Seq::MAX) as f64 / SHORTEST_PLAY.as_micros() as f64;
        self.chosen.unwrap_or_else(|| fitting.log2().floor().clamp(*SPEEDS.start(), 0.0).exp2())
    }

    pub fn set_speed(&mut self, speed: f64) {
        self.chosen = Some(speed.clamp(SPEEDS.start().exp2(), SPEEDS.end().exp2()));
    }

    /// Such as `4×` or `1/16×`.
    pub fn label(&self, index: &Index) -> String {
        let rounded = |number: f64| (number * 100.0).round() / 100.0;
        match self.speed(index) {
            slow @ ..1.0 => format!("1/{}×", rounded(1.0 / slow)),
            fast => format!("{}×", rounded(fast)),
        }
    }

    pub fn play(&mut self, index: &Index, seq: Seq, now: Instant) {
        self.playing = Some(Playing { tick: index.tick(seq) as f64, at: now, seq, since: now });
    }

    pub fn pause(&mut self) {
        self.playing = None;
    }

    /// While playing: the event to show at `now`, and how long until the next is due.
    pub fn advance(&mut self, index: &Index, now: Instant) -> Option<(Seq, Duration)> {
        let speed = self.speed(index);
        let playing = self.playing.as_mut()?;
        playing.tick += (now - playing.at).as_micros() as f64 * speed;
        playing.at = now;
        if now - playing.since >= LONGEST_WAIT {
            playing.tick = playing.tick.max(index.tick(playing.seq + 1) as f64);
        }
        playing.tick = playing.tick.min(index.tick(Seq::MAX) as f64);
        let seq = index.seq_at(playing.tick as u64);
        if seq != playing.seq {
            (playing.seq, playing.since) = (seq, now);
        }
        let due =
            Duration::from_micros(((index.tick(seq + 1) as f64 - playing.tick) / speed) as u64);
        Some((seq, due.min(LONGEST_WAIT.saturating_sub(now - playing.since)).max(FRAME)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replay::index::RowKind;

    #[test]
    fn playing_keeps_time_but_cuts_a_long_wait_short() {
        let mut index = Index::default();
        for seconds in [0, 1, 1, 3_600, 1] {
            index.push(Duration::from_secs(seconds), RowKind::Plain, None);
        }
        let (mut clock, began) = (Clock::default(), Instant::now());
        clock.set_speed(2.0);
        clock.play(&index, 1, began);
        let mut at =
            |millis| clock.advance(&index, began + Duration::from_millis(millis)).unwrap().0;
        assert_eq!([499, 500, 1_000, 2_999, 3_000, 3_500].map(&mut at), [1, 2, 3, 3, 4, 5]);
    }

    #[test]
    fn a_run_of_milliseconds_is_slowed_down_to_be_seen() {
        let mut index = Index::default();
        (0..2).for_each(|_| index.push(Duration::from_millis(50), RowKind::Plain, None));
        assert_eq!(Clock::default().label(&index), "1/64×");
    }
}
