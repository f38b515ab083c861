//! Goes through a whole room on all cores, in flat memory, for `verify` and `search`.

use std::fs::File;
use std::io::Read;

use rayon::prelude::*;
use rustix::fs::{Mode, OFlags};
use substrate_text::ReadError;

use crate::entry_file::MAX_FILE_BYTES;
use crate::error::cannot;
use crate::room::entry_file_name;
use crate::{EntryFile, Error, Room};

/// How many entries one core takes at a time.
const RUN: u64 = 256;
/// How many runs are read before their results are handed on.
const RUNS_AT_ONCE: u64 = 16;

impl Room {
    /// Checks the entries up to `last`, and gives `fold` what `keep` makes of each, in order.
    /// It stops at the first damage. `keep` should drop the body.
    pub fn scan<T: Send>(
        &self,
        last: u64,
        keep: impl Fn(EntryFile) -> Result<T, Error> + Sync,
        mut fold: impl FnMut(T) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let read_run = |reader: &mut Reader, first: u64, last: u64, kept: &mut Vec<T>| {
            let mut previous = self.hash_at(first - 1)?;
            for seq in first..=last {
                let entry =
                    reader.with_text(seq, |text| self.parse_checked(seq, text, &previous))??;
                previous.clone_from(&entry.hash);
                kept.push(keep(entry)?);
            }
            Ok(())
        };
        self.in_runs(last, read_run, &mut fold)
    }

    /// The numbers of the entries up to `last` whose file, front matter and all, passes `test`.
    pub fn sift(&self, last: u64, test: impl Fn(&str) -> bool + Sync) -> Result<Vec<u64>, Error> {
        let mut found = Vec::new();
        let read_run = |reader: &mut Reader, first: u64, last: u64, kept: &mut Vec<u64>| {
            for seq in first..=last {
                if reader.with_text(seq, &test)? {
                    kept.push(seq);
                }
            }
            Ok(())
        };
        self.in_runs(last, read_run, &mut |seq| {
            found.push(seq);
            Ok(())
        })?;
        Ok(found)
    }

    fn in_runs<T: Send>(
        &self,
        last: u64,
        read_run: impl Fn(&mut Reader, u64, u64, &mut Vec<T>) -> Result<(), Error> + Sync,
        fold: &mut (impl FnMut(T) -> Result<(), Error> + Send),
    ) -> Result<(), Error> {
        let run = |index: u64| {
            let mut kept = Vec::with_capacity(RUN as usize);
            let (first, last) = (index * RUN + 1, last.min((index + 1) * RUN));
            let end = Reader::new(self)
                .and_then(|mut reader| read_run(&mut reader, first, last, &mut kept));
            (kept, end)
        };
        let mut hand_on = |runs: Vec<(Vec<T>, Result<(), Error>)>| {
            runs.into_iter()
                .try_for_each(|(kept, end)| kept.into_iter().try_for_each(&mut *fold).and(end))
        };
        let runs = last.div_ceil(RUN);
        if runs <= 1 {
            return hand_on(vec![run(0)]);
        }
        // One batch is folded while the next is read.
        let mut batch = Vec::new();
        for start in (0..runs).step_by(RUNS_AT_ONCE as usize) {
            let read =
                || (start..runs.min(start + RUNS_AT_ONCE)).into_par_iter().map(run).collect();
            let (folded, next) = rayon::join(|| hand_on(batch), read);
            folded?;
            batch = next;
        }
        hand_on(batch)
    }
}

/// Reads entry files with one buffer, and without walking the folder's path for each.
struct Reader<'a> {
    room: &'a Room,
    folder: File,
    bytes: Vec<u8>,
}

impl<'a> Reader<'a> {
    fn new(room: &'a Room) -> Result<Self, Error> {
        let folder = File::open(&room.entries).map_err(cannot("open", &room.entries))?;
        Ok(Self { room, folder, bytes: Vec::with_capacity(1 << 16) })
    }

    fn with_text<T>(&mut self, seq: u64, work: impl FnOnce(&str) -> T) -> Result<T, Error> {
        self.fill(seq)
            .and_then(|()| substrate_text::decode(&self.bytes))
            .map(|text| work(&text))
            .map_err(|error| self.room.unreadable(seq, error))
    }

    fn fill(&mut self, seq: u64) -> Result<(), ReadError> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let file = rustix::fs::openat(&self.folder, entry_file_name(seq), flags, Mode::empty());
        self.bytes.clear();
        File::from(file.map_err(std::io::Error::from)?)
            .take(MAX_FILE_BYTES + 1)
            .read_to_end(&mut self.bytes)?;
        if self.bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(ReadError::TooLarge { limit: MAX_FILE_BYTES });
        }
        Ok(())
    }
}
