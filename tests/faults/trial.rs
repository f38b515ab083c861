//! What every seeded test shares: its seed and count, its line in the report, and the check that
//! nothing was lost or doubled.

use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::io::Write;

use rand::SeedableRng;
use rand::rngs::StdRng;

static TOTALS: Mutex<BTreeMap<&str, usize>> = Mutex::new(BTreeMap::new());

/// A series of faults of one kind. It reports its count when it ends, and its seed if it fails.
pub struct Probe {
    subject: &'static str,
    what: String,
    wanted: usize,
    done: usize,
    pub random: StdRng,
}

fn setting(name: &str) -> Option<usize> {
    std::env::var(name).ok().map(|value| value.parse().expect("the setting is a number"))
}

pub fn seed() -> usize {
    setting("SUBSTRATE_SEED").unwrap_or(1)
}

fn asked_for() -> usize {
    setting("SUBSTRATE_FAULTS").unwrap_or(0)
}

impl Probe {
    /// `quick` is the count unless `SUBSTRATE_FAULTS` asks for more.
    pub fn new(subject: &'static str, what: impl Into<String>, quick: usize) -> Self {
        Self::scaled(subject, what, quick, 1.0)
    }

    /// For cases that are much dearer or cheaper than most: a long run makes `factor` times as many.
    pub fn scaled(
        subject: &'static str,
        what: impl Into<String>,
        quick: usize,
        factor: f64,
    ) -> Self {
        let what = what.into();
        let own = crc32c::crc32c(format!("{subject} {what}").as_bytes());
        let random = StdRng::seed_from_u64((seed() as u64).rotate_left(32) ^ u64::from(own));
        let wanted = quick.max((asked_for() as f64 * factor) as usize);
        Self { subject, what, wanted, done: 0, random }
    }

    pub fn goes_on(&self) -> bool {
        self.done < self.wanted
    }

    pub fn count(&mut self) {
        self.done += 1;
    }

    pub fn done(&self) -> usize {
        self.done
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        let Self { subject, what, done, .. } = self;
        if std::thread::panicking() {
            return eprintln!(
                "{subject}, {what}: failed after {done}. To repeat it:\n  SUBSTRATE_SEED={} \
                 SUBSTRATE_FAULTS={} cargo test --test faults -- --include-ignored {}",
                seed(),
                asked_for(),
                std::thread::current().name().unwrap_or_default(),
            );
        }
        let mut totals = TOTALS.lock();
        let total = totals.entry(subject).or_default();
        *total += *done;
        let line = format!("{subject:>10} | {what:<40} | {done:>7} | {total:>8} so far\n");
        // The test harness would swallow what `eprintln!` prints.
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}

/// Each acknowledged mark is found once. One whose fate was never told is found at most once, and
/// nothing else is found at all.
#[track_caller]
pub fn exactly_once<'a>(
    found: impl IntoIterator<Item = &'a str>,
    acknowledged: impl IntoIterator<Item = &'a str>,
    untold: impl IntoIterator<Item = &'a str>,
) {
    let mut counts = HashMap::<&str, usize>::new();
    found.into_iter().for_each(|mark| *counts.entry(mark).or_default() += 1);
    let doubled: Vec<_> = counts.iter().filter(|(_, count)| **count > 1).collect();
    assert!(doubled.is_empty(), "doubled: {doubled:?}");
    for mark in acknowledged {
        assert!(counts.remove(mark).is_some(), "lost, or acknowledged twice: {mark}");
    }
    untold.into_iter().for_each(|mark| _ = counts.remove(mark));
    assert!(counts.is_empty(), "found, though it was refused or never sent: {counts:?}");
}

#[test]
fn the_check_notices_each_way_to_go_wrong() {
    let passes = |found: &'static str| {
        std::panic::catch_unwind(|| exactly_once(found.split(' '), ["sure"], ["maybe"])).is_ok()
    };
    assert!(passes("sure") && passes("maybe sure"));
    assert!(!["maybe", "sure sure", "sure maybe maybe", "sure other"].into_iter().any(passes));
}
