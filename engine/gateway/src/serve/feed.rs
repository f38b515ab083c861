//! One task for each room that is being followed. It looks at the room on behalf of all its pages,
//! and wakes them only when something has changed.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use substrate_kernel::Problem;
use substrate_turns::{LocalSeat, Name, Scope, Seat, Time, TurnSoFar};
use tokio::sync::{Notify, watch};

use super::steps::{RunFollower, only_text};
use crate::room_api::RoomApi;
use crate::waiting::blocking;
use crate::wire::HOLD_MS;

/// How long a feed outlasts its last reader, who is usually about to ask again.
const LINGER: Duration = Duration::from_secs(5);
/// After a look it rests so many times as long, so that a busy room leaves time for requests.
const REST: u32 = 3;
const LONGEST_REST: Duration = Duration::from_millis(50);
/// How often a run is read on. Each reader is then answered, so a crowd is told less often.
const PACE: Duration = Duration::from_millis(100);
const PACE_FOR_EACH_READER: Duration = Duration::from_millis(2);

type Heard = Result<Arc<Snapshot>, Problem>;
pub type Feed = watch::Receiver<Heard>;

#[derive(Clone, Default)]
pub struct Feeds(Arc<Mutex<HashMap<Name, watch::Sender<Heard>>>>);

#[derive(PartialEq)]
pub struct Snapshot {
    /// Of the room's state, and of who is there.
    digest: u64,
    for_moderator: TurnSoFar,
    for_others: TurnSoFar,
}

impl Snapshot {
    /// It changes whenever this reader has something new to see.
    pub fn digest(&self, is_moderator: bool) -> u64 {
        self.digest ^ self.turn_so_far(is_moderator).digest
    }

    pub fn turn_so_far(&self, is_moderator: bool) -> &TurnSoFar {
        if is_moderator { &self.for_moderator } else { &self.for_others }
    }
}

struct Follower {
    onlooker: LocalSeat,
    alarm: Option<Time>,
    run: RunFollower,
    pace: Duration,
}

/// The latest snapshot, once `is_news` holds or a request has been held for long enough.
pub async fn next_snapshot(mut feed: Feed, is_news: impl Fn(&Snapshot) -> bool) -> Heard {
    let news = feed.wait_for(|heard| heard.as_deref().map_or(true, &is_news));
    drop(tokio::time::timeout(Duration::from_millis(HOLD_MS), news).await);
    feed.borrow().clone()
}

impl Feeds {
    pub fn subscribe(&self, room_api: &RoomApi, room: &Name) -> Result<Feed, Problem> {
        let mut feeds = self.0.lock();
        if let Some(sender) = feeds.get(room) {
            return Ok(sender.subscribe());
        }
        let mut follower = Follower {
            onlooker: room_api.space.seat(room, None)?,
            alarm: None,
            run: RunFollower::new(room_api.space.clone(), room_api.project.clone()),
            pace: PACE,
        };
        let changed = Arc::new(Notify::new());
        let listener = changed.clone();
        // Before the first look, so that no change falls between the two.
        let watch = follower
            .onlooker
            .watch(Scope::EntriesAndPresence, Arc::new(move || listener.notify_one()))?;
        let (sender, feed) = watch::channel(follower.look());
        feeds.insert(room.clone(), sender.clone());
        let (feeds, room) = (self.clone(), room.clone());
        tokio::spawn(async move {
            let (_watch, mut last_read) = (watch, Instant::now());
            while last_read.elapsed() < LINGER || !feeds.remove_if_unread(&room) {
                drop(tokio::time::timeout(follower.until_next_look(), changed.notified()).await);
                let started = Instant::now();
                follower.pace = PACE + PACE_FOR_EACH_READER * sender.receiver_count() as u32;
                let heard = blocking(|| follower.look());
                let took = started.elapsed();
                if *sender.borrow() != heard {
                    drop(sender.send_replace(heard));
                }
                if !sender.is_closed() {
                    last_read = started;
                }
                tokio::time::sleep(LONGEST_REST.min(took * REST)).await;
            }
        });
        Ok(feed)
    }

    fn remove_if_unread(&self, room: &Name) -> bool {
        let mut feeds = self.0.lock();
        feeds.get(room).is_some_and(watch::Sender::is_closed) && feeds.remove(room).is_some()
    }
}

impl Follower {
    fn look(&mut self) -> Heard {
        self.alarm = None;
        let (status, presence) = (self.onlooker.keep_time()?, self.onlooker.presence()?);
        self.alarm = status.next_alarm();
        let (turn, steps) = (status.turn, self.run.look(&status, &presence, self.pace));
        let so_far = |steps, tries| TurnSoFar {
            turn,
            digest: digest(&(turn, &steps, &tries)),
            steps,
            tries,
        };
        let tries = self.run.look_at_attempt(&status, &presence, self.pace);
        Ok(Arc::new(Snapshot {
            digest: digest(&(&status, &presence)),
            for_others: so_far(steps.as_ref().map(only_text), Vec::new()),
            for_moderator: so_far(steps, tries),
        }))
    }

    fn until_next_look(&self) -> Duration {
        let longest = if self.run.is_following() { self.pace } else { LINGER };
        self.alarm.map_or(longest, |alarm| longest.min(alarm.since(Time::now())))
    }
}

fn digest(value: &impl Serialize) -> u64 {
    let mut hasher = DefaultHasher::new();
    serde_json::to_vec(value).expect("a room's state is JSON").hash(&mut hasher);
    hasher.finish()
}
