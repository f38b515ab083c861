//! What a room needs to know of the project's agents and files.
//!
//! This crate knows neither. So the program hands the answers in once, and they then hold for every
//! interface.

use std::sync::OnceLock;

use substrate_kernel::Problem;
use substrate_rooms::{Name, Room};

use crate::{Details, Entry, Meeting, Space};

pub struct Hooks {
    /// Fails unless every seat has a price, as a budget in dollars needs.
    pub check_prices: fn(&Space, &Name, &Meeting) -> Result<(), Problem>,
    /// Fails unless the agent of that name is an approved check.
    pub require_check: fn(&Space, &Name) -> Result<(), Problem>,
    /// The hash of the project's files as they are now.
    pub files_hash: fn(&Space) -> Option<String>,
}

static HOOKS: OnceLock<Hooks> = OnceLock::new();

/// Without this, any budget can be set, any seat counts as a check, and no verdict is out of date.
pub fn use_hooks(hooks: Hooks) {
    HOOKS.get_or_init(|| hooks);
}

pub(crate) fn check(room: &Room, meeting: &Meeting, draft: &Entry) -> Result<(), Problem> {
    // A refusal by the rules comes first.
    let Some(hooks) = HOOKS.get().filter(|_| meeting.may(&draft.author, draft.kind()).is_ok())
    else {
        return Ok(());
    };
    if matches!(draft.details, Details::Budget { usd: Some(_), .. }) {
        (hooks.check_prices)(&Space::find(room.path())?, room.name(), meeting)?;
    }
    match draft.details.until().filter(|seat| meeting.seats.contains(seat)) {
        Some(seat) => (hooks.require_check)(&Space::find(room.path())?, seat),
        None => Ok(()),
    }
}

/// Marks the verdicts that were reached on other files than the project now has.
pub(crate) fn mark_outdated(space: &Space, entries: &mut [Entry]) {
    let mut now = None;
    for entry in entries {
        let Some(ran_on) = &entry.work.files_hash else { continue };
        let now = now.get_or_insert_with(|| (HOOKS.get()?.files_hash)(space));
        // A patch's verdict also stands for as long as the patch would give the same files.
        let base = entry.work.patch.as_ref().map(|patch| &patch.base);
        entry.outdated = now.as_ref().is_some_and(|now| now != ran_on && Some(now) != base);
    }
}
