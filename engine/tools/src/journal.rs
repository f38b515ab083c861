//! An environment's journal: its sessions, and the start and end of every call that can change
//! something. Results, effects and sessions are all read back from it after a restart.
//!
//! A line is `{"crc":"…","record":{…}}`. A torn last line was never acknowledged, and is dropped.
//! Damage anywhere else is an error.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use substrate_text::OrLog;

use crate::error::{Doing, Error, FileError, Result};
use crate::outcome::{Effect, Outcome};
use substrate_workspace::stamp::Hash;

const EFFECTS_PER_PAGE: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: String,
    /// In RFC 3339.
    pub created_at: String,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct EffectPage {
    pub effects: Vec<Effect>,
    /// When present, there is more: ask again with this as `cursor`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CallKey {
    pub session: String,
    pub id: String,
    /// A hash of the tool and its arguments, to tell a repeat from a reused id.
    pub fingerprint: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    pub call: CallKey,
    /// What the call is about to do.
    pub effect: Effect,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rename: Option<Rename>,
}

/// A Write or Edit that has only to put its draft in place.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rename {
    pub draft: String,
    pub summary: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Record {
    SessionOpened(Session),
    SessionClosed { id: String },
    Started(Start),
    Finished { call: CallKey, outcome: Outcome },
}

pub struct Journal {
    path: PathBuf,
    file: File,
    length: u64,
    synced: u64,
    index: Index,
}

#[derive(Default)]
struct Index {
    sessions: indexmap::IndexMap<String, Session>,
    closed: std::collections::HashSet<String>,
    unfinished: Vec<Start>,
    /// The drafts of failed writes, which a read-only folder may have kept.
    litter: Vec<String>,
    /// Where each call's result is. Results stay on disk.
    results: HashMap<Hash, u64>,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        let mut options = File::options();
        let file = options.read(true).write(true).create(true).truncate(false).open(path);
        let file = file.doing("open", path)?;
        let mut journal =
            Self { path: path.into(), file, length: 0, synced: 0, index: Index::default() };
        journal.load()?;
        Ok(journal)
    }

    fn load(&mut self) -> Result<()> {
        let mut index = Index::default();
        let length = self.scan(0, |record, offset| {
            index.add(record, offset);
            true
        })?;
        (self.index, self.length, self.synced) = (index, length, length);
        if self.file.metadata().doing("open", &self.path)?.len() != length {
            self.file.set_len(length).doing("repair", &self.path)?;
        }
        // A host that was killed may have left records that only the page cache holds.
        Ok(self.file.sync_data().doing("sync", &self.path)?)
    }

    /// Visits the records from `offset` until `visit` says no, and returns where it stopped.
    fn scan(&self, mut offset: u64, mut visit: impl FnMut(Record, u64) -> bool) -> Result<u64> {
        let mut reader = BufReader::new(Positioned(&self.file, offset));
        let mut line = Vec::new();
        loop {
            line.clear();
            reader.read_until(b'\n', &mut line).doing("read", &self.path)?;
            let Some(record) = decode(&line) else {
                // A power cut can leave zeros where the last, unsynced lines should be.
                let is_last = reader.fill_buf().doing("read", &self.path)?.is_empty();
                if !line.ends_with(b"\n") || (is_last && line.contains(&0)) {
                    return Ok(offset);
                }
                let cause = format!("the line at byte {offset} fails its check");
                return Err(FileError::damaged(&self.path, cause).into());
            };
            let goes_on = visit(record, offset);
            offset += line.len() as u64;
            if !goes_on {
                return Ok(offset);
            }
        }
    }

    /// Adds records. They are safe from a power cut only after `sync`.
    pub fn append(&mut self, records: Vec<Record>) -> Result<()> {
        let lines: Vec<_> = records.iter().map(encode).collect();
        if let Err(error) = self.file.write_all_at(lines.concat().as_bytes(), self.length) {
            self.file.set_len(self.length).or_log("cut a journal's failed write");
            return Err(error).doing("write", &self.path).map_err(Error::from);
        }
        for (record, line) in records.into_iter().zip(lines) {
            self.index.add(record, self.length);
            self.length += line.len() as u64;
        }
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        if self.synced == self.length {
            return Ok(());
        }
        if let Err(error) = self.file.sync_data() {
            // After a failed sync the system may treat the pages as written. Writing them again
            // makes the next sync cover them.
            let mut unsynced = vec![0; (self.length - self.synced) as usize];
            let read = self.file.read_exact_at(&mut unsynced, self.synced);
            read.and_then(|()| self.file.write_all_at(&unsynced, self.synced))
                .or_log("write a journal's end again");
            return Err(error).doing("sync", &self.path).map_err(Error::from);
        }
        self.synced = self.length;
        Ok(())
    }

    pub fn commit(&mut self, record: Record) -> Result<()> {
        self.append(vec![record])?;
        self.sync()
    }

    pub fn sessions(&self) -> Vec<Session> {
        self.index.sessions.values().cloned().collect()
    }

    pub fn session(&self, id: &str) -> Result<&Session> {
        self.index.sessions.get(id).ok_or_else(|| Error::NoSession(id.into()))
    }

    pub fn was_closed(&self, session: &str) -> bool {
        self.index.closed.contains(session)
    }

    pub fn unfinished(&self) -> Vec<Start> {
        self.index.unfinished.clone()
    }

    /// Offers each draft that may still lie about, until `remove` says that it is gone.
    pub fn sweep(&mut self, mut remove: impl FnMut(&str) -> bool) {
        self.index.litter.retain(|draft| !remove(draft));
    }

    /// The first result of a call that is being sent again.
    pub fn earlier(&mut self, call: &CallKey) -> Result<Option<Outcome>> {
        let Some(&offset) = self.index.results.get(&call.key()) else { return Ok(None) };
        self.sync()?;
        let mut found = None;
        self.scan(offset, |record, _| {
            found = Some(record);
            false
        })?;
        match found {
            Some(Record::Finished { call: first, outcome })
                if first.fingerprint == call.fingerprint =>
            {
                Ok(Some(outcome))
            }
            _ => Err(Error::IdReused(call.id.clone())),
        }
    }

    pub fn effects(&self, session: Option<&str>, cursor: u64) -> Result<EffectPage> {
        let mut before = [b'\n'];
        if cursor > 0
            && (self.file.read_exact_at(&mut before, cursor - 1).is_err() || before != *b"\n")
        {
            let cause = format!("{cursor} is not a cursor of this environment.");
            return Err(Error::invalid("bad_request", cause, "Pass on `next` as it came."));
        }
        let mut effects = Vec::new();
        let end = self.scan(cursor, |record, _| {
            if let Record::Finished { call, outcome } = record
                && session.is_none_or(|session| session == call.session)
            {
                effects.extend(outcome.effects);
            }
            effects.len() < EFFECTS_PER_PAGE
        })?;
        Ok(EffectPage { effects, next: (end < self.length).then_some(end) })
    }
}

impl Index {
    fn add(&mut self, record: Record, offset: u64) {
        match record {
            Record::SessionOpened(session) => {
                drop(self.sessions.insert(session.id.clone(), session))
            }
            Record::SessionClosed { id } => {
                self.sessions.shift_remove(&id);
                self.closed.insert(id);
            }
            Record::Started(start) => self.unfinished.push(start),
            Record::Finished { call, outcome } => {
                let ended = self.unfinished.extract_if(.., |start| start.call.is_same_id(&call));
                let drafts = ended.filter_map(|start| start.rename).filter(|_| outcome.is_error);
                self.litter.extend(drafts.map(|rename| rename.draft));
                self.results.insert(call.key(), offset);
            }
        }
    }
}

impl CallKey {
    pub fn is_same_id(&self, other: &Self) -> bool {
        self.id == other.id && self.session == other.session
    }

    fn key(&self) -> Hash {
        Hash::of(format!("{}\n{}", self.session, self.id).as_bytes())
    }
}

fn frame_start(json: &[u8]) -> String {
    format!(r#"{{"crc":"{:08x}","record":"#, crc32c::crc32c(json))
}

fn encode(record: &Record) -> String {
    let json = serde_json::to_string(record).expect("records hold only strings and numbers");
    format!("{}{json}}}\n", frame_start(json.as_bytes()))
}

fn decode(line: &[u8]) -> Option<Record> {
    let (start, json) = line.strip_suffix(b"}\n")?.split_at_checked(frame_start(b"").len())?;
    (start == frame_start(json).as_bytes()).then(|| serde_json::from_slice(json).ok())?
}

/// Reads from an offset without moving the file's own position.
struct Positioned<'a>(&'a File, u64);

impl Read for Positioned<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = self.0.read_at(buffer, self.1)?;
        self.1 += length as u64;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn three_sessions(path: &Path) -> Vec<u8> {
        let mut journal = Journal::open(path).unwrap();
        for id in ["a", "b", "c"] {
            let session = Session { id: id.into(), created_at: String::new() };
            journal.commit(Record::SessionOpened(session)).unwrap();
        }
        std::fs::read(path).unwrap()
    }

    #[test]
    fn a_cut_at_any_byte_keeps_every_whole_record() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("journal");
        let whole = three_sessions(&path);
        for end in 0..=whole.len() {
            std::fs::write(&path, &whole[..end]).unwrap();
            Journal::open(&path).unwrap().commit(Record::SessionClosed { id: "z".into() }).unwrap();
            let lines = whole[..end].iter().filter(|byte| **byte == b'\n').count();
            assert_eq!(Journal::open(&path).unwrap().sessions().len(), lines);
        }
    }

    #[test]
    fn a_flipped_bit_is_reported() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("journal");
        let whole = three_sessions(&path);
        for place in 0..whole.len() - 1 {
            let mut flipped = whole.clone();
            flipped[place] ^= 1;
            std::fs::write(&path, flipped).unwrap();
            assert!(
                matches!(Journal::open(&path), Err(Error::File(FileError::Damaged { .. }))),
                "byte {place}"
            );
        }
    }
}
