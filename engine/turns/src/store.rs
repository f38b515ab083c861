//! A room's state from its files: the checkpoint, checked against the head entry, and then any
//! entries after it. The cost does not depend on the room's length unless the checkpoint is lost.

use serde::Deserialize;
use serde_json::Value;
use substrate_rooms::{Checkpoint, Damage, Error, Fields, Lock, Room};

use crate::{Entry, State};

pub(crate) struct Loaded {
    pub state: State,
    pub checkpoint: Saved,
}

/// What `room.yaml` turned out to be.
pub(crate) enum Saved {
    Current,
    Outdated,
    Edited(Fields),
}

/// Every entry that the state covers is on disk when this returns.
pub(crate) fn load(room: &Room) -> Result<Loaded, Error> {
    let (saved, mut checkpoint) = match room.checkpoint()? {
        Checkpoint::Sound(fields) => (borne_out(room, &fields)?, Saved::Current),
        Checkpoint::Edited(fields) => (None, Saved::Edited(fields)),
        Checkpoint::Absent => (None, Saved::Outdated),
    };
    let saved_head = saved.as_ref().map(|state| state.meeting.head);
    let mut state = saved.map_or_else(|| fold(room, room.last_seq()?), Ok)?;
    catch_up(room, &mut state)?;
    if saved_head != Some(state.meeting.head) {
        room.sync()?;
        if let Saved::Current = checkpoint {
            checkpoint = Saved::Outdated;
        }
    }
    Ok(Loaded { state, checkpoint })
}

/// For readers, who also bring the checkpoint up to date when nobody else is writing.
pub(crate) fn current(room: &Room) -> Result<State, Error> {
    let Loaded { state, checkpoint } = load(room)?;
    if let Saved::Outdated = checkpoint
        && let Some(lock) = room.try_lock()
        && !room.has_entry(state.meeting.head + 1)
    {
        // A room on a read-only disk can still be read.
        let _ = save(&lock, &state);
    }
    Ok(state)
}

pub(crate) fn save(lock: &Lock, state: &State) -> Result<(), Error> {
    lock.save_checkpoint(to_fields(state))
}

pub(crate) fn to_fields(state: &State) -> Fields {
    match serde_json::to_value(state) {
        Ok(Value::Object(fields)) => fields,
        _ => unreachable!("a state is a JSON object"),
    }
}

/// The last entry that a checkpoint claims to cover.
pub(crate) fn head_of(fields: &Fields) -> u64 {
    fields.get("head").and_then(Value::as_u64).unwrap_or_default()
}

/// `None` when the checkpoint is of another history, as after a merge.
fn borne_out(room: &Room, fields: &Fields) -> Result<Option<State>, Error> {
    let saved = State::deserialize(fields).ok().filter(State::is_plausible);
    let Some(saved) = saved else { return Ok(None) };
    let head = saved.meeting.head;
    let last = room.hash_at(head - 1).and_then(|previous| room.entry(head, &previous));
    match last {
        Ok(last) => Ok((last.hash == saved.head_hash).then_some(saved)),
        // Damage at the end often begins earlier, and its beginning is what must be mended.
        Err(error) => Err(fold(room, head).err().unwrap_or(error)),
    }
}

fn catch_up(room: &Room, state: &mut State) -> Result<(), Error> {
    loop {
        let next = state.meeting.head + 1;
        // Looking one further finds a gap, which a write would otherwise fill with another history.
        if !room.has_entry(next) && !room.has_entry(next + 1) {
            return Ok(());
        }
        let entry = Entry::from_file(room, room.entry(next, &state.head_hash)?)?;
        replay(room, state, entry)?;
    }
}

/// The state after entry `last`, from the entries alone, each checked.
pub(crate) fn fold(room: &Room, last: u64) -> Result<State, Error> {
    let mut state = None;
    let keep = |file| {
        let mut entry = Entry::from_file(room, file)?;
        // Of any body but a poll's question, the rules ask only whether there is one.
        if entry.kind != crate::Kind::Poll && entry.body.len() > 1024 {
            entry.body = "…".into();
        }
        Ok(entry)
    };
    room.scan(last, keep, |entry| match &mut state {
        Some(state) => replay(room, state, entry),
        None => {
            let opened = State::open(&entry).map_err(|refusal| refusal.explain_anywhere().message);
            state = Some(opened.map_err(|why| unlawful(room, 1, why))?);
            Ok(())
        }
    })?;
    state.ok_or_else(|| room.damaged(1, Damage::Missing))
}

fn replay(room: &Room, state: &mut State, mut entry: Entry) -> Result<(), Error> {
    let stepped = state.step(&mut entry);
    stepped.map_err(|refusal| {
        unlawful(room, entry.seq, refusal.explain(room.name(), &state.meeting).message)
    })
}

fn unlawful(room: &Room, seq: u64, why: String) -> Error {
    room.damaged(seq, Damage::Unlawful(why.trim_end_matches('.').into()))
}

/// The entries of a range in order, each checked.
pub(crate) fn entries(
    room: &Room,
    first: u64,
    last: u64,
) -> impl Iterator<Item = Result<Entry, Error>> + '_ {
    room.entries(first, last).map(|file| Entry::from_file(room, file?))
}

pub(crate) fn entry(room: &Room, seq: u64) -> Result<Entry, Error> {
    Entry::from_file(room, room.entry(seq, &room.hash_at(seq - 1)?)?)
}
