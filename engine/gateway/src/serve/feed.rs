//! One task for each room that is being followed. It looks at the room on behalf of all its pages,
//! and wakes them only when something has changed.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use substrate_kernel::Problem;
use substrate_turns::{LocalSeat, Name, Presence, Scope, Seat, Time};
use tokio::sync::{Notify, watch};

use crate::room_api::RoomApi;
use crate::waiting::blocking;

/// How long a feed outlasts its last reader, who is usually about to ask again.
const LINGER: Duration = Duration::from_secs(5);
/// After a look it rests so many times as long, so that a busy room leaves time for requests.
const REST: u32 = 3;
const LONGEST_REST: Duration = Duration::from_millis(50);

type Heard = Result<Arc<Snapshot>, Problem>;
pub type Feed = watch::Receiver<Heard>;

#[derive(Clone, Default)]
pub struct Feeds(Arc<Mutex<HashMap<Name, watch::Sender<Heard>>>>);

#[derive(PartialEq)]
pub struct Snapshot {
    pub turn: u64,
    pub presence: Vec<Presence>,
    digest: u64,
}

impl Snapshot {
    /// It changes whenever this reader has something new to see.
    pub fn digest(&self, _is_moderator: bool) -> u64 {
        self.digest
    }
}

struct Follower {
    onlooker: LocalSeat,
    alarm: Option<Time>,
}

impl Feeds {
    pub fn subscribe(&self, room_api: &RoomApi, room: &Name) -> Result<Feed, Problem> {
        let mut feeds = self.0.lock();
        if let Some(sender) = feeds.get(room) {
            return Ok(sender.subscribe());
        }
        let mut follower = Follower { onlooker: room_api.space.seat(room, None)?, alarm: None };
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
        let digest = digest(&(&status, &presence));
        Ok(Arc::new(Snapshot { turn: status.turn, presence, digest }))
    }

    fn until_next_look(&self) -> Duration {
        self.alarm.map_or(LINGER, |alarm| LINGER.min(alarm.since(Time::now())))
    }
}

fn digest(value: &impl Serialize) -> u64 {
    let mut hasher = DefaultHasher::new();
    serde_json::to_vec(value).expect("a room's state is JSON").hash(&mut hasher);
    hasher.finish()
}
