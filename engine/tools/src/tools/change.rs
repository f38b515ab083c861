//! The Write and Edit tools. They only work out a file's next contents; the executor stores them.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cap_std::fs::Metadata;
use memchr::memmem;
use schemars::JsonSchema;
use serde::Deserialize;
use substrate_durable::Lock;
use substrate_workspace::stamp::{Hash, MAX_HASHED_BYTES, Stamp};
use substrate_workspace::{Access, Workspace, check_file_size, dotted, not_text, shown};

use crate::error::{Doing, Error, FileError, Result};

/// For another process's edit of the same file. A program may also hold a lock on it for good.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    /// The file, relative to /workspace.
    path: String,
    /// Its whole new text.
    content: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Edit {
    /// The file, relative to /workspace.
    path: String,
    /// The exact text to replace.
    old_string: String,
    /// The text to put in its place.
    new_string: String,
    /// Replace every occurrence.
    replace_all: Option<bool>,
}

pub struct Replacement {
    pub path: PathBuf,
    pub contents: Vec<u8>,
    /// The file that is replaced, if there is one.
    pub old: Option<Metadata>,
    pub before: Option<Hash>,
    pub summary: String,
    /// For an edit: the file that it was made from, and the lock that keeps other edits waiting.
    pub base: Option<(Stamp, Option<Lock>)>,
}

impl Write {
    pub fn locate(&self, workspace: &Workspace) -> Result<PathBuf> {
        if self.path.ends_with('/') {
            return Err(FileError::NotAFile(self.path.clone()).into());
        }
        Ok(workspace.locate(&self.path, Access::Write)?)
    }

    pub fn plan(self, workspace: &Workspace) -> Result<Replacement> {
        let path = self.locate(workspace)?;
        within_limit(self.content.len())?;
        let old = replaceable(workspace, &path)?;
        let hashable = old.as_ref().filter(|old| old.len() <= MAX_HASHED_BYTES);
        let before = hashable.and_then(|_| Hash::of_file(workspace, &path));
        let summary = format!("Wrote {} bytes to {}.", self.content.len(), path.display());
        Ok(Replacement {
            path,
            contents: self.content.into_bytes(),
            old,
            before,
            summary,
            base: None,
        })
    }
}

impl Edit {
    pub fn plan(self, workspace: &Workspace) -> Result<Replacement> {
        let path = workspace.locate(&self.path, Access::Edit)?;
        if self.old_string.is_empty() {
            let cure = "Give the text to replace, or use Write for a whole file.";
            return Err(Error::invalid("bad_arguments", "`oldString` is empty.", cure));
        }
        let (old, base) = (replaceable(workspace, &path)?, Some(lock(workspace, &path)?));
        let text = workspace.read_file(&path)?;
        if let Some(what) = not_text(&text) {
            return Err(Error::Binary { path: self.path, what, bytes: text.len() as u64 });
        }
        let (contents, count) = self.apply(&text)?;
        let places = if count == 1 { "place" } else { "places" };
        let summary = format!("Edited {count} {places} in {}.", path.display());
        Ok(Replacement { path, contents, old, before: Some(Hash::of(&text)), summary, base })
    }

    fn apply(&self, text: &[u8]) -> Result<(Vec<u8>, usize)> {
        let (old, new) = self.with_line_ends_of(text);
        let finder = memmem::Finder::new(&old);
        let not_found =
            if old.is_ascii() || is_utf_8(text) { Error::NoMatch } else { Error::Encoding };
        let first = finder.find(text).ok_or_else(|| not_found(self.path.clone()))?;
        let count = finder.find_iter(text).count();
        // Searching from the next byte also finds a second match that overlaps the first.
        if self.replace_all != Some(true) && finder.find(&text[first + 1..]).is_some() {
            return Err(Error::Ambiguous { path: self.path.clone(), count: count.max(2) });
        }
        if !is_utf_8(text) {
            // In Shift-JIS, GBK and Big5, the second byte of a character can look like ASCII.
            let splits =
                |start: usize| start > 0 && !text[start - 1].is_ascii() && text[start] >= b'0';
            if !old.is_ascii() || !new.is_ascii() || finder.find_iter(text).any(splits) {
                return Err(Error::Encoding(self.path.clone()));
            }
        }
        within_limit(text.len() - count * old.len() + count * new.len())?;
        let (mut edited, mut copied) = (Vec::with_capacity(text.len()), 0);
        for start in finder.find_iter(text) {
            edited.extend_from_slice(&text[copied..start]);
            edited.extend_from_slice(new.as_bytes());
            copied = start + old.len();
        }
        edited.extend_from_slice(&text[copied..]);
        Ok((edited, count))
    }

    /// Models write LF whatever the file has, so LF stands for CRLF where the file uses that.
    fn with_line_ends_of(&self, text: &[u8]) -> (String, String) {
        let (old, new) = (&self.old_string, &self.new_string);
        let crlf = memmem::find_iter(text, b"\r\n").count();
        let all_crlf = crlf == memchr::memchr_iter(b'\n', text).count();
        let given_as_lf = !old.contains('\r') && !new.contains('\r');
        if crlf > 0 && given_as_lf && (all_crlf || memmem::find(text, old.as_bytes()).is_none()) {
            return (old.replace('\n', "\r\n"), new.replace('\n', "\r\n"));
        }
        (old.clone(), new.clone())
    }
}

fn within_limit(bytes: usize) -> Result<()> {
    Ok(check_file_size(bytes as u64, || "The new text".into())?)
}

/// A byte order mark settles it. ISO-2022-JP has only ASCII bytes, and shifts to Japanese with this escape.
fn is_utf_8(text: &[u8]) -> bool {
    text.starts_with("\u{feff}".as_bytes())
        || std::str::from_utf8(text).is_ok() && memmem::find(text, b"\x1b$B").is_none()
}

/// An edit replaces the file, so whoever waited for its lock must lock the new one.
fn lock(workspace: &Workspace, path: &Path) -> Result<(Stamp, Option<Lock>)> {
    let started = Instant::now();
    loop {
        let (file, opened) = workspace.open_file(path)?;
        let lock = Lock::on(file, PATIENCE.saturating_sub(started.elapsed())).ok().flatten();
        match Stamp::of(workspace, path) {
            Some(stamp) if stamp.inode == std::os::unix::fs::MetadataExt::ino(&opened) => {
                return Ok((stamp, lock));
            }
            _ if started.elapsed() >= PATIENCE => return Err(Error::Conflict(shown(path))),
            _ => {}
        }
    }
}

fn replaceable(workspace: &Workspace, path: &Path) -> Result<Option<Metadata>> {
    match workspace.dir.symlink_metadata(dotted(path)).doing("write", path) {
        Ok(old) if !old.is_file() => Err(FileError::NotAFile(shown(dotted(path))).into()),
        // A rename would replace it regardless, though its owner has said not to.
        Ok(old) if old.permissions().readonly() => Err(FileError::ReadOnly(shown(path)).into()),
        Ok(old) => Ok(Some(old)),
        Err(FileError::NotFound(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
