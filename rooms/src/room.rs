//! One room's entries: reading them, checked against the chain, and adding one under the lock.

use std::borrow::Cow;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use substrate_durable::{self as durable, Access, UNFINISHED, stage};
use substrate_text::{OrLog, ReadError};

use crate::entry_file::MAX_FILE_BYTES;
use crate::error::cannot;
use crate::project::{FolderId, Project};
use crate::watch::{was_watched, watch};
use crate::{Damage, EntryFile, Error, Git, Listener, Name, Watch, format, state};

#[derive(Clone, Debug)]
pub struct Room {
    name: Name,
    path: PathBuf,
    pub(crate) entries: PathBuf,
    pub(crate) project: Project,
    /// All that the user's state folder has about this room is in here.
    state: Option<PathBuf>,
}

/// The right to write in a room, until it is dropped.
pub struct Lock<'a> {
    pub(crate) room: &'a Room,
    folder: File,
}

pub(crate) fn entry_file_name(seq: u64) -> String {
    format!("{seq:06}.md")
}

pub(crate) fn entry_number(file_name: &str) -> Option<u64> {
    file_name.strip_suffix(".md")?.parse().ok().filter(|seq| *seq > 0)
}

impl Room {
    /// `path` may be relative to the space.
    pub(crate) fn new(project: &Project, name: Name, path: &Path) -> Self {
        let location = project.location();
        let path = location.space.join(path);
        let state = location.state.as_ref().map(|state| state.join("rooms").join(name.key()));
        Self { name, entries: path.join("entries"), path, project: project.clone(), state }
    }

    /// The same room where it now is, for a process that outlasts a move of the project.
    pub fn followed(&self) -> Cow<'_, Self> {
        let location = self.project.location();
        let has_state = |own: &PathBuf| self.state.as_ref().is_some_and(|it| it.starts_with(own));
        if self.path.starts_with(&location.space) && location.state.iter().all(has_state) {
            return Cow::Borrowed(self);
        }
        Cow::Owned(Self::new(&self.project, self.name.clone(), &self.inside_space()))
    }

    fn inside_space(&self) -> PathBuf {
        Path::new("rooms").join(self.path.file_name().expect("a room's folder has a name"))
    }

    /// A room that has lost its entries is still a room, so that the loss is reported.
    pub fn exists(&self) -> bool {
        self.entries.is_dir() || self.path.join("room.yaml").exists()
    }

    /// The error for a room that was there, and is not. Only git is expected to bring one back.
    pub fn gone(&self) -> Error {
        let name = self.name.to_string();
        match self.git() {
            Some(_) => Error::Away { name },
            None => Error::NoRoom { name, rooms: Vec::new(), has_spares: self.has_spares() },
        }
    }

    pub fn git(&self) -> Option<Git> {
        Git::of(&self.project.location().root)
    }

    pub(crate) fn state_folder(&self) -> Option<&Path> {
        self.state.as_deref()
    }

    pub(crate) fn state_path(&self, name: &str) -> Option<PathBuf> {
        Some(self.state.as_ref()?.join(name))
    }

    pub(crate) fn open_in_state(&self, path: &Path, how: &mut OpenOptions) -> io::Result<File> {
        state::open(&self.project, path, how)
    }

    /// The checkpoint changes once for each entry, and only after that entry is on disk.
    pub fn watch_checkpoint(&self, listener: Listener) -> Watch {
        watch(&self.project, self.inside_space(), listener)
    }

    pub fn watch_entries(&self, listener: Listener) -> Watch {
        watch(&self.project, self.inside_space().join("entries"), listener)
    }

    /// Whether this process follows the room, or has done so.
    pub fn was_watched(&self) -> bool {
        was_watched(&self.project, &self.inside_space())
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

    /// The entries of a range in order, each checked, and marked if it was altered.
    pub fn entries(
        &self,
        first: u64,
        last: u64,
    ) -> impl Iterator<Item = Result<EntryFile, Error>> + '_ {
        let mut previous: Option<String> = None;
        (first..=last).map(move |seq| {
            let entry = self.entry_or_marked(seq, previous.take().as_deref())?;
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
        self.list(|seq| last = last.max(seq)).map(|()| last)
    }

    /// The numbers of all entry files, in order.
    pub fn numbers(&self) -> Result<Vec<u64>, Error> {
        let mut numbers = Vec::new();
        self.list(|seq| numbers.extend(Some(seq).filter(|seq| *seq > 0)))?;
        numbers.sort_unstable();
        Ok(numbers)
    }

    fn list(&self, mut each: impl FnMut(u64)) -> Result<(), Error> {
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
                each(seq);
            }
        }
        Ok(())
    }

    pub(crate) fn no_entries(&self, action: &'static str, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::NotFound if !self.exists() => self.gone(),
            io::ErrorKind::NotFound => self.damaged(1, Damage::Missing),
            _ => cannot(action, &self.entries)(error),
        }
    }

    /// Makes sure that the entries which can be seen are also on disk, should their writer have
    /// been killed before its last sync.
    pub fn sync(&self) -> Result<(), Error> {
        Ok(durable::sync(&self.entries)?)
    }

    /// The lock is on the folder itself, since a lock file could be deleted while it is held.
    pub fn lock(&self) -> Result<Lock<'_>, Error> {
        loop {
            let folder =
                File::open(&self.entries).map_err(|error| self.no_entries("open", error))?;
            if folder.try_lock().is_ok() {
                return Ok(Lock { room: self, folder });
            }
            wait_for_lock(&folder, &self.entries)?;
            // While this waited, git may have put another folder in its place.
            let locked = folder.metadata().ok().as_ref().map(FolderId::of);
            let lock = Lock { room: self, folder };
            if locked == FolderId::at(&self.entries) {
                return Ok(lock);
            }
        }
    }

    pub fn try_lock(&self) -> Option<Lock<'_>> {
        let folder = File::open(&self.entries).ok()?;
        folder.try_lock().ok()?;
        Some(Lock { room: self, folder })
    }
}

/// Locks an open folder until it is closed, or the process dies.
pub(crate) fn wait_for_lock(folder: &File, path: &Path) -> Result<(), Error> {
    let patience = std::time::Duration::from_secs(60);
    let is_ours = durable::lock_within(folder, patience).map_err(cannot("lock", path))?;
    if is_ours { Ok(()) } else { Err(Error::Busy { path: path.into() }) }
}

impl Lock<'_> {
    /// The commit point. It never replaces a file, even on a mount whose locks exclude nobody.
    pub fn append(&self, entry: &EntryFile, previous: &str) -> Result<(), Error> {
        let (path, text) = (self.room.entry_path(entry.seq()), entry.render());
        let staged = stage(&path, text.as_bytes(), Access::Usual)?;
        // Git takes no lock, and may have removed the room while that was synced. Files that were
        // made now could be in the way of its return.
        if !self.room.has_entry(entry.seq() - 1) {
            return Err(self.room.damaged(entry.seq() - 1, Damage::Missing));
        }
        format::upgrade(self.room.project.location())?;
        staged.persist_noclobber(&path).map_err(cannot("write", &path))?;
        self.folder.sync_all().map_err(cannot("sync", &self.room.entries))?;
        // After a crash before this, the next look takes the entry as one that came from elsewhere.
        self.room.add_spare(entry, &text, previous);
        self.room.note_latest(entry.seq(), &entry.hash);
        Ok(())
    }

    pub fn room(&self) -> &Room {
        self.room
    }

    /// Removes the files that killed writers left unfinished.
    pub fn sweep(&self) {
        let folders = [&self.room.entries, &self.room.path.join(crate::attachments::FOLDER)];
        for item in folders.into_iter().filter_map(|it| fs::read_dir(it).ok()).flatten().flatten() {
            if item.file_name().to_str().is_some_and(|name| name.starts_with(UNFINISHED)) {
                fs::remove_file(item.path()).or_log("remove an unfinished entry");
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
