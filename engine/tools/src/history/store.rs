//! The files of a history: `contents`, to which each new version of a file is appended once;
//! `snapshot.json`, the latest snapshot; and one record for each turn.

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

/// A file or link at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    /// Of the contents, or of the stamp when the contents were not kept.
    pub hash: String,
    pub mode: u32,
    /// The offset and length in `contents`. `None` for a file too large to keep, or unreadable.
    pub place: Option<(u64, u64)>,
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
    contents: File,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("contents");
        let contents = File::options().read(true).append(true).create(true).open(&path);
        Ok(Self { folder: folder.into(), contents: contents.doing("open", path)? })
    }

    /// Only the holder of the lock may call this.
    pub fn keep(&self, bytes: &[u8]) -> Result<(u64, u64)> {
        let mut file = &self.contents;
        let end = file.seek(std::io::SeekFrom::End(0));
        let written = end.and_then(|end| file.write_all(bytes).map(|()| (end, bytes.len() as u64)));
        written.doing("write", self.folder.join("contents"))
    }

    pub fn sync(&self) -> Result<()> {
        self.contents.sync_data().doing("sync", self.folder.join("contents"))
    }

    pub fn read(&self, version: &Version) -> Result<Option<Vec<u8>>> {
        let Some((offset, length)) = version.place else { return Ok(None) };
        let mut bytes = vec![0; length.min(super::snapshot::MAX_KEPT_BYTES) as usize];
        let read = self.contents.read_exact_at(&mut bytes, offset);
        if read.is_err() || Hash::of(&bytes).to_string() != version.hash {
            let cause = format!("the file at byte {offset} fails its check");
            return Err(Error::damaged(&self.folder.join("contents"), cause));
        }
        Ok(Some(bytes))
    }

    /// A snapshot that is lost, or has lost its contents, is simply taken afresh.
    pub fn load_snapshot(&self) -> Snapshot {
        let bytes = std::fs::read(self.folder.join("snapshot.json")).unwrap_or_default();
        let length = self.contents.metadata().map_or(0, |metadata| metadata.len());
        let snapshot: Snapshot = serde_json::from_slice(&bytes).unwrap_or_default();
        if snapshot.contents_end() <= length { snapshot } else { Snapshot::default() }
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
    fn turn_path(&self, name: &str) -> PathBuf {
        let hash = Hash::of(name.as_bytes()).to_string();
        self.folder.join(format!("turn-{}.json", &hash[hash.len() - 32..]))
    }
}

fn save_json(path: &Path, value: &impl Serialize) -> Result<()> {
    save(path, &serde_json::to_vec(value).expect("stored values have string keys"))
}
