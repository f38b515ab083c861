//! `verify` and `repair`. Repair never changes what someone said, and never drops an entry.

use std::path::Path;

use serde::Serialize;
use substrate_kernel::Problem;
use substrate_rooms::{Checkpoint, Damage, Error, HeadPosition, Histories, Lock, Name, Room};

use crate::storage::attachments::Audit;
use crate::storage::store::Trust;
use crate::storage::{edited, store};
use crate::{Space, State, file_problem, parse_name};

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
    /// The first of `forks`.
    pub fork: Option<Name>,
    /// The rooms that other histories were moved to.
    pub forks: Vec<Name>,
    /// The entries whose files or attachments were altered, in conflict or gone, and are as
    /// written again.
    pub rewritten: Vec<u64>,
    /// The room that has the person's own history, where that is known: `room`, or one of `forks`.
    #[serde(skip)]
    pub yours: Option<Name>,
    /// Git is in the middle of a merge or a rebase.
    #[serde(skip)]
    pub git_is_unfinished: bool,
    /// Another repair would bring back entries that were removed.
    #[serde(skip)]
    pub has_more: bool,
}

impl Space {
    /// Checks every entry against the chain and the floor rules, its attachments, and the checkpoint.
    pub fn verify(&self, room: &str) -> Result<Verified, Problem> {
        let room = self.room(room)?;
        let checkpoint = room.checkpoint();
        let state = whole(&room, checkpoint.as_ref().ok()).map_err(file_problem)?;
        match checkpoint.map_err(file_problem)? {
            Checkpoint::Edited(fields) => return Err(edited::problem(&room, &fields, &state)),
            // Someone may have mended the digest as well.
            Checkpoint::Sound(fields)
                if fields.get("head_hash").is_some_and(|hash| *hash == *state.head_hash)
                    && fields != store::to_fields(&state) =>
            {
                return Err(edited::problem(&room, &fields, &state));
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

    /// As `find`, but makes the space again if it is gone and `room` can be brought back.
    pub fn find_to_repair(from: &Path, room: &str) -> Result<Self, Problem> {
        let (found, name) = (Self::find(from), parse_name(room)?);
        match substrate_rooms::Space::project_that_had(from, &name) {
            Some(project) if !found.as_ref().is_ok_and(|it| it.room(room).is_ok()) => {
                Self::init(&project)
            }
            _ => found,
        }
    }

    /// Untangles a merge, restores altered entries, and writes the checkpoint again. In a room that
    /// needs none of that, it brings back the entries that were removed.
    pub fn repair(&self, room: &str) -> Result<Repair, Problem> {
        let room = self.files.room_to_repair(&parse_name(room)?).map_err(file_problem)?;
        let lock = room.lock().map_err(file_problem)?;
        self.repair_locked(&room, &lock).map_err(file_problem)
    }

    fn repair_locked(&self, room: &Room, lock: &Lock) -> Result<Repair, Error> {
        let checkpoint = room.checkpoint().ok();
        let promised = match &checkpoint {
            Some(Checkpoint::Sound(fields)) => Some(store::head_of(fields))
                .zip(fields.get("head_hash").and_then(|hash| hash.as_str())),
            _ => None,
        };
        let mut histories = room.histories(promised)?;
        // Whoever came to mend something else has not asked for them, and git may yet bring them.
        let git_is_unfinished = room.git().is_some_and(|git| git.is_unfinished());
        let is_edited = matches!(checkpoint, None | Some(Checkpoint::Edited(_)));
        let has_other_work = !histories.is_untangled() || is_edited;
        if histories.head() == 0 || !has_other_work && !git_is_unfinished {
            histories.add_removed();
        }
        if histories.head() == 0 {
            // So that a failure leaves no empty room.
            let _ = std::fs::remove_dir(room.entries_path());
            return Err(room.damaged(1, Damage::Missing));
        }
        if histories.is_untangled() {
            histories.add_overwritten();
        }
        let (mut forks, mut yours) =
            (Vec::new(), histories.had_conflict.then(|| room.name().clone()));
        for divergence in histories.divergences() {
            let (fork, is_news) = self.fork_other(room, &histories, &divergence)?;
            yours = yours.or(divergence.was_here.then(|| fork.clone()));
            forks.extend(Some(fork).filter(|_| is_news || !histories.is_untangled()));
        }
        lock.keep_own(&histories)?;

        let mut audit = Audit::default();
        let state = mended_state(room, &histories, &mut audit)?;
        let restored = checkpoint != Some(Checkpoint::Sound(store::to_fields(&state)));
        store::save(lock, &state)?;
        let mut rewritten = [histories.rewritten(), audit.restore(lock)?].concat();
        rewritten.sort_unstable();
        rewritten.dedup();
        lock.sweep();
        if let Some(seq) = histories.beyond_repair.first() {
            return Err(room.damaged(*seq, Damage::NoCopy));
        }
        audit.result(room)?;
        let is_rewound =
            room.head_position(state.meeting.head, &state.head_hash) == HeadPosition::Rewound;
        Ok(Repair {
            room: room.name().clone(),
            entries: state.meeting.head,
            restored,
            fork: forks.first().cloned(),
            has_more: is_rewound && has_other_work && !git_is_unfinished && forks.is_empty(),
            forks,
            yours,
            rewritten,
            git_is_unfinished,
        })
    }
}

/// An entry that is beyond repair counts as it stands, unless a sound checkpoint covers it.
fn mended_state(room: &Room, histories: &Histories, audit: &mut Audit) -> Result<State, Error> {
    let loaded = (!histories.beyond_repair.is_empty()).then(|| store::load(room).ok()).flatten();
    let visit = |entry: &_| audit.look_at(room, entry);
    let fold = || store::fold_and_visit(room, histories.head(), Trust::Any, visit);
    loaded.map_or_else(fold, |it| Ok(it.state))
}

/// The fold of all entries, which must reach as far as a sound checkpoint says.
fn whole(room: &Room, checkpoint: Option<&Checkpoint>) -> Result<State, Error> {
    let promised = match checkpoint {
        Some(Checkpoint::Sound(fields)) => store::head_of(fields),
        _ => 0,
    };
    let (last, mut audit) = (room.last_seq()?.max(promised.min(u32::MAX.into())), Audit::default());
    let state =
        store::fold_and_visit(room, last, Trust::Files, |entry| audit.look_at(room, entry))?;
    audit.result(room).map(|()| state)
}
