//! An entry's attachments among the room's files: reading, checking, restoring and copying them.

use std::collections::HashSet;

use serde::Deserialize;
use substrate_rooms::{AttachmentFile, AttachmentId, Damage, EntryFile, Error, Lock, Room};

use crate::{Attachment, Entry, Upload};

pub(crate) fn read(room: &Room, seq: u64, about: &Attachment) -> Result<Upload, Error> {
    let file = room.attachment(&about.id()).ok_or_else(|| lost(room, seq, about))?;
    Ok(Upload::stored(about.clone(), file))
}

/// For a copy of the entry in another room. One that is lost here stays lost there.
pub(crate) fn of_entry(room: &Room, entry: &EntryFile) -> Vec<AttachmentFile> {
    let named = entry.fields.get("attachments").map(Vec::<Attachment>::deserialize);
    let named = named.and_then(Result::ok).unwrap_or_default();
    named.iter().filter_map(|about| room.attachment(&about.id())).collect()
}

/// Collects the attachments whose files are missing or changed, while a room is gone through.
#[derive(Default)]
pub(crate) struct Audit {
    seen: HashSet<AttachmentId>,
    damaged: Vec<(u64, Attachment)>,
}

impl Audit {
    pub fn look_at(&mut self, room: &Room, entry: &Entry) {
        for about in &entry.attachments {
            if self.seen.insert(about.id()) && !room.has_attachment(&about.id()) {
                self.damaged.push((entry.seq, about.clone()));
            }
        }
    }

    pub fn result(self, room: &Room) -> Result<(), Error> {
        self.damaged.first().map_or(Ok(()), |(seq, about)| Err(lost(room, *seq, about)))
    }

    /// Gives the entries whose attachments it restored. Those that have no copy stay in the audit.
    pub fn restore(&mut self, lock: &Lock) -> Result<Vec<u64>, Error> {
        let mut restored = Vec::new();
        for (seq, about) in std::mem::take(&mut self.damaged) {
            match lock.room().attachment(&about.id()) {
                Some(file) => lock.add_attachment(&file).map(|()| restored.push(seq))?,
                None => self.damaged.push((seq, about)),
            }
        }
        Ok(restored)
    }
}

fn lost(room: &Room, seq: u64, about: &Attachment) -> Error {
    let (path, damage) =
        (room.attachment_path(&about.id()), Damage::Attachment(about.name.clone()));
    Error::Damaged { room: room.name().to_string(), seq, path, damage }
}
