//! Follows a room on its own thread, so that a slow disk or a lost connection never holds up a key,
//! and so that the screen is woken only by a real change.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use substrate_kernel::Problem;
use substrate_turns::{Activity, Presence, Scope, Seat, Status, Subscription, Time};

/// Keeps a clock that is overdue, but cannot be recorded, from being tried without pause.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);

enum Ask {
    Look,
    Announce(Activity),
    Stop,
}

/// The room, who is there, and the verdicts that are out of date.
type Seen = (Status, Vec<Presence>, Vec<u64>);

pub(super) fn seen(seat: &dyn Seat, status: Status) -> Result<Seen, Problem> {
    let outdated = seat.outdated_verdicts(&status)?;
    Ok((status, seat.presence()?, outdated))
}

pub(super) struct Feed {
    news: Arc<Mutex<Option<Result<(), Problem>>>>,
    asks: mpsc::Sender<Ask>,
    thread: Option<JoinHandle<()>>,
    _watch: Subscription,
}

impl Feed {
    /// The thread ends when the feed is dropped.
    pub fn follow(
        seat: Arc<dyn Seat>,
        known: Seen,
        wake: impl Fn() + Send + 'static,
    ) -> Result<Self, Problem> {
        let (asks, inbox) = mpsc::channel();
        let on_change = asks.clone();
        let watch = seat
            .watch(Scope::EntriesAndPresence, Arc::new(move || drop(on_change.send(Ask::Look))))?;
        let mut feed = Self { news: Arc::default(), asks, thread: None, _watch: watch };
        let news = feed.news.clone();
        let thread = std::thread::spawn(move || {
            let mut known = Ok(known);
            loop {
                let seen = seat.keep_time().and_then(|status| self::seen(&*seat, status));
                if seen != known {
                    *news.lock() = Some(seen.as_ref().map(drop).map_err(Clone::clone));
                    known = seen;
                    wake();
                }
                let alarm = known.as_ref().ok().and_then(|(status, ..)| status.next_alarm());
                let wait = alarm
                    .map_or(Duration::MAX, |alarm| alarm.since(Time::now()).max(SHORTEST_WAIT));
                let first = match inbox.recv_timeout(wait) {
                    Err(RecvTimeoutError::Disconnected) => return,
                    first => first.ok(),
                };
                for ask in first.into_iter().chain(inbox.try_iter()) {
                    match ask {
                        Ask::Look => {}
                        Ask::Announce(activity) => seat.announce(activity),
                        Ask::Stop => return,
                    }
                }
            }
        });
        feed.thread = Some(thread);
        Ok(feed)
    }

    /// Returns once the thread will touch the room no more.
    pub fn stop(&mut self) {
        let _ = self.asks.send(Ask::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }

    /// Whether the room has changed since the last call, or cannot be read.
    pub fn take(&self) -> Option<Result<(), Problem>> {
        self.news.lock().take()
    }

    pub fn announce(&self, activity: Activity) {
        let _ = self.asks.send(Ask::Announce(activity));
    }
}
