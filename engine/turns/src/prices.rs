//! The check that every seat has a price, before a budget in dollars is set.
//!
//! Only the agents know their prices, and this crate knows no agents. So the program hands the check
//! in once, and it then holds for every interface.

use std::sync::OnceLock;

use substrate_kernel::Problem;
use substrate_rooms::{Name, Room};

use crate::{Details, Entry, Meeting, Space};

type Check = fn(&Space, &Name, &Meeting) -> Result<(), Problem>;

static CHECK: OnceLock<Check> = OnceLock::new();

/// Without this, any budget can be set. The rules still pause the room at a turn with no price.
pub fn use_price_check(check: Check) {
    CHECK.get_or_init(|| check);
}

pub(crate) fn check(room: &Room, meeting: &Meeting, draft: &Entry) -> Result<(), Problem> {
    // A refusal by the rules comes first.
    let sets_dollars = matches!(draft.details, Details::Budget { usd: Some(_), .. })
        && meeting.may(&draft.author, draft.kind()).is_ok();
    match CHECK.get().filter(|_| sets_dollars) {
        Some(check) => check(&Space::find(room.path())?, room.name(), meeting),
        None => Ok(()),
    }
}
