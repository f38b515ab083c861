//! Appends frames to a record, and syncs them in groups. It holds the record's lock, which is how
//! other processes tell that the run is live.

use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use substrate_durable::{self as durable, Access, folder_of, lock_within};

use super::Position;
use super::frame::Encoder;
use super::location::Location;
use crate::data::Blob;
use crate::{Data, Error, Event, Result};

const FLUSH_BYTES: usize = 256 << 10;

pub(crate) struct Writer {
    record: Location,
    file: File,
    encoder: Encoder,
    buffer: Vec<u8>,
    /// Frames and large payloads, since this writer opened.
    pub bytes: u64,
    unsynced: bool,
    /// Folders whose new entries the next sync must cover.
    new_entries: Vec<PathBuf>,
}

impl Writer {
    /// Makes a run's folder, which appears with its first event already in it.
    pub fn create(record: &Location, first: &Event) -> Result<Self> {
        match Self::create_once(record, first) {
            // Its folder was removed meanwhile.
            Err(Error::Io { source, .. }) if source.kind() == ErrorKind::NotFound => {
                Self::create_once(record, first)
            }
            created => created,
        }
    }

    fn create_once(record: &Location, first: &Event) -> Result<Self> {
        let folder = record.folder();
        let parent = folder_of(folder);
        let mut new_entries = make_folders(parent)?;
        let staging = tempfile::Builder::new().prefix(".new-").tempdir_in(parent);
        let mut staging = staging.map_err(Error::io("write in", parent))?;
        let mut writer = Self::open_or_create(&Location::in_folder(staging.path()))?;
        writer.append(first)?;
        writer.flush()?;
        fs::rename(staging.path(), folder).map_err(Error::io("create", folder))?;
        staging.disable_cleanup(true);
        new_entries.extend([folder.into(), parent.into()]);
        Ok(Self { record: record.clone(), new_entries, ..writer })
    }

    /// Starts a record in a file of the user's choice, which must be new.
    pub fn export(path: &Path) -> Result<Self> {
        File::create_new(path).map_err(Error::io("create", path))?;
        Self::open(&Location::File(path.into()))
    }

    /// Locks a record. Call `keep` before appending to one that holds anything.
    pub fn open(record: &Location) -> Result<Self> {
        Self::open_with(record, &mut File::options(), Vec::new())
    }

    pub fn open_or_create(record: &Location) -> Result<Self> {
        Self::open_with(record, File::options().create(true), make_folders(record.folder())?)
    }

    fn open_with(
        record: &Location,
        options: &mut OpenOptions,
        mut new_entries: Vec<PathBuf>,
    ) -> Result<Self> {
        let path = record.path();
        // A process that was killed may never have synced these.
        new_entries.extend([record.folder().into(), folder_of(record.folder()).into()]);
        let file = options.read(true).append(true).open(path).map_err(Error::io("open", path))?;
        lock(&file, path)?;
        let (record, encoder, buffer) = (record.clone(), Encoder::default(), Vec::new());
        Ok(Self { record, file, encoder, buffer, bytes: 0, unsynced: false, new_entries })
    }

    /// Drops a torn write after `end`, and makes sure that the next frame starts its own line.
    pub fn keep(&mut self, end: Position) -> Result<()> {
        let path = self.record.path();
        self.file.set_len(end.offset).map_err(Error::io("write", path))?;
        // The last writer may have been killed before it synced.
        self.unsynced = true;
        self.new_entries.extend(Some(self.record.blobs()).filter(|blobs| blobs.exists()));
        let mut last = [b'\n'];
        if let Some(offset) = end.offset.checked_sub(1) {
            self.file.read_exact_at(&mut last, offset).map_err(Error::io("read", path))?;
        }
        if last != [b'\n'] {
            self.buffer.push(b'\n');
        }
        Ok(())
    }

    pub fn append(&mut self, event: &Event) -> Result<()> {
        let before = self.buffer.len();
        let large = self.encoder.encode(event, &mut self.buffer)?;
        self.bytes += (self.buffer.len() - before) as u64;
        self.unsynced = true;
        if let Some((blob, data)) = large {
            self.store(&blob, &data)?;
        }
        if self.buffer.len() >= FLUSH_BYTES { self.flush() } else { Ok(()) }
    }

    /// Lets other processes see all that was appended.
    pub fn flush(&mut self) -> Result<()> {
        let written = self.file.write_all(&self.buffer);
        self.buffer.clear();
        written.map_err(Error::io("write", self.record.path()))
    }

    /// Once this returns, all that was appended survives a power cut.
    pub fn sync(&mut self) -> Result<()> {
        if !self.unsynced {
            return Ok(());
        }
        self.flush()?;
        self.file.sync_data().map_err(Error::io("sync", self.record.path()))?;
        self.unsynced = false;
        self.new_entries.drain(..).try_for_each(|folder| sync_folder(&folder))
    }

    /// The payload is on disk before the frame that names it is written.
    fn store(&mut self, blob: &Blob, data: &Data) -> Result<()> {
        let folder = self.record.blobs();
        let path = folder.join(format!("{}.json", blob.sha256));
        if path.exists() {
            return Ok(());
        }
        self.bytes += blob.bytes as u64;
        let changed = make_folders(&folder)?;
        let json = data.json()?;
        durable::replace(&path, json.as_bytes(), Access::Usual)
            .map_err(|error| Error::io("write", &path)(error.source))?;
        changed.iter().try_for_each(|folder| sync_folder(folder))
    }
}

/// Others hold the lock for an instant, so this tries again: a reader that asks whether the run is
/// live, and a child that a killed writer had forked but not yet started.
fn lock(file: &File, path: &Path) -> Result<()> {
    let is_ours = lock_within(file, Duration::from_secs(1)).map_err(Error::io("lock", path))?;
    if is_ours { Ok(()) } else { Err(Error::Busy(path.into())) }
}

/// Returns the folders that gained an entry.
fn make_folders(folder: &Path) -> Result<Vec<PathBuf>> {
    let missing = folder.ancestors().take_while(|at| !at.as_os_str().is_empty() && !at.exists());
    let changed: Vec<PathBuf> = missing.map(|made| folder_of(made).into()).collect();
    if !changed.is_empty() {
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    }
    Ok(changed)
}

/// A run goes on when its record is removed or moved under it, as by `git clean`.
fn sync_folder(folder: &Path) -> Result<()> {
    match durable::sync(folder).map_err(|error| error.source) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        synced => synced.map_err(Error::io("sync", folder)),
    }
}
