//! The moderator's front end takes turns for the agents of each room that it has opened.

use std::sync::Arc;

use substrate_kernel::Problem;
use substrate_turns::{Name, Phase, Space};

use super::{Place, Session};
use crate::Host;
use crate::host::{Drivers, Tell};

/// It outlasts a session, so that a look into another room stops nobody in mid-answer.
pub struct RoomDrivers {
    rooms: Vec<Attended>,
    tell: Tell,
}

struct Attended {
    room: Name,
    // Before `place`, so that agents stop before a scratch space is deleted under them.
    drivers: Box<dyn Drivers>,
    place: Place,
}

impl RoomDrivers {
    /// `tell` is called on another thread, with what keeps an agent from its turns.
    pub fn new(tell: impl Fn(Problem) + Send + Sync + 'static) -> Self {
        let tell = move |mut problem: Problem| {
            problem.hint = super::wording::with_slashes(problem.hint, None);
            tell(problem);
        };
        Self { rooms: Vec::new(), tell: Arc::new(tell) }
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
            self.rooms.push(Attended { room: room.clone(), drivers, place: session.place.clone() });
        }
        Ok(())
    }

    /// Returns once the room's agents have left it.
    pub fn stop(&mut self, room: &Name) {
        self.rooms.retain(|attended| attended.room != *room);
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
