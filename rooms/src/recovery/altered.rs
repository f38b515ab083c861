//! Reads an entry whose file was altered, as by a formatter, so that it costs the room no other.
//!
//! What is read says so in its [`Condition`]. A file that is missing, in conflict or out of place is
//! still an error, as then it is not known which history the room has.

use crate::entry_file::Condition;
use crate::{Damage, EntryFile, Error, Fields, Room};

impl Room {
    /// Entry `seq`, from its file or else from its spare copy. `previous` saves a look at the entry
    /// before.
    pub fn entry_or_marked(&self, seq: u64, previous: Option<&str>) -> Result<EntryFile, Error> {
        let previous = previous.map_or_else(|| self.hash_at(seq - 1), |hash| Ok(hash.into()));
        previous
            .and_then(|previous| self.entry(seq, &previous))
            .or_else(|error| self.marked(seq, error))
    }

    /// For an entry that has failed its check.
    pub(crate) fn marked(&self, seq: u64, error: Error) -> Result<EntryFile, Error> {
        if !matches!(error, Error::Damaged { .. }) {
            return Err(error);
        }
        let (before, before_is_sure) = self.hash_before(seq)?;
        let found = self.as_found(seq)?;
        if found.check(seq, &before).is_ok() {
            return Ok(found);
        }
        let spares = self.spares_at(seq);
        if let Some(spare) = spares.iter().find(|spare| spare.entry.hash == found.hash) {
            if spare.previous != before && before_is_sure {
                return Err(self.damaged(seq, Damage::Changed));
            }
            let is_altered = spare.entry != found;
            let condition = if is_altered { Condition::FromSpare } else { Condition::Intact };
            return Ok(EntryFile { condition, ..spare.entry.clone() });
        }
        // Then its hash was altered, or is gone with all of its front matter.
        let is_original = |entry: &EntryFile| {
            found.hash.is_empty() || (&entry.fields, &entry.body) == (&found.fields, &found.body)
        };
        let mut spares = spares.into_iter().filter(|it| it.previous == before || !before_is_sure);
        Ok(match spares.find(|spare| is_original(&spare.entry)) {
            Some(spare) => EntryFile { condition: Condition::FromSpare, ..spare.entry },
            None if seq > 1 && before.is_empty() && found.condition == Condition::Intact => {
                EntryFile { condition: Condition::Unchecked, ..found }
            }
            None => EntryFile { condition: Condition::Altered, ..found },
        })
    }

    /// The hash that the entry before `seq` was written with, as far as one step back can tell, and
    /// whether that entry bears it out.
    fn hash_before(&self, seq: u64) -> Result<(String, bool), Error> {
        if seq == 1 {
            return Ok((String::new(), true));
        }
        let found = self.as_found(seq - 1)?;
        if self.hash_at(seq - 2).is_ok_and(|previous| found.check(seq - 1, &previous).is_ok()) {
            return Ok((found.hash, true));
        }
        let mut spares = self.spares_at(seq - 1).into_iter().map(|spare| spare.entry);
        let original = spares.find(|it| (&it.fields, &it.body) == (&found.fields, &found.body));
        Ok((original.unwrap_or(found).hash, false))
    }

    /// Unchecked. Of a file that is no entry any more, it has the number and perhaps the hash.
    fn as_found(&self, seq: u64) -> Result<EntryFile, Error> {
        match self.unchecked_entry(seq) {
            Ok(entry) if ![0, seq].contains(&entry.seq()) => {
                Err(self.damaged(seq, Damage::Moved(entry.seq())))
            }
            Ok(entry) if entry.seq() == seq => crate::format::stated(&entry.fields).map(|_| entry),
            Ok(_) | Err(Error::Damaged { damage: Damage::Unreadable(_), .. }) => {
                Ok(remains(seq, &self.text(seq).unwrap_or_default()))
            }
            Err(error) => Err(error),
        }
    }
}

/// A formatter that knows no front matter turns it into a heading, in which the hash still stands.
pub(crate) fn remains(seq: u64, text: &str) -> EntryFile {
    let after_key = text.split("hash: ").skip(1).map(|rest| rest.trim_start_matches(['"', '\'']));
    let mut hashes = after_key.filter_map(|rest| rest.get(..64));
    let hash = hashes.find(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()));
    EntryFile {
        fields: Fields::from_iter([("seq".into(), seq.into())]),
        body: String::new(),
        hash: hash.unwrap_or_default().into(),
        condition: Condition::Altered,
    }
}
