//! `verify` and `repair`. Repair never rewrites what someone said, and never drops an entry.

use serde::Serialize;
use substrate_kernel::Problem;
use substrate_rooms::{Checkpoint, Damage, Error, Lock, Name, Room};

use crate::{Space, State, edited, file_problem, store};

#[derive(Debug, Serialize)]
pub struct Verified {
    pub room: Name,
    pub ok: bool,
    pub entries: u64,
    /// It vouches for the whole history, so it is the value to note down elsewhere.
    pub hash: String,
}

#[derive(Debug, Serialize)]
pub struct Repair {
    pub room: Name,
    pub entries: u64,
    /// `room.yaml` was written again.
    pub restored: bool,
    /// The room that the other side of a merge was moved to.
    pub fork: Option<Name>,
}

impl Space {
    /// Checks every entry against the chain and the floor rules, and then the checkpoint.
    pub fn verify(&self, room: &str) -> Result<Verified, Problem> {
        let room = self.room(room)?;
        let checkpoint = room.checkpoint();
        let state = whole(&room, checkpoint.as_ref().ok()).map_err(file_problem)?;
        match checkpoint.map_err(file_problem)? {
            Checkpoint::Edited(fields) => return Err(edited::problem(&room, &fields, &state)),
            // Someone may have mended the digest as well.
            Checkpoint::Sound(fields)
                if fields.get("head_hash").is_some_and(|hash| *hash == *state.head_hash) =>
            {
                if fields != store::to_fields(&state) {
                    return Err(edited::problem(&room, &fields, &state));
                }
            }
            _ => _ = store::current(&room),
        }
        Ok(Verified {
            room: room.name().clone(),
            ok: true,
            entries: state.meeting.head,
            hash: state.head_hash,
        })
    }

    /// Untangles a merge, and writes the checkpoint again. Changed or missing entries it only reports.
    pub fn repair(&self, room: &str) -> Result<Repair, Problem> {
        let room = self.room(room)?;
        let lock = room.lock().map_err(file_problem)?;
        self.repair_locked(&room, &lock).map_err(file_problem)
    }

    fn repair_locked(&self, room: &Room, lock: &Lock) -> Result<Repair, Error> {
        let checkpoint = room.checkpoint().ok();
        let (state, fork) = match whole(room, checkpoint.as_ref()) {
            Err(Error::Damaged { seq, damage: Damage::Conflict, .. }) => {
                let divergence = room.divergence(seq)?;
                let fork = self.fork_theirs(room, &divergence)?;
                lock.keep_ours(&divergence)?;
                (whole(room, None)?, Some(fork))
            }
            state => (state?, None),
        };
        let restored = checkpoint != Some(Checkpoint::Sound(store::to_fields(&state)));
        room.sync()?;
        store::save(lock, &state)?;
        lock.sweep();
        Ok(Repair { room: room.name().clone(), entries: state.meeting.head, restored, fork })
    }
}

/// The fold of all entries, which must reach as far as a sound checkpoint says.
fn whole(room: &Room, checkpoint: Option<&Checkpoint>) -> Result<State, Error> {
    let promised = match checkpoint {
        Some(Checkpoint::Sound(fields)) => store::head_of(fields),
        _ => 0,
    };
    store::fold(room, room.last_seq()?.max(promised.min(u32::MAX.into())))
}
