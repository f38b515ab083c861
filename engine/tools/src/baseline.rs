//! The workspace as it was before the latest command, kept beside the journal, so that the next
//! host can tell what a command changed that a crash cut short.
//!
//! The file is a log of `PATH NUL JSON NUL`. Each command adds what differs since the one before,
//! and then a mark, which has no path. It is never synced: where a power cut has taken the mark,
//! the changes are not known.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use serde::Serialize;

use crate::error::{Doing, Result};
use crate::outcome::Effect;
use substrate_workspace::index::{Change, Files, Known};

/// The log is written afresh when it has this many items more than twice what it needs.
const SLACK: usize = 1000;

pub struct Baseline {
    path: PathBuf,
    /// With how many items it has. `None` when it must be written afresh.
    log: Option<(File, usize)>,
    unsaved: BTreeSet<OsString>,
}

impl Baseline {
    pub fn at(path: PathBuf) -> Self {
        Self { path, log: None, unsaved: BTreeSet::new() }
    }

    pub fn note(&mut self, changes: &[Change]) {
        if self.log.is_some() {
            self.unsaved.extend(changes.iter().map(|change| change.path.as_os_str().into()));
        }
    }

    /// `command` is the effect of the command that is about to start.
    pub fn save(&mut self, files: &Files, command: &Effect) -> Result<()> {
        let unsaved = std::mem::take(&mut self.unsaved);
        let is_short = |(_, items): &(File, usize)| *items < 2 * files.len() + SLACK;
        let (file, items, paths): (_, _, Vec<_>) = match self.log.take().filter(is_short) {
            Some((file, items)) => (file, items, unsaved.iter().collect()),
            None => {
                (File::create(&self.path).doing("write", &self.path)?, 0, files.keys().collect())
            }
        };
        let write = || {
            let mut out = BufWriter::with_capacity(64 << 10, &file);
            paths.iter().try_for_each(|path| write_item(&mut out, path, files.get(*path)))?;
            write_item(&mut out, "".as_ref(), mark(command))?;
            out.flush()
        };
        write().doing("write", &self.path)?;
        self.log = Some((file, items + paths.len() + 1));
        Ok(())
    }

    /// The files as they were before this command, if that is known.
    pub fn before(&self, command: &Effect) -> Option<Files> {
        let (log, mut files) = (std::fs::read(&self.path).ok()?, Files::new());
        let mut fields = log.split(|byte| *byte == 0);
        loop {
            let (path, json) = (OsStr::from_bytes(fields.next()?), fields.next()?);
            if path.is_empty() {
                if serde_json::from_slice::<[String; 2]>(json).ok()? == mark(command) {
                    return Some(files);
                }
            } else if let Some(known) = serde_json::from_slice::<Option<Known>>(json).ok()? {
                files.insert(path.into(), known);
            } else {
                files.remove(path);
            }
        }
    }
}

fn mark(command: &Effect) -> [&str; 2] {
    [&command.session_id, &command.call_id]
}

fn write_item(out: &mut impl Write, path: &OsStr, value: impl Serialize) -> std::io::Result<()> {
    out.write_all(path.as_bytes())?;
    out.write_all(&[0])?;
    serde_json::to_writer(&mut *out, &value)?;
    out.write_all(&[0])
}
