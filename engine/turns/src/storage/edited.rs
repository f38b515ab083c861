//! What someone is told who edited `room.yaml`: what changed, and the commands that do it properly.

use serde::Deserialize;
use serde_json::Value;
use substrate_kernel::{Class, Problem};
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
    let mut hint = format!("Run `substrate repair {room}` to restore it");
    let commands = commands(room, edited, &truth);
    if !commands.is_empty() {
        hint += &format!(", then make the change as the moderator: {}", list(&commands));
    }
    Problem::new(Class::Damaged, "room_edited", message, hint + ".")
}

fn commands(room: &Name, edited: &Fields, truth: &Fields) -> Vec<String> {
    let changed = |key: &str| edited.get(key).filter(|value| Some(*value) != truth.get(key));
    let (now, before) = (seats(edited), seats(truth));
    let added = now.iter().filter(|seat| !before.contains(seat));
    let removed = before.iter().filter(|seat| !now.contains(seat));
    let phase = changed("status").and_then(|phase| Phase::deserialize(phase).ok());

    let mut commands = Vec::new();
    commands.extend(changed("topic").map(|_| format!("redirect {room} --topic TOPIC")));
    commands.extend(changed("floor").and_then(name).map(|to| format!("redirect {room} --to {to}")));
    commands.extend(added.map(|seat| format!("seat add {room} {seat}")));
    commands.extend(removed.map(|seat| format!("seat remove {room} {seat}")));
    commands.extend(phase.map(|phase| match phase {
        Phase::Active => format!("resume {room}"),
        Phase::Paused => format!("pause {room}"),
        Phase::Ended => format!("end {room}"),
    }));
    commands.iter().take(MAX_COMMANDS).map(|command| format!("`substrate {command}`")).collect()
}

fn seats(fields: &Fields) -> Vec<Name> {
    fields.get("seats").and_then(Value::as_array).into_iter().flatten().filter_map(name).collect()
}

fn name(value: &Value) -> Option<Name> {
    Name::deserialize(value).ok()
}
