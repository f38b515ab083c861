//! Sorts a room's files into histories, for `repair`.
//!
//! After git has been at work, a file can hold our entry, another history's, both between conflict
//! markers, or an altered one, and files can be missing. The hash chain says which entries belong
//! together, so nothing is guessed. What the files lack comes from [`Copies`].

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::Write;

use substrate_durable::{self as durable, Access};
use substrate_text::OrLog;

use crate::error::cannot;
use crate::recovery::copies::Copies;
use crate::recovery::{altered, merge};
use crate::room::entry_file_name;
use crate::{Damage, EntryFile, Error, Lock, Room, format};

/// A history that parts from the room's own.
pub struct Divergence {
    /// The last entry that both have.
    pub common: u64,
    pub entries: Vec<EntryFile>,
    /// It has the latest entry that the room has had in this working copy.
    pub was_here: bool,
}

/// The room's own history, and what must be done so that its files hold just that.
pub struct Histories<'a> {
    room: &'a Room,
    copies: Copies<'a>,
    /// The hashes of the room's own history.
    own: Vec<String>,
    /// The entries of other histories by number and hash, each with the hash before it.
    others: BTreeMap<(u64, String), (String, EntryFile)>,
    /// Entries of its own that their files do not hold as they should.
    to_write: Vec<EntryFile>,
    to_remove: Vec<u64>,
    /// Entries of its own that were altered, and of which there is no copy.
    pub beyond_repair: Vec<u64>,
    /// Conflict markers have told which history is the person's, and that is the room's own.
    pub had_conflict: bool,
}

/// What one file holds.
struct Found {
    /// Two in a conflict, of which ours is the first.
    versions: Vec<EntryFile>,
    /// Why it is no entry with the file's number.
    damage: Option<Error>,
}

impl Room {
    /// `promised` is the last entry that the checkpoint names, by number and hash.
    pub fn histories(&self, promised: Option<(u64, &str)>) -> Result<Histories<'_>, Error> {
        let (own, others, to_write, to_remove, beyond_repair, had_conflict) = Default::default();
        let copies = Copies::of(self);
        let mut all = Histories {
            room: self,
            copies,
            own,
            others,
            to_write,
            to_remove,
            beyond_repair,
            had_conflict,
        };
        let is_rebasing = self.git().is_some_and(|git| git.is_rebasing());
        for seq in self.numbers()? {
            all.place(seq, self.found(seq, is_rebasing)?)?;
        }
        if let Some((seq, hash)) = promised.filter(|(seq, _)| *seq > all.head()) {
            let last = all.copies.with_hash(seq, hash);
            if !last.is_some_and(|last| all.trace(seq, &last)) {
                return Err(self.damaged(all.head() + 1, Damage::Missing));
            }
            all.go_on_to(seq, hash);
        }
        Ok(all)
    }

    fn found(&self, seq: u64, is_rebasing: bool) -> Result<Found, Error> {
        let text = match self.text(seq) {
            Err(error @ Error::Damaged { .. }) => {
                return Ok(Found {
                    versions: vec![altered::remains(seq, "")],
                    damage: Some(error),
                });
            }
            text => text?,
        };
        let mut texts = match EntryFile::parse(&text) {
            Err(Damage::Conflict) => merge::sides(&text).to_vec(),
            _ => vec![text.clone()],
        };
        // In these, git starts from the other history and adds ours.
        if is_rebasing || merge::is_of_a_stash(&text) {
            texts.reverse();
        }
        let mut found = Found { versions: Vec::new(), damage: None };
        for text in texts {
            let entry = EntryFile::parse(&text).and_then(|entry| match entry.seq() {
                stated if stated == seq => Ok(entry),
                0 => Err(Damage::Changed),
                stated => Err(Damage::Moved(stated)),
            });
            found.versions.push(entry.unwrap_or_else(|damage| {
                let text = if let Damage::Moved(_) = damage { "" } else { &text };
                found.damage = Some(self.damaged(seq, damage));
                altered::remains(seq, text)
            }));
        }
        found.versions.iter().try_for_each(|entry| format::stated(&entry.fields).map(drop))?;
        Ok(found)
    }
}

impl Histories<'_> {
    pub fn head(&self) -> u64 {
        self.own.len() as u64
    }

    fn last_hash(&self) -> &str {
        self.own.last().map_or("", String::as_str)
    }

    fn is_own(&self, seq: u64, hash: &str) -> bool {
        if seq == 0 {
            hash.is_empty()
        } else {
            self.own.get(seq as usize - 1).is_some_and(|it| it == hash)
        }
    }

    /// Files must be placed in order.
    fn place(&mut self, seq: u64, found: Found) -> Result<(), Error> {
        let is_next = seq == self.head() + 1;
        if let [entry] = &found.versions[..]
            && is_next
            && entry.check(seq, self.last_hash()).is_ok()
        {
            self.own.push(entry.hash.clone());
            return Ok(());
        }
        self.had_conflict |= found.versions.len() > 1 && is_next;
        let mut hashes = Vec::new();
        for version in &found.versions {
            match self.identify(seq, version) {
                Some(hash) => hashes.push(hash),
                None if !is_next => {
                    return Err(self.room.damaged(self.head() + 1, Damage::Missing));
                }
                None if found.versions.len() > 1 => {
                    return Err(self.room.damaged(seq, Damage::Changed));
                }
                None if version.hash.is_empty() => {
                    return Err(found.damage.unwrap_or(self.room.damaged(seq, Damage::Changed)));
                }
                None => {
                    self.own.push(version.hash.clone());
                    self.beyond_repair.push(seq);
                    return Ok(());
                }
            }
        }
        if !hashes.iter().any(|hash| self.go_on_to(seq, hash)) {
            self.to_remove.push(seq);
        } else if let ([found], Some(own)) = (&found.versions[..], self.to_write.last())
            && found == own
        {
            // Only files before it were missing.
            self.to_write.pop();
        }
        Ok(())
    }

    /// The hash of the entry that a file's contents stand for, once that is traced.
    fn identify(&mut self, seq: u64, found: &EntryFile) -> Option<String> {
        if !found.hash.is_empty() && self.trace(seq, found) {
            return Some(found.hash.clone());
        }
        let original = self.copies.in_place_of(seq, self.last_hash(), found)?;
        self.trace(seq, &original).then_some(original.hash)
    }

    /// Follows an entry back to a history that is known, and keeps all on the way among the others.
    fn trace(&mut self, mut seq: u64, entry: &EntryFile) -> bool {
        let (mut entry, mut way) = (entry.clone(), Vec::new());
        while !self.is_own(seq, &entry.hash)
            && !self.others.contains_key(&(seq, entry.hash.clone()))
        {
            let own = if seq == 1 {
                Some("")
            } else {
                self.own.get(seq as usize - 2).map(String::as_str)
            };
            let others = self.others.range((seq - 1, String::new())..(seq, String::new()));
            let known: Vec<&str> =
                own.into_iter().chain(others.map(|((_, hash), _)| &**hash)).collect();
            let Some((previous, original)) = self.copies.link(seq, &entry, &known) else {
                return false;
            };
            let is_known = known.contains(&&*previous);
            way.push(((seq, original.hash.clone()), (previous.clone(), original)));
            if is_known {
                break;
            }
            seq -= 1;
            let Some(before) = self.copies.with_hash(seq, &previous) else { return false };
            entry = before;
        }
        self.others.extend(way);
        true
    }

    /// The entries of another history up to this one, newest first.
    fn way_to(&self, seq: u64, hash: &str) -> Vec<(u64, String)> {
        let mut way = Vec::new();
        let mut at = (seq, hash.to_owned());
        while let Some((previous, _)) = self.others.get(&at) {
            let before = (at.0 - 1, previous.clone());
            way.push(std::mem::replace(&mut at, before));
        }
        way
    }

    /// Makes a history the room's own, if it goes on from where that ends.
    fn go_on_to(&mut self, seq: u64, hash: &str) -> bool {
        let way = self.way_to(seq, hash);
        if way.last().is_none_or(|(first, _)| *first != self.head() + 1) {
            return false;
        }
        for (_, entry) in way.iter().rev().filter_map(|key| self.others.remove(key)) {
            self.to_remove.retain(|seq| *seq != entry.seq());
            self.own.push(entry.hash.clone());
            self.to_write.push(entry);
        }
        true
    }

    /// Adds the histories that only spare copies have. One that goes on from the room's own becomes
    /// its own. One that parts from it is left out if a branch in git has it.
    pub fn add_removed(&mut self) {
        let links = self.room.spare_links();
        let followed: HashSet<_> = links.iter().map(|link| &link.previous).collect();
        let mut ends: Vec<_> =
            links.iter().rev().filter(|it| !followed.contains(&it.hash)).collect();
        let latest = self.room.latest().map(|(_, hash)| hash);
        ends.sort_by_key(|end| Some(&end.hash) != latest.as_ref());
        for end in ends {
            if self.is_own(end.seq, &end.hash) {
                continue;
            }
            let Some(last) = self.copies.with_hash(end.seq, &end.hash) else { continue };
            let known: BTreeSet<_> = self.others.keys().cloned().collect();
            if self.trace(end.seq, &last)
                && !self.go_on_to(end.seq, &end.hash)
                && self.copies.is_on_a_branch(&last)
            {
                self.others.retain(|key, _| known.contains(key));
            }
        }
    }

    /// Adds the histories that lost in a merge or a rebase, as with `-X theirs`. No file has a
    /// trace of those, and one that was pulled has no spare copies either.
    pub fn add_overwritten(&mut self) {
        let head = self.head();
        for (seq, entry) in self.copies.merged(head) {
            let mut before = self.others.keys().filter(|(other, _)| *other == seq - 1);
            if seq <= head || before.any(|(_, hash)| entry.check(seq, hash).is_ok()) {
                self.trace(seq, &entry);
            }
        }
    }

    pub fn divergences(&self) -> Vec<Divergence> {
        let followed: HashSet<_> = self.others.values().map(|(previous, _)| previous).collect();
        let ends = self.others.keys().filter(|(_, hash)| !followed.contains(hash));
        let latest = self.room.latest();
        let divergence = |(seq, hash): &(u64, String)| {
            let way = self.way_to(*seq, hash);
            let entries = way.iter().rev().map(|key| self.others[key].1.clone()).collect();
            let was_here = latest.as_ref().is_some_and(|latest| way.contains(latest));
            Divergence { common: seq - way.len() as u64, entries, was_here }
        };
        ends.map(divergence).collect()
    }

    /// The room's own entries up to `last`, as they were written wherever that is known.
    pub fn own_entries(&self, last: u64) -> impl Iterator<Item = Result<EntryFile, Error>> {
        (1..=last).map(|seq| match self.to_write.binary_search_by_key(&seq, EntryFile::seq) {
            Ok(index) => Ok(self.to_write[index].clone()),
            Err(_) => self.room.entry_or_marked(seq, Some(self.hash_at(seq - 1))),
        })
    }

    pub fn hash_at(&self, seq: u64) -> &str {
        seq.checked_sub(1).map_or("", |index| &self.own[index as usize])
    }

    /// The entries whose files are to be written.
    pub fn rewritten(&self) -> Vec<u64> {
        self.to_write.iter().map(EntryFile::seq).collect()
    }

    pub fn is_untangled(&self) -> bool {
        self.to_write.is_empty() && self.to_remove.is_empty()
    }
}

impl Lock<'_> {
    /// Leaves only the room's own history; the others must be safe elsewhere by now. It works from
    /// the end, so that what a crash leaves can be sorted again.
    pub fn keep_own(&self, histories: &Histories) -> Result<(), Error> {
        let room = self.room;
        if !histories.is_untangled() {
            format::upgrade(room.project.location())?;
        }
        for seq in histories.to_remove.iter().rev() {
            let path = room.entry_path(*seq);
            room.keep_replaced(*seq);
            fs::remove_file(&path).map_err(cannot("remove", &path))?;
        }
        room.sync()?;
        for entry in histories.to_write.iter().rev() {
            room.keep_replaced(entry.seq());
            durable::replace(
                &room.entry_path(entry.seq()),
                entry.render().as_bytes(),
                Access::Usual,
            )?;
        }
        room.add_spares(1..=histories.head());
        Ok(())
    }
}

impl Room {
    /// An alteration may be a person's own edit, so the file is kept as `repair` found it.
    fn keep_replaced(&self, seq: u64) {
        let (Some(folder), Ok(text)) = (self.state_path("replaced"), self.text(seq)) else {
            return;
        };
        let digest = crate::fields::digest("", &Default::default(), &text);
        let path = folder.join(format!("{}-{}", &digest[..8], entry_file_name(seq)));
        let file = self.open_in_state(&path, File::options().write(true));
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .or_log("keep a spare copy of an entry");
    }
}
