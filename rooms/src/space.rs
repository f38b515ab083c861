//! The `.substrate` folder: finding it, making it, and the rooms in it.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use substrate_durable as durable;
use substrate_text::git_ignore::ignore_contents;

use crate::error::cannot;
use crate::project::{Project, SPACE_FOLDER};
use crate::room::entry_file_name;
use crate::watch::watch;
use crate::{
    AttachmentFile, EntryFile, Error, FORMAT, Git, Listener, Name, Room, Watch, format, settings,
    staging, state,
};

/// The folders of what belongs to one machine.
const UNTRACKED: [&str; 3] = ["local", "runs", "buses"];

/// It follows the project's folder when that is moved.
#[derive(Clone, Debug)]
pub struct Space {
    project: Project,
}

impl Space {
    /// The space in `from` or the nearest folder above it.
    pub fn find(from: &Path) -> Result<Self, Error> {
        let Ok(from) = fs::canonicalize(from) else {
            return Err(Error::NoSpace { from: from.into() });
        };
        let found = from.ancestors().find(|folder| folder.join(SPACE_FOLDER).is_dir());
        let space = Self::of(found.ok_or_else(|| Error::NoSpace { from: from.clone() })?)?;
        space.format()?;
        // For those that an earlier version made. A space on a read-only disk can still be read.
        let path = space.path();
        UNTRACKED.iter().for_each(|folder| _ = ignore_contents(&path.join(folder)));
        Ok(space)
    }

    fn of(project: &Path) -> Result<Self, Error> {
        Ok(Self { project: Project::at(project).map_err(cannot("open", project))? })
    }

    /// The project, in `from` or above it, for whose room of this name there are spare copies.
    pub fn project_that_had(from: &Path, room: &Name) -> Option<PathBuf> {
        let had = |folder: &&Path| Self::of(folder).is_ok_and(|it| it.spelt(room).has_spares());
        fs::canonicalize(from).ok()?.ancestors().find(had).map(Path::to_owned)
    }

    /// Makes a space in `project`, or completes the one that is there.
    pub fn init(project: &Path) -> Result<Self, Error> {
        let path = std::path::absolute(project).map_err(cannot("find", project))?;
        durable::make_folder(&path.join(SPACE_FOLDER))?;
        let space = Self::find(project)?;
        settings::add_missing(space.path())?;
        if format::of_space(space.path())?.is_none() {
            format::write(space.path())?;
        }
        Ok(space)
    }

    /// Only a write raises it to [`FORMAT`].
    pub fn format(&self) -> Result<u64, Error> {
        Ok(format::of_space(self.path())?.unwrap_or(FORMAT))
    }

    pub fn path(&self) -> &Path {
        &self.project.location().space
    }

    pub fn git(&self) -> Option<Git> {
        Git::of(&self.project.location().root)
    }

    /// Makes a folder of this working copy's in the user's state folder, and gives its path.
    pub fn make_in_state(&self, inside: &Path) -> io::Result<PathBuf> {
        state::make_folder(&self.project, inside)
    }

    /// Where `make_in_state` would make it.
    pub fn in_state(&self, inside: &Path) -> Option<PathBuf> {
        Some(self.project.location().state.as_ref()?.join(inside))
    }

    /// Files in the subfolders of `inside` do not count. It need not exist.
    pub fn watch(&self, inside: PathBuf, listener: Listener) -> Watch {
        watch(&self.project, inside, listener)
    }

    /// The room whose folder would have just this spelling.
    pub(crate) fn spelt(&self, name: &Name) -> Room {
        Room::new(&self.project, name.clone(), &Path::new("rooms").join(name.as_str()))
    }

    /// In alphabetical order.
    pub fn room_names(&self) -> Result<Vec<Name>, Error> {
        let folder = self.path().join("rooms");
        let items = match fs::read_dir(&folder) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            items => items.map_err(cannot("list", &folder))?,
        };
        let mut names: Vec<Name> = items
            .flatten()
            .filter_map(|item| {
                let name: Name = item.file_name().to_str()?.parse().ok()?;
                Room::new(&self.project, name.clone(), &item.path()).exists().then_some(name)
            })
            .collect();
        names.sort_by_cached_key(Name::key);
        Ok(names)
    }

    pub fn room(&self, name: &Name) -> Result<Room, Error> {
        let exact = self.spelt(name);
        if exact.exists() {
            return Ok(exact);
        }
        // The folder may be spelt in another case, or with its accents apart.
        let mut items = fs::read_dir(self.path().join("rooms")).into_iter().flatten().flatten();
        let found = items.find_map(|item| {
            let spelt = item.file_name().to_str()?.parse().ok().filter(|it: &Name| it == name)?;
            Some(Room::new(&self.project, spelt, &item.path())).filter(Room::exists)
        });
        match found {
            Some(room) => Ok(room),
            None => {
                let rooms = self.room_names()?.iter().map(Name::to_string).collect();
                Err(Error::NoRoom { name: name.to_string(), rooms, has_spares: exact.has_spares() })
            }
        }
    }

    /// As `room`, but also one that is gone and has spare copies.
    pub fn room_or_spares(&self, name: &Name) -> Result<Room, Error> {
        match self.room(name) {
            Err(Error::NoRoom { has_spares: true, .. }) => Ok(self.spelt(name)),
            room => room,
        }
    }

    /// A room that is gone gets its folders back.
    pub fn room_to_repair(&self, name: &Name) -> Result<Room, Error> {
        let room = self.room_or_spares(name)?;
        durable::make_folder(room.entries_path())?;
        Ok(room)
    }

    /// The room appears with all of these entries and their attachments, on disk, or not at all.
    pub fn create_room(
        &self,
        name: &Name,
        entries: impl Iterator<Item = Result<(EntryFile, Vec<AttachmentFile>), Error>>,
    ) -> Result<Room, Error> {
        let rooms = self.path().join("rooms");
        durable::make_folder(&rooms)?;
        self.refuse_taken(name)?;
        let (staged, _in_use) = staging::begin(&rooms)?;
        let folder = staged.path().join("entries");
        fs::create_dir(&folder).map_err(cannot("create", &folder))?;

        let (mut count, mut attached) = (0, HashSet::new());
        for entry in entries {
            let (entry, attachments) = entry?;
            count += 1;
            let path = folder.join(entry_file_name(count));
            fs::write(&path, entry.render()).map_err(cannot("write", &path))?;
            for file in attachments.iter().filter(|file| attached.insert(file.id.clone())) {
                file.write_in(staged.path())?;
            }
        }
        (1..=count)
            .into_par_iter()
            .try_for_each(|seq| durable::sync(&folder.join(entry_file_name(seq))))?;
        durable::sync(&folder)?;
        durable::sync(staged.path())?;

        let lock = staging::lock_names(&rooms)?;
        self.refuse_taken(name)?;
        format::upgrade(self.project.location())?;
        let path = rooms.join(name.as_str());
        fs::rename(staged.path(), &path).map_err(cannot("create", &path))?;
        lock.sync_all().map_err(cannot("sync", &rooms))?;
        let room = self.spelt(name);
        room.add_spares(1..=count);
        for file in attached.iter().filter_map(|id| room.attachment(id)) {
            room.add_spare_attachment(&file);
        }
        room.note_latest(count, &room.hash_at(count).unwrap_or_default());
        Ok(room)
    }

    pub(crate) fn refuse_taken(&self, name: &Name) -> Result<(), Error> {
        match self.room(name) {
            Ok(room) => Err(Error::RoomExists { name: room.name().to_string() }),
            Err(Error::NoRoom { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }
}
