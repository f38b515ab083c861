//! What is done to a room as a whole: renaming, archiving and deleting it. No entry changes.

use std::fs;

use substrate_durable::{self as durable, Access, UNFINISHED, folder_of};

use crate::error::{Error, cannot};
use crate::name::Name;
use crate::recovery::spares::Link;
use crate::room::Room;
use crate::space::Space;
use crate::staging;

/// It holds the number of the room's last entry at the time.
const ARCHIVED: &str = "archived";

impl Room {
    /// A new entry brings a room back, so that nothing is said or spent out of sight.
    pub fn is_archived(&self) -> bool {
        let text = substrate_text::read_file(&self.path().join(ARCHIVED), 1024).ok();
        let last = text.and_then(|text| text.trim().parse::<u64>().ok());
        last.is_some_and(|last| !self.has_entry(last.saturating_add(1)))
    }

    /// `last` is the number of its last entry.
    pub fn archive(&self, last: u64) -> Result<(), Error> {
        let text = format!("{last}\n");
        Ok(durable::replace(&self.path().join(ARCHIVED), text.as_bytes(), Access::Usual)?)
    }

    pub fn unarchive(&self) -> Result<(), Error> {
        durable::remove_tree(&self.path().join(ARCHIVED))?;
        Ok(durable::sync(self.path())?)
    }

    /// The room goes in one step, so that no crash leaves half of it. Its spare copies go last,
    /// since by them a deletion that was cut short can be found and finished.
    pub fn delete(&self) -> Result<(), Error> {
        let rooms = folder_of(self.path());
        let removed = rooms.join(format!("{UNFINISHED}-deleted-{}", self.name().key()));
        if self.path().symlink_metadata().is_ok() {
            let _lock = self.entries_path().is_dir().then(|| self.lock()).transpose()?;
            durable::remove_tree(&removed)?;
            fs::rename(self.path(), &removed).map_err(cannot("remove", self.path()))?;
            durable::sync(rooms)?;
        }
        durable::remove_tree(&removed)?;
        staging::sweep(rooms)?;
        Ok(self.state_folder().map_or(Ok(()), durable::remove_tree)?)
    }
}

impl Space {
    /// It may also be only the letter case that changes. The spare copies go last, since by them a
    /// renaming that was cut short can be found and finished.
    pub fn rename_room(&self, old: &Name, new: &Name) -> Result<(), Error> {
        let (left, renamed) = (self.room_or_spares(old)?, self.spelt(new));
        // Any copy will do to tell the room by, since a failing disk may have kept only some.
        let is_same = |link: &Link| renamed.hash_at(link.seq).is_ok_and(|it| it == link.hash);
        if left.path().exists() || !left.spare_links().iter().any(is_same) {
            self.rename_folder(&self.room(old)?, new)?;
        }
        let folders = left.state_folder().zip(renamed.state_folder());
        if let Some((from, to)) = folders.filter(|(from, _)| old != new && from.exists()) {
            durable::remove_tree(to)?;
            fs::rename(from, to).map_err(cannot("rename", from))?;
        }
        Ok(())
    }

    fn rename_folder(&self, room: &Room, new: &Name) -> Result<(), Error> {
        let (_entries, names) = (room.lock()?, staging::lock_names(folder_of(room.path()))?);
        let (renamed, is_same_name) = (self.spelt(new), room.name() == new);
        if !is_same_name {
            self.refuse_taken(new)?;
            // They belong to a room that another branch may have.
            if renamed.has_spares() {
                return Err(Error::NameKept { name: new.to_string() });
            }
        }
        fs::rename(room.path(), renamed.path()).map_err(cannot("rename", room.path()))?;
        names.sync_all().map_err(cannot("sync", folder_of(room.path())))
    }
}
