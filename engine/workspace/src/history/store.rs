//! The contents of a history's files, to which each new version is appended once.
//!
//! They are one run of bytes in segments, `contents` and `contents-OFFSET`. Pruning begins a new
//! segment and removes the older ones, so an offset is never used twice.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use super::turn::Version;
use crate::error::{Doing, Error, Result};
use crate::paths::MAX_FILE_BYTES;
use crate::stamp::Hash;

pub struct Store {
    pub folder: PathBuf,
    /// By the offset at which each begins. There is always one.
    segments: BTreeMap<u64, File>,
    end: AtomicU64,
    synced_until: u64,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let (segments, end) = Default::default();
        let mut store = Self { folder: folder.into(), segments, end, synced_until: 0 };
        let start = |name: String| match name.strip_prefix("contents")? {
            "" => Some(0),
            rest => rest.strip_prefix('-')?.parse().ok(),
        };
        let starts: Vec<u64> = store.names().filter_map(start).collect();
        for start in if starts.is_empty() { vec![0] } else { starts } {
            store.open_segment(start)?;
        }
        let (start, file) = store.last();
        store.synced_until = start.saturating_add(length(file));
        store.end = store.synced_until.into();
        Ok(store)
    }

    /// Whether every offset of `earlier` still means the same.
    pub fn continues(&self, earlier: &Self) -> bool {
        let files = |store: &Self| -> Vec<_> {
            store.segments.values().map(|file| file.metadata().map(|it| it.ino()).ok()).collect()
        };
        files(self) == files(earlier) && self.end() >= earlier.end()
    }

    /// Of all files in its folder.
    pub fn names(&self) -> impl Iterator<Item = String> + use<> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok())
    }

    fn segment_path(&self, start: u64) -> PathBuf {
        self.folder.join(if start == 0 { "contents".into() } else { format!("contents-{start}") })
    }

    fn open_segment(&mut self, start: u64) -> Result<()> {
        let path = self.segment_path(start);
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o600)
            .open(&path);
        self.segments.insert(start, file.doing("open", path)?);
        Ok(())
    }

    fn last(&self) -> (u64, &File) {
        let (start, file) = self.segments.last_key_value().expect("there is always a segment");
        (*start, file)
    }

    pub fn holds(&self, offset: u64, bytes: u64) -> bool {
        self.segments.range(..=offset).next().is_some()
            && offset.saturating_add(bytes) <= self.end()
    }

    /// The offset at which the next version will be kept.
    pub fn end(&self) -> u64 {
        self.end.load(Ordering::Relaxed)
    }

    /// How much the contents take on disk.
    pub fn bytes(&self) -> u64 {
        self.segments.values().map(length).sum()
    }

    pub fn begin_segment(&mut self) -> Result<()> {
        self.open_segment(self.end())
    }

    pub fn remove_old_segments(&mut self) -> Result<()> {
        while self.segments.len() > 1
            && let Some((start, _)) = self.segments.pop_first()
        {
            let path = self.segment_path(start);
            std::fs::remove_file(&path).doing("remove", path)?;
        }
        Ok(())
    }

    /// Returns the offset. Only the holder of the lock may call this, on any number of threads.
    pub fn keep(&self, bytes: &[u8]) -> Result<u64> {
        let (start, file) = self.last();
        let offset = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        let written = file.write_all_at(bytes, offset - start);
        written
            .map(|()| offset)
            .or_else(|error| Err(error).doing("write", self.segment_path(start)))
    }

    pub fn sync(&mut self) -> Result<()> {
        if self.synced_until != self.end() {
            let (start, file) = self.last();
            file.sync_data().doing("sync", self.segment_path(start))?;
            self.synced_until = self.end();
        }
        Ok(())
    }

    /// `None` for a version that was not kept.
    pub fn read(&self, version: &Version) -> Result<Option<Vec<u8>>> {
        let Some((offset, length)) = version.place else {
            return Ok(version.contents.as_deref().cloned());
        };
        let mut bytes = vec![0; length.min(MAX_FILE_BYTES) as usize];
        let segment = self.segments.range(..=offset).next_back();
        let is_read = segment
            .is_some_and(|(start, file)| file.read_exact_at(&mut bytes, offset - start).is_ok());
        if !is_read || Hash::of(&bytes).to_string() != version.hash {
            let cause = format!("the file at byte {offset} of its contents fails its check");
            return Err(Error::damaged(&self.folder, cause));
        }
        Ok(Some(bytes))
    }
}

fn length(file: &File) -> u64 {
    file.metadata().map_or(0, |metadata| metadata.len())
}
