//! Tells listeners when a folder may have changed. A call only means "look again".
//!
//! The process has one watcher, however many rooms and waiters it has. Behind it is a slow tick,
//! for mounts that send no events and for writers that were killed before their checkpoint.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

const TICK: Duration = Duration::from_secs(1);

/// Runs on the watcher's thread, so it should only wake whoever does the work.
pub type Listener = Arc<dyn Fn() + Send + Sync>;

/// Listens until it is dropped.
#[must_use]
pub struct Watch {
    key: (PathBuf, u64),
}

static LISTENERS: Mutex<BTreeMap<(PathBuf, u64), Listener>> = Mutex::new(BTreeMap::new());

/// A folder stays watched once it is, as most waits are followed by another.
static WATCHER: Mutex<Option<(RecommendedWatcher, HashSet<PathBuf>)>> = Mutex::new(None);

/// `folder` must be a canonical path. Files in its subfolders do not count.
pub fn watch(folder: &Path, listener: Listener) -> Watch {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    let key = (folder.to_owned(), NEXT_ID.fetch_add(1, Ordering::Relaxed));
    LISTENERS.lock().insert(key.clone(), listener);
    if key.1 == 0 {
        std::thread::spawn(tick);
    }
    add_to_watcher(folder);
    Watch { key }
}

fn add_to_watcher(folder: &Path) {
    if let Some((watcher, watched)) = &mut *WATCHER.lock()
        && !watched.contains(folder)
        && watcher.watch(folder, RecursiveMode::NonRecursive).is_ok()
    {
        watched.insert(folder.into());
    }
}

fn tick() {
    // Without a watcher, as when the system has none left to give, the tick still works.
    let config = Config::default().with_event_kinds(EventKindMask::CORE);
    *WATCHER.lock() =
        RecommendedWatcher::new(on_event, config).ok().map(|watcher| (watcher, HashSet::new()));
    let keys: Vec<_> = LISTENERS.lock().keys().cloned().collect();
    keys.iter().for_each(|(folder, _)| add_to_watcher(folder));
    loop {
        wake(None);
        std::thread::sleep(TICK);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let listener = LISTENERS.lock().remove(&self.key);
        // Dropped outside the lock, as it may own other watches.
        drop(listener);
    }
}

fn on_event(event: notify::Result<Event>) {
    // An error or an overflow names no path, and may concern any folder.
    wake(event.ok().as_ref().and_then(|event| event.paths.first()?.parent()));
}

fn wake(folder: Option<&Path>) {
    let listeners: Vec<Listener> = match folder {
        Some(folder) => {
            let keys = (folder.to_owned(), 0)..=(folder.to_owned(), u64::MAX);
            LISTENERS.lock().range(keys).map(|(_, listener)| listener.clone()).collect()
        }
        None => LISTENERS.lock().values().cloned().collect(),
    };
    listeners.iter().for_each(|listener| listener());
}
