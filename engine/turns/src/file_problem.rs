//! The table of file errors: for each its code, hint and exit status.

use std::io::ErrorKind;

use substrate_kernel::Class::{Damaged, Failed, Usage};
use substrate_kernel::Problem;
use substrate_rooms::{Damage, Error};
use substrate_text::did_you_mean;

#[rustfmt::skip]
pub(crate) fn file_problem(error: Error) -> Problem {
    let (class, code, hint) = match &error {
        Error::NoSpace { .. } => (Usage, "no_space",
            "Make a room with `substrate new ROOM --topic T --seats a,b`, or point to the project with `-C DIR`.".into()),
        Error::NewerFormat { .. } => (Failed, "newer_format", "Upgrade Substrate.".into()),
        Error::BadSpaceFile { .. } => (Damaged, "damaged", format!("Restore it; it holds the one line `format: {}`.", crate::FORMAT)),
        Error::BadName { .. } => (Usage, "bad_name", "Use up to 64 letters, digits, `-`, `_` and inner dots, as in `api-v2`.".into()),
        Error::NoRoom { name, rooms } => (Usage, "no_such_room",
            format!("{}`substrate rooms` lists them, and `substrate new` makes one.", did_you_mean(name, rooms.iter().map(String::as_str)))),
        Error::RoomExists { name } => (Usage, "room_exists", format!("Choose another name, or open it with `substrate tui {name}`.")),
        Error::Busy { .. } => (Failed, "busy", "Look for a suspended `substrate` process, and resume or end it.".into()),
        Error::Damaged { room, damage: Damage::Conflict, .. } => (Damaged, "damaged",
            format!("Run `substrate repair {room}`. It keeps your history, and moves the other to a fork.")),
        Error::Damaged { path, damage: Damage::Doubled(file), .. } => (Damaged, "damaged",
            format!("Move {} out of the folder, or give it the name {}.", path.with_file_name(file).display(), path.display())),
        Error::Damaged { path, seq: 0 | 1, .. } => (Damaged, "damaged", format!("Restore {} from git or a backup.", path.display())),
        Error::Damaged { room, seq, path, .. } => (Damaged, "damaged",
            format!("Restore {} from git or a backup; `substrate verify {room}` checks the rest. To go on from the entry before: `substrate fork {room} NEW --at {}`.", path.display(), seq - 1)),
        Error::BadCheckpoint { room, .. } => (Damaged, "damaged", format!("Run `substrate repair {room}`, which writes it again from the entries.")),
        Error::Io { source, .. } => match source.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => (Failed, "disk_full", "Free some space, then send it again. Nothing already written is lost.".into()),
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => (Failed, "no_permission", "Check the folder's permissions, and that the disk is not mounted read-only.".into()),
            _ => (Failed, "io", "Check the disk, then try again; with `--turn`, a repeat never posts twice.".into()),
        },
    };
    Problem::new(class, code, error.to_string(), hint)
}
