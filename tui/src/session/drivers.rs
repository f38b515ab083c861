//! The moderator's front end takes turns for the agents of each room that it has opened, and
//! says when one of those rooms needs them.

use std::sync::Arc;

use substrate_kernel::Problem;
use substrate_turns::{Name, Phase, Space, Subscription};

use super::feed::{Feed, seen};
use super::notification::{Notified, notify};
use super::{Place, Session};
use crate::Host;
use crate::host::{Drivers, Tell};

/// It outlasts a session, so that a look into another room stops nobody in mid-answer.
pub struct RoomDrivers {
    rooms: Vec<Attended>,
    tell: Tell,
    wake: Arc<dyn Fn() + Send + Sync>,
}

/// Another room than the one on show has come to need the moderator.
pub struct Elsewhere {
    pub sentence: String,
    /// No desktop has shown it.
    pub is_for_terminal: bool,
}

struct Attended {
    room: Name,
    // Before `place`, so that agents stop before a scratch space is deleted under them.
    drivers: Box<dyn Drivers>,
    feed: Feed,
    notified: Notified,
    /// The offer to take its agents' requests.
    _offer: Option<Subscription>,
    place: Place,
}

impl RoomDrivers {
    /// `tell` is called on another thread, with what keeps an agent from its turns.
    /// `wake` is called when `elsewhere` may have news.
    pub fn new(
        tell: impl Fn(Problem) + Send + Sync + 'static,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let tell = move |mut problem: Problem| {
            problem.hint = super::wording::with_slashes(problem.hint, None);
            tell(problem);
        };
        Self { rooms: Vec::new(), tell: Arc::new(tell), wake: Arc::new(wake) }
    }

    pub fn cover(&mut self, session: &Session, host: &dyn Host) -> Result<(), Problem> {
        let (space, room) = (session.place.space.as_ref(), &session.status.room);
        let is_open = session.trouble.is_none() && session.status.status != Phase::Ended;
        // Agents give up on a room that cannot be read, and are started again when it can.
        self.rooms.retain(|attended| {
            attended.place.space.as_ref().map(Space::path) == space.map(Space::path)
                && (is_open || attended.room != *room)
        });
        if let Some(space) = space.filter(|_| is_open && session.is_moderator())
            && self.rooms.iter().all(|attended| attended.room != *room)
        {
            let drivers = host.attend(space, room, self.tell.clone())?;
            let (place, wake) = (session.place.clone(), self.wake.clone());
            let known = seen(&*place.seat, session.status.clone())?;
            let feed = Feed::follow(place.seat.clone(), known, move || wake())?;
            self.rooms.push(Attended {
                room: room.clone(),
                drivers,
                feed,
                notified: Notified::default(),
                _offer: place.seat.take_requests(),
                place,
            });
        }
        Ok(())
    }

    /// Notifies the desktop of each.
    pub fn elsewhere(&mut self, session: &Session) -> Vec<Elsewhere> {
        let look = |attended: &mut Attended| {
            if attended.room == session.status.room {
                // The session notifies for itself.
                attended.notified.news(&session.status);
                return None;
            }
            attended.feed.take()?.ok()?;
            let sentence = attended.notified.news(&attended.place.seat.status().ok()?)?;
            Some(Elsewhere { is_for_terminal: notify(sentence.clone()).is_some(), sentence })
        };
        self.rooms.iter_mut().filter_map(look).collect()
    }

    /// Returns once the room's agents have left it.
    pub fn stop(&mut self, room: &Name) {
        for mut attended in self.rooms.extract_if(.., |attended| attended.room == *room) {
            attended.feed.stop();
        }
    }

    /// What quitting now would stop.
    pub fn objection(&self) -> Option<String> {
        let writing = self.rooms.iter().flat_map(|attended| attended.drivers.writing());
        let names: Vec<_> = writing.map(|name| name.to_string()).collect();
        let verb = if names.len() > 1 { "are" } else { "is" };
        let objection = format!(
            "{} {verb} in the middle of a turn. Quitting stops that work, and leaves the turn open.",
            names.join(", ")
        );
        (!names.is_empty()).then_some(objection)
    }
}
