//! The latest entry that a room has had in this working copy, noted in the user's state folder.
//!
//! Substrate only ever adds entries. So a room that lacks that entry was taken back by something
//! else, such as git, and the turn that seems open in it may be long over.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;

use crate::entry_file::MAX_FILE_BYTES;
use crate::room::{entry_file_name, entry_number};
use crate::{EntryFile, Git, Lock, Room};

const FILE: &str = "latest";
/// It stands in for that until the room has a latest entry here.
const AHEAD: &str = "ahead";
/// Of the entries that came from elsewhere at once, only the last so many get a spare copy, so that
/// the first look at a long room is quick too.
const MOST_COPIED: u64 = 256;

/// How a room's last entry stands to the latest that it has had here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeadPosition {
    Latest,
    /// More entries have come after this one, as by a pull.
    Beyond(u64),
    /// It is at an earlier entry, or in another history.
    Rewound,
}

impl Room {
    /// Its number and hash.
    pub(crate) fn latest(&self) -> Option<(u64, String)> {
        self.noted(FILE)
    }

    fn noted(&self, name: &str) -> Option<(u64, String)> {
        let mut bytes = [0; 128];
        let length = File::open(self.state_path(name)?).ok()?.read(&mut bytes).ok()?;
        let (seq, hash) = str::from_utf8(&bytes[..length]).ok()?.trim().split_once(' ')?;
        Some((seq.parse().ok()?, hash.into()))
    }

    pub fn head_position(&self, head: u64, hash: &str) -> HeadPosition {
        let has = |seq, hash: &str| self.entry_or_marked(seq, None).is_ok_and(|it| it.hash == hash);
        match self.latest() {
            None if self.state_path(FILE).is_none() => HeadPosition::Latest,
            None => match self.ahead(head, hash) {
                Some((seq, ahead)) if seq > head || !has(seq, ahead.as_str()) => {
                    HeadPosition::Rewound
                }
                _ => HeadPosition::Beyond(0),
            },
            Some((seq, noted)) if seq == head && noted == hash => HeadPosition::Latest,
            Some((seq, noted)) if (1..head).contains(&seq) && has(seq, noted.as_str()) => {
                HeadPosition::Beyond(seq)
            }
            Some(_) => HeadPosition::Rewound,
        }
    }

    /// For a working copy that has not seen the room yet, such as a new worktree, or one that was
    /// used by an earlier version. Git is asked only if the answer can be kept.
    fn ahead(&self, head: u64, hash: &str) -> Option<(u64, String)> {
        self.noted(AHEAD).or_else(|| {
            let git = self.git()?;
            self.open_in_state(&self.state_path(AHEAD)?, File::options().write(true)).ok()?;
            let last = self.continued_to(&git, head, hash)?;
            self.note(AHEAD, last.seq(), &last.hash).then(|| (last.seq(), last.hash))
        })
    }

    /// The last entry of another worktree, or of a local branch, that goes on from this very entry.
    fn continued_to(&self, git: &Git, head: u64, hash: &str) -> Option<EntryFile> {
        let next = entry_file_name(head + 1);
        let follows = |entry: &EntryFile| entry.check(head + 1, hash).is_ok();
        let in_worktree =
            git.in_other_worktrees(self.entries_path()).into_iter().find_map(|folder| {
                let read = |name: &str| {
                    let text =
                        substrate_text::read_file(&folder.join(name), MAX_FILE_BYTES).ok()?;
                    EntryFile::parse(&text).ok()
                };
                let first = read(&next).filter(follows)?;
                let files = fs::read_dir(&folder).ok()?.flatten();
                let last =
                    files.filter_map(|file| entry_number(file.file_name().to_str()?)).max()?;
                read(&entry_file_name(last)).or(Some(first))
            });
        in_worktree.or_else(|| {
            git.branches_with(&self.entry_path(head + 1)).iter().find_map(|commit| {
                let files = git.files_at(commit, self.entries_path());
                let first = git.entry(files.get(&next)?).filter(follows)?;
                let (_, last) = files.iter().max_by_key(|(name, _)| entry_number(name))?;
                git.entry(last).or(Some(first))
            })
        })
    }

    pub(crate) fn note_latest(&self, seq: u64, hash: &str) -> bool {
        self.note(FILE, seq, hash)
    }

    /// The text has one length, so one write replaces all of it.
    fn note(&self, name: &str, seq: u64, hash: &str) -> bool {
        let Some(path) = self.state_path(name) else { return false };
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
