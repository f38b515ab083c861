//! The tokens and the changed files of turns that are stopped, and so get no entry of their own.
//!
//! A driver keeps a running account beside its seat's presence. The act that stops the turn carries
//! it, so the room holds both even if the seat never speaks again.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use substrate_kernel::Usage;
use substrate_rooms::Name;

use crate::kinds::Stops;
use crate::seats::presence::PresenceFiles;
use crate::{Coverage, Entry, Meeting, SeatUsage, Work};

/// A driver learns of a running command's change a moment after whoever stops it may have seen it.
const DRIVERS_LAG: Duration = Duration::from_millis(30);

/// Tokens that a seat has spent, and that are on no entry yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spending {
    pub usage: Usage,
    /// The seat's total in the room at the time. Once that has moved, an entry has taken them.
    pub beyond: u64,
}

/// Notes on `entry` what the turns that it stops have spent and changed. Call it with the room locked.
pub(crate) fn carry(entry: &mut Entry, meeting: &Meeting, presence_files: &PresenceFiles) {
    let holder = entry.ends_turn_of().unwrap_or(&meeting.floor).clone();
    let stopped = match (entry.kind().traits().stops, entry.details.removed_seat()) {
        // A driver that gives up has counted for itself.
        _ if entry.work.usage.is_some() => return,
        (Stops::Holder, _) => std::slice::from_ref(&holder),
        (Stops::RemovedSeat, Some(removed)) => std::slice::from_ref(removed),
        (Stops::Everyone, _) => &meeting.seats,
        (Stops::Nobody, _) | (Stops::RemovedSeat, None) => return,
    };
    if stopped.contains(&meeting.floor)
        && entry.work.run.is_none()
        && let Some(work) = latest_work(meeting, presence_files)
    {
        entry.work.run.clone_from(&work.run);
        entry.work.list_files_of(work);
    }
    let unposted = |seat: &Name| {
        let Spending { usage, beyond } = presence_files.spending(seat)?;
        let is_owed = usage.total() > 0 && beyond == meeting.usage_of(seat).total();
        Some(SeatUsage { seat: meeting.participant(seat)?.clone(), usage }).filter(|_| is_owed)
    };
    entry.derived.stopped = stopped.iter().filter_map(unposted).collect();
    entry.work.usage = entry.derived.stopped.iter().map(|it| it.usage).reduce(|a, b| a + b);
}

fn latest_work(meeting: &Meeting, presence_files: &PresenceFiles) -> Option<Work> {
    let work = presence_files.work(&meeting.floor, meeting.turn)?;
    if work.changes != Coverage::Incomplete {
        return Some(work);
    }
    std::thread::sleep(DRIVERS_LAG);
    presence_files.work(&meeting.floor, meeting.turn).or(Some(work))
}
