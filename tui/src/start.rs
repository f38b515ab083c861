//! The ways in.

use std::sync::Arc;

use substrate_kernel::Problem;
use substrate_turns::{Name, Space};

use crate::app::{self, Outcome};
use crate::room::RoomScreen;
use crate::welcome::Welcome;
use crate::{Host, Place};

/// The room that was last written to, if the user's folder has any.
pub fn latest_room(host: &dyn Host, me: &Name) -> Result<Option<Place>, Problem> {
    let space = match Space::find(&host.folder()) {
        Err(problem) if problem.code == "no_space" && host.folder().is_dir() => return Ok(None),
        space => space?,
    };
    let room = space.room_names()?.into_iter().max_by_key(|room| space.last_written(room));
    room.map(|room| Place::local(space, room, me.clone())).transpose()
}

pub fn open_room(host: Arc<dyn Host>, place: Place) -> Outcome {
    app::run(host, |cx| {
        cx.open(RoomScreen::new(place, cx)?);
        Ok(())
    })
}

pub fn open_welcome(host: Arc<dyn Host>, me: Name) -> Outcome {
    app::run(host, |cx| {
        cx.open(Welcome::new(me));
        Ok(())
    })
}
