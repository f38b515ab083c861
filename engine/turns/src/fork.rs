//! Forks: a new room with another's history up to some entry, and where two rooms part.

use serde::Serialize;
use substrate_kernel::{Class, Problem};
use substrate_rooms::{Divergence, EntryFile, Error, Name, Room};
use substrate_text::durable;

use crate::{
    Entry, Origin, Query, Refusal, Restart, Seat, Space, Status, Time, file_problem, reading,
    store, transcript,
};

/// How far two rooms tell the same story.
#[derive(Debug, Serialize)]
pub struct Parting {
    /// The last entry that is the same in both; 0 when even their openings differ.
    pub common: u64,
}

impl Space {
    /// Copies `room` up to entry `at`, by default its last. Damage after that entry does not matter.
    pub fn fork(
        &self,
        room: &str,
        new: &Name,
        at: Option<u64>,
        reader: Option<Name>,
    ) -> Result<Status, Problem> {
        let room = self.room(room)?;
        let (at, meeting) = match (at, store::current(&room)) {
            (at, Ok(state)) => (at.unwrap_or(state.meeting.head), state.meeting),
            (Some(at), Err(Error::Damaged { .. })) => {
                (at, store::fold(&room, at.max(1)).map_err(file_problem)?.meeting)
            }
            (_, Err(error)) => return Err(file_problem(error)),
        };
        if !(1..=meeting.head).contains(&at) {
            return Err(Refusal::NoSuchEntry(at).explain(room.name(), &meeting));
        }
        if let Some(seq) = reading::first_withheld(&room, &meeting, reader.as_ref(), 1, at)
            .map_err(file_problem)?
        {
            let message = format!("Entry {seq} is withheld until the blind round is over.");
            let hint = format!("Fork before it, with `--at {}`, or as the moderator.", seq - 1);
            return Err(Problem::new(Class::Refused, "blind_round", message, hint));
        }
        let then = match meeting {
            now if now.head == at => now,
            _ => store::fold(&room, at).map_err(file_problem)?.meeting,
        };
        let mut origin = origin_at(&room, at).map_err(file_problem)?;
        if then.budget_ends().is_some() {
            origin.restarts.retain(|restart| restart.seq != at);
            origin.restarts.push(Restart { seq: at, at: origin.forked });
        }
        self.copy(new, &origin, room.entries(1, at)).map_err(file_problem)?;
        self.seat(new, reader)?.status()
    }

    /// Gives the other side of a merge a room of its own, and returns its name.
    pub(crate) fn fork_theirs(&self, room: &Room, divergence: &Divergence) -> Result<Name, Error> {
        let stem: String = room.name().as_str().chars().take(50).collect();
        let mut attempt = 1;
        loop {
            let name: Name = if attempt == 1 {
                format!("{stem}-fork")
            } else {
                format!("{stem}-fork-{attempt}")
            }
            .parse()?;
            let history =
                room.entries(1, divergence.common).chain(divergence.theirs.iter().cloned().map(Ok));
            match self.copy(&name, &origin_at(room, divergence.common)?, history) {
                Err(Error::RoomExists { .. }) if self.has_theirs(&name, room, divergence) => {
                    return Ok(name);
                }
                Err(Error::RoomExists { .. }) => attempt += 1,
                copied => return copied.map(|()| name),
            }
        }
    }

    /// Whether `fork` is what an earlier repair made before it was cut short.
    fn has_theirs(&self, fork: &Name, room: &Room, divergence: &Divergence) -> bool {
        let Ok(fork) = self.files.room(fork) else { return false };
        let origin = store::current(&fork).ok().and_then(|state| state.meeting.origin);
        let is_copied = |theirs: &EntryFile| {
            let copy = fork.unchecked_entry(theirs.seq());
            copy.is_ok_and(|copy| (&copy.fields, &copy.body) == (&theirs.fields, &theirs.body))
        };
        origin
            .is_some_and(|origin| room.hash_at(divergence.common).is_ok_and(|it| it == origin.hash))
            && divergence.theirs.iter().all(is_copied)
            && durable::sync(durable::folder_of(fork.path())).is_ok()
    }

    /// The first entry gains the origin, so the chain is made anew from there.
    fn copy(
        &self,
        new: &Name,
        origin: &Origin,
        history: impl Iterator<Item = Result<EntryFile, Error>>,
    ) -> Result<(), Error> {
        let mut origin = Some(serde_json::to_value(origin).expect("an origin is JSON"));
        let mut previous = String::new();
        let resealed = history.map(|file| {
            let EntryFile { mut fields, body, .. } = file?;
            fields.extend(origin.take().map(|origin| ("origin".to_owned(), origin)));
            let file = EntryFile::seal(&previous, fields, body);
            previous.clone_from(&file.hash);
            Ok(file)
        });
        store::current(&self.files.create_room(new, resealed)?).map(drop)
    }
}

/// The restarts of `room`'s own origin are kept, as its later entries were timed by them.
fn origin_at(room: &Room, seq: u64) -> Result<Origin, Error> {
    let earlier = if seq == 0 { None } else { store::entry(room, 1)?.details.origin };
    let mut restarts = earlier.map(|origin| origin.restarts).unwrap_or_default();
    restarts.retain(|restart| restart.seq <= seq);
    let (hash, forked) = (room.hash_at(seq)?, Time::now());
    Ok(Origin { room: room.name().clone(), seq, hash, forked, restarts })
}

impl Parting {
    pub fn of(left: &dyn Seat, right: &dyn Seat) -> Result<Self, Problem> {
        let story = |seat| {
            transcript(seat, Query::after(0).with_passes(true)).map(|entry| {
                let mut entry = Entry { hash: String::new(), ..entry? };
                entry.details.origin = None;
                Ok::<_, Problem>(entry)
            })
        };
        let mut common = 0;
        for (left, right) in story(left).zip(story(right)) {
            if left? != right? {
                break;
            }
            common += 1;
        }
        Ok(Self { common })
    }
}
