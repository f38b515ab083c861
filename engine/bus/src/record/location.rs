//! Where a record's bytes are, and the files beside it. Its caches only save time: one that is
//! missing or damaged is passed over, and so is a failure to write one.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use substrate_durable::{self as durable, Access, folder_of};

/// Reading fewer events than this takes less time than writing a cache.
pub(super) const WORTH_A_CACHE: u64 = 2_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    File(PathBuf),
    Embedded(&'static [u8]),
}

impl Location {
    pub fn in_folder(folder: &Path) -> Self {
        Self::File(folder.join("record.jsonl"))
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Embedded(_) => Path::new("(bundled)"),
        }
    }

    pub fn folder(&self) -> &Path {
        folder_of(self.path())
    }

    pub fn blobs(&self) -> PathBuf {
        self.folder().join("blobs")
    }

    pub(super) fn cached<T: DeserializeOwned>(&self, extension: &str) -> Option<T> {
        let text = std::fs::read_to_string(self.cache_path(extension)?).ok()?;
        let (_, json) = text.split_once(' ').filter(|(crc, json)| *crc == checksum(json))?;
        serde_json::from_str(json).ok()
    }

    pub(super) fn cache(&self, extension: &str, value: &impl Serialize) -> Option<()> {
        let json = serde_json::to_string(value).ok()?;
        let text = format!("{} {json}", checksum(&json));
        durable::replace(&self.cache_path(extension)?, text.as_bytes(), Access::Usual).ok()
    }

    fn cache_path(&self, extension: &str) -> Option<PathBuf> {
        let Self::File(path) = self else { return None };
        Some(path.with_extension(extension))
    }
}

fn checksum(json: &str) -> String {
    format!("{:08x}", crc32c::crc32c(json.as_bytes()))
}
