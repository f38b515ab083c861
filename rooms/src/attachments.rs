//! The files that entries attach. Each is named by its hash, which its entry states, so the chain
//! covers it, and two histories never conflict over one.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use substrate_durable::{self as durable, Access};
use substrate_text::OrLog;

use crate::recovery::git::RefScope;
use crate::{Error, Lock, Room};

pub(crate) const FOLDER: &str = "attachments";
pub const MAX_ATTACHMENT_BYTES: usize = 10 << 20;
const TEXT: &str = "txt";
/// In a stored text, it follows blank space that a hook or an editor would strip.
const LINE_END: char = '␊';

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AttachmentId {
    /// Of its content, in hex.
    pub sha256: String,
    /// `txt` is for UTF-8 text with LF line ends.
    pub extension: &'static str,
}

pub struct AttachmentFile {
    pub id: AttachmentId,
    pub content: Vec<u8>,
}

impl AttachmentId {
    pub fn of(content: &[u8], extension: &'static str) -> Self {
        Self { sha256: hex::encode(Sha256::digest(content)), extension }
    }

    pub fn file_name(&self) -> String {
        format!("{}.{}", self.sha256, self.extension)
    }

    fn fits(&self, content: &[u8]) -> bool {
        Self::of(content, self.extension) == *self
    }

    /// The content of a stored file, if it is this one. A text may have gained CRLF, a byte order
    /// mark or a last line feed.
    fn content_of(&self, stored: Vec<u8>) -> Option<Vec<u8>> {
        if self.extension != TEXT {
            return self.fits(&stored).then_some(stored);
        }
        let text = substrate_text::decode(&stored).ok()?;
        let lines = text.split('\n').map(|line| line.strip_suffix(LINE_END).unwrap_or(line));
        let text = lines.collect::<Vec<_>>().join("\n");
        let forms = [Some(text.as_str()), text.strip_suffix('\n')];
        forms.into_iter().flatten().map(str::as_bytes).find(|it| self.fits(it)).map(Vec::from)
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let mut stored = Vec::new();
        File::open(path).ok()?.take(MAX_ATTACHMENT_BYTES as u64).read_to_end(&mut stored).ok()?;
        self.content_of(stored)
    }
}

impl AttachmentFile {
    fn stored(&self) -> Cow<'_, [u8]> {
        if self.id.extension != TEXT {
            return self.content.as_slice().into();
        }
        let (text, mut stored) = (String::from_utf8_lossy(&self.content), String::new());
        let mut lines = text.split_terminator('\n').peekable();
        while let Some(line) = lines.next() {
            let is_exposed = line.ends_with(|c: char| c.is_whitespace() || c == LINE_END)
                || line.is_empty() && lines.peek().is_none();
            stored += line;
            stored.extend(is_exposed.then_some(LINE_END).into_iter().chain(['\n']));
        }
        stored.into_bytes().into()
    }

    /// `room` is a room's folder.
    pub(crate) fn write_in(&self, room: &Path) -> Result<(), Error> {
        let folder = room.join(FOLDER);
        durable::make_folder(&folder)?;
        // Git takes a PDF without a zero byte for text, and would convert its line ends.
        let attributes = folder.join(".gitattributes");
        if self.id.extension == "pdf" && !attributes.exists() {
            durable::replace(&attributes, b"*.pdf binary\n", Access::Usual)?;
        }
        Ok(durable::replace(&folder.join(self.id.file_name()), &self.stored(), Access::Usual)?)
    }
}

impl Room {
    pub fn attachment_path(&self, id: &AttachmentId) -> PathBuf {
        self.path().join(FOLDER).join(id.file_name())
    }

    /// Whether the room's own file of it is intact.
    pub fn has_attachment(&self, id: &AttachmentId) -> bool {
        id.read(&self.attachment_path(id)).is_some()
    }

    /// As it was attached: from the room's file, or else from a spare copy or git.
    pub fn attachment(&self, id: &AttachmentId) -> Option<AttachmentFile> {
        let content = (id.read(&self.attachment_path(id)))
            .or_else(|| id.read(&self.spare_attachment_path(id)?))
            .or_else(|| self.attachment_in_git(id))?;
        Some(AttachmentFile { id: id.clone(), content })
    }

    fn attachment_in_git(&self, id: &AttachmentId) -> Option<Vec<u8>> {
        let git = self.git()?;
        let versions = git.versions(&self.attachment_path(id), RefScope::Everything);
        versions.into_values().flatten().find_map(|blob| id.content_of(git.contents(&blob)?))
    }

    fn spare_attachment_path(&self, id: &AttachmentId) -> Option<PathBuf> {
        Some(self.state_path(FOLDER)?.join(id.file_name()))
    }

    /// As with entries, it is not synced, and counts only if it gives its hash.
    pub(crate) fn add_spare_attachment(&self, file: &AttachmentFile) {
        let Some(path) = self.spare_attachment_path(&file.id) else { return };
        self.open_in_state(&path, File::options().write(true).truncate(true))
            .and_then(|mut spare| spare.write_all(&file.stored()))
            .or_log("keep a spare copy of an attachment");
    }
}

impl Lock<'_> {
    /// It is on disk when this returns, so the entry that names it can follow.
    pub fn add_attachment(&self, file: &AttachmentFile) -> Result<(), Error> {
        file.write_in(self.room.path())?;
        self.room.add_spare_attachment(file);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_text_outlasts_hooks_that_tidy_it(text in "[a ␊\t\n]{1,12}") {
            let id = AttachmentId::of(text.as_bytes(), TEXT);
            let file = AttachmentFile { id, content: text.into() };
            let stored = String::from_utf8(file.stored().into()).unwrap();
            let tidied: String =
                stored.trim_end().lines().map(|line| format!("{}\r\n", line.trim_end())).collect();
            prop_assert_eq!(file.id.content_of(format!("\u{feff}{tidied}").into()), Some(file.content));
            prop_assert_eq!(file.id.content_of(format!("a{stored}").into()), None);
        }
    }
}
