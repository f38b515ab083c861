//! `room.yaml`: a copy of the room's state, with a digest that shows whether it was edited.
//!
//! It is written in place and never synced, since the entries can always give it again. It is
//! written only after the entries that it covers are on disk.
//!
//! Where git tracks it, only a write to the room may change it. While it is of no use, a second
//! checkpoint in the user's state folder keeps each look at a long room short.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;
use substrate_durable as durable;
use substrate_text::{OrLog, ReadError, yaml};

use crate::error::cannot;
use crate::fields::{self, Fields};
use crate::{Error, Lock, Room};

const PRIVATE: &str = "room.yaml";

#[derive(Debug, PartialEq)]
pub enum Checkpoint {
    Sound(Fields),
    /// Whole, but its values are not the ones that were written.
    Edited(Fields),
    /// Missing or torn.
    Absent,
}

impl Room {
    fn checkpoint_path(&self) -> PathBuf {
        self.path().join("room.yaml")
    }

    /// When the checkpoint was written, as it is for every entry.
    pub fn checkpoint_time(&self) -> Option<SystemTime> {
        self.checkpoint_path().metadata().ok()?.modified().ok()
    }

    pub fn checkpoint(&self) -> Result<Checkpoint, Error> {
        match self.read_checkpoint(&self.checkpoint_path())? {
            sound @ Checkpoint::Sound(_) => Ok(sound),
            // Readers take no lock, so that one may have caught a write half done.
            _ => self.read_checkpoint(&self.checkpoint_path()),
        }
    }

    pub fn private_checkpoint(&self) -> Option<Fields> {
        match self.read_checkpoint(&self.state_path(PRIVATE)?) {
            Ok(Checkpoint::Sound(values)) => Some(values),
            _ => None,
        }
    }

    /// Whether `git stash pop` would be refused if the checkpoint were written now. It runs git.
    pub fn is_checkpoint_stashed(&self) -> bool {
        self.git().is_some_and(|git| {
            git.wait_until_idle();
            git.has_stashed(&self.checkpoint_path())
        })
    }

    fn read_checkpoint(&self, path: &Path) -> Result<Checkpoint, Error> {
        let refuse = |cause| Err(Error::BadCheckpoint { room: self.name().to_string(), cause });
        let text = match substrate_text::read_file(path, yaml::MAX_BYTES) {
            Ok(text) => text,
            Err(error @ ReadError::TooLarge { .. }) => return refuse(error.to_string()),
            Err(_) => return Ok(Checkpoint::Absent),
        };
        let mut values = match fields::parse(&text) {
            Ok(values) => values,
            Err(error) if error.over_limit => return refuse(error.message),
            Err(_) => return Ok(Checkpoint::Absent),
        };
        // The digest is the last line, so a file that was cut short has lost all or some of it.
        Ok(match values.shift_remove("digest") {
            Some(Value::String(digest)) if digest == fields::digest("", &values, "") => {
                Checkpoint::Sound(values)
            }
            Some(Value::String(digest)) if digest.len() == 64 => Checkpoint::Edited(values),
            _ => Checkpoint::Absent,
        })
    }
}

impl Lock<'_> {
    pub fn save_checkpoint(&self, values: Fields) -> Result<(), Error> {
        let path = self.room.checkpoint_path();
        // A cloned project could make room.yaml a link to any file of the user's.
        let open = || durable::open_in_place(&path);
        let file = open().or_else(|_| fs::remove_file(&path).and_then(|()| open()));
        file.and_then(|file| overwrite(&file, render(values))).map_err(cannot("write", &path))
    }

    pub fn save_private_checkpoint(&self, values: Fields) {
        let Some(path) = self.room.state_path(PRIVATE) else { return };
        let file = self.room.open_in_state(&path, File::options().write(true));
        file.and_then(|file| overwrite(&file, render(values)))
            .or_log("save the private checkpoint");
    }

    /// Wakes those who watch the checkpoint, and leaves its text as it is.
    pub fn touch_checkpoint(&self) {
        let file = File::open(self.room.checkpoint_path());
        file.and_then(|file| file.set_modified(SystemTime::now())).or_log("wake a room's watchers");
    }
}

fn render(mut values: Fields) -> String {
    values.insert("digest".into(), fields::digest("", &values, "").into());
    let mut text = String::with_capacity(1024);
    fields::write(&values, &mut text);
    text
}

/// One write covers all of the old text, so that the file is valid at every moment.
fn overwrite(file: &File, text: String) -> io::Result<()> {
    let (old_length, length) = (file.metadata()?.len(), text.len() as u64);
    let mut bytes = text.into_bytes();
    bytes.resize(length.max(old_length.min(yaml::MAX_BYTES)) as usize, b'\n');
    file.write_all_at(&bytes, 0)?;
    if old_length > length { file.set_len(length) } else { Ok(()) }
}
