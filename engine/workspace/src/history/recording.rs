//! A writing turn under way. It holds the workspace's lock, and saves what the turn has changed as
//! it happens, so that nothing which changes after a crash is taken for the turn's.

use std::io::{PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use substrate_durable::Lock;
use substrate_text::OrLog;

use super::attribution::{Attribution, Step, StepId};
use super::snapshot::Snapshot;
use super::store::Store;
use super::turn::{self, Edits, Summary, Turn};
use super::{History, diff, prune};
use crate::error::{Doing, Error, Result};
use crate::stamp::FILE_CLOCK_LAG;

/// Between two looks while Git may be at work, and where there are no change notices.
const TICK: Duration = Duration::from_millis(30);
/// Keeping up takes at most one part in so many of the time.
const TIME_PER_WORK: u32 = 5;
/// It may be so far ahead of that, as a file's first notice often comes before its contents.
const BURST: Duration = Duration::from_millis(250);
/// It also rests a second for so many bytes that it has kept, or a growing log would fill the disk.
const BYTES_PER_REST: f64 = (2 << 20) as f64;

/// A step that changes more, as a build may, is given no diff of its own.
const MOST_FILES_OF_A_STEP: usize = 50;

pub struct Recording {
    history: History,
    shared: Arc<Mutex<Progress>>,
    /// Closing the pipe ends the thread.
    follower: (PipeWriter, JoinHandle<()>),
    lock: Lock,
}

struct Progress {
    attribution: Attribution,
    path: PathBuf,
    saved: Vec<u8>,
    /// As of the last `new_diff`.
    described: Edits,
    tell: Box<dyn Fn(&Summary) + Send>,
}

impl History {
    /// Fails with `Locked` while someone else is changing the workspace. Beginning a turn again,
    /// after a pause or a crash, adds to its record. `tell` hears of each change to that.
    pub fn begin(
        &self,
        name: &str,
        holder: &str,
        tell: impl Fn(&Summary) + Send + 'static,
    ) -> Result<Recording> {
        let lock = self.lock(holder, Duration::ZERO)?;
        let earlier = self.snapshot.lock().take();
        let snapshot = Snapshot::take(self.workspace()?, Store::open(&self.folder)?, earlier)?;
        let path = Turn::path(&self.folder, name);
        let mut turn = Turn::load(&path)?.filter(|turn| !turn.is_reverted).unwrap_or_default();
        turn.has_gaps |= turn.is_running;
        turn.began.get_or_insert(SystemTime::now() - FILE_CLOCK_LAG);
        tell(&turn.summary());
        let (described, saved, tell) = (turn.edits.clone(), Vec::new(), Box::new(tell));
        let attribution = Attribution::new(snapshot, turn);
        let progress = Progress { attribution, path, saved, described, tell };
        let shared = Arc::new(Mutex::new(progress));

        let (stopped, stop) = std::io::pipe().doing("watch", &self.root)?;
        let followed = shared.clone();
        let thread = std::thread::Builder::new().spawn(move || follow(&followed, &stopped));
        let follower = (stop, thread.doing("watch", &self.root)?);
        Ok(Recording { history: self.clone(), shared, follower, lock })
    }
}

impl Recording {
    /// Call it before the step can change anything.
    pub fn open(&self, step: Step) -> StepId {
        let mut progress = self.shared.lock();
        let id = progress.attribution.open(step);
        progress.save();
        id
    }

    /// `was_early` is for an edit that another program has made, perhaps before it told of it.
    pub fn close(&self, step: StepId, was_early: bool) {
        let mut progress = self.shared.lock();
        progress.attribution.close(step, was_early);
        progress.save();
    }

    /// What the turn has changed since this was last asked, without its commands' ignored files.
    pub fn new_diff(&self) -> Result<String> {
        let mut progress = self.shared.lock();
        let now = progress.attribution.turn().edits;
        let mut edits = turn::between(&progress.described, &now);
        progress.described = now;
        edits.retain(|_, it| !turn::is_ignored(it) || it.iter().any(|edit| !edit.is_observed));
        if edits.len() > MOST_FILES_OF_A_STEP {
            return Ok(String::new());
        }
        Ok(diff::describe(&progress.attribution.snapshot.store, &edits)?.text)
    }

    /// Closes the open steps, syncs the record and gives up the lock. After a failure, the summary
    /// is still the best that is known.
    pub fn finish(self) -> (Summary, Option<Error>) {
        let Self { history, shared, follower: (stop, thread), lock: _lock } = self;
        drop(stop);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let progress = Arc::into_inner(shared).expect("the thread has ended").into_inner();
        let Progress { mut attribution, path, tell, .. } = progress;
        attribution.close_all();
        let turn = attribution.turn();
        tell(&turn.summary());
        let Attribution { mut snapshot, failure, .. } = attribution;
        if turn.edits.is_empty() && !turn.has_gaps {
            // Most turns change nothing, and a file for each would slow every later one.
            let _ = std::fs::remove_file(&path);
        } else if let Err(error) = snapshot.store.sync().and_then(|()| turn.save(&path)) {
            return (turn.summary(), Some(error));
        }
        // The turn is recorded whether or not this works, and the next one tries again.
        if prune::prune(&mut snapshot, &path, history.kept_bytes).is_ok() {
            *history.snapshot.lock() = Some(snapshot);
        }
        (turn.summary(), failure)
    }
}

impl Progress {
    /// Not synced: it is for a process that is killed.
    fn save(&mut self) {
        let turn = self.attribution.turn();
        let json = turn.to_json();
        let is_worth_it = !self.saved.is_empty() || !turn.edits.is_empty() || turn.is_incomplete();
        if is_worth_it && json != self.saved {
            (self.tell)(&turn.summary());
            let draft = self.path.with_file_name("draft");
            // `finish` saves it again, and reports a failure.
            std::fs::write(&draft, &json)
                .and_then(|()| std::fs::rename(draft, &self.path))
                .or_log("save a turn's changes so far");
            self.saved = json;
        }
    }
}

fn follow(shared: &Mutex<Progress>, stopped: &PipeReader) {
    let (mut kept_bytes, mut rested_at) = (0, Instant::now());
    loop {
        let (signal, has_pending) = {
            let attribution = &shared.lock().attribution;
            (attribution.snapshot.index.signal(), attribution.has_pending())
        };
        let limit = (has_pending || signal.is_none()).then_some(TICK);
        if is_stopped(stopped, signal.as_ref().map(AsFd::as_fd), limit) {
            return;
        }
        let mut progress = shared.lock();
        let (started, end) = (Instant::now(), progress.attribution.snapshot.store.end());
        progress.attribution.tick();
        progress.save();
        kept_bytes += progress.attribution.snapshot.store.end() - end;
        drop(progress);
        let for_bytes = Duration::from_secs_f64(kept_bytes as f64 / BYTES_PER_REST);
        rested_at = rested_at.max(started) + started.elapsed() * TIME_PER_WORK;
        let for_work = rested_at.saturating_duration_since(Instant::now() + BURST);
        if is_stopped(stopped, None, Some(for_work + for_bytes)) {
            return;
        }
    }
}

/// Waits for the stop, the signal or the limit.
fn is_stopped(stopped: &PipeReader, signal: Option<BorrowedFd>, limit: Option<Duration>) -> bool {
    let each = std::iter::once(stopped.as_fd()).chain(signal);
    let mut ready: Vec<_> = each.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)).collect();
    let _ = poll(&mut ready, limit.and_then(|limit| limit.try_into().ok()).as_ref());
    !ready[0].revents().is_empty()
}
