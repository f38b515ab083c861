//! One room's entries: reading them, checked against the chain, and adding one under the lock.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use substrate_text::ReadError;
use substrate_text::durable::{Access, UNFINISHED, stage};

use crate::entry_file::MAX_FILE_BYTES;
use crate::error::cannot;
use crate::{Damage, EntryFile, Error, Name, disk, format};

#[derive(Clone, Debug)]
pub struct Room {
    name: Name,
    path: PathBuf,
    pub(crate) entries: PathBuf,
}

/// The right to write in a room, until it is dropped.
pub struct Lock<'a> {
    pub(crate) room: &'a Room,
    folder: File,
}

pub(crate) fn entry_file_name(seq: u64) -> String {
    format!("{seq:06}.md")
}

impl Room {
    pub(crate) fn new(name: Name, path: PathBuf) -> Self {
        Self { name, entries: path.join("entries"), path }
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn entries_path(&self) -> &Path {
        &self.entries
    }

    pub fn entry_path(&self, seq: u64) -> PathBuf {
        self.entries.join(entry_file_name(seq))
    }

    pub fn has_entry(&self, seq: u64) -> bool {
        self.entry_path(seq).exists()
    }

    pub fn damaged(&self, seq: u64, damage: Damage) -> Error {
        Error::Damaged { room: self.name.to_string(), seq, path: self.entry_path(seq), damage }
    }

    /// The hash that entry `seq` states, unchecked. Before the first entry it is empty.
    pub fn hash_at(&self, seq: u64) -> Result<String, Error> {
        if seq == 0 {
            return Ok(String::new());
        }
        Ok(self.unchecked_entry(seq)?.hash)
    }

    pub fn unchecked_entry(&self, seq: u64) -> Result<EntryFile, Error> {
        EntryFile::parse(&self.text(seq)?).map_err(|damage| self.damaged(seq, damage))
    }

    /// Entry `seq`, checked against the hash of the one before.
    pub fn entry(&self, seq: u64, previous: &str) -> Result<EntryFile, Error> {
        self.parse_checked(seq, &self.text(seq)?, previous)
    }

    /// The entries of a range in order, each checked.
    pub fn entries(
        &self,
        first: u64,
        last: u64,
    ) -> impl Iterator<Item = Result<EntryFile, Error>> + '_ {
        let mut previous = None;
        (first..=last).map(move |seq| {
            let hash = previous.take().map_or_else(|| self.hash_at(seq - 1), Ok)?;
            let entry = self.entry(seq, &hash)?;
            previous = Some(entry.hash.clone());
            Ok(entry)
        })
    }

    pub(crate) fn parse_checked(
        &self,
        seq: u64,
        text: &str,
        previous: &str,
    ) -> Result<EntryFile, Error> {
        let entry = EntryFile::parse(text).map_err(|damage| self.damaged(seq, damage))?;
        format::stated(&entry.fields)?;
        entry.check(seq, previous).map_err(|damage| self.damaged(seq, damage))?;
        Ok(entry)
    }

    pub(crate) fn text(&self, seq: u64) -> Result<String, Error> {
        substrate_text::read_file(&self.entry_path(seq), MAX_FILE_BYTES)
            .map_err(|error| self.unreadable(seq, error))
    }

    pub(crate) fn unreadable(&self, seq: u64, error: ReadError) -> Error {
        match error {
            _ if error.is_not_found() => self.damaged(seq, Damage::Missing),
            ReadError::Io(error) if error.kind() != io::ErrorKind::IsADirectory => {
                cannot("read", &self.entry_path(seq))(error)
            }
            _ => self.damaged(seq, Damage::Unreadable(error.to_string())),
        }
    }

    /// The highest number among the entry files. This lists the folder, so no turn may need it.
    pub fn last_seq(&self) -> Result<u64, Error> {
        let mut last = 0;
        for item in fs::read_dir(&self.entries).map_err(|error| self.no_entries("list", error))? {
            let name = item.map_err(cannot("list", &self.entries))?.file_name();
            let digits =
                name.to_str().and_then(|name| name.strip_suffix(".md")).unwrap_or_default();
            if let Ok(seq) = digits.parse::<u64>()
                && !digits.starts_with('+')
            {
                let is_padded = digits.len() == 6 || digits.len() > 6 && !digits.starts_with('0');
                if !is_padded {
                    return Err(self.damaged(seq, Damage::Doubled(name.display().to_string())));
                }
                last = last.max(seq);
            }
        }
        Ok(last)
    }

    fn no_entries(&self, action: &'static str, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::NotFound => self.damaged(1, Damage::Missing),
            _ => cannot(action, &self.entries)(error),
        }
    }

    /// Makes sure that the entries which can be seen are also on disk, should their writer have
    /// been killed before its last sync.
    pub fn sync(&self) -> Result<(), Error> {
        disk::sync(&self.entries)
    }

    /// The lock is on the folder itself, since a lock file could be deleted while it is held.
    pub fn lock(&self) -> Result<Lock<'_>, Error> {
        let folder = File::open(&self.entries).map_err(|error| self.no_entries("open", error))?;
        disk::lock(&folder, &self.entries)?;
        Ok(Lock { room: self, folder })
    }

    pub fn try_lock(&self) -> Option<Lock<'_>> {
        let folder = File::open(&self.entries).ok()?;
        folder.try_lock().ok()?;
        Some(Lock { room: self, folder })
    }
}

impl Lock<'_> {
    /// The commit point. It never replaces a file, even on a mount whose locks exclude nobody.
    pub fn append(&self, entry: &EntryFile) -> Result<(), Error> {
        let space = self.room.path.ancestors().nth(2).expect("a room is in its space's `rooms`");
        format::upgrade(space)?;
        let path = self.room.entry_path(entry.seq());
        let staged = stage(&path, entry.render().as_bytes(), Access::Usual)
            .map_err(cannot("write", &path))?;
        staged.persist_noclobber(&path).map_err(cannot("write", &path))?;
        self.folder.sync_all().map_err(cannot("sync", &self.room.entries))
    }

    /// Removes the files that killed writers left unfinished.
    pub fn sweep(&self) {
        for item in fs::read_dir(&self.room.entries).into_iter().flatten().flatten() {
            if item.file_name().to_str().is_some_and(|name| name.starts_with(UNFINISHED)) {
                let _ = fs::remove_file(item.path());
            }
        }
    }
}

impl Drop for Lock<'_> {
    /// Closing is not enough: a child that another thread is starting shares the descriptor.
    fn drop(&mut self) {
        let _ = self.folder.unlock();
    }
}
