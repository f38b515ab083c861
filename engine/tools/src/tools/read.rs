//! The Read tool. It holds no more of a file in memory than it returns.

use std::io::{self, BufRead, BufReader, Read as _};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Doing, Error, Result};
use crate::outcome::Outcome;
use substrate_sandbox::character_start;
use substrate_workspace::{Access, Workspace, not_text};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// The file, relative to /workspace.
    path: String,
    /// The first line to return. Lines count from 1.
    offset: Option<u64>,
    /// The most lines to return.
    limit: Option<u64>,
}

impl Read {
    pub fn run(self, workspace: &Workspace, max_bytes: u64) -> Result<Outcome> {
        let (file, metadata) = workspace.open_file(&workspace.locate(&self.path, Access::Read)?)?;
        let mut reader = BufReader::new(file);
        if let Some(what) = not_text(reader.fill_buf().doing("read", &self.path)?) {
            return Err(Error::Binary { path: self.path, what, bytes: metadata.len() });
        }
        let first = self.offset.unwrap_or(1).max(1);
        let lines = read_lines(reader, first, self.limit, max_bytes + 1);
        let Some(mut bytes) = lines.doing("read", &self.path)? else {
            let cause = format!("`{}` has fewer than {first} lines.", self.path);
            return Err(Error::invalid("bad_arguments", cause, "Give a lower `offset`."));
        };
        let note = (bytes.len() as u64 > max_bytes).then(|| cut(&mut bytes, first, max_bytes));
        let mut outcome = match String::from_utf8(bytes) {
            Ok(text) => Outcome::text(text),
            Err(error) => {
                let mut outcome = Outcome::text(String::from_utf8_lossy(error.as_bytes()).into());
                outcome.mark_cut("Bytes that are not UTF-8 are shown as \u{fffd}.");
                outcome
            }
        };
        if let Some(note) = note {
            outcome.mark_cut(&note);
        }
        Ok(outcome)
    }
}

/// `None` when the file ends before line `first`.
fn read_lines(
    mut reader: impl BufRead,
    first: u64,
    count: Option<u64>,
    max_bytes: u64,
) -> io::Result<Option<Vec<u8>>> {
    for _ in 1..first {
        reader.skip_until(b'\n')?;
        if reader.fill_buf()?.is_empty() {
            return Ok(None);
        }
    }
    let (mut reader, mut bytes) = (reader.take(max_bytes), Vec::new());
    let Some(count) = count else { return reader.read_to_end(&mut bytes).map(|_| Some(bytes)) };
    for _ in 0..count {
        if reader.read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
    }
    Ok(Some(bytes))
}

/// Cuts after the last whole line that fits, and returns the note that says so.
fn cut(bytes: &mut Vec<u8>, first: u64, max_bytes: u64) -> String {
    let fits = &bytes[..max_bytes as usize];
    let lines = memchr::memchr_iter(b'\n', fits).count() as u64;
    let (end, place) = match memchr::memrchr(b'\n', fits) {
        Some(end) => (end + 1, String::new()),
        None => (character_start(bytes, fits.len()), format!(", inside line {first}")),
    };
    bytes.truncate(end);
    format!("Cut at {max_bytes} bytes{place}. Go on with offset {}.", first + lines.max(1))
}
