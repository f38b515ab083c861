//! Tells listeners when a folder may have changed. A call only means "look again".
//!
//! The process has one watcher, however many rooms and waiters it has. Behind it is a slow tick,
//! for mounts that send no events and for writers that were killed before their checkpoint. A
//! folder that is removed and made again, or moved with its project, is watched anew.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use notify::event::ModifyKind;
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use substrate_text::OrLog;

use crate::project::{FolderId, Project};

const TICK: Duration = Duration::from_secs(1);
/// How often a folder that is missing is looked for.
const WHILE_MISSING: Duration = Duration::from_millis(100);

/// Runs on the watcher's thread, so it should only wake whoever does the work.
pub type Listener = Arc<dyn Fn() + Send + Sync>;

/// Listens until it is dropped.
#[must_use]
pub struct Watch {
    key: Key,
    id: u64,
}

/// A project, and a path inside its space.
type Key = (FolderId, PathBuf);

/// It stays watched without listeners, as most waits are followed by another.
#[derive(Default)]
struct Folder {
    listeners: BTreeMap<u64, (Project, Listener)>,
    /// What the watcher was given.
    watched: Option<(PathBuf, FolderId)>,
}

/// Never held while the watcher is called, as that waits for the thread which hands out events.
static FOLDERS: Mutex<BTreeMap<Key, Folder>> = Mutex::new(BTreeMap::new());
static WATCHER: Mutex<Option<RecommendedWatcher>> = Mutex::new(None);
static TICKER: LazyLock<Thread> = LazyLock::new(|| thread::spawn(tick).thread().clone());

/// Files in the subfolders of `inside` do not count.
pub(crate) fn watch(project: &Project, inside: PathBuf, listener: Listener) -> Watch {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    let (key, id) = ((project.location().id, inside), NEXT_ID.fetch_add(1, Ordering::Relaxed));
    FOLDERS
        .lock()
        .entry(key.clone())
        .or_default()
        .listeners
        .insert(id, (project.clone(), listener));
    let ticker = &*TICKER;
    if !renew(&key) {
        ticker.unpark();
    }
    Watch { key, id }
}

pub(crate) fn was_watched(project: &Project, inside: &Path) -> bool {
    let id = project.location().id;
    FOLDERS.lock().keys().any(|key| key.0 == id && key.1.starts_with(inside))
}

/// Has the watcher watch the folder that is now in this place. False while there is none.
fn renew(key: &Key) -> bool {
    let mut watcher = WATCHER.lock();
    let known = FOLDERS.lock().get(key).and_then(|folder| {
        Some((folder.listeners.values().next()?.0.clone(), folder.watched.clone()))
    });
    let (Some(watcher), Some((project, watched))) = (&mut *watcher, known) else { return true };
    let path = project.location().space.join(&key.1);
    let Some(id) = FolderId::at(&path) else { return false };
    let now = Some((path.clone(), id));
    if watched != now {
        watched.inspect(|(old, _)| _ = watcher.unwatch(old));
        // Noted first, so that a removal at this very moment has the last word.
        FOLDERS.lock().entry(key.clone()).or_default().watched = now;
        match watcher.watch(&path, RecursiveMode::NonRecursive) {
            Ok(()) => wake(Some(&path)),
            Err(_) => _ = forget(&path),
        }
    }
    true
}

fn tick() {
    // Without a watcher, as when the system has none left to give, the tick still works.
    let config = Config::default().with_event_kinds(EventKindMask::CORE);
    *WATCHER.lock() = RecommendedWatcher::new(on_event, config).or_log("watch files");
    let mut next_tick = Instant::now();
    loop {
        let keys: Vec<_> = FOLDERS.lock().keys().cloned().collect();
        let missing = keys.iter().filter(|key| !renew(key)).count();
        if Instant::now() >= next_tick {
            wake(None);
            next_tick = Instant::now() + TICK;
        }
        let left = next_tick.saturating_duration_since(Instant::now());
        thread::park_timeout(if missing > 0 { left.min(WHILE_MISSING) } else { left });
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let listener = FOLDERS.lock().get_mut(&self.key).map(|it| it.listeners.remove(&self.id));
        // Dropped outside the lock, as it may own other watches.
        drop(listener);
    }
}

fn on_event(event: notify::Result<Event>) {
    // An error or an overflow names no path, and may concern any folder.
    let Some((event, path)) = event.as_ref().ok().and_then(|it| Some((it, it.paths.first()?)))
    else {
        return wake(None);
    };
    let is_gone =
        matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
    if is_gone && forget(path) {
        TICKER.unpark();
    }
    wake(path.parent());
}

/// Whether `path` was being watched.
fn forget(path: &Path) -> bool {
    let mut folders = FOLDERS.lock();
    let taken = folders.values_mut().filter_map(|it| it.watched.take_if(|(at, _)| at == path));
    taken.count() > 0
}

fn wake(path: Option<&Path>) {
    let is_meant = |folder: &&Folder| {
        path.is_none_or(|path| folder.watched.as_ref().is_some_and(|(at, _)| at == path))
    };
    let listeners: Vec<Listener> = (FOLDERS.lock().values().filter(is_meant))
        .flat_map(|folder| folder.listeners.values().map(|(_, listener)| listener.clone()))
        .collect();
    listeners.iter().for_each(|listener| listener());
}
