//! Indexes a source, follows it and searches it on another thread, in slices so short that the screen
//! never waits for long.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use regex::{Regex, RegexBuilder};

use super::index::Seq;
use super::source::{Progress, Source};

/// Spent on indexing before the first frame, so that a short history opens whole.
const HEAD_START: Duration = Duration::from_millis(2);
/// A frame takes the lock several times, so after each the other thread stays away this long.
const GIVING_WAY: Duration = Duration::from_millis(2);
/// The other thread leaves the processor to the first frame for this long.
const FIRST_FRAME: Duration = Duration::from_millis(10);
/// While there is more to read, the screen is told this often.
const BETWEEN_REPORTS: Duration = Duration::from_millis(50);

/// The rows whose events hold some words.
pub struct Matches {
    pub typed: String,
    pub wanted: Vec<Regex>,
    unwanted: Vec<Regex>,
    pub rows: Vec<Seq>,
    /// The last event that has been looked at.
    pub scanned: Seq,
}

impl Matches {
    /// Every word must occur, in any case, except that a `-word` must not. `None` for no words.
    pub fn of(typed: &str) -> Option<Self> {
        let (mut wanted, mut unwanted) = (Vec::new(), Vec::new());
        // As patterns, the words find any letter case without a copy of what is searched.
        let pattern = |word: &str| {
            let mut pattern = RegexBuilder::new(&regex::escape(word));
            pattern.case_insensitive(true).size_limit(usize::MAX).build()
        };
        for word in typed.split_whitespace() {
            match word.strip_prefix('-').filter(|rest| !rest.is_empty()) {
                Some(rest) => unwanted.extend(pattern(rest)),
                None => wanted.extend(pattern(word)),
            }
        }
        let typed = Some(typed.trim().to_owned()).filter(|typed| !typed.is_empty())?;
        Some(Self { typed, wanted, unwanted, rows: Vec::new(), scanned: 0 })
    }

    /// Returns false when there was nothing left to look at.
    fn scan(&mut self, source: &mut (impl Source + ?Sized)) -> bool {
        if self.scanned >= source.index().last() {
            return false;
        }
        self.scanned = source.scan(self.scanned + 1, &mut |row, texts| {
            let occurs = |word: &Regex| texts.iter().any(|text| word.is_match(text));
            if self.wanted.iter().all(occurs)
                && !self.unwanted.iter().any(occurs)
                && let Err(place) = self.rows.binary_search(&row)
            {
                self.rows.insert(place, row);
            }
        });
        true
    }
}

pub struct Indexed<S: ?Sized = dyn Source> {
    pub filter: Option<Matches>,
    pub search: Option<Matches>,
    /// All that there is has been indexed.
    pub is_whole: bool,
    /// How often the index has begun again.
    pub restarts: u32,
    pub source: S,
}

impl<S: Source + ?Sized> Indexed<S> {
    /// The rows of the event list.
    pub fn rows(&self) -> &[Seq] {
        self.filter.as_ref().map_or(&self.source.index().rows, |filter| &filter.rows)
    }

    pub fn step(&mut self) -> Progress {
        let mut progress = self.source.advance();
        let was_whole =
            std::mem::replace(&mut self.is_whole, matches!(progress, Progress::Rest { .. }));
        if let Progress::Rest { has_news, .. } = &mut progress {
            *has_news |= !was_whole;
        }
        self.restarts += u32::from(progress == Progress::Restarted);
        for matches in [&mut self.filter, &mut self.search].into_iter().flatten() {
            if progress == Progress::Restarted {
                (matches.rows, matches.scanned) = (Vec::new(), 0);
            } else if matches.scan(&mut self.source) {
                progress = Progress::More;
            }
        }
        progress
    }
}

struct Shared<S: ?Sized> {
    /// The screen has just asked for the lock, which is not fair by itself.
    is_wanted: AtomicBool,
    indexed: Mutex<Indexed<S>>,
}

/// Its thread ends soon after it is dropped.
pub struct Feed<S: ?Sized = dyn Source> {
    shared: Arc<Shared<S>>,
    worker: Thread,
}

impl<S: Source + 'static> Feed<S> {
    /// `wake` is called on the other thread when there is something new to show.
    pub fn start(source: S, wake: impl Fn() + Send + 'static) -> Self {
        let mut indexed =
            Indexed { source, filter: None, search: None, is_whole: false, restarts: 0 };
        let began = Instant::now();
        while indexed.step() == Progress::More && began.elapsed() < HEAD_START {}
        let shared = Arc::new(Shared { indexed: indexed.into(), is_wanted: false.into() });
        let weak = Arc::downgrade(&shared);
        let worker = thread::spawn(move || work(&weak, wake)).thread().clone();
        Self { shared, worker }
    }

    /// For the screen, to which runs and rooms are alike.
    pub fn of_any(self) -> Feed {
        Feed { shared: self.shared, worker: self.worker }
    }
}

impl<S: ?Sized> Feed<S> {
    pub fn lock(&self) -> MutexGuard<'_, Indexed<S>> {
        self.shared.is_wanted.store(true, Ordering::Release);
        self.shared.indexed.lock()
    }

    /// Has it look again now, for a new search or after a change that the user made.
    pub fn wake(&self) {
        self.worker.unpark();
    }
}

fn work(shared: &Weak<Shared<impl Source>>, wake: impl Fn()) {
    thread::park_timeout(FIRST_FRAME);
    let (mut reported, mut has_news) = (Instant::now(), true);
    while let Some(shared) = shared.upgrade() {
        if shared.is_wanted.swap(false, Ordering::AcqRel) {
            thread::sleep(GIVING_WAY);
            continue;
        }
        let progress = shared.indexed.lock().step();
        drop(shared);
        has_news |= !matches!(progress, Progress::Rest { has_news: false, .. });
        if has_news && (progress != Progress::More || reported.elapsed() > BETWEEN_REPORTS) {
            (reported, has_news) = (Instant::now(), false);
            wake();
        }
        if let Progress::Rest { pause, .. } = progress {
            thread::park_timeout(pause);
        }
    }
}
