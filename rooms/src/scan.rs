//! Goes through a whole room on all cores, in flat memory, for `verify` and `search`.

use std::fs::File;
use std::io::Read;
use std::ops::ControlFlow;

use rayon::prelude::*;
use rustix::fs::{Mode, OFlags};
use substrate_text::ReadError;

use crate::entry_file::MAX_FILE_BYTES;
use crate::room::entry_file_name;
use crate::{EntryFile, Error, Room};

/// How many entries one core takes at a time.
const RUN: u64 = 256;
/// How many runs are read before their results are handed on.
const RUNS_AT_ONCE: u64 = 16;

/// A larger entry that a search finds is read again when its turn comes, instead of being held.
const HELD_BYTES: usize = 8 << 10;

impl Room {
    /// Checks the entries up to `last`, and gives `fold` what `keep` makes of each, in order.
    /// It stops at the first damage, but an altered entry is only marked. `keep` should drop the body.
    pub fn scan<T: Send>(
        &self,
        last: u64,
        keep: impl Fn(EntryFile) -> Result<T, Error> + Sync,
        mut fold: impl FnMut(T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let read = |reader: &mut Reader, seq: u64| {
            keep(reader.entry_if(seq, |_| true)?.expect("every file passes")).map(Some)
        };
        self.in_runs(last, &read, &mut |kept| fold(kept).map(ControlFlow::Continue)).map(drop)
    }

    /// Gives `each`, in order, what `keep` makes of the entries up to `last` whose file, front
    /// matter and all, passes `test`. Only those are parsed and checked.
    pub fn scan_matching<T: Send>(
        &self,
        last: u64,
        test: impl Fn(&str) -> bool + Sync,
        keep: impl Fn(EntryFile) -> Result<Option<T>, Error> + Sync,
        mut each: impl FnMut(T) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Error> {
        enum Sifted<T> {
            Kept(T),
            TooLargeToHold(u64),
        }
        let read = |reader: &mut Reader, seq| {
            Ok(match reader.entry_if(seq, &test)? {
                None => None,
                Some(entry) if entry.body.len() > HELD_BYTES => Some(Sifted::TooLargeToHold(seq)),
                Some(entry) => keep(entry)?.map(Sifted::Kept),
            })
        };
        self.in_runs(last, &read, &mut |sifted| {
            let kept = match sifted {
                Sifted::Kept(kept) => Some(kept),
                Sifted::TooLargeToHold(seq) => keep(self.entry_or_marked(seq, None)?)?,
            };
            Ok(kept.map_or(ControlFlow::Continue(()), &mut each))
        })
    }

    fn in_runs<T: Send>(
        &self,
        last: u64,
        read: &ReadEntry<'_, T>,
        fold: &mut dyn FnMut(T) -> Result<ControlFlow<()>, Error>,
    ) -> Result<ControlFlow<()>, Error> {
        let run = |index: u64| -> Run<T> {
            let mut kept = Vec::new();
            let mut seqs = index * RUN + 1..=last.min((index + 1) * RUN);
            let end = Reader::new(self).and_then(|mut reader| {
                seqs.try_for_each(|seq| read(&mut reader, seq).map(|item| kept.extend(item)))
            });
            (kept, end)
        };
        let mut hand_on = |batch: Vec<Run<T>>| {
            for (kept, end) in batch {
                for item in kept {
                    if fold(item)?.is_break() {
                        return Ok(ControlFlow::Break(()));
                    }
                }
                end?;
            }
            Ok(ControlFlow::Continue(()))
        };
        // A short room needs no threads. In a long one, a batch is folded while the next is read.
        let (mut batch, runs) = (vec![run(0)], last.div_ceil(RUN));
        for start in (1..runs).step_by(RUNS_AT_ONCE as usize) {
            let (indexes, mut next) = (start..runs.min(start + RUNS_AT_ONCE), Vec::new());
            let folded = rayon::in_place_scope(|scope| {
                scope.spawn(|_| next = indexes.into_par_iter().map(run).collect());
                hand_on(batch)
            });
            if folded?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            batch = next;
        }
        hand_on(batch)
    }
}

/// Not a generic closure, since rayon would be compiled again for each caller.
type ReadEntry<'a, T> = dyn Fn(&mut Reader, u64) -> Result<Option<T>, Error> + Sync + 'a;

/// What was kept of a run, and the damage that ended it.
type Run<T> = (Vec<T>, Result<(), Error>);

/// Reads entry files with one buffer, and without walking the folder's path for each.
struct Reader<'a> {
    room: &'a Room,
    folder: File,
    bytes: Vec<u8>,
    /// The last entry that was parsed, and its hash.
    parsed: (u64, String),
}

impl<'a> Reader<'a> {
    fn new(room: &'a Room) -> Result<Self, Error> {
        let folder = File::open(&room.entries).map_err(|error| room.no_entries("open", error))?;
        Ok(Self { room, folder, bytes: Vec::with_capacity(1 << 16), parsed: Default::default() })
    }

    fn entry_if(
        &mut self,
        seq: u64,
        test: impl Fn(&str) -> bool,
    ) -> Result<Option<EntryFile>, Error> {
        let room = self.room;
        let text = self.fill(seq).and_then(|()| substrate_text::decode(&self.bytes));
        if text.as_ref().is_ok_and(|text| !test(text)) {
            return Ok(None);
        }
        if self.parsed.0 != seq - 1 {
            self.parsed.1 = room.hash_at(seq - 1).unwrap_or_default();
        }
        let entry = (text.map_err(|error| room.unreadable(seq, error)))
            .and_then(|text| room.parse_checked(seq, &text, &self.parsed.1))
            .or_else(|error| room.marked(seq, error))?;
        self.parsed.0 = seq;
        self.parsed.1.clone_from(&entry.hash);
        Ok(Some(entry))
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
