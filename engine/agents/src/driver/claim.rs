//! A driver's hold on one seat, and its note of the run under way.
//!
//! Both are one locked file under `local/`. The lock goes with the process; the note stays, so the
//! next driver can take up a run that a crash cut short.

use std::fs::{self, File};
use std::io::BufReader;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use substrate_kernel::Usage;
use substrate_text::lock_within;
use substrate_turns::{Name, Space};

use crate::Error;

pub(super) struct Claim {
    file: File,
    path: PathBuf,
}

/// One try at an answer.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Note {
    /// The hash of the entry that the run answers, and whether it thinks ahead in a blind round.
    pub occasion: (String, bool),
    /// The id of the first try's run, and the name of the snapshot that all tries share.
    pub first_run: String,
    pub attempt: u32,
    pub context: u64,
    /// An earlier try named no option of the poll.
    pub asks_again: bool,
    #[serde(default)]
    pub owed: Owed,
}

/// Tokens that the seat has spent, and that are on no entry yet.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Owed {
    pub usage: Usage,
    /// As in [`substrate_turns::Spending`].
    pub beyond: u64,
    /// The try under way is not in `usage` yet.
    pub is_behind: bool,
}

impl Note {
    pub fn run(&self) -> String {
        match self.attempt {
            1 => self.first_run.clone(),
            attempt => format!("{}-{attempt}", self.first_run),
        }
    }
}

impl Claim {
    /// `opening` is the hash of the room's first entry, as a remote room may share a local name.
    pub fn take(space: &Space, opening: &str, seat: &Name) -> Result<Self, Error> {
        let room: String = opening.chars().filter(char::is_ascii_hexdigit).take(16).collect();
        let folder = space.local("drivers").join(room);
        let path = folder.join(seat.key());
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        let file = fs::create_dir_all(&folder).and_then(|()| options.open(&path));
        let file = file.map_err(Error::file(&path))?;
        let is_ours = lock_within(&file, Duration::ZERO).map_err(Error::file(&path))?;
        if is_ours { Ok(Self { file, path }) } else { Err(Error::AlreadyDriven(seat.clone())) }
    }

    /// What the driver before this one was doing.
    pub fn left_behind(&self) -> Option<Note> {
        let mut notes =
            serde_json::Deserializer::from_reader(BufReader::new(&self.file)).into_iter();
        // The id becomes a path, so it must be a plain name.
        notes.next()?.ok().filter(|note: &Note| note.first_run.parse::<Name>().is_ok())
    }

    /// Not synced: after a power cut the worst is that the agent is asked again.
    pub fn note(&self, note: &Note) -> Result<(), Error> {
        let text = serde_json::to_vec(note).expect("a note is JSON");
        self.file.write_all_at(&text, 0).map_err(Error::file(&self.path))
    }
}
