//! A room's state from its files: the checkpoint, checked against the head entry, and then any
//! entries after it. The cost does not depend on the room's length unless the checkpoint is lost.

use serde::Deserialize;
use serde_json::Value;
use substrate_rooms::{
    Checkpoint, Condition, Damage, EntryFile, Error, Fields, HeadPosition, Lock, Room,
};

use crate::storage::rewound;
use crate::{Entry, State};

/// A reader that had to replay more entries than this saves the next one the trouble.
const FEW_ENTRIES: u64 = 16;

pub(crate) struct Loaded {
    pub state: State,
    pub checkpoint: Saved,
    pub standing: HeadPosition,
    /// How many entries no checkpoint covered.
    replayed: u64,
}

/// What `room.yaml` turned out to be.
#[derive(PartialEq)]
pub(crate) enum Saved {
    Current,
    /// Sound, but not of the last entry.
    Outdated,
    Absent,
    Edited(Fields),
}

/// Which entries a state may be made from.
#[derive(Clone, Copy)]
pub(crate) enum Trust {
    /// Only those whose files are intact.
    Files,
    /// Also the spare copies of altered ones. So an edit grants nothing.
    Spares,
    /// Also altered ones, as they stand.
    Any,
}

/// Every entry that the state covers is on disk when this returns.
pub(crate) fn load(room: &Room) -> Result<Loaded, Error> {
    let (mut saved, mut checkpoint) = match room.checkpoint()? {
        Checkpoint::Sound(fields) => match borne_out(room, &fields) {
            Ok(saved) => (saved, Saved::Outdated),
            // Damage at the end often begins earlier, and its beginning is what must be mended.
            Err(error) => return Err(fold(room, head_of(&fields)).err().unwrap_or(error)),
        },
        Checkpoint::Edited(fields) => (None, Saved::Edited(fields)),
        Checkpoint::Absent => (None, Saved::Absent),
    };
    let head = |saved: &Option<State>| saved.as_ref().map_or(0, |state| state.meeting.head);
    let (tracked, is_last) = (head(&saved), saved.as_ref().is_some_and(|it| !has_more(room, it)));
    if !is_last && let Some(fields) = room.private_checkpoint().filter(|it| head_of(it) > tracked) {
        saved = borne_out(room, &fields).ok().flatten().or(saved);
    }
    let covered = head(&saved);
    let mut state = saved.map_or_else(|| fold(room, room.last_seq()?), Ok)?;
    if is_last {
        checkpoint = Saved::Current;
    } else {
        catch_up(room, &mut state)?;
    }
    let replayed = state.meeting.head - covered;
    if replayed > 0 {
        room.sync()?;
    }
    let standing = room.head_position(state.meeting.head, &state.head_hash);
    Ok(Loaded { state, checkpoint, standing, replayed })
}

/// For readers, who write no file that git could track. A rewound room is given as paused.
pub(crate) fn current(room: &Room) -> Result<State, Error> {
    let Loaded { mut state, standing, replayed, checkpoint } = load_settled(room)?;
    // A watch fires in the middle of a project's deletion, which a new file would make fail.
    let is_due =
        checkpoint == Saved::Outdated || checkpoint == Saved::Absent && !room.was_watched();
    let may_save = is_due && room.git().is_none();
    if (may_save || matches!(standing, HeadPosition::Beyond(_)) || replayed > FEW_ENTRIES)
        && let Some(lock) = room.try_lock()
        && !has_more(room, &state)
    {
        if let HeadPosition::Beyond(known) = standing {
            lock.adopt(known, state.meeting.head, &state.head_hash);
        }
        // A room on a read-only disk can still be read.
        let is_saved = may_save && save(&lock, &state).is_ok();
        if !is_saved && replayed > FEW_ENTRIES {
            lock.save_private_checkpoint(to_fields(&state));
        }
    }
    if standing == HeadPosition::Rewound {
        rewound::show_paused(&mut state);
    }
    Ok(state)
}

/// Git changes files one at a time, and what lies between is no state of the room's.
fn load_settled(room: &Room) -> Result<Loaded, Error> {
    let mut has_failed = false;
    loop {
        let loaded = load(room);
        let is_passing = match &loaded {
            Ok(Loaded { standing: HeadPosition::Latest, .. }) => false,
            Ok(it) => {
                room.git().is_some_and(|git| git.wait_until_idle()) || has_more(room, &it.state)
            }
            // Git may have finished just now, so this takes a second try in any case.
            Err(_) => room.git().is_some_and(|git| {
                git.wait_until_idle() || !std::mem::replace(&mut has_failed, true)
            }),
        };
        if !is_passing {
            return loaded;
        }
    }
}

/// Writes the first checkpoint of a room that was just made.
pub(crate) fn begin(room: &Room) -> Result<(), Error> {
    let lock = room.lock()?;
    // The entries can give it again.
    load(room).map(|loaded| _ = save(&lock, &loaded.state))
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
    // An altered entry will do, as the state is not made from it.
    let last = room.entry_or_marked(saved.meeting.head, None)?;
    Ok((last.hash == saved.head_hash).then_some(saved))
}

/// Looking one further finds a gap, which a write would otherwise fill with another history.
fn has_more(room: &Room, state: &State) -> bool {
    room.has_entry(state.meeting.head + 1) || room.has_entry(state.meeting.head + 2)
}

fn catch_up(room: &Room, state: &mut State) -> Result<(), Error> {
    while has_more(room, state) {
        let file = room.entry_or_marked(state.meeting.head + 1, Some(&state.head_hash))?;
        replay(room, state, trusted(room, file, Trust::Spares)?)?;
    }
    Ok(())
}

fn trusted(room: &Room, file: EntryFile, trust: Trust) -> Result<Entry, Error> {
    match (file.condition, trust) {
        (Condition::Intact, _) | (Condition::FromSpare, Trust::Spares | Trust::Any) => {}
        (_, Trust::Any) if Entry::deserialize(&file.fields).is_ok() => {}
        _ => {
            let unreadable = room.unchecked_entry(file.seq()).err();
            return Err(unreadable.unwrap_or(room.damaged(file.seq(), Damage::Changed)));
        }
    }
    Entry::from_file(room, file)
}

/// The state after entry `last`, from the entries alone, each checked.
pub(crate) fn fold(room: &Room, last: u64) -> Result<State, Error> {
    fold_with(room, last, Trust::Spares)
}

pub(crate) fn fold_with(room: &Room, last: u64, trust: Trust) -> Result<State, Error> {
    fold_and_visit(room, last, trust, |_| {})
}

/// `visit` gets each entry, but not its long body.
pub(crate) fn fold_and_visit(
    room: &Room,
    last: u64,
    trust: Trust,
    mut visit: impl FnMut(&Entry),
) -> Result<State, Error> {
    let mut state = None;
    let keep = |file| {
        let mut entry = trusted(room, file, trust)?;
        // Of any body but a poll's question, the rules ask only whether there is one.
        if entry.kind() != crate::Kind::Poll && entry.body.len() > 1024 {
            entry.body = "…".into();
        }
        Ok(entry)
    };
    room.scan(last, keep, |entry| {
        visit(&entry);
        if let Some(state) = &mut state {
            return replay(room, state, entry);
        }
        let opened = State::open(&entry).map_err(|refusal| refusal.explain_anywhere().message);
        state = Some(opened.map_err(|why| unlawful(room, 1, why))?);
        Ok(())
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

/// The entries of a range in order, each checked, and marked if it was altered.
pub(crate) fn entries(
    room: &Room,
    first: u64,
    last: u64,
) -> impl Iterator<Item = Result<Entry, Error>> + '_ {
    room.entries(first, last).map(|file| Entry::from_file(room, file?))
}

pub(crate) fn entry(room: &Room, seq: u64) -> Result<Entry, Error> {
    Entry::from_file(room, room.entry_or_marked(seq, None)?)
}
