//! Forks: a new room with another's history up to some entry, and where two rooms part.

use serde::Serialize;
use substrate_durable as durable;
use substrate_kernel::{Class, Problem, Remedy, hint};
use substrate_rooms::{
    AttachmentFile, Condition, Divergence, EntryFile, Error, Histories, Name, Room,
};

use crate::storage::redaction::{Redacted, Redaction};
use crate::storage::store::{Loaded, Trust};
use crate::storage::{attachments, reading, store};
use crate::{
    Details, Entry, Origin, Query, Refusal, Restart, Seat, Space, Status, Time, file_problem,
    transcript,
};

/// How far two rooms tell the same story.
#[derive(Debug, Serialize)]
pub struct CommonHistory {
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
        let origin = self.origin_of_fork(&room, at, reader.as_ref())?;
        let history = with_attachments(&room, room.entries(1, origin.seq));
        self.copy(new, &origin, history).map_err(file_problem)?;
        self.seat(new, reader)?.status()
    }

    /// As `fork`, with some texts blanked.
    pub fn fork_redacted(
        &self,
        room: &str,
        new: &Name,
        at: Option<u64>,
        reader: Option<Name>,
        redaction: &Redaction,
    ) -> Result<(Status, Redacted), Problem> {
        let room = self.room(room)?;
        let origin = self.origin_of_fork(&room, at, reader.as_ref())?;
        let found = redaction.rehearse(&room, origin.seq)?;
        let blanked = with_attachments(&room, room.entries(1, origin.seq)).map(|copy| {
            let (mut file, mut attached) = copy?;
            redaction.apply(&mut file, &mut attached);
            Ok((file, attached))
        });
        let origin = Origin { redacted: found.places, ..origin };
        self.copy(new, &origin, blanked).map_err(file_problem)?;
        Ok((self.seat(new, reader)?.status()?, found))
    }

    /// The first of `ROOM-WORD`, `ROOM-WORD-2` and so on that no room has.
    pub fn free_name(&self, room: &Name, word: &str) -> Result<Name, Problem> {
        let is_taken = |name: &Name| self.files.room_or_spares(name).is_ok();
        let free = names_after(room, word).find(|name| !name.as_ref().is_ok_and(is_taken));
        free.expect("the names never end").map_err(file_problem)
    }

    /// Fails if the room can't be forked there.
    fn origin_of_fork(
        &self,
        room: &Room,
        at: Option<u64>,
        reader: Option<&Name>,
    ) -> Result<Origin, Problem> {
        let (at, meeting) = match (at, store::current(room)) {
            (at, Ok(state)) => (at.unwrap_or(state.meeting.head), state.meeting),
            (Some(at), Err(Error::Damaged { .. })) => {
                (at, store::fold(room, at.max(1)).map_err(file_problem)?.meeting)
            }
            (_, Err(error)) => return Err(file_problem(error)),
        };
        if !(1..=meeting.head).contains(&at) {
            return Err(Refusal::NoSuchEntry(at).explain(room.name(), &meeting));
        }
        if let Some(seq) =
            reading::first_withheld(room, &meeting, reader, 1, at).map_err(file_problem)?
        {
            let message = format!("Entry {seq} is withheld until the blind round is over.");
            let at = Remedy::Flag { name: "at".into(), value: Some((seq - 1).to_string()) };
            let hint = hint!["Fork before it, with ", at, ", or as the moderator."];
            return Err(Problem::new(Class::Refused, "blind_round", message, hint));
        }
        // An entry whose front matter is lost can't be copied, and is refused here.
        let then = store::fold_with(room, at, Trust::Any).map_err(file_problem)?.meeting;
        let [first, last] =
            [1, at].map(|seq| room.entry_or_marked(seq, None).map_err(file_problem));
        let mut origin = origin_at(room, Some(first?), at, last?.hash).map_err(file_problem)?;
        if then.budget_ends().is_some() {
            origin.restarts.retain(|restart| restart.seq != at);
            origin.restarts.push(Restart { seq: at, at: origin.forked });
        }
        Ok(origin)
    }

    /// Gives a history that parts from `room`'s a room of its own, or adds to the one that an
    /// earlier repair gave it. Returns that room's name, and whether anything had to be written.
    pub(crate) fn fork_other(
        &self,
        room: &Room,
        histories: &Histories,
        other: &Divergence,
    ) -> Result<(Name, bool), Error> {
        let first = histories.own_entries(other.common.min(1)).next().transpose()?;
        let origin = origin_at(room, first, other.common, histories.hash_at(other.common).into())?;
        let mut names = names_after(room.name(), "fork");
        loop {
            let name = names.next().expect("the names never end")?;
            let history =
                histories.own_entries(other.common).chain(other.entries.iter().cloned().map(Ok));
            match self.copy(&name, &origin, with_attachments(room, history)) {
                Err(Error::RoomExists { .. }) => {}
                copied => return copied.map(|()| (name, true)),
            }
            if let Some(has_grown) = complete(room, &self.files.room(&name)?, &origin, other)? {
                return Ok((name, has_grown));
            }
        }
    }

    /// The first entry gains the origin, so the chain is made anew from there.
    fn copy(
        &self,
        new: &Name,
        origin: &Origin,
        history: impl Iterator<Item = Result<(EntryFile, Vec<AttachmentFile>), Error>>,
    ) -> Result<(), Error> {
        let mut origin = Some(serde_json::to_value(origin).expect("an origin is JSON"));
        let mut previous = String::new();
        let resealed = history.map(|copy| {
            let (EntryFile { mut fields, body, condition, .. }, attached) = copy?;
            fields.extend(origin.take().map(|origin| ("origin".to_owned(), origin)));
            // A new hash must not vouch for what the old one did not.
            if matches!(condition, Condition::Altered | Condition::Unchecked) {
                fields.insert("unverified".into(), true.into());
            }
            let file = EntryFile::seal(&previous, fields, body);
            previous.clone_from(&file.hash);
            Ok((file, attached))
        });
        store::begin(&self.files.create_room(new, resealed)?)
    }
}

fn with_attachments(
    room: &Room,
    history: impl Iterator<Item = Result<EntryFile, Error>>,
) -> impl Iterator<Item = Result<(EntryFile, Vec<AttachmentFile>), Error>> {
    history.map(|file| {
        let file = file?;
        let attached = attachments::of_entry(room, &file);
        Ok((file, attached))
    })
}

fn names_after(room: &Name, word: &str) -> impl Iterator<Item = Result<Name, Error>> {
    let stem: String = room.as_str().chars().take(50).collect();
    (1_u64..).map(move |number| match number {
        1 => format!("{stem}-{word}").parse(),
        _ => format!("{stem}-{word}-{number}").parse(),
    })
}

/// Adds to `fork` what it lacks of `other`, and says whether there was any. `None` if it has
/// another history.
fn complete(
    from: &Room,
    fork: &Room,
    origin: &Origin,
    other: &Divergence,
) -> Result<Option<bool>, Error> {
    let lock = fork.lock()?;
    let Ok(Loaded { state, .. }) = store::load(fork) else { return Ok(None) };
    let (held, lacking) = other.entries.split_at(
        other.entries.len().min(state.meeting.head.saturating_sub(other.common) as usize),
    );
    let told = |mut file: EntryFile| {
        file.fields.shift_remove("origin");
        (file.fields, file.body)
    };
    let is_copied = |entry: &EntryFile| {
        fork.entry_or_marked(entry.seq(), None).is_ok_and(|copy| told(copy) == told(entry.clone()))
    };
    let has_origin = state.meeting.origin.is_some_and(|it| it.hash == origin.hash);
    if !has_origin || held.is_empty() || !held.iter().all(is_copied) {
        return Ok(None);
    }
    let mut previous = state.head_hash;
    for entry in lacking {
        let file = EntryFile::seal(&previous, entry.fields.clone(), entry.body.clone());
        attachments::of_entry(from, entry).iter().try_for_each(|it| lock.add_attachment(it))?;
        lock.append(&file, &previous)?;
        previous = file.hash;
    }
    if !lacking.is_empty() {
        store::save(&lock, &store::load(fork)?.state)?;
    }
    // The repair that made it may have been cut short before it synced.
    durable::sync(durable::folder_of(fork.path())).map_err(Error::from)?;
    Ok(Some(!lacking.is_empty()))
}

/// The restarts of `room`'s own origin, which its `first` entry has, are kept, as its later entries
/// were timed by them.
fn origin_at(
    room: &Room,
    first: Option<EntryFile>,
    seq: u64,
    hash: String,
) -> Result<Origin, Error> {
    let first = first.map(|file| Entry::from_file(room, file)).transpose()?;
    let earlier = first.and_then(|first| first.details.origin().cloned());
    let mut restarts = earlier.map(|origin| origin.restarts).unwrap_or_default();
    restarts.retain(|restart| restart.seq <= seq);
    Ok(Origin { room: room.name().clone(), seq, hash, forked: Time::now(), restarts, redacted: 0 })
}

impl CommonHistory {
    pub fn of(left: &dyn Seat, right: &dyn Seat) -> Result<Self, Problem> {
        let story = |seat| {
            transcript(seat, Query::after(0).with_passes(true)).map(|entry| {
                let mut entry = Entry { hash: String::new(), ..entry? };
                if let Details::Open(opening) = &mut entry.details {
                    opening.origin = None;
                }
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
