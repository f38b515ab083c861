//! The `.substrate` folder: finding it, making it, and the rooms in it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use substrate_text::durable::UNFINISHED;

use crate::error::cannot;
use crate::room::entry_file_name;
use crate::{EntryFile, Error, FORMAT, Name, Room, disk, format};

const FOLDER: &str = ".substrate";
const GIT_IGNORE: &str = "runs/\nbuses/\nlocal/\n.tmp*\n";
/// Long markers cannot be mistaken for a line of a message, such as a heading's `=======`.
const GIT_ATTRIBUTES: &str = "rooms/*/entries/*.md conflict-marker-size=47\n";
/// Two spaces at the end of a line are a line break in Markdown, and part of what was said.
const EDITOR_CONFIG: &str = "[rooms/*/entries/*.md]\ntrim_trailing_whitespace = false\n";

#[derive(Clone, Debug)]
pub struct Space {
    path: PathBuf,
}

impl Space {
    /// The space in `from` or the nearest folder above it.
    pub fn find(from: &Path) -> Result<Self, Error> {
        let Ok(from) = fs::canonicalize(from) else {
            return Err(Error::NoSpace { from: from.into() });
        };
        let found = from.ancestors().map(|folder| folder.join(FOLDER)).find(|path| path.is_dir());
        let space = Self { path: found.ok_or(Error::NoSpace { from })? };
        space.format()?;
        Ok(space)
    }

    /// Makes a space in `project`, or completes the one that is there.
    pub fn init(project: &Path) -> Result<Self, Error> {
        let path = std::path::absolute(project).map_err(cannot("find", project))?.join(FOLDER);
        disk::make_folder(&path)?;
        let space = Self::find(project)?;
        let format = format!("format: {FORMAT}\n");
        for (name, text) in [
            (".gitignore", GIT_IGNORE),
            (".gitattributes", GIT_ATTRIBUTES),
            (".editorconfig", EDITOR_CONFIG),
            ("space.yaml", &format),
        ] {
            if !path.join(name).exists() {
                disk::replace(&path.join(name), text)?;
            }
        }
        Ok(space)
    }

    /// Only a write raises it to [`FORMAT`].
    pub fn format(&self) -> Result<u64, Error> {
        Ok(format::of_space(&self.path)?.unwrap_or(FORMAT))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// In alphabetical order.
    pub fn room_names(&self) -> Result<Vec<Name>, Error> {
        let folder = self.path.join("rooms");
        let items = match fs::read_dir(&folder) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            items => items.map_err(cannot("list", &folder))?,
        };
        let mut names: Vec<Name> = items
            .flatten()
            .filter(|item| is_room(&item.path()))
            .filter_map(|item| item.file_name().to_str()?.parse().ok())
            .collect();
        names.sort_by_cached_key(Name::key);
        Ok(names)
    }

    pub fn room(&self, name: &Name) -> Result<Room, Error> {
        let folder = self.path.join("rooms");
        let path = folder.join(name.as_str());
        if is_room(&path) {
            return Ok(Room::new(name.clone(), path));
        }
        // The folder may be spelt in another case, or with its accents apart.
        let found = fs::read_dir(&folder).into_iter().flatten().flatten().find_map(|item| {
            let spelt: Name = item.file_name().to_str()?.parse().ok()?;
            (spelt == *name && is_room(&item.path())).then(|| Room::new(spelt, item.path()))
        });
        match found {
            Some(room) => Ok(room),
            None => {
                let rooms = self.room_names()?.iter().map(Name::to_string).collect();
                Err(Error::NoRoom { name: name.to_string(), rooms })
            }
        }
    }

    /// The room appears with all of these entries, on disk, or not at all.
    pub fn create_room(
        &self,
        name: &Name,
        entries: impl Iterator<Item = Result<EntryFile, Error>>,
    ) -> Result<Room, Error> {
        let rooms = self.path.join("rooms");
        disk::make_folder(&rooms)?;
        self.refuse_taken(name)?;
        let staged = tempfile::Builder::new().prefix(UNFINISHED).tempdir_in(&rooms);
        let staged = staged.map_err(cannot("write in", &rooms))?;
        let folder = staged.path().join("entries");
        fs::create_dir(&folder).map_err(cannot("create", &folder))?;

        let mut count = 0;
        for entry in entries {
            count += 1;
            let path = folder.join(entry_file_name(count));
            fs::write(&path, entry?.render()).map_err(cannot("write", &path))?;
        }
        (1..=count)
            .into_par_iter()
            .try_for_each(|seq| disk::sync(&folder.join(entry_file_name(seq))))?;
        disk::sync(&folder)?;
        disk::sync(staged.path())?;

        // The lock keeps two spellings of one name from being made at once.
        let lock = File::open(&rooms).map_err(cannot("open", &rooms))?;
        disk::lock(&lock, &rooms)?;
        self.refuse_taken(name)?;
        format::upgrade(&self.path)?;
        let path = rooms.join(name.as_str());
        fs::rename(staged.path(), &path).map_err(cannot("create", &path))?;
        lock.sync_all().map_err(cannot("sync", &rooms))?;
        Ok(Room::new(name.clone(), path))
    }

    fn refuse_taken(&self, name: &Name) -> Result<(), Error> {
        match self.room(name) {
            Ok(room) => Err(Error::RoomExists { name: room.name().to_string() }),
            Err(Error::NoRoom { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

/// A room that has lost its entries is still a room, so that the loss is reported.
fn is_room(path: &Path) -> bool {
    path.join("entries").is_dir() || path.join("room.yaml").exists()
}
