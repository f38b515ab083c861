//! The table of file errors: for each its code, hint and exit status.

use std::io::ErrorKind;

use substrate_kernel::Class::{Damaged, Failed, Usage};
use substrate_kernel::HintPart::Run;
use substrate_kernel::RoomCommand::{Fork, Repair};
use substrate_kernel::{Hint, Problem, Remedy, hint};
use substrate_rooms::{Damage, Error, Name};
use substrate_text::did_you_mean;

pub const ROOM_AWAY: &str = "room_away";

/// Whether the room can't be read at present, in a way that git or `repair` may put right.
pub fn is_unreadable(problem: &Problem) -> bool {
    problem.class == Damaged || problem.code == ROOM_AWAY
}

/// For someone who can only wait until git brings the room back.
pub fn away_problem(room: &Name) -> Problem {
    let hint = "Its host has another branch checked out, or has stashed it. Try again in a while.";
    Problem { hint: hint.into(), ..file_problem(Error::Away { name: room.to_string() }) }
}

/// For a reader that was given the altered entry `seq`, marked.
pub fn altered_problem(room: &Name, seq: u64) -> Problem {
    let message =
        format!("Entry {seq} of `{room}` was changed after it was written, and is marked.");
    let hint = hint![Run(Repair.of(room)), " to restore it. The room goes on meanwhile."];
    Problem::new(Damaged, "damaged", message, hint)
}

#[rustfmt::skip]
pub(crate) fn file_problem(error: Error) -> Problem {
    let (class, code, hint): (_, _, Hint) = match &error {
        Error::NoSpace { .. } => (Usage, "no_space",
            "Make a room with `substrate new ROOM --topic T --seats a,b`, or point to the project with `-C DIR`.".into()),
        Error::NewerFormat { .. } => (Failed, "newer_format", "Upgrade Substrate.".into()),
        Error::BadSpaceFile { .. } => (Damaged, "damaged", format!("Restore it; it holds the one line `format: {}`.", crate::FORMAT).into()),
        Error::BadName { .. } => (Usage, "bad_name", "Use up to 64 letters, digits, `-`, `_` and inner dots, as in `api-v2`.".into()),
        Error::Away { name } => (Failed, ROOM_AWAY,
            hint!["Check out the branch that has it, or pop the stash. If it was removed, ", Repair.of(name), " brings it back."]),
        Error::NoRoom { name, has_spares: true, .. } => (Usage, "no_such_room",
            hint!["It was here before, and may be on another branch or in a stash. If it was removed, ", Repair.of(name), " brings it back."]),
        Error::NoRoom { name, rooms, .. } => (Usage, "no_such_room",
            hint![did_you_mean(name, rooms.iter().map(String::as_str)), Remedy::ListRooms, " lists them, and `substrate new` makes one."]),
        Error::RoomExists { name } => (Usage, "room_exists", format!("Choose another name, or open it with `substrate tui {name}`.").into()),
        Error::NameKept { name } => (Usage, "room_exists", format!("Choose another name, or free this one with `substrate room delete {name}`.").into()),
        Error::Busy { .. } => (Failed, "busy", "Look for a suspended `substrate` process, and resume or end it.".into()),
        Error::Damaged { room, damage: Damage::Conflict, .. } => (Damaged, "damaged",
            hint![Run(Repair.of(room)), ". It keeps your history, and moves the other to a fork."]),
        Error::Damaged { path, damage: Damage::Doubled(file), .. } => (Damaged, "damaged",
            format!("Move {} out of the folder, or give it the name {}.", path.with_file_name(file).display(), path.display()).into()),
        Error::Damaged { room, path, damage: Damage::Attachment(_), .. } => (Damaged, "damaged",
            hint![Run(Repair.of(room)), format!(". If that finds no copy, copy {} from a backup, or from the clone where it was attached.", path.display())]),
        Error::Damaged { path, damage: Damage::NoCopy, .. } => (Damaged, "damaged",
            format!("The room goes on, with that entry marked. To restore it, copy {} from a backup, or from the clone where it was written.", path.display()).into()),
        Error::Damaged { room, path, seq: 0 | 1, .. } => (Damaged, "damaged",
            hint![Run(Repair.of(room)), format!(". If that finds no copy, restore {} from a backup.", path.display())]),
        Error::Damaged { room, seq, path, .. } => (Damaged, "damaged",
            hint![Run(Repair.of(room)), format!(". If that finds no copy, restore {} from a backup, or go on from the entry before: ", path.display()), Fork { at: seq - 1 }.of(room), "."]),
        Error::BadCheckpoint { room, .. } => (Damaged, "damaged", hint![Run(Repair.of(room)), ", which writes it again from the entries."]),
        Error::Io { source, .. } => match source.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => (Failed, "disk_full", "Free some space, then send it again. Nothing already written is lost.".into()),
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => (Failed, "no_permission", "Check the folder's permissions, and that the disk is not mounted read-only.".into()),
            _ => (Failed, "io", hint!["Check the disk, then try again; with ", Remedy::flag("turn"), ", a repeat never posts twice."]),
        },
    };
    Problem::new(class, code, error.to_string(), hint)
}
