//! Files beside a record that only save time. One that is missing or damaged is passed over, and
//! so is a failure to write one.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use substrate_text::durable::{self, Access};

use super::{Record, Source};

/// Reading fewer events than this takes less time than writing a cache.
pub(super) const WORTH_A_CACHE: u64 = 2_000;

impl Record {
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
        let Source::File(path) = &self.0 else { return None };
        Some(path.with_extension(extension))
    }
}

fn checksum(json: &str) -> String {
    format!("{:08x}", crc32c::crc32c(json.as_bytes()))
}
