//! The table of refusals and file errors: for each its code, message, hint and exit status.

use std::io::ErrorKind;

use substrate_kernel::Class::{Damaged, Failed, Refused, Usage};
use substrate_kernel::Problem;
use substrate_rooms::{Damage, Error, Fields, Name};
use substrate_text::did_you_mean;

use crate::floor::{MAX_DECISIONS, MAX_SEATS};
use crate::{Meeting, Phase};

/// Why the rules do not allow an act.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    NotYourTurn(Name),
    StaleTurn(u64),
    NotModerator,
    NotSeated(Name),
    Paused,
    Ended,
    NotPaused,
    NobodyToSkip,
    LastSeat,
    NotASeat,
    BlindRound,
    PollOpen,
    NoPoll,
    NoNominating,
    NotANominee(Name),
    AlreadySeated(Name),
    UnknownOption(String),
    /// Also for one that is there, but withheld from this reader.
    NoSuchEntry(u64),
    NoSeats,
    NoRounds,
    TooManySeats,
    TooManyDecisions,
    Reserved,
    Misplaced,
}

impl Refusal {
    /// Says what holds in the room, and what to do.
    #[rustfmt::skip]
    pub fn explain(&self, room: &Name, meeting: &Meeting) -> Problem {
        let Meeting { floor, moderator, turn, head, .. } = meeting;
        let options = || meeting.poll().map(|poll| poll.options.join(", ")).unwrap_or_default();
        let (class, code, message, hint) = match self {
            Self::NotYourTurn(you) => (Refused, "not_your_turn",
                format!("{floor} has the floor{}.", if meeting.next() == you { "; you are next" } else { "" }),
                if you == moderator { format!("Run `substrate wait {room}`, or take the floor with `substrate redirect {room}`.") }
                else { format!("Run `substrate wait {room}`.") }),
            Self::StaleTurn(named) => (Refused, "stale_turn",
                format!("Turn {named} {}; it is turn {turn}, and {floor} has the floor.", if named < turn { "is over" } else { "has not come" }),
                format!("Run `substrate wait {room}` to see what you missed, and answer in the turn that it names.")),
            Self::NotModerator => (Refused, "not_moderator",
                format!("Only the moderator, {moderator}, may do that."),
                format!("Ask {moderator} on your turn, or raise your hand with `substrate hand {room}`.")),
            Self::NotSeated(name) => (Refused, "not_seated",
                format!("{name} has no seat in {room}."),
                format!("{}{moderator} can add one with `substrate seat add {room} {name}`.", did_you_mean(name.as_str(), meeting.participants().map(Name::as_str)))),
            Self::Paused => (Refused, "room_paused",
                format!("{room} is paused.{}", meeting.reason.as_ref().map(|reason| format!(" {reason}")).unwrap_or_default()),
                format!("{moderator} can go on with `substrate resume {room}`; others can `substrate wait {room}`.")),
            Self::Ended => (Refused, "room_ended",
                format!("{room} has ended."),
                format!("Read it with `substrate read {room}`, or go on in a copy: `substrate fork {room} NEW --at {}`.", head - 1)),
            Self::NotPaused => (Refused, "not_paused",
                format!("{room} is not paused; {floor} has the floor."),
                format!("See it with `substrate status {room}`.")),
            Self::NobodyToSkip => (Refused, "nobody_to_skip",
                "The moderator has the floor, and is never skipped.".into(),
                format!("Hand it on with `substrate pass {room}`.")),
            Self::LastSeat => (Refused, "last_seat",
                "The last seat stays.".into(),
                format!("Add another first, or close the room with `substrate end {room}`.")),
            Self::NotASeat => (Refused, "not_a_seat",
                format!("{moderator} is the moderator, and cannot be removed."),
                format!("Name one of the seats: {}.", list(&meeting.seats))),
            Self::BlindRound => (Refused, "blind_round",
                "A blind round is under way.".into(),
                format!("Let it finish first; `substrate skip {room}` moves it on.")),
            Self::PollOpen => (Refused, "poll_open",
                format!("A poll is open, with the options {}.", options()),
                format!("Run `substrate vote {room} OPTION [REASON]`, or abstain with `substrate pass {room}`.")),
            Self::NoPoll => (Refused, "no_poll",
                "This turn is not part of a poll.".into(),
                format!("Answer with `substrate say {room}`.")),
            Self::NoNominating => (Refused, "no_nominating",
                format!("The order in {room} is {}, so the holder does not pick who is next.", meeting.order),
                "Leave out `--next`. It is for rooms made with `--order nominated`.".into()),
            Self::NotANominee(name) => (Refused, "not_a_nominee",
                format!("{name} cannot be next."),
                match meeting.nominees() {
                    [] => format!("Leave out `--next`: the floor goes to {}.", meeting.next()),
                    nominees => format!("Pick a seat that has not had its turn: {}.", list(nominees)),
                }),
            Self::UnknownOption(option) => (Usage, "unknown_option",
                format!("`{option}` is not an option in this poll."),
                format!("{}The options are {}.", did_you_mean(option, meeting.poll().iter().flat_map(|poll| &poll.options).map(String::as_str)), options())),
            Self::NoSuchEntry(seq) if (1..=*head).contains(seq) => (Refused, "blind_round",
                format!("Entry {seq} is sealed."),
                "It opens when the blind round is over.".into()),
            Self::NoSuchEntry(seq) => (Usage, "no_such_entry",
                format!("{room} has no entry {seq}; its entries go from 1 to {head}."),
                format!("Find the number with `substrate read {room} --all`.")),
            _ => return self.explain_anywhere(),
        };
        Problem::new(class, code, message, hint)
    }

    /// The refusals that can also meet a room's first entry.
    #[rustfmt::skip]
    pub(crate) fn explain_anywhere(&self) -> Problem {
        let (code, message, hint) = match self {
            Self::AlreadySeated(name) => ("already_seated", format!("The name {name} is taken in this room."),
                "Choose another. Names are compared without case, and the moderator is not also a seat."),
            Self::NoSeats => ("no_seats", "A room needs at least one seat.".into(), "Name them, as in `--seats builder,critic`."),
            Self::NoRounds => ("bad_rounds", "The number of rounds must be at least 1.".into(), "Leave it out for one round."),
            Self::TooManySeats => ("too_large", format!("A room has at most {MAX_SEATS} seats."), "Split the meeting into several rooms."),
            Self::TooManyDecisions => ("too_large", format!("A room has at most {MAX_DECISIONS} decisions."), "Go on in a new room."),
            Self::Reserved => ("reserved_name", "The name `system` is kept for what Substrate records by itself.".into(), "Choose another name."),
            _ => ("misplaced", "A room's first entry, and no other, opens it.".into(), "Make a room with `substrate new`."),
        };
        Problem::usage(code, message, hint)
    }
}

pub(crate) fn list<T: AsRef<str>>(names: &[T]) -> String {
    names.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", ")
}

/// For an onlooker who tries to take part.
pub fn nameless() -> Problem {
    let hint = "Add `--as NAME`, or set SUBSTRATE_AS.";
    Problem::usage("no_name", "This needs to know who you are.", hint)
}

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

/// Refuses a write while room.yaml holds values that the entries don't bear out, and names the
/// command that makes each such change properly.
pub(crate) fn edited_checkpoint(room: &Name, edited: &Fields, truth: &Fields) -> Problem {
    let changed = |key: &str| edited.get(key).filter(|value| Some(*value) != truth.get(key));
    let name_in = |value: &serde_json::Value| value.as_str()?.parse::<Name>().ok();
    let seats = |fields: &Fields| -> Vec<Name> {
        fields
            .get("seats")
            .and_then(|seats| seats.as_array())
            .into_iter()
            .flatten()
            .filter_map(name_in)
            .collect()
    };
    let (now, before) = (seats(edited), seats(truth));

    let mut commands = Vec::new();
    commands.extend(changed("topic").map(|_| format!("redirect {room} --topic TOPIC")));
    commands.extend(
        changed("floor").and_then(name_in).map(|name| format!("redirect {room} --to {name}")),
    );
    commands.extend(
        now.iter()
            .filter(|seat| !before.contains(seat))
            .map(|seat| format!("seat add {room} {seat}")),
    );
    commands.extend(
        before
            .iter()
            .filter(|seat| !now.contains(seat))
            .map(|seat| format!("seat remove {room} {seat}")),
    );
    commands.extend(
        changed("status").and_then(|phase| serde::Deserialize::deserialize(phase).ok()).map(
            |phase| match phase {
                Phase::Active => format!("resume {room}"),
                Phase::Paused => format!("pause {room}"),
                Phase::Ended => format!("end {room}"),
            },
        ),
    );

    let mut hint = format!("Run `substrate repair {room}` to restore it");
    if !commands.is_empty() {
        hint += &format!(
            ", then make the change as the moderator: `substrate {}`",
            commands[..commands.len().min(5)].join("`, `substrate ")
        );
    }
    let keys: Vec<_> = truth.keys().filter(|key| edited.get(*key) != truth.get(*key)).collect();
    let place = if keys.is_empty() { String::new() } else { format!(" ({})", list(&keys)) };
    let message =
        format!("The room.yaml of {room} was edited{place}, but only entries can change a room.");

    Problem::new(Damaged, "room_edited", message, hint + ".")
}
