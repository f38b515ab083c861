//! Spare copies of a room's entries, in the user's state folder.
//!
//! They are lines of `SEQ HASH PREVIOUS TEXT`, with the entry's file as a JSON string, added to one
//! file for every 64 numbers. Several histories can lie side by side. Nothing is synced, as the
//! room's own files are the record, and a copy counts only if it gives its hash.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use substrate_text::OrLog;

use crate::{EntryFile, Room};

const PER_FILE: u64 = 64;

/// An entry's place in its history.
pub(crate) struct Link {
    pub seq: u64,
    pub hash: String,
    pub previous: String,
}

pub(crate) struct Spare {
    pub previous: String,
    pub entry: EntryFile,
}

impl Room {
    fn spares_file(&self, seq: u64) -> Option<PathBuf> {
        Some(self.state_path("spares")?.join((seq / PER_FILE).to_string()))
    }

    pub(crate) fn add_spare(&self, entry: &EntryFile, text: &str, previous: &str) {
        let Some(path) = self.spares_file(entry.seq()) else { return };
        // The line feed comes first, to end a line that a crash cut short.
        let mut line = format!("\n{} {} {previous} ", entry.seq(), entry.hash).into_bytes();
        serde_json::to_writer(&mut line, text).expect("text is JSON");
        let file = self.open_in_state(&path, File::options().append(true));
        file.and_then(|mut file| file.write_all(&line)).or_log("keep a spare copy of an entry");
    }

    /// Copies those of the entries that are intact, and have no spare yet.
    pub(crate) fn add_spares(&self, seqs: RangeInclusive<u64>) {
        if self.spares_file(0).is_none() {
            return;
        }
        let (first, mut known) = (*seqs.start(), HashSet::new());
        let mut previous = self.hash_at(first - 1).unwrap_or_default();
        for seq in seqs {
            if seq == first || seq % PER_FILE == 0 {
                let lines = self.spares_file(seq).into_iter().flat_map(|path| lines(&path));
                known = lines.filter_map(whole).map(|spare| spare.entry.hash).collect();
            }
            let Ok(entry) = self.unchecked_entry(seq) else { continue };
            if !known.contains(&entry.hash) && entry.check(seq, &previous).is_ok() {
                self.add_spare(&entry, &entry.render(), &previous);
            }
            previous = entry.hash;
        }
    }

    /// Every entry with this number that the room has had here, the latest first.
    pub(crate) fn spares_at(&self, seq: u64) -> Vec<Spare> {
        let lines = self.spares_file(seq).into_iter().flat_map(|path| lines(&path));
        let mut spares: Vec<_> =
            lines.filter(|(link, _)| link.seq == seq).filter_map(whole).collect();
        spares.reverse();
        spares
    }

    /// In the order of their files, and within one file in the order of writing.
    pub(crate) fn spare_links(&self) -> Vec<Link> {
        let files = self.state_path("spares").and_then(|folder| fs::read_dir(folder).ok());
        let mut files: Vec<_> = files.into_iter().flatten().flatten().map(|it| it.path()).collect();
        files.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
        files.iter().flat_map(|path| lines(path)).map(|(link, _)| link).collect()
    }

    pub(crate) fn has_spares(&self) -> bool {
        self.state_path("spares").is_some_and(|folder| folder.exists())
    }
}

/// Each link, with its entry's text as JSON.
fn lines(path: &Path) -> impl Iterator<Item = (Link, String)> + use<> {
    let lines = File::open(path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
    lines.map_while(Result::ok).filter_map(|line| {
        let mut parts = str::from_utf8(&line).ok()?.splitn(4, ' ');
        let seq = parts.next()?.parse().ok()?;
        let (hash, previous) = (parts.next()?.into(), parts.next()?.into());
        Some((Link { seq, hash, previous }, parts.next()?.into()))
    })
}

fn whole((link, json): (Link, String)) -> Option<Spare> {
    let entry = EntryFile::parse(&serde_json::from_str::<String>(&json).ok()?).ok()?;
    entry.check(link.seq, &link.previous).ok().map(|()| Spare { previous: link.previous, entry })
}
