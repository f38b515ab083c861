//! What someone is told who edited `room.yaml`: what changed, and the commands that do it properly.

use serde::Deserialize;
use serde_json::Value;
use substrate_kernel::HintPart::Run;
use substrate_kernel::{Class, Problem, RoomCommand, hint};
use substrate_rooms::{Fields, Name, Room};

use crate::storage::store;
use crate::wording::refusal::list;
use crate::{Phase, State};

const MAX_COMMANDS: usize = 5;

/// The edit is told from the state that the checkpoint had, which may be behind `now`.
pub(crate) fn problem(room: &Room, edited: &Fields, now: &State) -> Problem {
    let head = Some(store::head_of(edited)).filter(|head| *head < now.meeting.head);
    let then = head.and_then(|head| store::fold(room, head).ok());
    let (room, truth) = (room.name(), store::to_fields(then.as_ref().unwrap_or(now)));

    let keys: Vec<_> = truth.keys().filter(|key| edited.get(*key) != truth.get(*key)).collect();
    let place = if keys.is_empty() { String::new() } else { format!(" ({})", list(&keys)) };
    let message =
        format!("The room.yaml of {room} was edited{place}, but only entries can change a room.");
    let mut hint = hint![Run(RoomCommand::Repair.of(room)), " to restore it"];
    let mut joint = ", then make the change as the moderator: ";
    for command in commands(edited, &truth).into_iter().take(MAX_COMMANDS) {
        hint += hint![joint, command.of(room)];
        joint = ", ";
    }
    Problem::new(Class::Damaged, "room_edited", message, hint![hint, "."])
}

fn commands(edited: &Fields, truth: &Fields) -> Vec<RoomCommand> {
    let changed = |key: &str| edited.get(key).filter(|value| Some(*value) != truth.get(key));
    let (now, before) = (seats(edited), seats(truth));
    let added = now.iter().filter(|seat| !before.contains(seat));
    let removed = before.iter().filter(|seat| !now.contains(seat));
    let phase = changed("status").and_then(|phase| Phase::deserialize(phase).ok());

    let mut commands = Vec::new();
    commands.extend(changed("topic").map(|_| RoomCommand::ChangeTopic));
    commands
        .extend(changed("floor").and_then(name).map(|to| RoomCommand::GiveFloor(to.to_string())));
    commands.extend(added.map(|seat| RoomCommand::AddSeat(seat.to_string())));
    commands.extend(removed.map(|seat| RoomCommand::RemoveSeat(seat.to_string())));
    commands.extend(phase.map(|phase| match phase {
        Phase::Active => RoomCommand::Resume,
        Phase::Paused => RoomCommand::Pause,
        Phase::Ended => RoomCommand::End,
    }));
    commands
}

fn seats(fields: &Fields) -> Vec<Name> {
    fields.get("seats").and_then(Value::as_array).into_iter().flatten().filter_map(name).collect()
}

fn name(value: &Value) -> Option<Name> {
    Name::deserialize(value).ok()
}
