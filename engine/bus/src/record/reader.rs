//! Reads a record event by event, while another process may be writing it. It never changes it.

use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::frame::{self, FrameError};
use super::location::Location;
use crate::data::MAX_DATA_BYTES;
use crate::{Body, Error, Event, Result, Seq};

const CHUNK: usize = 64 << 10;

/// A place between two events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    /// The event before it; 0 at the start.
    pub seq: Seq,
    lines: u64,
}

#[derive(Clone)]
enum Bytes {
    File(Arc<File>),
    Embedded(&'static [u8]),
}

pub struct Reader {
    path: PathBuf,
    blobs: PathBuf,
    bytes: Bytes,
    position: Position,
    buffer: Vec<u8>,
    /// How much of `buffer` comes before `position`.
    used: usize,
}

impl Reader {
    pub(super) fn open(record: &Location) -> Result<Self> {
        let path = record.path().to_owned();
        let bytes = match *record {
            Location::File(_) => {
                Bytes::File(File::open(&path).map_err(Error::io("open", &path))?.into())
            }
            Location::Embedded(bytes) => Bytes::Embedded(bytes),
        };
        let position = Position::default();
        Ok(Self { path, blobs: record.blobs(), bytes, position, buffer: Vec::new(), used: 0 })
    }

    /// None means that there is no further whole event yet; ask again to follow a live run. At
    /// damage, the reader stays where it is.
    pub fn read(&mut self) -> Result<Option<Event>> {
        self.read_buffered().or_else(|_| {
            // The buffer may hold a torn write that a resume has since replaced.
            self.seek(self.position);
            self.read_buffered()
        })
    }

    fn read_buffered(&mut self) -> Result<Option<Event>> {
        loop {
            let Some(length) = self.next_line()? else { return self.read_tail() };
            let line = trimmed(&self.buffer[self.used..][..length]);
            let event = if line.is_empty() { None } else { Some(self.decode(line)?) };
            self.pass(length);
            if let Some(event) = event {
                self.position.seq = event.seq;
                return Ok(Some(event));
            }
        }
    }

    pub fn position(&self) -> Position {
        self.position
    }

    pub fn seek(&mut self, position: Position) {
        self.position = position;
        self.buffer.clear();
        self.used = 0;
    }

    /// A second reader of the same open file.
    pub fn at(&self, position: Position) -> Self {
        let (path, blobs, bytes) = (self.path.clone(), self.blobs.clone(), self.bytes.clone());
        Self { path, blobs, bytes, position, buffer: Vec::new(), used: 0 }
    }

    /// Passes over lines that have been checked before, until event `seq` is next.
    pub(crate) fn skip_to(&mut self, seq: Seq) -> Result<()> {
        while self.position.seq + 1 < seq {
            let Some(length) = self.next_line()? else { break };
            self.position.seq +=
                Seq::from(!trimmed(&self.buffer[self.used..][..length]).is_empty());
            self.pass(length);
        }
        Ok(())
    }

    /// The bytes of the next frame, which another reader has checked.
    pub(crate) fn raw_frame(&mut self) -> Result<&[u8]> {
        while let Some(length) = self.next_line()? {
            let line = self.used..self.used + length;
            self.pass(length);
            if !trimmed(&self.buffer[line.clone()]).is_empty() {
                return Ok(trimmed(&self.buffer[line]));
            }
        }
        Ok(trimmed(&self.buffer[self.used..]))
    }

    fn pass(&mut self, length: usize) {
        self.used += length + 1;
        self.position.offset += length as u64 + 1;
        self.position.lines += 1;
    }

    /// The record's size in bytes, now.
    pub fn size(&self) -> u64 {
        match &self.bytes {
            Bytes::File(file) => file.metadata().map_or(0, |found| found.len()),
            Bytes::Embedded(bytes) => bytes.len() as u64,
        }
    }

    /// Whether the record was deleted, replaced, or cut to before this position.
    pub fn is_stale(&self) -> bool {
        let Bytes::File(file) = &self.bytes else { return false };
        match (file.metadata(), std::fs::metadata(&self.path)) {
            (Ok(open), Ok(named)) => {
                open.ino() != named.ino() || named.len() < self.position.offset
            }
            _ => true,
        }
    }

    /// The length of the next line that has its line end, once the buffer holds all of it.
    fn next_line(&mut self) -> Result<Option<usize>> {
        let mut searched = 0;
        loop {
            let unread = &self.buffer[self.used..];
            if let Some(found) = memchr::memchr(b'\n', &unread[searched..]) {
                return Ok(Some(searched + found));
            }
            searched = unread.len();
            if searched > MAX_DATA_BYTES {
                return Err(self.damaged("it is longer than any frame"));
            }
            if self.fill()? == 0 {
                return Ok(None);
            }
        }
    }

    fn fill(&mut self) -> Result<usize> {
        self.buffer.drain(..self.used);
        self.used = 0;
        let held = self.buffer.len();
        let offset = self.position.offset + held as u64;
        match &self.bytes {
            Bytes::File(file) => {
                self.buffer.resize(held + CHUNK, 0);
                let read = file.read_at(&mut self.buffer[held..], offset);
                self.buffer.truncate(held + *read.as_ref().unwrap_or(&0));
                read.map_err(Error::io("read", &self.path))?;
            }
            Bytes::Embedded(bytes) => {
                let rest = bytes.get(offset as usize..).unwrap_or_default();
                self.buffer.extend_from_slice(&rest[..rest.len().min(CHUNK)]);
            }
        }
        Ok(self.buffer.len() - held)
    }

    /// What follows the last line end: nothing, a torn write, or a whole frame.
    fn read_tail(&mut self) -> Result<Option<Event>> {
        let tail = self.buffer.split_off(self.used);
        let line = trimmed(&tail);
        if frame::checked(line).is_ok() {
            let event = self.decode(line)?;
            self.position.offset += tail.len() as u64;
            self.position.seq = event.seq;
            return Ok(Some(event));
        }
        match line.split_last() {
            // After a power cut, the part of a file that was never written reads as zeros.
            Some((1.., whole)) if frame::checked(whole).is_ok() => {
                Err(self.damaged("its line end was changed"))
            }
            Some(_) if self.position.seq == 0 && !matches!(line[0], b'{' | 0) => {
                Err(self.damaged("it is not a frame"))
            }
            _ => Ok(None),
        }
    }

    fn decode(&self, line: &[u8]) -> Result<Event> {
        let event = frame::decode(line, &self.blobs).map_err(|flaw| match flaw {
            FrameError::Damaged(cause) => self.damaged(cause),
            FrameError::NewerFormat(found) => Error::NewerFormat { path: self.path.clone(), found },
            FrameError::Payload(error) => self.damaged(error.to_string().trim_end_matches('.')),
        })?;
        let due = self.position.seq + 1;
        if event.seq != due {
            return Err(self.damaged(format!("it holds event {} where {due} is due", event.seq)));
        }
        if due == 1 && !matches!(event.body, Body::RunStarted(_)) {
            return Err(self.damaged("it does not start a run"));
        }
        Ok(event)
    }

    fn damaged(&self, cause: impl Into<String>) -> Error {
        Error::Damaged {
            path: self.path.clone(),
            line: self.position.lines + 1,
            cause: cause.into(),
        }
    }
}

/// Without what Git or an editor may have added around it.
pub(super) fn trimmed(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}
