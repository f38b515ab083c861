//! The files of a history: the contents, to which each new version of a file is appended once;
//! `snapshot.json`, the latest snapshot; and one record for each turn.
//!
//! The contents are one run of bytes in segments, `contents` and `contents-OFFSET`. Pruning begins
//! a new segment and removes the older ones, so an offset is never used twice.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Turn;
use super::snapshot::Snapshot;
use crate::durable::save;
use crate::error::{Doing, Error, Result};
use crate::stamp::Hash;
use crate::workspace::MAX_FILE_BYTES;

/// A file or link at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    /// Of the contents, or of the stamp when the contents were not kept.
    pub hash: String,
    pub mode: u32,
    /// The offset and length in the contents. `None` for a file too large to keep, or unreadable.
    pub place: Option<(u64, u64)>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ignored: bool,
}

impl Version {
    pub fn same(a: Option<&Self>, b: Option<&Self>) -> bool {
        a.map(|it| (&it.hash, it.mode)) == b.map(|it| (&it.hash, it.mode))
    }

    pub fn is_link(&self) -> bool {
        rustix::fs::FileType::from_raw_mode(self.mode as _).is_symlink()
    }
}

pub struct Store {
    folder: PathBuf,
    /// By the offset at which each begins. There is always one.
    segments: BTreeMap<u64, File>,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut store = Self { folder: folder.into(), segments: BTreeMap::new() };
        let start = |name: String| match name.strip_prefix("contents")? {
            "" => Some(0),
            rest => rest.strip_prefix('-')?.parse().ok(),
        };
        let starts: Vec<u64> = store.names().filter_map(start).collect();
        for start in if starts.is_empty() { vec![0] } else { starts } {
            store.open_segment(start)?;
        }
        Ok(store)
    }

    fn names(&self) -> impl Iterator<Item = String> + use<> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok())
    }

    fn segment_path(&self, start: u64) -> PathBuf {
        self.folder.join(if start == 0 { "contents".into() } else { format!("contents-{start}") })
    }

    fn open_segment(&mut self, start: u64) -> Result<()> {
        let path = self.segment_path(start);
        let file = File::options().read(true).append(true).create(true).open(&path);
        self.segments.insert(start, file.doing("open", path)?);
        Ok(())
    }

    fn last(&self) -> (u64, &File) {
        let (start, file) = self.segments.last_key_value().expect("there is always a segment");
        (*start, file)
    }

    /// The offset at which the next version will be kept.
    pub fn end(&self) -> u64 {
        let (start, file) = self.last();
        start.saturating_add(length(file))
    }

    /// How much the contents take on disk.
    pub fn bytes(&self) -> u64 {
        self.segments.values().map(length).sum()
    }

    pub fn begin_segment(&mut self) -> Result<()> {
        self.open_segment(self.end())
    }

    pub fn remove_old_segments(&self) -> Result<()> {
        let mut old = self.segments.keys().rev().skip(1);
        old.try_for_each(|start| self.remove(&self.segment_path(*start)))
    }

    pub fn remove(&self, path: &Path) -> Result<()> {
        std::fs::remove_file(path).doing("remove", path)
    }

    /// Only the holder of the lock may call this.
    pub fn keep(&self, bytes: &[u8]) -> Result<(u64, u64)> {
        let (start, mut file) = self.last();
        let end = file.seek(std::io::SeekFrom::End(0));
        let place = |end: u64| (start.saturating_add(end), bytes.len() as u64);
        let written = end.and_then(|end| file.write_all(bytes).map(|()| place(end)));
        written.doing("write", self.segment_path(start))
    }

    pub fn sync(&self) -> Result<()> {
        let (start, file) = self.last();
        file.sync_data().doing("sync", self.segment_path(start))
    }

    pub fn read(&self, version: &Version) -> Result<Option<Vec<u8>>> {
        let Some((offset, length)) = version.place else { return Ok(None) };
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

    /// A snapshot that is lost, or has lost its contents, is simply taken afresh.
    pub fn load_snapshot(&self) -> Snapshot {
        let bytes = std::fs::read(self.folder.join("snapshot.json")).unwrap_or_default();
        let snapshot: Snapshot = serde_json::from_slice(&bytes).unwrap_or_default();
        if snapshot.contents_end() <= self.end() { snapshot } else { Snapshot::default() }
    }

    /// Every turn that can be read, with its file.
    pub fn turns(&self) -> Vec<(PathBuf, Turn)> {
        let load = |name: String| {
            let path = self.folder.join(name);
            let turn = serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?;
            Some((path, turn))
        };
        self.names().filter(|name| name.starts_with("turn-")).filter_map(load).collect()
    }

    pub fn save_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        save_json(&self.folder.join("snapshot.json"), snapshot)
    }

    pub fn load_turn(&self, name: &str) -> Result<Option<Turn>> {
        let path = self.turn_path(name);
        match std::fs::read(&path).doing("read", &path) {
            Ok(bytes) => {
                serde_json::from_slice(&bytes).map_err(|error| Error::damaged(&path, error))
            }
            Err(Error::NotFound(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn save_turn(&self, name: &str, turn: &Turn) -> Result<()> {
        save_json(&self.turn_path(name), turn)
    }

    /// Names come from entries, which anyone may have written, so they never form a path.
    pub fn turn_path(&self, name: &str) -> PathBuf {
        let hash = Hash::of(name.as_bytes()).to_string();
        self.folder.join(format!("turn-{}.json", &hash[hash.len() - 32..]))
    }
}

pub fn save_json(path: &Path, value: &impl Serialize) -> Result<()> {
    save(path, &serde_json::to_vec(value).expect("stored values have string keys"))
}

fn length(file: &File) -> u64 {
    file.metadata().map_or(0, |metadata| metadata.len())
}
