//! The table of refusals: for each its code, message, hint and exit status.

use substrate_kernel::Class::{Refused, Usage};
use substrate_kernel::HintPart::Run;
use substrate_kernel::RoomCommand::{
    AddSeat, End, Fork, Hand, Pass, Read, ReadAll, Resume, Say, Skip, Status, TakeFloor, Vote, Wait,
};
use substrate_kernel::{Problem, Remedy, hint};
use substrate_rooms::Name;
use substrate_text::did_you_mean;

use crate::Meeting;
use crate::floor::{MAX_DECISIONS, MAX_SEATS};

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
    NobodyAtWork,
    NobodyToAsk,
    /// With the entry that was named.
    NoRequest(Option<u64>),
    NothingToAllow(u64),
    LastSeat,
    NotASeat,
    OnlyASeat,
    BlindRound,
    PollOpen,
    NoPoll,
    NoNominating,
    NotANominee(Name),
    AlreadySeated(Name),
    UnknownOption(String),
    /// Also for one that is there, but withheld from this reader.
    NoSuchEntry(u64),
    CannotRetry(u64),
    CannotAmend(u64),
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
                if you == moderator { hint![Run(Wait.of(room)), ", or take the floor with ", TakeFloor.of(room), "."] }
                else { hint![Run(Wait.of(room)), "."] }),
            Self::StaleTurn(named) => (Refused, "stale_turn",
                format!("Turn {named} {}; it is turn {turn}, and {floor} has the floor.", if named < turn { "is over" } else { "has not come" }),
                hint![Run(Wait.of(room)), " to see what you missed, and answer in the turn that it names."]),
            Self::NotModerator => (Refused, "not_moderator",
                format!("Only the moderator, {moderator}, may do that."),
                hint![format!("Ask {moderator} on your turn, or raise your hand with "), Hand.of(room), "."]),
            Self::NotSeated(name) => (Refused, "not_seated",
                format!("{name} has no seat in {room}."),
                hint![did_you_mean(name.as_str(), meeting.participants().map(Name::as_str)), format!("Its moderator is {moderator}, who can add one with "), AddSeat(name.to_string()).of(room), "."]),
            Self::Paused => (Refused, "room_paused",
                format!("{room} is paused.{}", meeting.reason.as_ref().map(|reason| format!(" {reason}")).unwrap_or_default()),
                hint![format!("{moderator} can go on with "), Resume.of(room), "; others can ", Wait.of(room), "."]),
            Self::Ended => (Refused, "room_ended",
                format!("{room} has ended."),
                hint!["Read it with ", Read.of(room), ", or go on in a copy: ", Fork { at: head - 1 }.of(room), "."]),
            Self::NotPaused => (Refused, "not_paused",
                format!("{room} is not paused; {floor} has the floor."),
                hint!["See it with ", Status.of(room), "."]),
            Self::NobodyToSkip => (Refused, "nobody_to_skip",
                "The moderator has the floor, and is never skipped.".into(),
                hint!["Hand it on with ", Pass.of(room), "."]),
            Self::NobodyAtWork => (Refused, "nobody_at_work",
                "You have the floor, so no seat is at work.".into(),
                hint!["Post it as a message, with ", Say.of(room), "."]),
            Self::NobodyToAsk => (Refused, "nobody_to_ask",
                "The moderator has nobody to ask.".into(),
                hint!["Put it to the seats with ", Say.of(room), "."]),
            Self::NoRequest(named) => (Refused, "no_request",
                named.map_or("No request is open.".into(), |seq| format!("Entry {seq} is not an open request.")),
                meeting.request.map_or("One lasts until it is answered, for ten minutes at most, and ends with its turn.".into(),
                    |open| format!("The open one is #{}.", open.seq)).into()),
            Self::NothingToAllow(seq) => (Refused, "nothing_to_allow",
                format!("Entry {seq} is a question."),
                "Reply to it, or refuse it.".into()),
            Self::LastSeat => (Refused, "last_seat",
                "The last seat stays.".into(),
                hint!["Add another first, or close the room with ", End.of(room), "."]),
            Self::NotASeat => (Refused, "not_a_seat",
                format!("{moderator} is the moderator, and cannot be removed."),
                format!("Name one of the seats: {}.", list(&meeting.seats)).into()),
            Self::OnlyASeat => (Refused, "not_a_seat",
                format!("{moderator} is the moderator, and that is for a seat."),
                format!("Name one of the seats: {}.", list(&meeting.seats)).into()),
            Self::BlindRound => (Refused, "blind_round",
                "A blind round is under way.".into(),
                hint!["Let it finish first; ", Skip.of(room), " moves it on."]),
            Self::PollOpen => (Refused, "poll_open",
                format!("A poll is open, with the options {}.", options()),
                hint![Run(Vote.of(room)), ", or abstain with ", Pass.of(room), "."]),
            Self::NoPoll => (Refused, "no_poll",
                "This turn is not part of a poll.".into(),
                hint!["Answer with ", Say.of(room), "."]),
            Self::NoNominating => (Refused, "no_nominating",
                format!("The order in {room} is {}, so the holder does not pick who is next.", meeting.order),
                hint!["Leave out ", Remedy::flag("next"), ". It is for rooms made with `--order nominated`."]),
            Self::NotANominee(name) => (Refused, "not_a_nominee",
                format!("{name} cannot be next."),
                match meeting.nominees() {
                    [] => hint!["Leave out ", Remedy::flag("next"), format!(": the floor goes to {}.", meeting.next())],
                    nominees => format!("Pick a seat that has not had its turn: {}.", list(nominees)).into(),
                }),
            Self::UnknownOption(option) => (Usage, "unknown_option",
                format!("`{option}` is not an option in this poll."),
                format!("{}The options are {}.", did_you_mean(option, meeting.poll().iter().flat_map(|poll| &poll.options).map(String::as_str)), options()).into()),
            Self::NoSuchEntry(seq) if (1..=*head).contains(seq) => (Refused, "blind_round",
                format!("Entry {seq} is sealed."),
                "It opens when the blind round is over.".into()),
            Self::NoSuchEntry(seq) => (Usage, "no_such_entry",
                format!("{room} has no entry {seq}; its entries go from 1 to {head}."),
                hint!["Find the number with ", ReadAll.of(room), "."]),
            Self::CannotRetry(seq) => (Usage, "cannot_retry",
                format!("Entry {seq} cannot be tried again in that way."),
                "A retry is of a seat's message, pass or skip, and not by the moderator. Your own message can be amended; a poll or a summary can be asked for anew.".into()),
            Self::CannotAmend(seq) => (Usage, "cannot_amend",
                format!("Entry {seq} is no message of yours."),
                "Only its author can amend a message. The moderator can retry a seat's.".into()),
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
    let hint = "Add `--as NAME`, or set SUBSTRATE_AS. If you made the room and gave no name, \
                you are there under your login name.";
    Problem::usage("no_name", "This needs to know who you are.", hint)
}
