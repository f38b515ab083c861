//! A room that git has taken back to an earlier entry, or to another history.
//!
//! The turn that seems open there may be long over, and its clocks have run out. So the room counts
//! as paused on this machine, which stops drivers, waits and clocks alike. No file says so: the
//! pause ends when git brings the latest entry back, or when a person acts.

use crate::{Details, Entry, Kind, Meeting, Name, Phase, State};

const REASON: &str = "Git, or another tool, has taken this room away from its latest entry.";

impl Meeting {
    pub fn is_rewound(&self) -> bool {
        self.status == Phase::Paused && self.reason.as_deref() == Some(REASON)
    }
}

/// Whether anything would happen by itself in a room in this state.
pub(crate) fn needs_pause(meeting: &Meeting) -> bool {
    meeting.status == Phase::Active
        && (meeting.floor != meeting.moderator || meeting.next_alarm().is_some())
}

/// The clocks stopped at the last entry.
pub(crate) fn show_paused(state: &mut State) {
    let meeting = &mut state.meeting;
    if needs_pause(meeting) {
        (meeting.status, meeting.paused_at) = (Phase::Paused, Some(state.head_at));
        meeting.reason = Some(REASON.into());
    }
}

/// The pause as an entry, to go before an act of this kind. One that says who speaks next needs
/// none. After any other, the room is really paused, so that only `resume` starts the old turn.
pub(crate) fn pause_before(kind: Kind, state: &State) -> Option<Entry> {
    let decides = kind.traits().moves_floor;
    let reason = Some("The room had been taken away from its latest entry.".into());
    let mut pause = Entry::draft(Details::Pause { reason }, Name::system());
    (pause.at, pause.turn) = (state.head_at, state.meeting.turn);
    Some(pause).filter(|_| !decides && kind != Kind::Pause && needs_pause(&state.meeting))
}
