//! Renaming, archiving and deleting a room, with the files on this machine that go by its name.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use substrate_durable as durable;
use substrate_kernel::Problem;
use substrate_rooms::{Error, Name, Room};

use crate::seats::presence::PresenceFiles;
use crate::storage::store;
use crate::wording::refusal::list;
use crate::{Space, file_problem, parse_name};

/// The kinds of local files that have a folder for each room.
const LOCAL: [&str; 3] = ["drafts", "presence", "unsent"];
/// The same, in the user's state folder.
const IN_STATE: [&str; 2] = ["drivers", "unsent"];

/// What ties a room to things that are kept elsewhere.
#[derive(Default)]
pub struct Ties {
    /// The hash of its first entry, if that can be read.
    pub opening: Option<String>,
    /// The runs that its entries name.
    pub runs: BTreeSet<String>,
    /// The runs that its forks name, or the room that it is a fork of.
    pub others_runs: BTreeSet<String>,
}

impl Space {
    /// The rooms that lists show, in alphabetical order.
    pub fn unarchived_room_names(&self) -> Result<Vec<Name>, Problem> {
        let mut names = self.room_names()?;
        names.retain(|name| !self.is_archived(name));
        Ok(names)
    }

    pub fn is_archived(&self, room: &Name) -> bool {
        self.files.room(room).is_ok_and(|room| room.is_archived())
    }

    /// Returns the room's name as it is spelt.
    pub fn set_archived(&self, room: &str, is_archived: bool) -> Result<Name, Problem> {
        let room = self.room(room)?;
        let archive = || {
            // A damaged room can be put away too.
            let head = store::current(&room).map(|state| state.meeting.head);
            room.archive(head.or_else(|_| room.last_seq())?)
        };
        if is_archived { archive() } else { room.unarchive() }.map_err(file_problem)?;
        Ok(room.name().clone())
    }

    /// The name of a room that no process but `me`'s is in, as it is spelt. The room may be gone,
    /// and have left its spare copies.
    pub fn vacant_room(&self, room: &str, me: Option<&Name>) -> Result<Name, Problem> {
        let room = self.files.room_or_spares(&parse_name(room)?).map_err(file_problem)?;
        let mut present = PresenceFiles::new(self.clone(), room.clone()).held();
        present.retain(|name| Some(name) != me);
        if present.is_empty() {
            return Ok(room.name().clone());
        }
        let message = format!("The room `{}` is in use by {}.", room.name(), list(&present));
        let hint = "Quit its screens, and stop its `attend`, `wait` and `mcp` processes first.";
        Err(Problem::failed("in_use", message, hint))
    }

    pub fn rename_room(&self, old: &Name, new: &Name) -> Result<(), Problem> {
        self.files.rename_room(old, new).map_err(file_problem)?;
        if old == new {
            return Ok(());
        }
        let folders = self.folders_of(old).into_iter().zip(self.folders_of(new));
        for (old, new) in folders.filter(|(old, _)| old.exists()) {
            remove(&new)?;
            let failed = |source| Error::Io { action: "rename", path: old.clone(), source };
            fs::rename(&old, new).map_err(failed).map_err(file_problem)?;
        }
        self.exports_of(old).try_for_each(|export| remove(&export))
    }

    /// It can be done to a damaged room too. The room's runs and sessions are the caller's to remove.
    pub fn delete_room(&self, name: &Name) -> Result<(), Problem> {
        let room = self.files.room_or_spares(name).map_err(file_problem)?;
        let local = self.folders_of(name).into_iter().chain(self.exports_of(name));
        local.into_iter().try_for_each(|path| remove(&path))?;
        room.delete().map_err(file_problem)
    }

    /// Entries that are damaged count as far as they can be read.
    pub fn ties(&self, name: &Name) -> Result<Ties, Problem> {
        let Ok(room) = self.files.room(name) else { return Ok(Ties::default()) };
        let opened = |room: &Room| room.unchecked_entry(1).ok()?.fields.remove("at");
        let (others, own_time) = (self.room_names()?, opened(&room));
        let others = others.iter().filter(|other| *other != name);
        // A fork has the time of the entry that it copied.
        let related = others
            .filter_map(|other| self.files.room(other).ok())
            .filter(|other| own_time.is_none() || opened(other) == own_time);
        Ok(Ties {
            opening: room.hash_at(1).ok(),
            runs: runs_of(&room),
            others_runs: related.flat_map(|other| runs_of(&other)).collect(),
        })
    }

    fn folders_of(&self, room: &Name) -> Vec<PathBuf> {
        let in_state = IN_STATE.iter().filter_map(|kind| self.in_state(kind));
        let folders = LOCAL.iter().map(|kind| self.local(kind)).chain(in_state);
        folders.map(|folder| folder.join(room.key())).collect()
    }

    /// They are `exports/READER/ROOM.ENDING`.
    fn exports_of(&self, room: &Name) -> impl Iterator<Item = PathBuf> {
        let name_of = |file: &Path| file.file_stem()?.to_str()?.parse::<Name>().ok();
        let files = durable::children(&self.local("exports")).flat_map(|it| durable::children(&it));
        files.filter(move |file| name_of(file).as_ref() == Some(room))
    }
}

fn runs_of(room: &Room) -> BTreeSet<String> {
    let run_of = |seq| Some(room.unchecked_entry(seq).ok()?.fields.get("run")?.as_str()?.into());
    room.numbers().unwrap_or_default().into_iter().filter_map(run_of).collect()
}

fn remove(path: &Path) -> Result<(), Problem> {
    durable::remove_tree(path).map_err(|error| file_problem(error.into()))
}
