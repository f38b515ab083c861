//! The ways in.

use std::sync::Arc;

use substrate_bus::Record;
use substrate_kernel::Problem;
use substrate_turns::{Name, Space};

use crate::app::{self, Outcome};
use crate::replay::{self, Damage};
use crate::room::RoomScreen;
use crate::welcome::Welcome;
use crate::{Host, Place, keys};

/// The room that was last written to, if the user's folder has any.
pub fn latest_room(host: &dyn Host, me: &Name) -> Result<Option<Place>, Problem> {
    let space = match Space::find(&host.folder()) {
        Err(problem) if problem.code == "no_space" && host.folder().is_dir() => return Ok(None),
        space => space?,
    };
    let room = space.latest_room()?;
    room.map(|room| Place::local(space, room, me.clone())).transpose()
}

pub fn open_room(host: Arc<dyn Host>, place: Place) -> Outcome {
    app::run(host, keys::load(), |cx| {
        cx.open(RoomScreen::new(place, cx)?);
        Ok(())
    })
}

pub fn open_welcome(host: Arc<dyn Host>, me: Name) -> Outcome {
    app::run(host, keys::load(), |cx| {
        cx.open(Welcome::new(me, RoomScreen::replace_top));
        Ok(())
    })
}

/// One run, from event `at`; `u64::MAX` follows the end. It fails afterwards if the screen met
/// damage.
pub fn show_run(host: Arc<dyn Host>, record: Record, at: Option<u64>) -> Outcome {
    let damage = Damage::default();
    app::run(host, keys::load(), |cx| replay::open_run_at(record, at, damage.clone(), cx))?;
    damage.take().map_or(Ok(()), Err)
}

/// The same, for two runs side by side.
pub fn show_diff(host: Arc<dyn Host>, left: Record, right: Record) -> Outcome {
    let damage = [Damage::default(), Damage::default()];
    app::run(host, keys::load(), |cx| replay::open_diff(left, right, damage.clone(), cx))?;
    damage.iter().find_map(|side| side.take()).map_or(Ok(()), Err)
}

/// The list of runs to choose from.
pub fn show_runs(host: Arc<dyn Host>, space: Option<&Space>) -> Outcome {
    app::run(host, keys::load(), |cx| replay::open_browser(space, cx))
}
