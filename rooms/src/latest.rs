//! The latest entry that a room has had in this working copy, noted in the user's state folder.
//!
//! Substrate only ever adds entries. So a room that lacks that entry was taken back by something
//! else, such as git, and the turn that seems open in it may be long over.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;

use crate::{Lock, Room};

const FILE: &str = "latest";
/// Of the entries that came from elsewhere at once, only the last so many get a spare copy, so that
/// the first look at a long room is quick too.
const MOST_COPIED: u64 = 256;

/// How a room's last entry stands to the latest that it has had here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Latest,
    /// More entries have come after this one, as by a pull.
    Beyond(u64),
    /// It is at an earlier entry, or in another history.
    Rewound,
}

impl Room {
    /// Its number and hash.
    pub(crate) fn latest(&self) -> Option<(u64, String)> {
        let mut bytes = [0; 128];
        let length = File::open(self.state_path(FILE)?).ok()?.read(&mut bytes).ok()?;
        let (seq, hash) = str::from_utf8(&bytes[..length]).ok()?.trim().split_once(' ')?;
        Some((seq.parse().ok()?, hash.into()))
    }

    pub fn standing(&self, head: u64, hash: &str) -> Standing {
        let has = |seq, hash: &str| self.entry_or_marked(seq, None).is_ok_and(|it| it.hash == hash);
        match self.latest() {
            None if self.state_path(FILE).is_none() => Standing::Latest,
            None => Standing::Beyond(0),
            Some((seq, noted)) if seq == head && noted == hash => Standing::Latest,
            Some((seq, noted)) if (1..head).contains(&seq) && has(seq, noted.as_str()) => {
                Standing::Beyond(seq)
            }
            Some(_) => Standing::Rewound,
        }
    }

    /// The text has one length, so one write replaces all of it.
    pub(crate) fn note_latest(&self, seq: u64, hash: &str) -> bool {
        let Some(path) = self.state_path(FILE) else { return false };
        let file = self.open_in_state(&path, File::options().write(true));
        file.and_then(|file| file.write_all_at(format!("{seq:020} {hash}\n").as_bytes(), 0)).is_ok()
    }
}

impl Lock<'_> {
    /// Takes the room's last entry as its latest, and makes spare copies of those after `known`.
    pub fn adopt(&self, known: u64, head: u64, hash: &str) {
        if self.room.note_latest(head, hash) {
            self.room.add_spares(known.max(head.saturating_sub(MOST_COPIED)) + 1..=head);
        }
    }
}
